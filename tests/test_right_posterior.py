"""Models at the edges of the algebra and the transforms, with known answers."""

import math

import pytest
from support.posterior import Case, assert_moments


def moments(log_density, lower, upper, points=20000):
    """The mean and sd, by the midpoint rule."""
    xs = [lower + (upper - lower) * (k + 0.5) / points for k in range(points)]
    weights = [math.exp(log_density(x)) for x in xs]
    mean, square = (sum(w * x**power for w, x in zip(weights, xs)) / sum(weights) for power in (1, 2))
    return mean, math.sqrt(square - mean**2)


@pytest.mark.parametrize("plan", ["auto", "generic"])
def test_a_polynomial_tail_is_not_left_for_the_largest_double(bmod, plan):
    case = Case("data y\nt ~ pareto(9, 0.5)\ny ~ censored(uniform(0, t), right = 1)", {"y": 2})
    assert_moments(case.sample(bmod, "--plan", plan)["t"], moments(lambda t: math.log(1 - 2 / t) - 10 * math.log(t), 2, 60)[0])


def test_a_convex_square_is_not_taken_for_a_normal(bmod):
    found = Case("a ~ uniform(-1, 2)\nfactor a^2").sample(bmod)
    assert_moments(found["a"], *moments(lambda a: a * a, -1, 2))


def test_a_bounded_normal_conditional_may_lack_its_square(bmod):
    model = "data w[2]\nfor k in 1..2 { a[k] ~ uniform(-1, 2)\nfactor a[k] - w[k] * a[k]^2 }"
    case = Case(model, {"w": [0, 1]})
    assert case.steps(bmod)["a"][0] == "gibbs"
    found = case.sample(bmod)
    assert_moments(found["a[1]"], *moments(lambda a: a, -1, 2))
    assert_moments(found["a[2]"], *moments(lambda a: a - a * a, -1, 2))


def test_summing_labels_out_keeps_the_rest_of_a_sum(bmod):
    model = """a ~ logistic(0, 1)
    for i in 1..6 { z[i] ~ bernoulli(0.5) }
    factor sum(z[i] * a - z[i + 3] * a / 2 - a^2 for i in 1..3)"""

    def log_density(a):
        return a - 2 * math.log1p(math.exp(a)) + 3 * (math.log1p(math.exp(a)) + math.log1p(math.exp(-a / 2)) - a * a)

    assert_moments(Case(model).sample(bmod)["a"], *moments(log_density, -6, 6))


def test_one_bound_over_two_ranges_counts_twice(bmod):
    model = """data y[N]
    update top by nuts
    top ~ gamma(2, 1)
    for i in 1..2 { require y[i] < top }
    for i in 1..N { require y[i] < top }"""
    found = Case(model, {"y": [1, 0.5, 3]}).sample(bmod)
    assert_moments(found["top"], *moments(lambda t: math.log(t) - t, 3, 40))


@pytest.mark.parametrize("plan", ["auto", "generic"])
def test_a_censored_value_that_is_missing_says_nothing(bmod, plan):
    model = "data y[N], c[N]\nr ~ gamma(2, 1)\nfor i in 1..N { y[i] ~ censored(exponential(r), right = c[i]) }"
    found = Case(model, {"y": [1, 2, None], "c": [0, 1, 1]}).sample(bmod, "--plan", plan)
    assert_moments(found["r"], 3 / 4, math.sqrt(3) / 4)


@pytest.mark.parametrize(
    "first, declaration", [("z[1] ~ categorical([1, 1])", "z[N]"), ("", "z[N] in 1..2")], ids=["pieces", "declared"]
)
def test_partly_observed_labels_can_be_indices(bmod, first, declaration):
    model = f"data {declaration}, P[2, 2]\n{first}\nfor t in 2..N {{ z[t] ~ categorical(P[z[t - 1]]) }}"
    found = Case(model, {"z": [1, None, 2], "P": [[0.9, 0.1], [0.4, 0.6]]}).sample(bmod)
    assert_moments(found["z[2]"], 1 + 0.1 * 0.6 / (0.1 * 0.6 + 0.9 * 0.1))


def test_a_negligible_square_leaves_the_prior(bmod):
    case = Case("data x, y\nb ~ uniform(-1, 2)\ny ~ normal(b * x, 1)", {"x": 1e-17, "y": 1})
    assert_moments(case.sample(bmod)["b"], 0.5, 3 / math.sqrt(12))


