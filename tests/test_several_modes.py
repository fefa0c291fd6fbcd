"""The search for modes, the moves between them, and what a run says when there are none."""

import math

import numpy as np
import pytest
from support.hard_model import KINDS, hard_model
from support.posterior import Case, assert_moments


def default_run(bmod, case, seed=1, status=0):
    return case.run(bmod, "sample", "--seed", seed, "--json", status=status)


@pytest.mark.parametrize("seed", [*range(2 * len(KINDS)), 3242, 3565, 6114, 6216, 6536, 6636])
def test_a_generated_hard_model_is_right(bmod, seed):
    model = hard_model(seed)
    assert not list(model.faults(default_run(bmod, model.case, seed).json["params"]))


@pytest.mark.parametrize("seed", range(3))
def test_modes_are_weighed_by_mass_and_not_by_height(bmod, seed):
    case = Case("x ~ normal(0, 20)\nfactor x^2 / 800 + log(0.2 / 0.05 * exp(-((x + 9) / 0.05)^2 / 2)"
                " + 0.8 / 2 * exp(-((x - 9) / 2)^2 / 2))\nleft = x < -8")  # fmt: skip
    assert_moments(default_run(bmod, case, seed).json["params"]["left"], 0.2)


@pytest.mark.parametrize("seed", range(3))
def test_a_low_shelf_where_an_effect_touches_no_data_has_its_share(bmod, seed):
    x, y = np.arange(-10, 10) / 4, np.repeat([0, 1.3], 10)
    model = """data x[N], y[N]; at ~ uniform(-2.5, 40); b ~ normal(0, 30); level ~ normal(0, 0.1)
        for i in 1..N { y[i] ~ normal(level + (if x[i] > at then b else 0), 1) }
        beyond = at > 2.25"""
    masses = []
    for left, width in zip(x, np.diff(np.r_[x, 40])):
        covariance = np.eye(20) + 0.01 + 900 * np.outer(x > left, x > left)
        masses.append(width * np.exp(-y @ np.linalg.solve(covariance, y) / 2) / np.linalg.det(covariance) ** 0.5)
    found = default_run(bmod, Case(model, {"x": x.tolist(), "y": y.tolist()}), seed).json["params"]
    assert_moments(found["beyond"], masses[-1] / sum(masses))


@pytest.mark.parametrize("seed", range(12))
def test_counts_that_two_bounds_hold_together_move_together(bmod, seed):
    model = """a ~ discrete_uniform(1, 300); b ~ discrete_uniform(1, 300); factor -(a - 3.4)^2 - (b - 6.4)^2
        require a + 3 <= b; require b <= a + 3"""
    run = Case(model).run(bmod, "sample", "--plan", "single", "--seed", seed, "--json")
    a = np.arange(1, 20)
    assert_moments(run.json["params"]["a"], np.average(a, weights=np.exp(-2 * (a - 3.4) ** 2)))


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_spike_inside_a_wide_mode_has_its_share(bmod, seed):
    case = Case("data y; b ~ mixture([0.5, 0.5], normal(0, sd = 0.001), normal(0, 10)); y ~ normal(b, 1)", {"y": 3})
    spike, slab = math.exp(-9 / 2), math.exp(-9 / 202) / math.sqrt(101)
    assert_moments(default_run(bmod, case, seed).json["params"]["b"], 300 / 101 * slab / (spike + slab))


@pytest.mark.parametrize("seed", range(1, 5))
def test_the_half_of_a_vague_gamma_that_underflows_is_kept(bmod, seed):
    case = Case("data y; r ~ gamma(0.001, 0.001); y ~ poisson(r + 1)", {"y": 6})
    # With (r + 1)^6 expanded, the posterior is a mixture of gammas.
    shapes = np.arange(7) + 0.001
    weights = [math.comb(6, k) * math.gamma(shape) / 1.001**shape for k, shape in enumerate(shapes)]
    assert_moments(default_run(bmod, case, seed).json["params"]["r"], np.average(shapes / 1.001, weights=weights))


