"""Seeded data for each model in models/, and the variables on which the samplers are compared."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).resolve().parents[1]))
from support.runge_kutta import solve  # noqa: E402

MODELS = Path(__file__).resolve().parent / "models"
EXAMPLES = MODELS.parents[2] / "examples"
Data = dict[str, Any]
Rng = np.random.RandomState  # Its stream is the same in every version of numpy.


def logistic(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 / (1 + np.exp(-x))


def design(rng: Rng, rows: int, columns: int) -> tuple[Data, NDArray[np.float64]]:
    """Correlated predictors, and their effect."""
    x = (rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))).round(3)
    return {"N": rows, "K": columns, "X": x}, x @ np.linspace(-0.5, 0.6, columns)


def groups(rng: Rng, rows: int, count: int) -> NDArray[np.int64]:
    """Groups of unequal size, numbered from 0, none of them empty."""
    weight = rng.gamma(3, size=count)
    return rng.permutation(np.append(np.arange(count), rng.choice(count, rows - count, p=weight / weight.sum())))


def probit(rng: Rng) -> Data:
    data, effect = design(rng, 1000, 5)
    return data | {"y": (0.3 + effect + rng.normal(size=1000) > 0).astype(int)}


def overdispersed(rng: Rng) -> Data:
    data, effect = design(rng, 1000, 3)
    group = groups(rng, 1000, 40)
    mean = np.exp(rng.normal(1, 0.5, 40)[group] + effect)
    return data | {"J": 40, "group": group + 1, "y": rng.poisson(mean * rng.gamma(3, 1 / 3, 1000))}


def robust(rng: Rng) -> Data:
    data, effect = design(rng, 500, 4)
    return data | {"y": (2 + effect + 0.7 * rng.standard_t(4, 500)).round(3)}


def crossed(rng: Rng) -> Data:
    subject, item, x = groups(rng, 3000, 100), groups(rng, 3000, 40), rng.normal(size=3000).round(3)
    y = 1 + 0.5 * x + rng.normal(0, 0.8, 100)[subject] + rng.normal(0, 0.4, 40)[item] + rng.normal(size=3000)
    return {"N": 3000, "J": 100, "K": 40, "subject": subject + 1, "item": item + 1, "x": x, "y": y.round(3)}


def nested(rng: Rng) -> Data:
    data, effect = design(rng, 2000, 3)
    room, school = groups(rng, 2000, 100), groups(rng, 100, 20)
    level = rng.normal(rng.normal(-0.3, 0.8, 20)[school], 0.5)
    return data | {"J": 100, "S": 20, "room": room + 1, "school": school + 1, "y": rng.binomial(1, logistic(level[room] + effect))}


def slopes(rng: Rng) -> Data:
    group, x = groups(rng, 900, 60), rng.normal(size=900).round(3)
    b = rng.multivariate_normal([1, -0.5], [[1, 0.3], [0.3, 0.4]], 60)[group]
    return {"N": 900, "J": 60, "group": group + 1, "x": x, "y": rng.normal(b[:, 0] + b[:, 1] * x, 0.8).round(3)}


def level(rng: Rng) -> Data:
    return {"T": 400, "y": rng.normal(rng.normal(0, 0.4, 400).cumsum(), 1).round(3)}


def garch(rng: Rng) -> Data:
    y, variance = np.zeros(1000), 1.0
    for t in range(1000):
        y[t] = rng.normal(0.1, variance**0.5)
        variance = 0.2 + 0.25 * (y[t] - 0.1) ** 2 + 0.6 * variance
    return {"T": 1000, "y": y.round(3)}


def change(rng: Rng) -> Data:
    return {"T": 150, "y": rng.poisson(np.where(np.arange(150) < 55, 3.0, 1.4))}


def meta(rng: Rng) -> Data:
    control, treated, base = rng.randint(40, 900, 24), rng.randint(40, 900, 24), rng.normal(-2, 0.5, 24)
    events = {"control_events": rng.binomial(control, logistic(base)), "treated_events": rng.binomial(treated, logistic(base + rng.normal(-0.3, 0.2, 24)))}
    return {"N": 24, "control": control, "treated": treated} | events


def ordinal(rng: Rng) -> Data:
    data, effect = design(rng, 600, 3)
    return data | {"C": 4, "y": 1 + np.searchsorted([-1.5, -0.4, 0.5, 1.8], effect + rng.logistic(size=600))}


def rates(rng: Rng) -> Data:
    trials = rng.randint(10, 60, 70)
    return {"N": 70, "trials": trials, "events": rng.binomial(trials, rng.beta(3, 14, 70))}


def inflated(rng: Rng) -> Data:
    data, effect = design(rng, 800, 3)
    return data | {"y": rng.poisson(np.exp(0.8 + effect)) * rng.binomial(1, 0.7, 800)}


def frailty(rng: Rng) -> Data:
    data, effect = design(rng, 600, 3)
    clinic = groups(rng, 600, 50)
    time = (rng.exponential(size=600) / (rng.gamma(4, 1 / 4, 50)[clinic] * np.exp(effect - 0.5))) ** (1 / 1.4)
    order = time.argsort()
    seen = {"time": (time[order].clip(max=1.8) + 0.001).round(3), "event": (time[order] < 1.8).astype(int)}
    return data | {"X": data["X"][order], "J": 50, "clinic": clinic[order] + 1} | seen


def choices(rng: Rng) -> Data:
    data, _ = design(rng, 1000, 3)
    return data | {"y": 1 + (data["X"] @ rng.normal(0, 0.5, (3, 4)) + [0, 0.4, -0.3, 0.1] + rng.gumbel(size=(1000, 4))).argmax(axis=1)}


def mismeasured(rng: Rng) -> Data:
    x = rng.normal(0.5, 1, 400)
    return {"N": 400, "w": rng.normal(x[:, None], 0.7, (400, 2)).round(3), "y": rng.binomial(1, logistic(x - 0.8))}


def paired(rng: Rng) -> Data:
    home, skill = groups(rng, 1200, 30), rng.normal(0, 0.7, 30)
    away = (home + rng.randint(1, 30, 1200)) % 30
    return {"N": 1200, "J": 30, "home": home + 1, "away": away + 1, "won": rng.binomial(1, logistic(0.3 + skill[home] - skill[away]))}


def growth(rng: Rng) -> Data:
    plant, age = np.repeat(np.arange(40), 10), np.tile(np.arange(1, 11), 40)
    mean = rng.normal(12, 2, 40)[plant] * logistic(0.8 * (age - rng.normal(5, 0.8, 40)[plant]))
    return {"N": 400, "J": 40, "plant": plant + 1, "age": age, "y": rng.normal(mean, 0.6).round(3)}


def screening(rng: Rng) -> Data:
    age = rng.normal(size=800).round(3)
    ill = rng.binomial(1, logistic(0.8 * age - 0.7))
    return {"N": 800, "T": 5, "age": age, "result": rng.binomial(1, np.where(ill[:, None], rng.uniform(0.7, 0.92, 5), rng.uniform(0.05, 0.25, 5)))}


def tobit(rng: Rng) -> Data:
    data, effect = design(rng, 800, 4)
    y = rng.normal(0.4 + effect, 1.2).clip(0).round(3)
    return data | {"X": data["X"][y.argsort(kind="stable")], "y": np.sort(y)}


def shares(rng: Rng) -> Data:
    data, effect = design(rng, 600, 3)
    site = groups(rng, 600, 30)
    mean = logistic(rng.normal(-0.5, 0.5, 30)[site] + effect)
    return data | {"J": 30, "site": site + 1, "y": rng.beta(15 * mean, 15 * (1 - mean)).round(4).clip(1e-4, 1 - 1e-4)}


def trend(rng: Rng) -> Data:
    trials = rng.randint(30, 120, 80)
    return {"T": 80, "trials": trials, "events": rng.binomial(trials, logistic(np.sin(np.arange(80) / 7) - 1))}


def lagged(rng: Rng) -> Data:
    y, carried = np.zeros((300, 3)), np.array([[0.6, 0.2, 0], [-0.1, 0.5, 0.3], [0.1, 0, 0.7]])
    for t in range(1, 300):
        y[t] = 0.3 + carried @ y[t - 1] + rng.normal(size=3) + 0.6 * rng.normal()
    return {"T": 300, "y": y.round(3)}


def uneven(rng: Rng) -> Data:
    person, x = groups(rng, 1200, 60), rng.normal(size=1200).round(3)
    y = rng.normal(rng.normal(3, 1, 60)[person] + 0.4 * x, np.exp(rng.normal(0, 0.4, 60)[person] + 0.2 * x))
    return {"N": 1200, "J": 60, "person": person + 1, "x": x, "y": y.round(3)}


def removal(rng: Rng) -> Data:
    x, effort = rng.normal(size=(2, 150)).round(3)
    p = logistic(0.5 * effort - 0.2)[:, None]
    return {"N": 150, "x": x, "effort": effort, "caught": rng.poisson(np.exp(2 + 0.5 * x)[:, None] * p * (1 - p) ** np.arange(3))}


def costs(rng: Rng) -> Data:
    data, effect = design(rng, 1500, 3)
    hospital = groups(rng, 1500, 30)
    size = rng.gamma(2, np.exp(rng.normal(1, 0.4, 30)[hospital] + effect) / 2).round(3) + 0.001
    cost = size * rng.binomial(1, logistic(0.8 + 0.7 * effect))
    order = cost.argsort(kind="stable")
    return data | {"X": data["X"][order], "J": 30, "hospital": hospital[order] + 1, "cost": cost[order]}


def quartile(rng: Rng) -> Data:
    data, effect = design(rng, 5000, 6)
    return data | {"y": (1 + effect + rng.gamma(3, 0.5 * np.exp(0.2 * data["X"][:, 0]))).round(3)}


def accuracy(rng: Rng) -> Data:
    ill, well = rng.randint(15, 120, 150), rng.randint(40, 400, 150)
    p = logistic([1.4, 2] + rng.normal(size=(150, 2)) @ [[0.7, -0.35], [0, 0.75]])
    return {"N": 150, "ill": ill, "well": well, "detected": rng.binomial(ill, p[:, 0]), "cleared": rng.binomial(well, p[:, 1])}


def maxima(rng: Rng) -> Data:
    station, year = np.repeat(np.arange(25), 50), np.tile(np.linspace(-1, 1, 50).round(3), 25)
    y = rng.normal(5, 0.8, 25)[station] + 0.2 * year + (rng.exponential(size=1250) ** -0.12 - 1) / 0.12
    return {"N": 1250, "J": 25, "station": station + 1, "year": year, "y": y.round(3)}


def cohorts(rng: Rng) -> Data:
    age, period = np.ogrid[:16, :15]
    exposure, cohort = rng.randint(20, 60, (16, 15)), rng.normal(0, 0.1, 30).cumsum()
    rate = np.exp(0.2 * age - 1.5 + rng.normal(0, 0.1, 15).cumsum() + cohort[15 - age + period])
    return {"A": 16, "P": 15, "exposure": exposure, "deaths": rng.poisson(exposure * rate)}


def selection(rng: Rng) -> Data:
    data, effect = design(rng, 800, 3)
    children, error = rng.poisson(1, 800), rng.normal(size=800)
    works = 1 - 0.6 * children + 0.6 * effect + 0.5 * error + 0.75**0.5 * rng.normal(size=800) > 0
    order = (~works).argsort(kind="stable")
    rows = {"X": data["X"][order], "children": children[order], "works": works[order].astype(int)}
    return data | rows | {"M": works.sum(), "wage": (2 + effect + 0.8 * error)[works].round(3)}


def cure(rng: Rng) -> Data:
    data, effect = design(rng, 1000, 3)
    time, end = (rng.exponential(size=1000) / np.exp(effect - 0.3)) ** (1 / 1.3), rng.uniform(1, 6, 1000)
    relapsed = (time < end) & (rng.uniform(size=1000) < logistic(0.5 + data["X"] @ [0.6, -0.4, 0.2]))
    order = (~relapsed).argsort(kind="stable")
    seen = {"time": (np.where(relapsed, time, end)[order] + 0.001).round(3), "relapsed": relapsed[order].astype(int)}
    return data | {"X": data["X"][order], "M": relapsed.sum()} | seen


def serial(rng: Rng) -> Data:
    dose, error = rng.normal(size=(100, 12)).round(3), rng.normal(0, 0.8, (100, 12))
    error[:, 0] /= 0.75**0.5
    for t in range(1, 12):
        error[:, t] += 0.5 * error[:, t - 1]
    return {"J": 100, "T": 12, "dose": dose, "y": (rng.normal(3, 1.2, (100, 1)) + 0.4 * dose - 0.1 * np.arange(1, 13) + error).round(3)}


def adverts(rng: Rng) -> Data:
    spend, angle = (rng.gamma(2, 0.5, (156, 4)) * rng.binomial(1, 0.5, (156, 4))).round(3), 2 * np.pi * np.arange(156) / 52
    stock, season = spend.copy(), np.column_stack([np.sin(angle), np.cos(angle)]).round(3)
    for t in range(1, 156):
        stock[t] += [0.2, 0.4, 0.6, 0.7] * stock[t - 1]
    mean = 3 + season @ [0.5, -0.3] + (stock / (stock + [0.8, 1, 1.5, 1.2])) @ [1.5, 1, 2, 1.2]
    return {"T": 156, "C": 4, "spend": spend, "season": season, "sales": rng.normal(mean, 0.3).round(3)}


def budgets(rng: Rng) -> Data:
    data, _ = design(rng, 300, 2)
    parts = rng.gamma(np.exp([2, 1.5, 1, 1.2] + data["X"] @ rng.normal(0, 0.25, (2, 4))))
    return data | {"C": 4, "y": parts / parts.sum(axis=1, keepdims=True)}


def items(rng: Rng) -> Data:
    odds = rng.lognormal(0, 0.35, 15) * (rng.normal(size=(250, 1)) - rng.normal(-0.3, 1, 15))
    return {"J": 250, "K": 15, "right": rng.binomial(1, logistic(odds))}


def volatility(rng: Rng) -> Data:
    h = rng.normal(0, 0.3, 500)
    for t in range(1, 500):
        h[t] += 0.93 * h[t - 1]
    return {"T": 500, "y": rng.normal(0, np.exp((h - 0.5) / 2)).round(4)}


def regimes(rng: Rng) -> Data:
    state = np.ones(400, dtype=int)
    for t in range(1, 400):
        state[t] = rng.binomial(1, [0.2, 0.93][state[t - 1]])
    return {"T": 400, "y": rng.normal(np.where(state, 1, -0.8), np.where(state, 0.7, 1.1)).round(3)}


def areas(rng: Rng) -> Data:
    """The map is a square grid."""
    cell = np.arange(100).reshape(10, 10)
    first, second = np.append(cell[:-1], cell[:, :-1]), np.append(cell[1:], cell[:, 1:])
    differences = np.eye(100)[first] - np.eye(100)[second]
    shared = np.linalg.pinv(differences) @ rng.normal(0, 0.5, len(first))
    x, expected = rng.normal(size=100).round(3), rng.gamma(4, 6, 100).round(2)
    cases = rng.poisson(expected * np.exp(0.25 * x + shared + rng.normal(0, 0.15, 100)))
    return {"N": 100, "E": len(first), "from": first + 1, "to": second + 1, "x": x, "expected": expected, "cases": cases}


def occupancy(rng: Rng) -> Data:
    forest, b = rng.normal(size=80).round(3), rng.normal([-0.2, 0.5, -0.5], [1, 0.8, 0.8], (20, 3))
    present = rng.binomial(1, logistic(b[:, [0]] + b[:, [1]] * forest))
    return {"S": 20, "N": 80, "V": 4, "forest": forest, "seen": rng.binomial(4, present * logistic(b[:, [2]]))}


def factors(rng: Rng) -> Data:
    trait, score = np.repeat([0, 1], 4), rng.normal(size=(300, 2)) @ [[1, 0.45], [0, 0.893]]
    y = rng.normal(rng.normal(3, 1, 8) + rng.uniform(0.6, 1.1, 8) * score[:, trait], rng.uniform(0.5, 0.9, 8))
    return {"N": 300, "K": 8, "trait": trait + 1, "y": y.round(3)}


def additive(rng: Rng) -> Data:
    def curves(x: NDArray[np.float64]) -> NDArray[np.float64]:
        """Thin plate splines whose penalty is the identity, less their straight lines."""
        knots, line = np.quantile(x, np.arange(1, 11) / 11), np.vander(x, 2)
        u, d, v = np.linalg.svd(abs(knots[:, None] - knots) ** 3)
        z = abs(x[:, None] - knots) ** 3 @ (u / d**0.5) @ v
        return (z - line @ np.linalg.pinv(line) @ z).round(4)

    x = rng.uniform(-1.7, 1.7, (800, 2)).round(3)
    y = rng.binomial(1, logistic(np.sin(2.5 * x[:, 0]) + 0.6 * x[:, 1] ** 2 - 1))
    return {"N": 800, "K": 10, "X": x, "Z1": curves(x[:, 0]), "Z2": curves(x[:, 1]), "y": y}


def kinetics(rng: Rng) -> Data:
    patient, hours = np.repeat(np.arange(30), 9), np.tile([0.25, 0.5, 1, 2, 4, 6, 9, 12, 24], 30)
    ka, clearance, volume = rng.lognormal(np.log([1.4, 2.8, 32]), [0.5, 0.3, 0.2], (30, 3))[patient].T
    ke = clearance / volume
    mean = 320 * ka / (volume * (ka - ke)) * (np.exp(-ke * hours) - np.exp(-ka * hours))
    return {"N": 270, "J": 30, "dose": 320, "patient": patient + 1, "hours": hours, "level": rng.lognormal(np.log(mean), 0.15).round(3)}


def joint(rng: Rng) -> Data:
    a, b, treated = rng.normal(0, 1, 200), rng.normal(0, 0.4, 200), rng.binomial(1, 0.5, 200)
    time = (rng.exponential(size=200) / np.exp(0.5 * a + b - 0.5 * treated - 2)) ** (1 / 1.3)
    order = time.argsort()
    a, b, treated, time = a[order], b[order], treated[order], time[order]
    patient, step = np.nonzero(np.arange(10) / 2 < time[:, None])
    marker = rng.normal(2 + a[patient] + (0.3 + b[patient]) * step / 2, 0.5).round(3)
    seen = {"time": (time.clip(max=5) + 0.001).round(3), "event": (time < 5).astype(int)}
    return {"N": len(patient), "J": 200, "patient": patient + 1, "visit": step / 2, "marker": marker, "treated": treated} | seen


def sparse(rng: Rng) -> Data:
    data, _ = design(rng, 150, 60)
    return data | {"y": rng.normal(1 + data["X"][:, :5] @ [1.5, -1, 0.7, -0.5, 0.3]).round(3)}


def predation(rng: Rng) -> Data:
    year = np.arange(1, 21)
    x = solve(lambda t, x: [(0.55 - 0.028 * x[1]) * x[0], (0.024 * x[0] - 0.8) * x[1]], [33, 6], 0, year, 20)
    return {"N": 20, "year": year, "counts": (x * rng.lognormal(0, 0.25, x.shape)).round(2)}


def reactions(rng: Rng) -> Data:
    """The second amount is taken to be in balance, which leaves an equation for the third that is not stiff."""

    def second(third: Any) -> Any:
        return (np.sqrt((1e4 * third) ** 2 + 4 * 3e7 * 0.04 * (1 - third)) - 1e4 * third) / (2 * 3e7)

    time = 0.4 * 2.0 ** np.arange(10)
    third = solve(lambda t, x: 3e7 * second(x) ** 2, 0, 0, time)
    return {"N": 10, "time": time, "amounts": np.c_[1 - third, second(third), third] * rng.lognormal(0, 0.1, (10, 3))}


def example(name: str) -> Data:
    """Its table, with labels as numbers from 1."""
    table: Any = np.genfromtxt(EXAMPLES / name / "data.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
    columns = {title: table[title] for title in table.dtype.names}
    return {"N": len(table)} | {title: np.unique(x, return_inverse=True)[1] + 1 if x.dtype.kind == "U" else x for title, x in columns.items()}


def epidemic(rng: Rng) -> Data:
    return example("epidemic")


def doses(rng: Rng) -> Data:
    return example("doses")


@dataclass(frozen=True)
class Workload:
    make: Callable[[Rng], Data]
    keep: list[str]
    start: Data = field(default_factory=dict)  # For the peers, where they need it. bmod gets none.

    @property
    def name(self) -> str:
        return self.make.__name__

    def data(self) -> Data:
        return {name: np.asarray(value).tolist() for name, value in self.make(Rng(1)).items()}

    def source(self, extension: str) -> Path:
        own = MODELS / f"{self.name}.{extension}"
        return own if own.exists() else EXAMPLES / self.name / f"model.{extension}"


WORKLOADS = [
    Workload(accuracy, ["mu", "tau", "rho"]),
    Workload(additive, ["alpha", "beta", "wiggle"]),
    Workload(adverts, ["base", "wave", "effect", "decay", "half", "sigma"]),
    Workload(areas, ["alpha", "beta", "sd_shared", "sd_own"], {"level": [-0.2, 0.2] * 50, "own": [0.1, -0.1] * 50}),
    Workload(budgets, ["alpha", "beta"]),
    Workload(change, ["early", "late"]),
    Workload(choices, ["alpha", "beta"]),
    Workload(cohorts, ["step", "age"]),
    Workload(costs, ["alpha", "mu", "tau", "shape", "beta", "delta"]),
    Workload(crossed, ["mu", "beta", "sd_subject", "sd_item", "sigma"]),
    Workload(cure, ["alpha", "mu", "shape", "beta", "delta"]),
    Workload(factors, ["rho", "nu", "loading", "sigma"]),
    Workload(frailty, ["shape", "alpha", "spread", "beta"]),
    Workload(garch, ["mu", "omega", "a", "b"]),
    Workload(growth, ["height", "middle", "pace", "sd_height", "sd_middle", "sigma"]),
    Workload(inflated, ["zeros", "alpha", "beta"], {"active": [1] * 800}),
    Workload(items, ["mu", "tau", "omega", "difficulty", "slope"]),
    Workload(joint, ["mu", "tau", "link", "sigma", "shape", "alpha", "beta"]),
    Workload(kinetics, ["mu", "tau", "sigma"], {"mu": [0, 1, 3.4], "tau": [0.3] * 3, "sigma": 0.2, "b": [[0, 0.9, 3.3], [0.5, 1.3, 3.6]] * 15}),
    Workload(lagged, ["alpha", "A", "precision"]),
    Workload(level, ["drift", "sigma"]),
    Workload(maxima, ["mu", "tau", "trend", "sigma", "xi"], {"xi": 0.05, "sigma": 2, "trend": 0, "a": [5] * 25}),
    Workload(meta, ["d", "tau"]),
    Workload(mismeasured, ["alpha", "beta", "mu", "tau", "sigma"]),
    Workload(nested, ["mu", "beta", "sd_school", "sd_class"]),
    Workload(occupancy, ["mu", "tau"], {"present": [[1] * 80] * 20}),
    Workload(ordinal, ["cuts", "beta"], {"raw": [-2, -1, 1, 2]}),
    Workload(overdispersed, ["mu", "tau", "size", "beta"]),
    Workload(paired, ["edge", "tau", "skill"]),
    Workload(probit, ["alpha", "beta"]),
    Workload(quartile, ["alpha", "beta", "sigma"]),
    Workload(rates, ["average", "weight"]),
    Workload(regimes, ["mu", "sigma", "stay"], {"mu": [-1, 1], "sigma": [1, 1], "stay": [0.8, 0.8]}),
    Workload(removal, ["alpha", "beta"], {"n": [60] * 150}),
    Workload(robust, ["alpha", "beta", "sigma", "df"]),
    Workload(screening, ["alpha", "beta", "sensitivity", "specificity"]),
    Workload(selection, ["alpha", "beta", "keen", "care", "delta", "sigma", "rho"]),
    Workload(serial, ["mu", "beta", "trend", "tau", "sigma", "rho"]),
    Workload(shares, ["mu", "tau", "size", "beta"]),
    Workload(slopes, ["mu", "tau", "rho", "sigma"]),
    Workload(sparse, ["alpha", "beta", "sigma", "tau"]),
    Workload(tobit, ["alpha", "beta", "sigma"]),
    Workload(trend, ["bend", "last"]),
    Workload(uneven, ["mu", "beta", "nu", "gamma", "tau", "omega"]),
    Workload(volatility, ["mu", "phi", "sigma"]),
]

# Only Stan has these models of differential equations. They take it a quarter of an hour, so they run only when named.
EQUATIONS = [
    Workload(predation, ["growth", "predation", "death", "gain", "start", "noise"], {"growth": 0.5, "predation": 0.03, "death": 0.8, "gain": 0.03, "start": [30, 5]}),
    Workload(epidemic, ["R0", "days_infectious", "first_cases", "reported", "size"], {"R0": 2, "days_infectious": 6, "first_cases": 10}),
    Workload(reactions, ["slow", "fast", "middle", "noise"], {"slow": 0.05, "fast": 2e7, "middle": 1e4}),
    Workload(
        doses,
        ["absorption", "half", "typical_volume", "typical_capacity", "volume_spread", "capacity_spread", "noise"],
        {"absorption": 1, "half": 5, "typical_volume": 30, "typical_capacity": 30, "volume_spread": 0.2, "capacity_spread": 0.2},
    ),
]
