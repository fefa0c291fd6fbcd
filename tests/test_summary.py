"""`bmod summary` on a run folder written by hand, as docs/runs.md describes it."""

import json

import numpy as np
import pytest

MANIFEST = {"format": 1, "1.name": "b", "1.kept": True, "1.extents": [2], "1.labels.1": ["âge", 'say "hi"']}
HEADER = """# bmod_draws = 0
# num_warmup = 0
# thin = 1
# seed = 1
lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,b.1,b.2
"""


def write_run(folder, chains):
    folder.mkdir()
    (folder / "run.json").write_text(json.dumps(MANIFEST))
    for number, draws in enumerate(chains, 1):
        rows = "".join(f"0,0,0,0,0,0,0,{a!r},{b!r}\n" for a, b in draws.tolist())
        (folder / f"chain-{number}.csv").write_text(HEADER + rows)


@pytest.fixture
def draws():
    return np.random.default_rng(1).normal([1e9, 0], [1, 1e-9], size=(4, 500, 2))


def test_figures_match_numpy(bmod, draws):
    write_run(bmod.folder / "run", draws)
    summary = bmod("summary", "run", "--json", status=0).json
    assert summary["converged"]
    for name, column in zip(["b[âge]", 'b[say "hi"]'], draws.reshape(-1, 2).T):
        expected = [column.mean(), column.std(ddof=1), *np.quantile(column, [0.025, 0.5, 0.975])]
        found = [summary["params"][name][key] for key in ("mean", "sd", "q2.5", "q50", "q97.5")]
        assert found == pytest.approx(expected, rel=0, abs=1e-5 * column.std())


def test_the_table_shows_the_digits_that_vary(bmod, draws):
    write_run(bmod.folder / "run", draws)
    lines = bmod("summary", "run", status=0).stdout.splitlines()
    assert len(lines[1]) == len(lines[2]) and lines[0].endswith("hist")
    for line, column in zip(lines[1:3], draws.reshape(-1, 2).T):
        assert float(line.split()[-9]) == pytest.approx(column.mean(), rel=0, abs=0.01 * column.std())


def test_each_row_ends_with_a_histogram(bmod, draws):
    draws[:, :, 0] = np.linspace(0, 1, 2000).reshape(500, 4).T
    draws[:, :, 1] = (np.arange(500) % 5 == 0) * 2
    write_run(bmod.folder / "run", draws)
    lines = bmod("summary", "run", status=0).stdout.splitlines()
    start = lines[0].index("hist")
    assert [line[start : start + 8] for line in lines[1:3]] == ["████████", "█ ▂     "]
    assert max(map(len, lines)) <= 80


def test_chains_that_disagree_are_reported(bmod, draws):
    draws[0, :, 0] += 2
    write_run(bmod.folder / "run", draws)
    result = bmod("summary", "run", status=0)
    assert "not converged" in result.stdout
    assert "disagree about b[âge]" in result.stderr


def test_what_is_not_a_sound_run_is_refused(bmod, draws):
    assert "is not a folder that 'bmod sample --output' wrote" in bmod("summary", ".", status=1).stderr
    write_run(bmod.folder / "run", draws)
    (bmod.folder / "run" / "chain-2.csv").write_text(HEADER + "0,0,0,0,0,0,0,1,x\n")
    assert "chain-2.csv:6: 'x' is not a number" in bmod("summary", "run", status=1).stderr


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_default_run_goes_further_into_a_long_tail(bmod, seed):
    (bmod.folder / "m.bmod").write_text("x ~ normal(0, 1)\nsize = exp(x / 2)\nupdate x by metropolis(proposal = normal(x, 0.5))\n")
    size = bmod("sample", "m.bmod", "--seed", seed, "--json", status=0).json["params"]["size"]
    assert min(size["ess_bulk"], size["ess_tail"]) > 1000
    assert size["sd"] == pytest.approx(0.6039, rel=0.1)  # sqrt(e^(1/2) - e^(1/4))