@pytest.mark.parametrize("seed", range(1, 4))
def test_a_posterior_that_the_window_of_a_count_cuts_in_half_is_not_converged(bmod, seed):
    model = "data y[2]; b ~ normal(0, 1000); n[1..2] ~ poisson(log = b); y ~ binomial(n, logit = -b)"
    run = Case(model, {"y": [0, 0]}).run(bmod, "sample", "--plan", "collapsed", "--seed", seed, status=3)
    assert "larger than the sum allows" in run.stderr


@pytest.mark.parametrize("plan", [(), ("--plan", "single")])
def test_a_group_of_counts_with_no_data_keeps_its_prior(bmod, plan):
    model = """data y[2, 2]
        for j in 1..2 { b[j] ~ normal(0, sd = 30)
          for i in 1..2 { n[i, j] ~ poisson(log = b[j]); y[i, j] ~ binomial(n[i, j], 0.5) } }
        some = n[1, 2] > 0"""
    found = Case(model, {"y": [[3, None], [4, None]]}).sample(bmod, *plan)
    assert_moments(found["b[2]"], 0, 30)
    assert_moments(found["some"], 0.5 + np.euler_gamma / 30 / math.sqrt(2 * math.pi), digits=0.001)
    assert_moments(found["n[1,1]"], 6.5, digits=0.01)


def test_a_small_density_with_jumps_is_not_given_to_nuts(bmod):
    case = Case("data x[N]\nat ~ normal(0, 1); b ~ cauchy(0, 1)\nx ~ normal(b * (at > 0.5), 1)", {"x": [1, 2]})
    assert "NUTS" not in case.run(bmod, "explain", "--plan", "gradients").stdout


def test_both_signs_are_visited_and_described(bmod):
    run = default_run(bmod, Case("data y[N]\nroot ~ normal(0, 5)\ny ~ normal(root^2, 1)\nplus = root > 0", {"y": [9] * 8}))
    assert_moments(run.json["params"]["plus"], 0.5)
    assert "2 separate modes, in which root is near" in run.stderr


@pytest.mark.parametrize("seed", range(3))
def test_no_chain_sits_in_a_negligible_mode(bmod, seed):
    case = Case("data y[N]\nm ~ normal(0, 100)\ny ~ student_t(2, m, 0.2)", {"y": [0, 0.1, -0.1] + [60] * 9})
    assert default_run(bmod, case, seed).json["params"]["m"]["q2.5"] > 59


def test_an_indicator_under_a_vague_prior_has_its_exact_probability(bmod):
    case = Case("data y[N]\nz ~ bernoulli(0.5)\nb ~ normal(0, 1000)\ny ~ normal(z * b, 1)", {"y": [2] * 4})
    variance = 1000**2 + 1 / 4
    factor = math.sqrt(0.25 / variance) * math.exp(8 - 2 / variance)
    assert_moments(default_run(bmod, case).json["params"]["z"], factor / (1 + factor))


@pytest.mark.parametrize("seed", range(1, 13))
def test_modes_that_no_step_joins_are_described(bmod, seed):
    """Steps so short leave some chains of the search still on their way."""
    case = Case("data y[N]\nupdate root by metropolis(proposal = normal(root, 0.1))\nroot ~ normal(0, 5)\n"
                "y ~ normal(root^2, 1)", {"y": [9] * 8})  # fmt: skip
    assert "do not move between them" in default_run(bmod, case, seed, status=3).stderr


