"""The choice of plan."""

import pytest
from support.groups import GROUPS, groups
from support.posterior import Case, assert_moments
from support.runs import draws


def test_every_plan_gives_the_same_posterior(bmod):
    case = Case(GROUPS % ("a[j] ~ normal(mu, tau)", "poisson(log = a[g[i]])"), groups(14))
    names = [plan["name"] for plan in case.run(bmod, "explain", "--json").json["plans"]]
    assert len(names) >= 3
    reference = case.sample(bmod, "--plan", "generic")["tau"]
    for name in names:
        found = case.sample(bmod, "--plan", name)["tau"]
        assert_moments(found, reference["mean"], digits=4 * reference["mcse"])


def test_a_plan_that_the_model_lacks_is_refused(bmod):
    assert "no plan called 'whitened'" in Case("x ~ gamma(2, 1)\nfactor sin(x)").run(
        bmod, "sample", "--plan", "whitened", status=1
    ).stderr


def test_cells_that_move_in_turn_may_pass_through_a_matrix_function(bmod):
    (bmod.folder / "model.bmod").write_text(
        """x[1..6] ~ normal(0, 1)
        for i in 1..5 { factor -logdet([[exp(x[i]), 0], [0, exp(x[i + 1])]]) }"""
    )
    found = bmod("sample", "model.bmod", "--plan", "single", "--seed", 1, "--json", status=0).json["params"]
    assert [found[f"x[{i}]"]["mean"] for i in range(1, 7)] == pytest.approx([-1, -2, -2, -2, -2, -1], abs=0.1)


@pytest.mark.parametrize("kept", ["mu", "shifted", "first"])
def test_draws_are_the_same_whether_or_not_the_effects_are_kept(bmod, kept):
    case = Case(GROUPS % ("a[j] ~ normal(mu, tau)", "normal(a[g[i]], 2)") + "shifted = mu + tau\nfirst = a[1] - mu", groups(70))
    alone, together = (case.sample(bmod, "--keep", names, draws=200) for names in (kept, f"{kept},a"))
    assert alone[kept] == together[kept]


def test_a_run_until_convergence_keeps_its_choice_when_it_is_lengthened(bmod):
    case = Case(GROUPS % ("a[j] ~ normal(mu, tau)", "poisson(log = a[g[i]])"), groups(14))
    case.run(bmod, "sample", "--seed", 1, "-o", "run")
    chain = bmod.folder / "run" / "chain-1.csv"
    before = draws(chain)
    for further in (100, 200):
        case.run(bmod, "sample", "--draws", len(before) + further, "-o", "run", "--resume")
    assert [row[-1] for row in draws(chain)[: len(before)]] == [row[-1] for row in before]
    assert "# bmod_thorough = 0" in chain.read_text()


def test_a_nonlinear_series_is_centred_with_its_innovations_as_a_rival(bmod):
    model = "data y[T]\nr ~ normal(1, 0.2)\nx[1] ~ normal(0, 1)\nfor t in 2..T { x[t] ~ normal(%s, 0.3) }\ny ~ poisson(log = x)"
    for mean, rivals in [("x[t - 1] + r * (1 - exp(x[t - 1]) / 9)", True), ("r * x[t - 1] / 2", False)]:
        case = Case(model % mean, {"y": [3, 7, 9, 12, 8, 6, 11, 9, 10, 7, 8, 13]})
        assert ("non-centred: x" in case.run(bmod, "explain", "--plan", "collapsed").stdout) != rivals
        assert "non-centred: x" in case.run(bmod, "explain", "--plan", "gradients").stdout
        assert ("by their innovations" in case.run(bmod, "explain").stdout) == rivals
        assert "every step agrees" in case.run(bmod, "check").stdout


@pytest.mark.parametrize("extra", ["sqrt(floor(x))", "m"])
def test_relaxed_counts_reach_where_the_smooth_density_is_zero(bmod, extra):
    """The data say next to nothing about x, so it keeps its prior."""
    model = f"""data y[T]
    x ~ uniform(0, 3); r ~ lognormal(0, 0.2); m ~ poisson(max(x - 1, 0) / 100)
    n[1] ~ poisson(300)
    for t in 2..T {{ n[t] ~ poisson(r * n[t - 1] + {extra}) }}
    y ~ normal(n, 30)"""
    found = Case(model, {"y": [300] * 20}).sample(bmod, "--plan", "relaxed")
    assert_moments(found["x"], 1.5, 0.866, digits=0.02)