def test_probabilities_within_rounding_of_one_still_inform_their_shape(bmod):
    model = """data y[N]
    update a by slice
    a ~ exponential(5)
    for i in 1..N { p[i] ~ beta(a, a); y[i] ~ binomial(2, p[i]) }"""
    found = Case(model, {"y": [2, 0] * 10}).sample(bmod, draws=20000)
    assert_moments(found["a"], *moments(lambda a: 20 * math.log((a + 1) / (2 * a + 1)) - 5 * a, 0, 4))


@pytest.mark.parametrize("limit", ["2.5", "k"])
def test_a_proposal_that_cannot_reach_the_whole_support_does_not_cut_it_off(bmod, limit):
    case = Case(f"data k\nupdate x by metropolis(proposal = uniform(0, {limit}))\nx ~ gamma(2, 1)", {"k": 2.5})
    assert_moments(case.sample(bmod)["x"], 2, 2**0.5)


def test_a_power_within_a_square_keeps_its_digits(bmod):
    model = "data y[N]\na ~ uniform({0} - 3, {0} + 3)\nu = a - {0}\ny ~ normal(u + u^3 / 5, 2)"
    near, far = (Case(model.format(shift), {"y": [0.3, 1.9, 1.2] * 9}).sample(bmod)["u"] for shift in (0, 100000))
    assert_moments(far, near["mean"], near["sd"], digits=4 * near["mcse"])


def test_a_coefficient_that_at_times_has_only_its_bounds_stays_in_the_posterior(bmod):
    """Past the last x the slope has no data, and each y is a standard normal."""
    case = Case("data x[N], y[N]\ncut ~ uniform(0, 4)\nb ~ uniform(-9, 9)\ny ~ normal(b * (x > cut), 1)\npast = cut > 2",
                {"x": [2, 2], "y": [1, -1]})  # fmt: skip
    with_data = math.pi**0.5 / 18
    assert_moments(case.sample(bmod)["past"], 1 / (1 + with_data))


def test_counts_that_cannot_move_are_not_called_converged(bmod):
    case = Case("data y\na ~ poisson(0.05)\nb ~ binomial(a, 1)\ny ~ normal(b, 1)", {"y": 3})
    result = case.run(bmod, "sample", "--draws", 500, "--seed", 1, "--json")
    assert not result.json["converged"] and "is tied to" in result.stderr


@pytest.mark.parametrize("reach", ["1e10", "1e30"])
def test_sums_keep_their_digits_when_chains_start_very_far_away(bmod, reach):
    y = [1.2, 3.1, 2.4, 5.3, 4.1, 2.9, 3.3, 1.8]
    model = f"data y[N]\nmu ~ uniform(0, {reach})\nsigma ~ uniform(0, {reach})\ny ~ normal(mu, sigma)"
    found = Case(model, {"y": [100 + value for value in y]}).sample(bmod, draws=20000)
    mean, n = sum(y) / len(y), len(y)
    squares = sum((value - mean) ** 2 for value in y)
    assert_moments(found["mu"], 100 + mean)
    assert_moments(found["sigma"], math.sqrt(squares / 2) * math.gamma((n - 3) / 2) / math.gamma((n - 2) / 2))


@pytest.mark.parametrize("sign", [1, -1])
def test_data_of_either_sign_make_a_bound_and_not_a_wall(bmod, sign):
    model = "data x[N], y[N]\np ~ normal(0, 1)\ny ~ bernoulli(p * x)"
    case = Case(model, {"x": [sign * x for x in (1, 2, 1.5, 0, 2)], "y": [1, 1, 1, 0, 1]})
    assert case.run(bmod, "sample", "--seed", 1, "--json").json["converged"]
    mean, sd = moments(lambda p: 4 * math.log(p) - p**2 / 2, 0, 0.5)
    assert_moments(case.sample(bmod)["p"], sign * mean, sd)


def test_a_density_that_curves_upward_is_named_and_its_remedy_works(bmod):
    model = "data c\nx ~ uniform(0, 1)\nfactor c * x^2 + x\n"
    assert "curves upward" in Case(model, {"c": 2}).run(bmod, "sample", status=1).stderr
    found = Case(model + "update x by slice", {"c": 2}).sample(bmod)
    assert_moments(found["x"], *moments(lambda x: 2 * x**2 + x, 0, 1))