@pytest.mark.parametrize(("scale", "seed"), [("1 + 49 * plus", 1), ("1 + 49 * plus", 2), ("exp(v * (0.1 + 0.9 * plus))", 10)])
def test_a_mode_that_is_wide_in_many_unknowns_counts_like_a_narrow_one(bmod, scale, seed):
    """Each sign has half of the probability, though their densities differ by hundreds of log units."""
    case = Case(f"""root ~ normal(0, 5); v ~ normal(0, 1); plus = root > 0; scale = {scale}
        factor -(root^2 - 9)^2
        for j in 1..100 {{ effect[j] ~ flat(); factor -log(scale) - 3 * log(1 + (effect[j] / scale)^2 / 5) }}""")
    assert 0 < case.run(bmod, "sample", "--draws", 100, "--seed", seed, "--json").json["params"]["plus"]["mean"] < 1


def test_a_chain_that_cannot_move_is_not_taken_for_many_modes(bmod):
    case = Case("update m by metropolis(proposal = uniform(m, m + 1))\nm ~ normal(0, 1)\nfactor -m^4")
    assert "separate modes" not in default_run(bmod, case, status=3).stderr


MIXTURE = """data y[N]
w ~ dirichlet([2, 2, 2])
for k in 1..3 { centre[k] ~ normal(0, 20); noise[k] ~ normal(k, 0.1) }
for i in 1..N { z[i] ~ categorical(w); y[i] ~ normal(centre[z[i]], 1) }
next ~ categorical(w)
"""


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("plan", ["collapsed", "single"])
def test_switched_labels_are_aligned_and_said_to_be(bmod, seed, plan):
    case = Case(MIXTURE, {"y": [-9] * 4 + [0] * 8 + [9] * 12})
    run = case.run(bmod, "sample", "--seed", seed, "--json", "--plan", plan, "--keep", "w,centre,noise,next,z").json
    assert any("label switching" in warning for warning in run["warnings"])
    for k, (count, mean) in enumerate([(4, -9), (8, 0), (12, 9)], 1):
        assert_moments(run["params"][f"centre[{k}]"], mean * count / (count + 1 / 400))
        assert_moments(run["params"][f"w[{k}]"], (count + 2) / 30)
        assert_moments(run["params"][f"noise[{k}]"], k)
    assert run["params"]["z[1]"]["mean"] == 1
    assert_moments(run["params"]["next"], (6 + 2 * 10 + 3 * 14) / 30)


def test_effects_that_are_merely_alike_are_not_sorted(bmod):
    run = default_run(bmod, Case("data y\na[1..3] ~ normal(0, 1)\ny ~ student_t(9, sum(a), 1)", {"y": 0})).json
    assert not run["warnings"]
    assert_moments(run["params"]["a[1]"], 0)


