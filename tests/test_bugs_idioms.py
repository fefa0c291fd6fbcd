"""What JAGS's users write and take for granted. Each posterior is known exactly."""

import itertools
import math
import random

import numpy as np
import pytest
from support.bugs import run, sample
from support.posterior import Case, assert_moments

IDENTITY = "I <- structure(c(1, 0, 0, 1), .Dim = c(2L, 2L))\n"
POISSON = [math.exp(-4) * 4**k / math.factorial(k) for k in range(40)]

# The model's body, its data, and the means.
CASES = {
    "a negative binomial of size zero": (
        "z ~ dbern(0.5); s ~ dgamma(1, 1); y ~ dnegbin(exp(-1), s * z)",
        "y <- 0",
        {"z": 1 / 3, "s": 2 / 3 + 1 / 6},
    ),
    "a multinomial of size zero": ("n ~ dbin(0.5, 2); r[1:2] ~ dmulti(n * c(1, 3), n)", "", {"n": 1, "r[2]": 0.75}),
    "a Dirichlet with a switched parameter": (
        "z ~ dbern(0.25); r[1:2] ~ ddirch(c(z, 1))",
        "",
        {"z": 0.25, "r[1]": 0.125},
    ),
    "a Dirichlet with a structural zero": (
        "p[1:3] ~ ddirch(a); y ~ dmulti(p, 4)",
        "a <- c(1, 0, 1)\ny <- c(3, 0, 1)",
        {"p[1]": 2 / 3},
    ),
    "equals allows for rounding": ("k ~ dcat(rep(1, 4)); r <- equals(k * 0.1, 0.3)", "", {"r": 0.25}),
    "counts that miss a whole number": (
        "p ~ dbeta(1, 1); y ~ dbin(p, n)",
        "y <- 3.0000000000000004\nn <- 5.999999999999999",
        {"p": 0.5},
    ),
    "a factor is its codes": (
        "m ~ dnorm(g[1] + 10 * h[2], 1)",
        'g <- structure(c(2L, 1L), .Label = c("30", "10"), class = "factor")\n'
        'h <- structure(c(2L, 1L), levels = c("a", "b"), class = "factor")',
        {"m": 12},
    ),
    "I(,) with fixed parameters is truncation": ("b ~ dunif(0, 2); r ~ dexp(rate) I(b, )", "rate <- 1", {"b": 1, "r": 2}),
    "a rounded count": (
        "k ~ dpois(4); y ~ dround(k, -1)",
        "y <- 0",
        {"k": np.dot(range(6), POISSON[:6]) / sum(POISSON[:6])},
    ),
    "a density of zero at the edge": (
        "r ~ dbeta(1, 1); m ~ dnorm(0, 1); one ~ dbern(1 - r + r * dlnorm(y, m, 1))",
        "y <- 0\none <- 1",
        {"r": 1 / 3, "m": 0},
    ),
    "unknown cuts stay in order": (
        "for (k in 1:2) { cut[k] ~ dunif(0, 1) }\n y ~ dinterval(-1, cut)",
        "y <- 0",
        {"cut[1]": 1 / 3},
    ),
    "known states beside a defined first one": (
        "s ~ dunif(0, 1); for (i in 1:2) { z[i, f[i]] <- 1\n for (t in (f[i] + 1):3) { z[i, t] ~ dbern(s * z[i, t - 1]) } }",
        "f <- c(1, 2)\nz <- structure(c(NA, NA, 1, NA, 1, NA), .Dim = c(2L, 3L))",
        {"s": 0.75, "z[2,3]": 0.75},
    ),
    "an array of NA gives a shape": (
        "m ~ dnorm(0, 1); w[] <- m * x; y ~ dnorm(sum(w), 1)",
        "w <- c(NA, NA)\nx <- c(1, 1)\ny <- 5",
        {"m": 2},
    ),
    "reals and counts in one array": (
        "n[1] ~ dgamma(2, 1); for (t in 2:3) { n[t] ~ dpois(n[t - 1]) }",
        "n <- c(NA, 4, NA)",
        {"n[1]": 3, "n[3]": 4},
    ),
    "slices of one element": (
        "P[1, 1] ~ dgamma(1, 1); for (i in 1:2) { m[i, 1] <- 0; u[i, 1:K] ~ dnorm(m[i, ], P[, ]) }",
        "K <- 1\nu <- structure(c(1, 1), .Dim = c(2L, 1L))",
        {"P[1,1]": 1},
    ),
    "an array of one as a number": ("q[1] ~ dunif(0, 1); b[1] <- 2 * q; b[2] ~ dnorm(b[1], 1)", "", {"b[2]": 1}),
    "a column as a vector": (
        "m ~ dnorm(0, 1); y ~ dmnorm(rep(m, 2), I)",
        IDENTITY + "y <- structure(c(1, 2), .Dim = c(2L, 1L))",
        {"m": 1},
    ),
    "a multivariate normal of one dimension": ("W ~ dwish(2, 2); y ~ dmnorm(0, W)", "y <- 1", {"W[1,1]": 1}),
    "loops over vectors": (
        "for (j in c(1, 3)) { b[j] ~ dnorm(j, 1) }\n for (j in rest) { b[j] ~ dnorm(-1, 1) }",
        "rest <- 2",
        {"b[2]": -1, "b[3]": 3},
    ),
    "a definition in a loop of one pass": ("m ~ dnorm(1, 1); for (k in 1:n) { a <- 2 * m }", "n <- 1", {"a": 2}),
    "zero switches off what is undefined": (
        "n ~ dbin(0.5, 2); m ~ dnorm(0, 1); share <- 1 / n; y ~ dnorm((n > 0) * share + 1e-9 * (step(m) * sqrt(m)), 1e-9)",
        "y <- 0",
        {"n": 1, "m": 0},
    ),
    "a map read at a random place": (
        "s ~ dunif(0, top); one ~ dbern(habitat[trunc(s / width + 1)])",
        "top <- 6\nwidth <- 2\nhabitat <- c(0.2, 0.2, 0.6)\none <- 1",
        {"s": 3.8},
    ),
    "an expression in whole arrays of the data": ("v[1:2] <- 2 * a; m ~ dnorm(v[2], 1)", "a <- c(1, 3)", {"m": 6}),
    "a limit that is observed, beside one that is not": (
        "for (i in 1:2) { n[i] ~ dpois(3) }\n for (k in 1:n[1]) { b[k] ~ dnorm(k, 1) }\n a[n[1]] <- b[2]",
        "n <- c(2, NA)",
        {"a[2]": 2, "n[2]": 3},
    ),
    "data completed by a constant": ("z[2] <- 1 + z[1]; m ~ dnorm(z[2], 1)", "z <- c(2, NA)", {"m": 3}),
    "an index that is observed in part": (
        "for (i in 1:(n + 1)) { g[i] ~ dcat(w); y[i] ~ dbern(p[g[i]]) }",
        "n <- 1\ng <- c(1, NA, 2)\ny <- c(1, 1)\nw <- c(1, 1)\np <- c(0.25, 0.75)",
        {"g[2]": 1.75},
    ),
    "an interval that is observed in part": (
        "for (i in 1:2) { t[i] ~ dunif(0, 4); k[i] ~ dinterval(t[i], 1) }",
        "k <- c(1, NA)",
        {"t[1]": 2.5, "t[2]": 2, "k[2]": 0.75},
    ),
    "a sum that is observed in part": (
        "for (j in 1:2) { for (t in 1:2) { g[j, t] ~ dpois(j) } }\n for (i in 1:2) { s[i] ~ dsum(g[1, i], g[2, i]) }",
        "s <- c(6, NA)",
        {"g[1,1]": 2, "g[2,1]": 4, "s[2]": 3},
    ),
    "the sum of a vector": ("for (i in 1:3) { r[i] ~ dnorm(0, 1 / i) }\n y ~ sum(r)", "y <- 12", {"r[1]": 2, "r[3]": 6}),
    "a hypergeometric of unknown size": ("g ~ dbin(0.5, 2); k ~ dhyper(g, 2, 1, 1)", "k <- 1", {"g": 10 / 7}),
    "a missing cell under a product": (
        "for (k in 1:2) { x[1, k] ~ dnorm(0, 1); b[k] ~ dnorm(0, 1)\n"
        " for (t in 2:6) { x[t, k] ~ dnorm(b[k] + I[k, ] %*% x[t - 1, ], 1) } }",
        IDENTITY + "x <- structure(c(0, 1, NA, 3, 4, 6, 0, 0, 0, 0, 0, 0), .Dim = c(6L, 2L))",
        {"b[1]": 1, "x[3,1]": 2},
    ),
    "a loop over the length of what it defines": (
        "p ~ dbeta(1, 1); for (i in 1:length(b)) { a[i] ~ dbern(p); b[i] ~ dbern(p) }",
        "a <- c(1, NA)\nb <- c(NA, 1)",
        {"p": 0.75},
    ),
    "a random walk about zero": ("x ~ drw1(1, 1:2); y ~ dnorm(x[1], 4)", "y <- 2", {"x[1]": 1, "x[2]": -1}),
    "an intrinsic autoregression": (
        "x[1:3] ~ car.normal(adj[], w[], num[], 1); y ~ dnorm(x[1], 4)",
        "adj <- c(2, 1)\nw <- c(1, 1)\nnum <- c(1, 1, 0)\ny <- 2",
        {"x[1]": 1, "x[2]": -1},
    ),
    "a proper autoregression": (
        "x[1:2] ~ car.proper(mu[], C[], adj[], num[], M[], 1, 0.5)",
        "adj <- c(2, 1)\nC <- c(2, 0.5)\nnum <- c(1, 1)\nM <- c(4, 1)\nmu <- c(0, 0)\nx <- c(NA, 3)",
        {"x[1]": 3},
    ),
    "a spatial field": (
        "f[1:2] ~ spatial.exp(mu[], x[], y[], 2, 0.1, 2)",
        "mu <- c(0, 0)\nx <- c(0, 3)\ny <- c(0, 4)\nf <- c(NA, 2)",
        {"f[1]": 2 * math.exp(-0.25)},
    ),
    "a quantile of an unknown": ("u ~ dunif(0, 1); y ~ dpois(qgamma(u, 2, 1)); x <- qgamma(u, 2, 1)", "y <- 4", {"x": 3}),
    "an index that is a running count": (
        "age[1] <- 1; for (t in 2:4) { z[t] ~ dbern(s[age[t - 1]]); age[t] <- age[t - 1] + z[t] }",
        "s <- c(0.5, 0.2, 0.9)",
        {"z[3]": 0.35, "z[4]": 0.25 * 0.5 + 0.65 * 0.2 + 0.1 * 0.9},
    ),
    "a running count cannot leave its array": (
        "n[1] <- 1; for (t in 2:3) { z[t] ~ dbern(0.5); n[t] <- n[t - 1] + z[t] }\n v <- worth[n[3]]",
        "worth <- c(0, 3)",
        {"z[2]": 1 / 3, "v": 2},
    ),
    "a map whose sides differ": (
        "for (i in 1:n) { s[i, 1] ~ dunif(0, side[1]); s[i, 2] ~ dunif(0, side[2])\n"
        " one[i] ~ dbern(H[trunc(s[i, 1] / width) + 1, trunc(s[i, 2] / width) + 1]) }",
        "n <- 2\nside <- c(6, 4)\nwidth <- 2\none <- c(1, 1)\ns <- structure(c(5, NA, 0, NA), .Dim = c(2L, 2L))\n"
        "H <- structure(c(0.1, 0.1, 0.1, 0.1, 0.1, 0.5), .Dim = c(3L, 2L))",
        {"s[2,1]": 3.8, "s[2,2]": 2.4},
    ),
    "counts with totals of their own as indices": (
        "for (i in 1:2) { k[i] ~ dbin(0.5, n[i]) }\n one ~ dbern(A[k[1] + 1, k[2] + 1] / 4)",
        "n <- c(2, 1)\none <- 1\nA <- structure(c(1, 1, 1, 3, 3, 3), .Dim = c(3L, 2L))",
        {"k[1]": 1, "k[2]": 0.75},
    ),
    "ragged classes, padded with NA": (
        "for (i in 1:2) { z[i] ~ dcat(w[1:K[i]]); y[i] ~ dbern(p[i, z[i]]) }",
        "K <- c(2, 3)\nw <- c(1, 1, 1)\ny <- c(1, 1)\np <- structure(c(0.25, 0.2, 0.75, 0.2, NA, 0.6), .Dim = c(2L, 3L))",
        {"z[1]": 1.75, "z[2]": 2.4},
    ),
    "ragged classes of unknowns": (
        "for (i in 1:2) { z[i] ~ dcat(w[1:K[i]]); y[i] ~ dbern(p[i, z[i]]); for (k in 1:K[i]) { p[i, k] ~ dbeta(k, 1) } }",
        "K <- c(2, 3)\nw <- c(1, 1, 1)\ny <- c(1, 1)",
        {"z[1]": 11 / 7, "z[2]": 49 / 23, "p[1,1]": 4 / 7},
    ),
    "an index that is looked up by an unknown": (
        "a ~ dcat(c(1, 1)); y ~ dbern(p[place[a]]); b ~ dbern(0.5); v <- p[place[b + 1]]",
        "place <- c(3, 1, 99.5, NA)\np <- c(0.75, 0, 0.25)\ny <- 1",
        {"a": 1.75, "v": 0.5},
    ),
    "indices from distributions with no limit": (
        "k ~ dpois(1); v <- w[k + 1]; u ~ dnorm(2, 25); r <- w[round(u)]; n ~ dpois(1); s <- w[min(n + 1, 2)]",
        "w <- c(0, 1, 2)",
        {"v": 0.8, "r": 1, "n": 1, "s": 1 - math.exp(-1)},
    ),
    "indices that miss a whole number": ("m ~ dnorm(w[j], 1)", "w <- c(0, 1, 2)\nj <- 3.0000000000000004", {"m": 2}),
    "a quadratic form": ("m ~ dnorm(t(b) %*% I %*% b, 1)", IDENTITY + "b <- c(1, 2)", {"m": 5}),
    "another name for the multinomial": ("r[1:2] ~ dmultinom(c(1, 3), 4)", "", {"r[2]": 3}),
    "ranks as indices": (
        "for (i in 1:2) { x[i] ~ dunif(0, i) }\n r <- rank(x); o <- order(x); a <- worth[r[1]]; b <- worth[o[2]]",
        "worth <- c(0, 4)",
        {"a": 1, "b": 3},
    ),
    "limits and places from an array that is part data": (
        "a ~ dnorm(1, 1); for (j in 1:2) { X[j, 2] <- a * j }\n for (i in 1:X[1, 1]) { m[X[i, 1] + 1] ~ dnorm(X[i, 2], 1) }\n"
        "s <- sum(m[2:(X[2, 1] + 1)])",
        "X <- structure(c(2, 1, NA, NA), .Dim = c(2L, 2L))",
        {"m[3]": 1, "m[2]": 2, "s": 2},
    ),
    "the dimensions of a part": (
        "D <- dim(A[2, ]); E <- dim(A[, 2:3]); F <- dim(A[1, 1]); m ~ dnorm(inprod(c(D, E, F), 1:6), 1)",
        "A <- structure(c(1, 2, 3, 4, 5, 6), .Dim = c(2L, 3L))",
        {"m": 1 + 6 + 6 + 8 + 5 + 6},
    ),
    "a computed row is a vector": ("a ~ dnorm(1, 1); r <- A * a", "A <- structure(c(1, 2), .Dim = c(1L, 2L))", {"r[2]": 2}),
    "draws of the rarer distributions": (
        "a ~ dnchisqr(3, 2); b <- step(t); t ~ dnt(1, 1, 3); c <- step(s - 0.25); s ~ dscaled.gamma(2, 1)\n"
        "d ~ dnormmix(c(0, 4), c(1, 1), c(1, 3)); e ~ dsample(c(1, 3), 1); W ~ dscaled.wishart(c(2, 2), 1)\n"
        "V <- inverse(W); f <- step(4 - V[1, 1])",
        "",
        {"a": 5, "b": 0.841345, "c": 0.5, "d": 3, "e[2]": 0.75, "f": 0.5},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_posterior(bmod, name):
    body, data, means = CASES[name]
    model = f"model {{ {body} }}"
    run(bmod, "check", model, data)
    found = sample(bmod, model, data, draws=2000)
    for element, mean in means.items():
        assert_moments(found[element], mean)
    # The saved model of a run is this translation too.
    converted = run(bmod, "convert", model, data or "unused <- 0").stdout
    if "factor is" not in name and "miss a whole" not in name:
        again = sample(bmod, converted, data, draws=2000, name="model.bmod")
        assert [again[element] for element in means] == [found[element] for element in means]


@pytest.mark.parametrize("name", CASES)
def test_without_data_check_raises_no_false_alarm(bmod, name):
    assert not run(bmod, "check", f"model {{ {CASES[name][0]} }}").stderr


@pytest.mark.parametrize("seed", range(8))
def test_any_mixture_of_given_derived_and_random_cells(bmod, seed):
    """A chain of coins and copies, against enumeration."""
    rng = random.Random(seed)
    roles = ["given"] + rng.choices(["given", "flipped", "hidden", "seen"], k=4) + ["hidden", "seen"]
    values = [rng.randint(0, 1) for _ in roles]
    right = {"flipped": "<- 1 - z[t - 1]", "hidden": "~ dbern(0.2 + 0.7 * z[t - 1])"}
    right["seen"] = right["hidden"]
    lines = [f"for (t in {t + 1}:{t + 1}) {{ z[t] {right[role]} }}" for t, role in enumerate(roles) if role != "given"]
    cells = [str(value) if role in ("given", "seen") else "NA" for role, value in zip(roles, values)]

    def weight(z):
        total = 1.0
        for t, role in enumerate(roles):
            if role in ("given", "seen"):
                total *= z[t] == values[t]
            if role == "flipped":
                total *= z[t] == 1 - z[t - 1]
            if role in ("hidden", "seen"):
                total *= abs(1 - z[t] - (0.2 + 0.7 * z[t - 1]))
        return total

    states = list(itertools.product([0, 1], repeat=len(roles)))
    means = np.average(states, axis=0, weights=[weight(z) for z in states])
    found = sample(bmod, "model {\n" + "\n".join(lines) + " }", f"z <- c({', '.join(cells)})", "--keep", "z")
    for t, role in enumerate(roles):
        if role == "hidden":
            assert_moments(found[f"z[{t + 1}]"], means[t])


PROJECTION = """model { young[1] <- first; old[1] <- first; for (t in 1:60) {
    young[t + 1] ~ dpois(births * old[t]); old[t + 1] ~ dbin(0.5, young[t] + old[t]) } }"""


def test_a_projection_of_counts_is_drawn_forward(bmod):
    found = sample(bmod, PROJECTION, "first <- 20\nbirths <- 1", draws=1000)["old[61]"]
    assert found["ess_bulk"] > 3000
    assert_moments(found, 20)


@pytest.mark.parametrize("data", ["first <- 20\nbirths <- -1", "first <- 20.25\nbirths <- 1"])
def test_a_projection_with_invalid_parameters_is_refused(bmod, data):
    assert "model.bug:2" in run(bmod, "sample", PROJECTION, data, "--draws", 10, status=1).stderr


def test_an_observed_projection_keeps_its_conditions(bmod):
    model = "model { a ~ dbern(0.5); b ~ dbern(0.5); n ~ dpois(a + w * b); y ~ dbin(0.5, n) }"
    assert_moments(sample(bmod, model, "w <- -1\ny <- 0")["b"], 1 / (2 + math.exp(-0.5)))


@pytest.mark.parametrize("freedom", ["n[i] + 1", "k"])
def test_counts_beside_a_function_with_no_derivative(bmod, freedom):
    """No plan that needs the gradient is offered."""
    model = f"model {{ k ~ dunif(1, 2); for (i in 1:2) {{ n[i] ~ dpois(4 * k); y[i] ~ dnchisqr({freedom}, n[i] + 1) }} }}"
    assert "relaxed" not in run(bmod, "explain", model, "y <- c(3, 5)").stdout
    assert run(bmod, "sample", model, "y <- c(3, 5)", "--seed", 1, "--json").json["converged"]


def test_var_gives_the_size(bmod):
    model = "var r[n + 1]; model { for (i in 1:n) { r[i] ~ dnorm(0, 1) }\n size <- length(r) %s }"
    (bmod.folder / "inits.R").write_text("r <- c(1, 2, NA)")
    assert sample(bmod, model % "", "n <- 2", "--keep", "size", "--init", "inits.R", draws=4)["size"]["mean"] == 3
    assert "runs from 1 to 2" in run(bmod, "check", model % "+ sum(r[])", "n <- 2", status=1).stderr
    assert "gives 'r' only 3" in run(bmod, "check", model % "; r[4] <- 0", "n <- 2", status=1).stderr


@pytest.mark.parametrize(
    "body, data, message",
    [
        ("a <- sum(b %*% t(b))", "b <- c(1, 2)", "the sizes here must agree"),
        ("m ~ dnorm(0, 1); z[1] <- m", "z <- c(2, NA)", "z[1] is defined here, but the data give it as 2"),
        ("m ~ dnorm(0, 1); z[1] <- m; y ~ dnorm(z[2], 1)", "z <- c(NA, NA, 1)", "z[2] is missing"),
        ("for (i in 1:2) { n[i] ~ dcat(c(1, 1)); for (k in 1:n[i]) { b[i, k] ~ dbern(0.5) } }", "n <- c(2, NA)", "n[2] is missing"),
        ("s[1] ~ dunif(0, 2); s[2] ~ dunif(0, 3); v <- w[trunc(s[2]) + 1]", "w <- c(1, 2)", "anywhere in 1..3"),
        ("for (i in 1:2) { s[i] ~ dunif(0, i); v[i] <- w[trunc(s[i]) + 1] }", "w <- c(1, 2)\ns <- c(NA, 2)", "anywhere in 3..3"),
        ("a ~ dcat(c(1, 1)); v <- w[place[a]]", "w <- c(1, 2)\nplace <- c(1, 3)", "anywhere in 1..3"),
        ("a ~ dcat(c(1, 1)); v <- w[place[a]]", "w <- c(1, 2)\nplace <- c(1, 1.5)", "not whole"),
        ("p ~ dunif(0, 1); y ~ dnegbin(p, 0)", "y <- 2", "requires size > 0 || x == 0"),
        ("t ~ dnorm(0, 1); y ~ dround(t, 0)", "y <- 0.5", "does not hold"),
        ("t ~ dnorm(0, 1); y ~ dinterval(t, c(1, 2))", "y <- 3", "runs from 1 to 2"),
    ],
)
def test_what_jags_refuses_is_refused_in_the_users_file(bmod, body, data, message):
    errors = run(bmod, "check", f"model {{ {body} }}", data, status=1).stderr
    assert message in errors and "stdlib" not in errors


def test_a_data_block_draws_once_with_the_seed(bmod):
    model = """data { for (i in 1:n) { y[i] ~ dnorm(truth, 1) }\n centre <- mean(y) }
    model { m ~ dflat(); for (i in 1:n) { y[i] ~ dnorm(m, 1) } }"""
    runs = [sample(bmod, model, "n <- 25\ntruth <- 7", "--keep", "m,centre", "--seed", seed) for seed in (2, 2, 3)]
    assert runs[0] == runs[1] and runs[0]["centre"] != runs[2]["centre"]
    assert runs[0]["centre"]["sd"] == 0 and abs(runs[0]["centre"]["mean"] - 7) < 1
    assert_moments(runs[0]["m"], runs[0]["centre"]["mean"], 0.2)


@pytest.mark.parametrize(
    "block, more, data",
    [
        ("y[1] <- 1; y[3] <- 5", "", "n <- 3"),
        ("for (i in 1:2) { y[seen[i]] <- 2 * x[i] }", "", "n <- 3\nseen <- c(1, 3)\nx <- c(0.5, 2.5)"),
        ("y[3] <- 5", "", "n <- 3\ny <- c(1, NA, NA)"),
        ("y[1] <- 1; y[3] <- 5; y[5] <- 0", "y[4] <- 2 * m", "n <- 3"),
    ],
)
def test_the_model_fills_the_gaps_that_a_data_block_leaves(bmod, block, more, data):
    model = f"data {{ {block} }} model {{ m ~ dflat(); for (i in 1:n) {{ y[i] ~ dnorm(m, 1) }}\n {more} }}"
    found = sample(bmod, model, data)
    assert_moments(found["m"], 3, math.sqrt(0.5))
    assert_moments(found["y[2]"], 3, math.sqrt(1.5))


def test_starting_values_that_are_not_needed_are_passed_over(bmod):
    model = "model { first ~ dpois(5); n[1] <- first; n[2] ~ dgamma(1, 1); n[3] ~ dpois(n[1] + n[2]); y ~ dsum(first, n[3]) }"
    (bmod.folder / "inits.R").write_text("n <- structure(c(4, 0.5, 5), .Dim = c(3L, 1L))\nfirst <- 4")
    assert "is used only where" in run(bmod, "check", model, "y <- 9", "--init", "inits.R").stderr


MONITORED = "model { for (i in 1:2) { for (j in 1:3) { b[i, j] ~ dnorm(m, 1) } }\n m ~ dflat(); y ~ dnorm(m, prec); prec <- 2 * n }"


def test_a_run_keeps_constants_elements_and_the_deviance(bmod):
    options = ["--keep", "prec,n,b[2,2:3],b[,1],deviance", "--draws", 4000, "--seed", 1, "--json", "--output", "run"]
    summary = run(bmod, "sample", MONITORED, "y <- 1\nn <- 2", *options).json
    found = summary["params"]
    assert found.keys() == {"prec", "n", "b[1,1]", "b[2,1]", "b[2,2]", "b[2,3]", "deviance"}
    assert (found["prec"]["mean"], found["n"]["mean"]) == (4, 2)
    assert_moments(found["deviance"], math.log(2 * math.pi / 4) + 1)
    assert summary["pd"] == pytest.approx(1, abs=0.15)
    assert summary["dic"] == pytest.approx(found["deviance"]["mean"] + summary["pd"])
    assert f"DIC {summary['dic']:.1f}" in bmod("summary", "run", status=0).stdout


@pytest.mark.parametrize("name, message", [("b[3,1]", "range within 1:2"), ("b[1]", "has 2 dimensions"), ("b[2:1,]", "2:1")])
def test_elements_that_do_not_exist_cannot_be_kept(bmod, name, message):
    assert message in run(bmod, "sample", MONITORED, "y <- 1\nn <- 2", "--keep", name, status=2).stderr


def test_structural_zeros_are_not_taken_for_stuck_chains(bmod):
    model = "model { for (j in 1:2) { p[j, 1:3] ~ ddirch(c(1, j - 1, 0)) }\n y ~ dcat(p[2, ]) }"
    assert run(bmod, "sample", model, "y <- 2", "--seed", 1, "--json").json["converged"]


@pytest.mark.parametrize("first, last", [(0, 1e4), (0, 1e10), (0, 1e14), (1e14, 0)])
def test_the_constant_of_the_zeros_trick_makes_no_difference(bmod, first, last):
    y = np.linspace(-1, 3, 400)
    case = Case(
        "model { for (i in 1:400) { zeros[i] ~ dpois(%r + log(s) + pow((y[i] - m) / s, 2) / 2 + %r) }\n m ~ dnorm(0, 1e-6); s ~ dunif(0, 10) }" % (first, last),
        {"y": y.tolist(), "zeros": [0] * 400},
        "model.bug",
    )
    found = case.run(bmod, "sample", "--seed", 1, "--json").json
    assert found["draws"] <= 1000
    assert_moments(found["params"]["m"], 1, y.std() / 396**0.5)
