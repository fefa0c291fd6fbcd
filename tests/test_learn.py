"""`bmod learn` and `bmod fit` as a user runs them."""

import re
import shlex
import shutil

import numpy as np
import pytest
from conftest import ROOT
from support.tables import edges, fit, noise, table, write

METHODS = ["pc", "score"]
TRIPS = ROOT / "examples/commute/trips.csv"
TRUTH = ROOT / "examples/commute/truth.bmod"
COMMUTE = {("rain", "traffic"), ("roadworks", "traffic"), ("traffic", "late")}, {frozenset({"rain", "umbrella"})}


@pytest.mark.parametrize("method", METHODS)
def test_learn_then_fit_then_query_needs_no_editing(bmod, method):
    assert edges(bmod("learn", TRIPS, "--method", method, "-o", "g.bmod", "--json", status=0)) == COMMUTE
    assert "rain -> umbrella" in bmod("fit", "g.bmod", "--data", TRIPS, "-o", "f.bif", status=0).stderr
    found, true = (bmod("query", m, "P(rain = yes | late = yes)", "--json").json["value"] for m in ("f.bif", TRUTH))
    assert found == pytest.approx(true, abs=0.06)


def test_a_graph_in_place_of_data_gives_its_class(bmod):
    assert edges(bmod("learn", TRUTH, "--method", "pc", "--json")) == COMMUTE


def test_the_commands_in_the_manual_run(bmod):
    shutil.copytree(ROOT / "examples", bmod.folder / "examples")
    page = (ROOT / "docs/learning.md").read_text()
    commands = [line for block in re.findall(r"```sh\n(.*?)```", page, re.S) for line in block.splitlines()]
    write(bmod, "classes.bmod", re.search(r"```bmod\n(.*?)```", page, re.S)[1])
    assert len(commands) >= 5
    for command in commands:
        bmod(*shlex.split(command)[1:], status=0)


