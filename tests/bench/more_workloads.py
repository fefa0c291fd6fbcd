"""Seeded data for ten more models. They were chosen later than those in workloads.py, and bmod has since been tuned to them too."""

import numpy as np
from workloads import Data, Rng, Workload, design, groups, logistic


def mortality(rng: Rng) -> Data:
    exposure, index = rng.randint(20_000, 60_000, (18, 40)), np.append(0, rng.normal(-0.3, 0.4, 39).cumsum())
    response = rng.dirichlet(np.linspace(30, 10, 18))
    rate = np.exp(np.linspace(-8, -2.5, 18)[:, None] + response[:, None] * index)
    return {"A": 18, "T": 40, "exposure": exposure, "deaths": rng.poisson(exposure * rate)}


def learning(rng: Rng) -> Data:
    """The better arm changes every 20 trials."""
    rate, greed = logistic(rng.normal(-0.7, 0.7, 25)), rng.lognormal(1.3, 0.4, 25)
    person, value = np.arange(25), np.full((25, 2), 0.5)
    second, reward = np.zeros((2, 25, 80), dtype=int)
    for t in range(80):
        second[:, t] = arm = rng.binomial(1, logistic(greed * (value[:, 1] - value[:, 0])))
        reward[:, t] = rng.binomial(1, np.where(arm == t // 20 % 2, 0.75, 0.25))
        value[person, arm] += rate * (reward[:, t] - value[person, arm])
    return {"J": 25, "T": 80, "second": second, "reward": reward}


def diets(rng: Rng) -> Data:
    """The isotopes are of carbon, nitrogen and sulphur."""
    mean, sd = np.array([[-26, -19, -14, -22], [3, 13, 7, 9], [4, 18, 9, -2]]), rng.uniform(0.6, 1.6, (3, 4)).round(2)
    pack = groups(rng, 300, 15)
    diet = rng.dirichlet([7, 5, 3, 4], 15)[pack]
    y = rng.normal(diet @ mean.T, np.sqrt(diet**2 @ sd.T**2 + 0.7**2))
    return {"N": 300, "I": 3, "J": 15, "K": 4, "pack": pack + 1, "source_mean": mean, "source_sd": sd, "y": y.round(2)}


def progression(rng: Rng) -> Data:
    """A row is the interval between two visits. The first M begin in good health."""
    x = np.c_[rng.normal(size=300).round(3), rng.binomial(1, 0.5, 300)]
    onset, well_for, ill_for = rng.exponential(np.exp([1.6, 2.8, 1.2] - x @ [[0.3, 0.6, 0.4], [-0.5, 0, -0.3]])).T[:, :, None]
    visit = np.c_[np.zeros(300), rng.uniform(0.5, 1.5, (300, 5)).round(2).cumsum(axis=1)]
    state = np.where(visit > np.where(onset < well_for, onset + ill_for, well_for), 3, 1 + (visit > onset))
    start, patient, step = np.nonzero([state[:, :-1] == 1, state[:, :-1] == 2])
    rows = {"before": start + 1, "after": state[patient, step + 1], "gap": np.diff(visit)[patient, step].round(2), "X": x[patient]}
    return {"N": len(start), "M": (start == 0).sum(), "K": 2} | rows


def customers(rng: Rng) -> Data:
    """Times are in years from the first purchase, which is not counted."""
    spent, followed = rng.normal(size=500).round(3), rng.uniform(1.5, 2, 500).round(3)
    active = np.minimum(followed, rng.exponential(1 / rng.lognormal(-0.3 - 0.2 * spent, 0.8)))
    purchases = rng.poisson(rng.lognormal(1.2 + 0.3 * spent, 0.8) * active)
    latest = np.where(purchases > 0, active * rng.beta(purchases.clip(1), 1), 0)
    return {"N": 500, "spent": spent, "followed": followed, "purchases": purchases, "latest": latest.round(3)}


def tremors(rng: Rng) -> Data:
    """Times are in days, and magnitudes are measured from the least that is recorded."""
    time, magnitude, born = np.empty(0), np.empty(0), rng.uniform(0, 1500, rng.poisson(0.4 * 1500))
    while len(born):
        size = rng.exponential(1 / 2.3, len(born))
        time, magnitude = np.append(time, born), np.append(magnitude, size)
        parent = np.repeat(born, rng.poisson(0.3 * np.exp(1.1 * size)))
        born = parent + rng.exponential(0.5, len(parent))
        born = born[born < 1500]
    return {"N": len(time), "span": 1500, "time": np.sort(time).round(5), "magnitude": magnitude[time.argsort()].round(1)}


def precincts(rng: Rng) -> Data:
    voters, minority = rng.randint(100, 700, 250), rng.beta(0.8, 1.4, 250).round(3)
    share = minority * rng.beta(14, 5, 250) + (1 - minority) * rng.beta(7, 13, 250)
    return {"N": 250, "voters": voters, "minority": minority, "votes": rng.binomial(voters, share)}


def fishery(rng: Rng) -> Data:
    """The stock is overfished, and then left to recover."""
    taken, stock = np.interp(np.arange(60), [0, 25, 35, 42, 59], [0.02, 0.25, 0.25, 0.07, 0.12]), rng.lognormal(0, 0.08, 60)
    for t in range(1, 60):
        stock[t] *= stock[t - 1] * (1 + 0.3 * (1 - stock[t - 1]) - taken[t - 1])
    survey = rng.lognormal(np.log(280 * stock[:, None] * [0.25, 0.1, 0.4, 0.15]), [0.12, 0.2, 0.15, 0.3])
    return {"T": 60, "S": 4, "landed": (280 * taken * stock).round(2), "survey": survey.round(2)}


def spillover(rng: Rng) -> Data:
    """Two houses are neighbours if either is among the other's five nearest."""
    data, effect = design(rng, 1000, 6)
    place = rng.uniform(size=(1000, 2))
    near = np.linalg.norm(place[:, None] - place, axis=2).argsort().argsort() <= 5
    linked = (near | near.T) - np.eye(1000)
    count = linked.sum(axis=1)
    weight, eigenvalue = linked / count[:, None], np.linalg.eigvalsh(linked / np.sqrt(np.outer(count, count)))
    y = (2 + effect + np.linalg.solve(np.eye(1000) - 0.6 * weight, rng.normal(0, 0.5, 1000))).round(3)
    return data | {"y": y, "near_y": (weight @ y).round(5), "near_X": (weight @ data["X"]).round(5), "eigenvalue": eigenvalue.round(6)}


def friends(rng: Rng) -> Data:
    place, sex = rng.normal(0, 1.5, (40, 2)), rng.binomial(1, 0.5, 40)
    first, second = np.triu_indices(40, 1)
    alike = (sex[first] == sex[second]).astype(int)
    tie = rng.binomial(1, logistic(1 + 0.8 * alike - np.linalg.norm(place[first] - place[second], axis=1)))
    return {"N": len(tie), "J": 40, "first": first + 1, "second": second + 1, "alike": alike, "tie": tie}


MORE = [
    Workload(customers, ["mu", "beta", "tau"]),
    Workload(diets, ["overall", "likeness", "sigma"]),
    Workload(fishery, ["growth", "capacity", "sigma", "catchability", "noise"], {"growth": 0.3, "capacity": 250, "sigma": 0.1, "stock": [0.6] * 60, "log_stock": [-0.5] * 60}),
    Workload(friends, ["alpha", "beta", "tau"]),
    Workload(learning, ["mu", "tau"]),
    Workload(mortality, ["drift", "sigma", "level", "response"]),
    Workload(precincts, ["average", "size"]),
    Workload(progression, ["alpha", "beta"], {"alpha": [-1.5, -2.5, -1]}),
    Workload(spillover, ["alpha", "beta", "rho", "sigma"]),
    Workload(tremors, ["background", "offspring", "growth", "decay"]),
]