@pytest.mark.parametrize("seed", range(3))
def test_a_start_far_down_a_log_scale_does_not_overshoot(bmod, seed):
    x = [90 + 7 * (k % 5) for k in range(400)]
    data = {"x": x, "y": [5000 + 3 * v + 40 * (-1) ** k for k, v in enumerate(x)]}
    case = Case("data x[N], y[N]\nb[1..2] ~ flat()\ns ~ half_cauchy(2.5)\ny ~ normal(b[1] + b[2] * x, s)", data)
    run = default_run(bmod, case, seed)
    assert "begins again" not in run.stderr
    assert run.json["params"]["s"]["mean"] == pytest.approx(40, rel=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_the_cycles_of_an_echo_share_its_delay(bmod, seed):
    """Half a period later and upside down, the pulse fits almost as well."""

    def pulse(lag):
        return np.exp(-((lag / 6) ** 2)) * np.cos(3 * lag)

    t = np.arange(50, 76, 0.4)
    y = pulse(t - 63.2) + 0.3 * np.random.default_rng(2).normal(size=t.size)
    delay = np.arange(40, 90, 0.002)
    shapes = pulse(t - delay[:, None]) / 0.3
    precision = (shapes**2).sum(axis=1) + 1
    logs = (shapes @ y / 0.3) ** 2 / precision / 2 - np.log(precision) / 2
    weights = np.exp(logs - logs.max())
    model = """data t[N], y[N]
        delay ~ uniform(0, 200)
        size ~ normal(0, 1)
        for i in 1..N { y[i] ~ normal(size * exp(-((t[i] - delay) / 6)^2) * cos(3 * (t[i] - delay)), 0.3) }
        late = delay > 63.7"""
    found = default_run(bmod, Case(model, {"t": t.tolist(), "y": y.tolist()}), seed).json["params"]
    assert_moments(found["late"], np.average(delay > 63.7, weights=weights))


def test_a_flat_prior_that_some_change_point_leaves_without_data_is_refused(bmod):
    model = """data y[N]
        at ~ discrete_uniform(1, N)
        before ~ flat(); after ~ flat()
        for i in 1..N { y[i] ~ normal(if i <= at then before else after, 1) }"""
    run = default_run(bmod, Case(model, {"y": [0, 0.3, -0.2, 0.1, 5, 5.2, 4.9, 5.1]}), status=1)
    assert "improper" in run.stderr and "after" in run.stderr


@pytest.mark.parametrize("seed", range(3))
def test_an_unknown_total_moves_with_its_probability(bmod, seed):
    y = np.array([16, 18, 22, 25, 27])
    n = np.arange(27, 1001)
    log_gamma = np.vectorize(math.lgamma)
    logs = (log_gamma(n + 1)[:, None] - log_gamma(n[:, None] - y + 1)).sum(axis=1)
    logs += log_gamma(5 * n - y.sum() + 1) - log_gamma(5 * n + 2)
    model = "data y[K]\nn ~ discrete_uniform(1, 1000)\np ~ beta(1, 1)\ny ~ binomial(n, p)"
    found = default_run(bmod, Case(model, {"y": y.tolist()}), seed).json["params"]
    assert_moments(found["n"], np.average(n, weights=np.exp(logs - logs.max())))


def mean_of_a_root(y, prior_mean, prior_sd=2, noise=0.2):
    x = np.linspace(-6, 6, 24001)
    return np.average(x, weights=np.exp(-(((x - prior_mean) / prior_sd) ** 2 + ((y - x**2) / noise) ** 2) / 2))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("y", [[3, 4, 5, 6, 7, 8, 9], [4, 4, 4]], ids=["128 modes", "equal data are not labels"])
def test_units_with_modes_of_their_own_are_each_weighed(bmod, y, seed):
    run = default_run(bmod, Case("data y[K]\nx[1..K] ~ normal(0.5, 2)\ny ~ normal(x^2, 0.2)", {"y": y}), seed)
    assert f"{2 ** len(y)} separate modes" in run.stderr
    for k, value in enumerate(y, 1):
        assert_moments(run.json["params"][f"x[{k}]"], mean_of_a_root(value, 0.5))


@pytest.mark.parametrize("seed", range(2))
def test_the_best_combination_is_found_though_no_start_falls_into_it(bmod, seed):
    """Half of all starts take each unit to its lesser mode."""
    case = Case("data y[K]\nx[1..K] ~ normal(0, 2)\ny ~ normal(x^2, 0.2)\nfactor 5 * sum(x)", {"y": list(range(3, 17))})
    found = default_run(bmod, case, seed).json["params"]
    assert min(found[f"x[{k}]"]["q2.5"] for k in range(1, 15)) > 1
    assert min(case.run(bmod, "fit", "--seed", seed, "--json").json["params"].values()) > 1


def test_a_comb_of_thirty_modes_is_searched_to_its_ends(bmod):
    x = np.linspace(-40, 40, 400001)
    weights = np.exp(-((x / 7) ** 2) / 2 + 60 * (np.cos(4 * x) - 1))
    found = default_run(bmod, Case("x ~ normal(0, 7)\nfactor 60 * cos(4 * x)\nsquare = x^2")).json["params"]
    assert_moments(found["square"], np.average(x**2, weights=weights))


def test_hundreds_of_modes_that_wide_proposals_often_hit_are_all_visited(bmod):
    run = Case("x ~ normal(0, 100)\nfactor 200 * cos(9 * x)").run(bmod, "sample", "--plan", "blocks", "--seed", 1, "--json")
    assert_moments(run.json["params"]["x"], 0, 100)


def test_more_modes_than_can_be_visited_are_said_to_be(bmod):
    run = default_run(bmod, Case("x ~ normal(0, 100)\nfactor 2e6 * cos(9 * x)"), status=3)
    assert "more separate modes than could be visited" in run.stderr + run.stdout


@pytest.mark.parametrize(
    "priors, mean",
    [
        ("a ~ log_flat(); b ~ log_flat()", "a * b * x"),
        ("a ~ log_flat(); b ~ flat()", "a * exp(b) * x"),
        ("a ~ flat(); b ~ flat()", "(a * b)^2 * x"),
        ("a ~ flat(); b ~ flat(); c ~ flat()", "exp(a + 3 * b + c * x)"),
    ],
)
def test_flat_priors_on_what_the_data_only_combine_are_refused(bmod, priors, mean):
    case = Case(f"data x[N], y[N]\n{priors}\ny ~ poisson({mean})", {"x": [3, 5, 2], "y": [31, 52, 24]})
    assert "improper: a, b have improper priors" in default_run(bmod, case, status=1).stderr


def test_flat_priors_on_nearly_collinear_predictors_are_not_refused(bmod):
    year = np.arange(1990, 2020)
    data = {"x": year.tolist(), "y": (np.cos(year) + (year - 2005) ** 2 / 50).tolist()}
    case = Case("data x[N], y[N]\nb[1..3] ~ flat()\ny ~ normal(b[1] + b[2] * x + b[3] * x^2, 1)", data)
    assert_moments(default_run(bmod, case).json["params"]["b[3]"], np.polyfit(year, data["y"], 2)[0])


ORDERED_CHANGES = {
    "required": "first ~ discrete_uniform(1, N - 1); second ~ discrete_uniform(1, N - 1); require first < second",
    "array": "at[1..2] ~ discrete_uniform(1, N - 1); require at[1] + 1 <= at[2]; first = at[1]; second = at[2]",
}
RATES = {
    "indexed": "rate[1 + (t > first) + (t > second)]",
    "chosen": "hours * (if t <= first then rate[1] else if t <= second then rate[2] else rate[3])",
}


@pytest.mark.parametrize("order", ORDERED_CHANGES)
@pytest.mark.parametrize("rate", RATES)
def test_change_points_in_order_are_not_taken_for_tied(bmod, order, rate):
    y = np.random.default_rng(4).poisson(np.repeat([4, 13, 7], 25))
    places = np.array([(a, b) for b in range(2, len(y)) for a in range(1, b)])
    logs = np.array([sum(math.lgamma(1 + part.sum()) - (1 + part.sum()) * math.log(0.1 + len(part))
                         for part in np.split(y, place)) for place in places])  # fmt: skip
    model = f"""data y[N], hours; {ORDERED_CHANGES[order]}; rate[1..3] ~ gamma(1, 0.1)
        for t in 1..N {{ y[t] ~ poisson({RATES[rate]}) }}"""
    found = default_run(bmod, Case(model, {"y": y.tolist(), "hours": 1})).json["params"]
    for name, mean in zip(["first", "second"], np.average(places, 0, np.exp(logs - logs.max()))):
        assert_moments(found[name], mean)


def test_cells_that_two_orders_hold_together_are_taken_for_tied(bmod):
    model = """data y[2]; at[1..2] ~ discrete_uniform(1, 300); y ~ normal(at, 0.7)
        require at[1] + 3 <= at[2]; require at[2] <= at[1] + 3"""
    run = Case(model, {"y": [3.4, 6.4]}).run(bmod, "sample", "--plan", "single", "--seed", 1, status=3)
    assert "is tied to" in run.stderr
