"""Loops that run in strips, backwards, fused or as products, at lengths on both sides of a whole vector."""

import re

import numpy as np
import pytest
from support.posterior import Case

HEAD = """data y[N], x[N], g[N] in 1..K, X[N, K], Z[K, N]
b[1..K] ~ normal(0, 1)
W[1..K, 1..3] ~ normal(0, 1)
h[1..N] ~ normal(0, 1)
p ~ normal(0, 1)
"""
PREDICTORS = {
    "gathers": "b[g[i]] * W[g[i], 2] + h[i]",
    "backwards": "h[N + 1 - i] * x[i] + sum(b[k] * Z[K + 1 - k, i] for k in 1..K)",
    "neighbours": "if i > 1 then h[i] - p * h[i - 1] else 0",
    "both layouts": "dot(X[i], b) + dot(Z[:, i], b * x[1]) + dot(X[:, 1], h) / 9",
    "layers": "dot(tanh(dot(X[i], W) + p), b[1..3])",
    "unknown matrix": "sum(sin(h[i] * k) * b[k] for k in 1..K)",
    "exponentials": "exp(-(b[g[i]] + p * x[i])) - logistic(p * (b[g[i]] - x[i])) + log1p(exp(exp(h[i] / 3)))",
    "powers": "(abs(x[i]) * (g[i] > 1))^exp(p) + atan2(h[i], 2)",
}


def case_of(predictor, n, k):
    rng = np.random.default_rng(n)
    data = {
        "y": rng.integers(0, 2, n),
        "x": rng.normal(size=n),
        "g": rng.integers(1, k + 1, n),
        "X": rng.normal(size=(n, k)) / 3,
        "Z": rng.normal(size=(k, n)) / 3,
    }
    model = HEAD + f"for i in 1..N {{ y[i] ~ bernoulli(logit = {predictor}) }}\n"
    return Case(model, {name: values.tolist() for name, values in data.items()})


@pytest.mark.parametrize("n, k", [(23, 5), (64, 8), (259, 37)])
@pytest.mark.parametrize("form", PREDICTORS)
def test_vector_code_agrees_with_the_joint_density(bmod, form, n, k):
    assert "every step agrees" in case_of(PREDICTORS[form], n, k).run(bmod, "check", "--plan", "gradients").stdout


def test_a_layer_is_computed_once_for_a_gradient(bmod):
    plan = case_of(PREDICTORS["layers"], 100, 8).run(bmod, "check", "--plan", "gradients", "--dump", "plan").stdout
    gradient = re.search(r": gradient\n((?:  .*\n)+)", plan)[1]
    assert gradient.count("tanh(") == 1 and "sum(" not in gradient


@pytest.mark.parametrize("rows", [2000, 2881])
def test_sums_over_crossed_effects_agree_with_the_joint_density(bmod, rows):
    rng = np.random.default_rng(rows)
    data = {"s": np.sort(np.arange(rows) % 150) + 1, "d": rng.permutation(rows) % 90 + 1, "y": 1e4 + rng.normal(size=rows)}
    model = """data y[N], s[N] in 1..S, d[N] in 1..D
    mu ~ normal(1e4, 10); sigma ~ half_normal(2); tau[1..2] ~ half_normal(1)
    a[1..S] ~ normal(0, tau[1]); b[1..D] ~ normal(0, tau[2])
    y ~ normal(mu + a[s] + b[d], sigma)"""
    case = Case(model, {name: values.tolist() for name, values in data.items()})
    assert "every step agrees" in case.run(bmod, "check", "--plan", "arrays").stdout
    assert re.search(r"linear\[s\[i\]\] \+= [^y\n]*b\[d\[i\]\]\n", case.run(bmod, "check", "--plan", "arrays", "--dump", "plan").stdout)


@pytest.mark.parametrize("plan", ["gradients", "whitened"])
@pytest.mark.parametrize("prior", ["s^2 * A", "prec = A / s", "prec = s * inverse(A)"])
def test_a_multiple_of_a_known_matrix_is_factored_once(bmod, prior, plan):
    places = np.linspace(0, 5, 14)
    data = {"A": np.exp(-abs(places[:, None] - places)).tolist(), "y": (np.arange(14) % 5).tolist()}
    case = Case(f"data y[N], A[N, N]\ns ~ half_normal(1)\na ~ mvnormal(rep(0, N), {prior})\ny ~ poisson(log = a)", data)
    assert "every step agrees" in case.run(bmod, "check", "--plan", plan).stdout
    steps = re.findall(r": (?:gradient|form|commit)\n((?:  .*\n)+)", case.run(bmod, "check", "--plan", plan, "--dump", "plan").stdout)
    assert steps and not re.search("cholesky|inverse|logdet", "".join(steps))