@pytest.mark.parametrize("method", METHODS)
def test_permuted_and_renamed_columns_give_the_same_graph(bmod, method):
    x = noise(8, 150)
    for i in range(2, 8):
        x[i] += 0.6 * x[i - 1] - 0.5 * x[i // 3]
    first = edges(bmod("learn", table(bmod, {f"a{i}": x[i] for i in range(8)}), "--method", method, "--json"))
    other = table(bmod, {f"z{7 - i}": x[i] for i in (5, 2, 7, 0, 3, 6, 1, 4)})
    arcs, undirected = edges(bmod("learn", other, "--method", method, "--json"))
    back = {f"z{7 - i}": f"a{i}" for i in range(8)}
    assert first[0]
    assert ({(back[a], back[b]) for a, b in arcs}, {frozenset(map(back.get, e)) for e in undirected}) == first


@pytest.mark.parametrize("order", ["ABCD", "DCBA", "CADB"])
def test_conflicting_colliders_are_reported_and_can_still_be_fitted(bmod, order):
    a, d, hidden, b, c = noise(5, 5000)
    columns = {"A": a, "B": a + hidden + b, "C": d + hidden + c, "D": d}
    result = bmod("learn", table(bmod, {k: columns[k] for k in order}), "--method", "pc", "--json", "-o", "g.bmod")
    assert edges(result) == ({("A", "B"), ("D", "C")}, {frozenset("BC")})
    assert re.search("conflict.*B -- C", result.stderr)
    assert "new colliders" in bmod("fit", "g.bmod", "--data", "data.csv", status=0).stderr


@pytest.mark.parametrize("method", METHODS)
def test_degenerate_columns_are_named_and_learning_goes_on(bmod, method):
    a, b, c, d = noise(4, 500)
    columns = {"a": a, "b": b, "c": a + c, "d": d, "twice": 2 * d, "total": (a + b).round(2), "seven": [7] * 500}
    columns |= {"id": range(500), "who": [f"p{i}" for i in range(500)], "blank": [""] * 500}
    result = bmod("learn", table(bmod, columns), "--method", method, "--json", "-o", "g.bmod", status=0)
    assert edges(result) == (set(), {frozenset("ac")})
    for said in ("constant: seven", "empty: blank", "identifiers.*id, who", "twice.* of d", "total.* of (a, b|b, a)"):
        assert re.search(said, result.stderr)
    bmod("fit", "g.bmod", "--data", "data.csv", status=0)


def test_a_column_of_many_labels_is_left_out_beside_numbers(bmod):
    result = bmod("learn", table(bmod, {"x": noise(1)[0], "town": [f"t{i % 150}" for i in range(2000)]}), status=0)
    assert re.search("too many labels.*town", result.stderr) and "town" not in result.stdout


def test_a_hub_keeps_just_its_own_edges(bmod):
    hub, *others = noise(81)
    columns = {"hub": hub} | {f"x{i}": hub + e for i, e in enumerate(others)}
    arcs, undirected = edges(bmod("learn", table(bmod, columns), "--json"))
    pairs = undirected | set(map(frozenset, arcs))
    assert sum("hub" in pair for pair in pairs) == 80 and len(pairs) <= 83


def test_a_close_but_noisy_relation_is_not_collinear(bmod):
    a, b = noise(2)
    result = bmod("learn", table(bmod, {"a": a, "b": a + 0.003 * b}), "--json")
    assert (edges(result), result.stderr) == ((set(), {frozenset("ab")}), "")


def test_a_rising_column_can_be_kept(bmod):
    path = table(bmod, {"year": range(1950, 2000), "level": np.arange(50) + noise(1, 50)[0]})
    assert edges(bmod("learn", path, "--json", "--keep", "year")) == (set(), {frozenset({"year", "level"})})


@pytest.mark.parametrize("method", METHODS)
def test_labels_and_numbers_mix_and_codes_stay_labels(bmod, method):
    g, x, y = noise(3)
    columns = {"group": np.digitize(g, [-1, 0]), "x": x, "body.mass": x + 2 * (g > 0) + y}
    assert "--discrete" in bmod("learn", table(bmod, columns), "--method", method).stderr
    result = bmod("learn", "data.csv", "--method", method, "--discrete", "group", "-o", "g.bmod", "--json")
    assert edges(result) == ({("group", "body.mass"), ("x", "body.mass")}, set())
    params = bmod("fit", "g.bmod", "--data", "data.csv", "--json").json["params"]
    assert params["intercept(body.mass | group = 2)"] == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize("method", METHODS)
def test_required_and_forbidden_edges(bmod, method):
    knowledge = ["--require", "late -> roadworks", "--forbid", "* -> rain", "--forbid", "traffic -- late"]
    arcs, undirected = edges(bmod("learn", TRIPS, "--method", method, "--json", *knowledge))
    assert {("late", "roadworks"), ("rain", "umbrella")} <= arcs
    assert frozenset({"traffic", "late"}) not in undirected | set(map(frozenset, arcs))


def test_bootstrap_shares_do_not_depend_on_threads(bmod):
    one, three = (bmod("learn", TRIPS, "--bootstrap", 30, "--json", "--threads", n).json for n in (1, 3))
    assert one == three
    shares = {tuple(entry["edge"]): entry for entry in one["confidence"]}
    assert shares["traffic", "late"]["present"] == 1 and shares["traffic", "late"]["forward"] > 0.9
    assert ("rain", "roadworks") not in shares or shares["rain", "roadworks"]["present"] < 0.3


@pytest.mark.parametrize(
    "options, status, said",
    [
        (["--require", "rian -> late"], 1, "did you mean 'rain'"),
        (["--require", "rain late"], 1, "expects 'a -> b'"),
        (["--require", "rain -> rain"], 1, "to itself"),
        (["--require", "rain -> late", "--require", "late -> rain"], 1, "cycle"),
        (["--require", "rain -> late", "--forbid", "rain -> *"], 1, "also forbidden"),
        (["--discrete", "snow"], 1, "no column 'snow'"),
        (["--method", "pc", "--alpha", "1"], 2, "between 0 and 1"),
        (["--alpha", "0.05"], 2, "--method pc"),
        (["-o", "trips.csv"], 2, ".bmod"),
    ],
)
def test_learn_refuses(bmod, options, status, said):
    assert said in bmod("learn", TRIPS, *options, status=status).stderr


def test_em_uses_rows_with_missing_cells(bmod):
    model = "x in {0, 1}\ny in {0, 1}\ndag { x -> y }\n"
    params = fit(bmod, model, {"x": [0, 1, 1, 1], "y": [0, 1, "", ""]}).json["params"]
    assert params["P(x = 1)"] == pytest.approx(0.75, abs=1e-9)
    assert params["P(y = 1 | x = 1)"] == pytest.approx(1, abs=1e-4)


def test_unseen_combinations_are_reported_and_pseudocounts_smooth(bmod):
    model, columns = "x in {a, b, c}\ndag { x -> y }\n", {"x": "aaab", "y": "uuvv"}
    result = fit(bmod, model, columns)
    assert re.search(r"y: 1 of 3 .*never seen.*x = c.*uniform", result.stderr)
    assert result.json["log_likelihood"] == pytest.approx(np.log(0.75**3 * 0.25 * 4 / 27))
    assert fit(bmod, model, columns, "--pseudocount", 1).json["params"]["P(y = u | x = a)"] == pytest.approx(0.6)


def test_old_tables_fill_unseen_rows_unless_reset(bmod):
    model = "x in {a, b} ~ table { 0.5, 0.5 }\ny in {u, v} ~ table(x) { a: 1, 0; b: 0.2, 0.8 }\n"
    columns, row = {"x": "aa", "y": "uv"}, "P(y = u | x = b)"
    assert fit(bmod, model, columns).json["params"][row] == pytest.approx(0.2)
    assert fit(bmod, model, columns, "--reset").json["params"][row] == 0.5
    gaps = table(bmod, {"x": "aa", "y": ["v", ""]})
    assert "--reset" in bmod("fit", "m.bmod", "--data", gaps, status=1).stderr


def test_a_node_that_no_column_informs_keeps_its_table(bmod):
    model = "x in {a, b} ~ table { 0.5, 0.5 }\ny in {u, v} ~ table(x) { a: 0.9, 0.1; b: 0.2, 0.8 }\n"
    result = fit(bmod, model, {"x": "aab"}, "--pseudocount", 1)
    assert result.json["params"]["P(y = u | x = a)"] == pytest.approx(0.9)
    assert "left as it is" in result.stderr


def test_regression_far_from_the_origin_matches_the_closed_form(bmod):
    result = fit(bmod, "dag { x -> y }\n", {"x": range(2001, 2006), "y": 10**9 + np.array([1, 3, 2, 5, 4])})
    params = result.json["params"]
    assert params["slope(y, x)"] == pytest.approx(0.8, abs=1e-7)
    assert params["sd(y)"] == pytest.approx(np.sqrt(3.6 / 5), abs=1e-7)
    assert params["intercept(y)"] == pytest.approx(1e9 + 3 - 0.8 * 2003, abs=1e-3)


def test_multiple_regression_matches_least_squares(bmod):
    a, b, e = noise(3, 100)
    y = 1 + 2 * a - b + e
    params = fit(bmod, "dag { a -> y; b -> y }\n", {"a": a, "b": b, "y": y}).json["params"]
    expected = np.linalg.lstsq(np.column_stack([np.ones(100), a, b]), y, rcond=None)[0]
    assert [params[k] for k in ("intercept(y)", "slope(y, a)", "slope(y, b)")] == pytest.approx(expected, abs=1e-10)


def test_an_exact_fit_and_a_thin_group_are_reported(bmod):
    x = noise(1, 20)[0]
    result = fit(bmod, "dag { x -> y; g -> z }\n", {"x": x, "y": 2 * x, "g": "a" * 19 + "b", "z": x})
    assert "y: fitted exactly" in result.stderr and re.search("z: .*seldom.*g = b", result.stderr)
    assert result.json["params"]["sd(z | g = b)"] == pytest.approx(x.std())


def test_a_hidden_label_gives_a_mixture_of_normals(bmod):
    u, e = noise(2)
    params = fit(bmod, "c in {a, b}\ndag { c -> y }\n", {"y": 1000 + 6 * (u > 0.5) + e}).json["params"]
    assert sorted(params[f"intercept(y | c = {c})"] for c in "ab") == pytest.approx([1000, 1006], abs=0.15)


def test_a_hidden_number_gives_a_factor_in_standard_units(bmod):
    f, *e = noise(4)
    columns = {"a": f + e[0], "b": 5 + 2 * f + e[1], "c": e[2] - f}
    params = fit(bmod, "dag { f [hidden]; f -> a; f -> b; f -> c }\n", columns).json["params"]
    s = np.cov(list(columns.values()), bias=True)
    assert (params["intercept(f)"], params["sd(f)"]) == (0, 1)
    assert params["slope(b, f)"] ** 2 == pytest.approx(s[0, 1] * s[1, 2] / s[0, 2], rel=5e-3)
    assert params["intercept(b)"] == pytest.approx(columns["b"].mean(), abs=1e-3)


def test_em_at_its_budget_exits_3_and_still_writes(bmod):
    model = write(bmod, "m.bmod", "c in {a, b}\ndag { c -> rain; c -> late; c -> traffic }\n")
    assert "not converged" in bmod("fit", model, "--data", TRIPS, "--max-iterations", 3, "-o", "f.bmod", status=3).stderr
    bmod("query", "f.bmod", "P(c)", status=0)


def test_assessments_hold_afterwards(bmod):
    bmod("fit", TRUTH, "--assess", "P(rain = yes | late = yes) = 0.7", "-o", "f.bmod", status=0)
    assert bmod("query", "f.bmod", "P(rain = yes | late = yes)", "--json").json["value"] == pytest.approx(0.7, abs=1e-6)


@pytest.mark.parametrize(
    "model, data, said",
    [
        ("dag { h [hidden]; h -> y }", "y\na\nb\n", "declare its labels"),
        ("dag { h -> y }", "y\na\nb\n", "declare its labels"),
        ("dag { heigth -> y }", "height,y\n1,2\n3,5\n", "did you mean 'height'"),
        ("dag { y -> leaf }", "y\n1\n2\n", "cannot be fitted"),
        ("dag { a -> b }", "x,y\n1,2\n", "no column is named after a node"),
        ("y in {a, b}", "y\na\nc\n", "d.csv:3"),
        ("dag { x -> y }", "x,y\n1,2\ninf,3\n", "d.csv:3"),
        ("dag { x -> y }", "x,y\n1e-200,2\n2e-200,3\n", "d.csv:3"),
    ],
)
def test_fit_refuses(bmod, model, data, said):
    assert said in bmod("fit", write(bmod, "m.bmod", model), "--data", write(bmod, "d.csv", data), status=1).stderr


@pytest.mark.parametrize("method", METHODS)
def test_a_copied_column_takes_no_edges_from_its_original(bmod, method):
    cause, *flips = np.random.RandomState(1).uniform(size=(4, 2000)) < [[0.5], [0.2], [0.2], [0.2]]
    columns = {"region": cause * 1, "code": 7 - cause, **{f"y{i}": (cause ^ flip) * 1 for i, flip in enumerate(flips)}}
    result = bmod("learn", table(bmod, columns), "--method", method, "--json")
    assert sorted(map(sorted, result.json["undirected"])) == [sorted(["region", other]) for other in ("code", "y0", "y1", "y2")]
    assert "copy each other" in result.stderr


def test_pc_removes_edges_among_columns_of_many_labels(bmod):
    steps = np.random.RandomState(1).randint(0, [[20], [3], [3]], (3, 600))
    a, b, c = steps.cumsum(0) % 20
    result = bmod("learn", table(bmod, {"a": a, "b": b, "c": c}), "--discrete", "*", "--method", "pc", "--json")
    assert sorted(map(sorted, result.json["undirected"])) == [["a", "b"], ["b", "c"]]


def test_pc_gives_a_summary_of_a_column_only_the_edges_that_it_explains(bmod):
    rng = np.random.RandomState(1)
    town = rng.randint(0, 4, 3000)
    by_town, by_county = rng.binomial(1, [0.2 + 0.2 * town, 0.2 + 0.5 * (town // 2)])
    columns = {"town": town, "county": town // 2, "by_town": by_town, "by_county": by_county}
    result = bmod("learn", table(bmod, columns), "--discrete", "*", "--method", "pc", "--json")
    found = sorted(map(sorted, result.json["undirected"] + result.json["directed"]))
    assert found == [["by_county", "county"], ["by_town", "town"], ["county", "town"]]


def test_pc_separates_the_ends_of_a_chain_of_or_gates(bmod):
    faults = np.random.RandomState(1).binomial(1, 0.15, (3, 3000))
    columns = dict(zip(["pump", "engine", "ship"], np.maximum.accumulate(faults)))
    result = bmod("learn", table(bmod, columns), "--discrete", "*", "--method", "pc", "--json")
    assert edges(result) == (set(), {frozenset({"pump", "engine"}), frozenset({"engine", "ship"})})


def weak_collider(rng):
    a, b = rng.binomial(1, [[0.85], [0.35]], (2, 5000))
    c = rng.binomial(1, 0.002 + 0.02 * (1 - a) + 0.03 * b)
    d, e = rng.binomial(1, [0.25 + 0.6 * c, 0.3 + 0.4 * c])
    return {"a": a, "b": b, "c": c, "d": d, "e": e}, "a -> c; b -> c; c -> d; c -> e"


def hub_of_many_labels(rng):
    hub = rng.randint(0, 11, 5000)
    columns = {"hub": hub, "summary": hub // 4}
    for i in range(6):
        columns[f"y{i}"] = (rng.uniform(size=(5000, 1)) > rng.dirichlet([1] * 4, 11).cumsum(1)[hub]).sum(1)
    columns["z"] = rng.binomial(2, 0.1 + 0.1 * columns["y0"] + 0.2 * columns["summary"])
    return columns, "hub -> summary -> z; y0 -> z; " + "; ".join(f"hub -> y{i}" for i in range(6))


@pytest.mark.parametrize("draw", [weak_collider, hub_of_many_labels])
def test_the_search_scores_no_worse_than_the_truth_on_any_sample(bmod, draw):
    for seed in range(12):
        columns, truth = draw(np.random.RandomState(seed))
        command = ["learn", table(bmod, columns), "--discrete", "*", "--json"]
        true_score = bmod(*command, "--score-of", write(bmod, "g.bmod", f"dag {{ {truth} }}"), status=0).json["score"]
        assert bmod(*command, status=0).json["score"] >= true_score - 1e-6, seed