def test_latent_counts_are_summed_out_or_sliced(bmod):
    model = "data x[S], y[S, J]\na ~ normal(0, 2)\nb ~ normal(0, 2)\np ~ beta(1, 1)\n"
    model += "for i in 1..S { n[i] ~ poisson(exp(a + b * x[i])); y[i] ~ binomial(n[i], p) }"
    case = Case(model, {"x": [0, 1], "y": [[1, 2], [3, 2]]})
    assert "with n summed out" in case.run(bmod, "explain", "--plan", "collapsed").stdout
    text = case.run(bmod, "explain", "--plan", "blocks").stdout
    assert "sum(y[i, i2] for i in 1..S, i2 in 1..J)" in text


def test_a_simplex_of_one_is_constant_and_not_stuck(bmod):
    case = Case("data y, a[K]\np ~ dirichlet(a)\ny ~ categorical(p)", {"y": 1, "a": [2]})
    found = case.run(bmod, "sample", "--seed", 1, "--json").json
    assert found["converged"] and found["params"]["p[1]"]["mean"] == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize(
    "likelihood, log_density",
    [
        ("student_t(v, 0, 1)", lambda v, y: math.lgamma((v + 1) / 2) - math.lgamma(v / 2) - math.log(v) / 2 - (v + 1) / 2 * math.log1p(y * y / v)),
        ("own(v)", lambda v, y: -math.log(v) - 3 * math.log1p(y / v)),
    ],
)
def test_a_parent_that_underflows_gives_its_child_no_false_spike(bmod, likelihood, log_density):
    ys = [0.1, 0.5, 1.2, 0.3, 1.4, 0.8]
    own = "dist x ~ own(s) {\nsupport real(0, inf)\nlogpdf = -log(s) - 3 * log1p(x / s)\n}"
    found = Case(f"{own}\ndata y[N]\nv ~ gamma(0.001, 0.001)\nu = log(v)\ny ~ {likelihood}\nupdate v by slice", {"y": ys}).sample(bmod)
    assert_moments(found["u"], *moments(lambda u: 0.001 * (u - math.exp(u)) + sum(log_density(math.exp(u), y) for y in ys), -8, 10))


@pytest.mark.parametrize("plan", ["auto", "single"])
@pytest.mark.parametrize("shape", [1e-6, 1e-3])
def test_the_mass_of_a_vague_prior_below_the_least_double_counts(bmod, plan, shape):
    ys = [3, 2, 4, 3, 2, 3, 4, 2, 3, 3]
    us = [-60 + k / 100 for k in range(6500)]
    weights = [math.exp(shape * (u - math.exp(u)) + sum(ys) * math.log1p(math.exp(u)) - len(ys) * math.exp(u)) / 100 for u in us]
    mean = sum(w * math.exp(u) for w, u in zip(weights, us)) / (sum(weights) + math.exp(-60 * shape) / shape)
    case = Case(f"data y[N]\nr ~ gamma({shape}, {shape})\ny ~ poisson(r + 1)", {"y": ys})
    assert_moments(case.sample(bmod, "--plan", plan)["r"], mean)


@pytest.mark.parametrize(
    "model, share",
    [
        ("v ~ log_flat()\nfactor 0.002 * log(v) - 2 * log1p(v)\nlow = v < 1e-260", 0.302),
        ("data y[N]\nv ~ gamma(0.001, 0.001)\ny ~ beta_binomial(5, v, v)\nlow = v < 1e-260", 0.553),
        ("v[1..12] ~ gamma(0.001, 0.001)\nfor j in 1..12 { factor -v[j] }\nlow = mean(v < 1e-260)\nupdate v by slice", 0.550),
    ],
)
def test_values_that_underflow_keep_their_share(bmod, model, share):
    assert_moments(Case(model, {"y": [0, 5, 5, 0]}).sample(bmod)["low"], share, digits=0.003)


def test_positive_unknowns_whose_logarithms_are_never_read(bmod):
    # The density is the same at n and at 4 - n.
    case = Case("n[1..2] ~ uniform(1, 3)\nfactor -(n[1] - n[2])^2\ntotal = sum(n)", {})
    assert_moments(case.sample(bmod)["total"], 4)
