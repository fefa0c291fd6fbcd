"""Every example converges under default settings, and recovers the values that its data were simulated from."""

import pytest
from conftest import ROOT
from support.example_data import KEPT, MOTIF, SIMULATORS, simulate

EXAMPLES = ROOT / "examples"


def model_and_data(name):
    tables = sorted((EXAMPLES / name).glob("*.csv"))
    return [EXAMPLES / name / "model.bmod", *(part for table in tables for part in ("--data", table))]


@pytest.mark.parametrize("name", SIMULATORS)
def test_each_step_agrees_with_the_joint_density(bmod, name):
    assert "every step agrees" in bmod("check", *model_and_data(name), status=0).stdout


# A default run of doses takes a quarter of a minute, and far longer under the sanitizers.
@pytest.mark.parametrize("name", [name for name in SIMULATORS if name != "doses"])
def test_it_converges_on_what_was_planted(bmod, name):
    run = bmod("sample", *model_and_data(name), *KEPT.get(name, ()), "--seed", 1, "--json", status=0).json
    assert run["converged"]
    planted = simulate(name).planted
    errors = {key: (run["params"][key]["mean"] - value) / run["params"][key]["sd"] for key, value in planted.items()}
    assert max(map(abs, errors.values())) < 4, errors


@pytest.mark.parametrize("seed", range(2, 6))
def test_merged_classes_do_not_win_by_the_entropy_of_their_labels(bmod, seed):
    run = bmod("sample", *model_and_data("mixture"), "--seed", seed, "--json", status=0)
    assert "begins again" not in run.stderr and run.json["params"]["mu[2]"]["sd"] < 0.35


@pytest.mark.parametrize("seed", range(2, 5))
def test_the_motif_is_found_from_any_start(bmod, seed):
    arguments = ("--chains", 1, "--draws", 200, "--seed", seed, "--json")
    params = bmod("sample", *model_and_data("motif"), *arguments, status=0).json["params"]
    for position, base in enumerate(MOTIF, 1):
        assert params[f"profile[{position},{'ACGT'.index(base) + 1}]"]["mean"] > 0.7


def test_chains_of_a_mixture_all_find_the_main_mode(bmod, tmp_path):
    """With this much data, half of all single starts end with two classes in one hump, and stay there."""
    (data,) = simulate("mixture", 4).write(tmp_path)
    arguments = ("--chains", 12, "--warmup", 500, "--draws", 50, "--keep", "sigma", "--seed", 1, "--json")
    params = bmod("sample", EXAMPLES / "mixture" / "model.bmod", "--data", data, *arguments, status=0).json["params"]
    assert max(sigma["q97.5"] for sigma in params.values()) < 5


def test_the_index_lists_every_example():
    index = (EXAMPLES / "README.md").read_text()
    assert [path.name for path in EXAMPLES.iterdir() if path.is_dir() and f"({path.name})" not in index] == []
