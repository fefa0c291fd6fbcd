"""Seeded data for models that were written after the tuning. All were chosen before bmod was run on any of them."""

import numpy as np
from workloads import Data, Rng, Workload, design, groups, logistic


def antibodies(rng: Rng) -> Data:
    """Five surveys, five years apart. A row is one year of birth in one survey."""
    force = np.exp(-3.3 + rng.normal(0, 0.2, 50).cumsum())
    born, year = np.array([(born, year) for year in range(30, 51, 5) for born in range(1, year + 1)]).T
    total, tested = np.append(0, force.cumsum()), rng.randint(15, 60, len(born))
    infected = 1 - np.exp(total[born - 1] - total[year])
    return {"N": len(born), "T": 50, "born": born, "year": year, "tested": tested, "positive": rng.binomial(tested, 0.93 * infected + 0.02 * (1 - infected))}


def compliance(rng: Rng) -> Data:
    """The kinds are compliers, never-takers and always-takers, in that order."""
    x, offered = rng.normal(size=1000).round(3), rng.binomial(1, 0.5, 1000)
    kind = ([0, -0.8, -1.3] + np.outer(x, [0, -0.5, 0.4]) + rng.gumbel(size=(1000, 3))).argmax(axis=1)
    took = np.where(kind == 0, offered, kind == 2)
    y = rng.normal(np.array([0, -0.5, 1.1])[kind] + 0.4 * x + 0.6 * (kind == 0) * offered, np.array([1, 1.2, 0.8])[kind])
    return {"N": 1000, "x": x, "offered": offered, "took": took, "y": y.round(3)}


def demand(rng: Rng) -> Data:
    """A year of daily sales, as logarithms."""
    level, slope, season, y = 5.0, 0.0, np.array([-0.2, -0.15, -0.1, 0, 0.2, 0.35, -0.1]), rng.normal(0, 0.1, 365)
    for t, error in enumerate(y.copy()):
        y[t] += level + 0.85 * slope + season[t % 7]
        level, slope = level + 0.85 * slope + 0.3 * error, 0.85 * slope + 0.06 * error
        season[t % 7] += 0.12 * error
    return {"T": 365, "y": y.round(3)}


def farms(rng: Rng) -> Data:
    """Output and inputs are logarithms, and each farm is seen for eight years."""
    data, _ = design(rng, 1200, 4)
    farm, ago, schooling = np.repeat(np.arange(150), 8), np.tile(np.arange(7, -1, -1), 150), rng.normal(size=150).round(3)
    waste = np.abs(rng.normal(0, np.exp(-1.2 - 0.3 * schooling)))
    y = rng.normal(2 + data["X"] @ [0.4, 0.25, 0.2, 0.1] - waste[farm] * np.exp(0.04 * ago), 0.2)
    return data | {"J": 150, "farm": farm + 1, "ago": ago, "schooling": schooling, "y": y.round(3)}


def fatigue(rng: Rng) -> Data:
    """Stress is in hundreds of MPa, and life in thousands of cycles. The first M specimens broke."""
    stress = np.repeat([2.7, 2.8, 3.0, 3.4, 3.8, 4.4], 50)
    life = rng.lognormal(6 - 1.8 * np.log(np.maximum(stress - rng.lognormal(0.9, 0.05, 300), 1e-6)), 0.4)
    order = np.argsort(life >= 10_000, kind="stable")
    return {"N": 300, "M": (life < 10_000).sum(), "stress": stress[order], "life": life[order].clip(max=10_000).round(1), "broke": (life[order] < 10_000).astype(int)}


def pedigree(rng: Rng) -> Data:
    """Five generations of 200, of which the first F are founders. Odd numbers are males, and a fifth of them breed."""
    data, effect = design(rng, 1000, 2)
    before = np.repeat(np.arange(0, 800, 200), 200)
    sire, dam = before + 2 * rng.randint(20, size=800), before + 2 * rng.randint(100, size=800) + 1
    merit = np.append(rng.normal(0, 1.2, 200), rng.normal(0, 1.2 / 2**0.5, 800))
    for i in range(800):
        merit[200 + i] += (merit[sire[i]] + merit[dam[i]]) / 2
    return data | {"F": 200, "B": 800, "sire": sire + 1, "dam": dam + 1, "y": rng.normal(10 + effect + merit, 1.5).round(2)}


def recall(rng: Rng) -> Data:
    """The counts are of pairs recalled together, apart, by half and not at all. Each person also learns 10 single words."""
    cov = [[0.3, 0.1, 0.08], [0.1, 0.4, 0.1], [0.08, 0.1, 0.25]]
    c, r, u = logistic(rng.multivariate_normal([-0.2, 0.5, -0.4], cov, 120)).T
    p = np.c_[c * r, (1 - c) * u**2, 2 * (1 - c) * u * (1 - u), c * (1 - r) + (1 - c) * (1 - u) ** 2]
    return {"J": 120, "pairs": [rng.multinomial(40, row) for row in p], "singles": rng.binomial(10, u)}


def spectrum(rng: Rng) -> Data:
    """Energies are in keV. The response holds the exposure, the collecting area, the bin's width and the blur."""
    energy, channel = np.linspace(0.5, 9, 120).round(4), np.linspace(0.5, 9, 200)
    blur = np.exp(-0.5 * ((channel[:, None] - energy) / (0.06 * energy**0.5)) ** 2)
    response = (blur / blur.sum(axis=0) * 600 * np.exp(-0.3 * np.log(energy / 1.8) ** 2)).round(3)
    flux = np.exp(-0.8 * energy ** (-8 / 3)) * energy**-1.8 + 0.08 * np.exp(-0.5 * ((energy - 6.4) / 0.2) ** 2)
    return {"C": 200, "E": 120, "energy": energy, "response": response, "counts": rng.poisson(response @ flux + 2), "blank": rng.poisson(4 * 2, 200)}


def storms(rng: Rng) -> Data:
    """Draws from Gumbel's copula by way of a positive stable variable (Marshall and Olkin)."""
    a, angle = 1 / 1.8, rng.uniform(0, np.pi, 500)
    stable = np.sin(a * angle) / np.sin(angle) ** (1 / a) * (np.sin((1 - a) * angle) / rng.exponential(size=500)) ** (1 / a - 1)
    u, v = np.exp(-((rng.exponential(size=(2, 500)) / stable) ** a))
    return {"N": 500, "wave": (3 * (-np.log1p(-u)) ** (1 / 1.7)).round(3), "surge": (0.5 * (v / (1 - v)) ** (1 / 4)).round(3)}


def transects(rng: Rng) -> Data:
    """Distances are in hundreds of metres, and nothing is recorded beyond `width`."""
    cover, effort, observer = rng.normal(size=120).round(3), rng.uniform(1, 3, 120).round(2), groups(rng, 120, 10)
    reach = np.exp(rng.normal(-0.4, 0.25, 10)[observer] - 0.2 * cover)
    line = np.repeat(np.arange(120), rng.poisson(1.5 * effort * rng.lognormal(1 + 0.4 * cover, 0.4)))
    distance = rng.uniform(0, 1.5, len(line))
    seen = rng.uniform(size=len(line)) < np.exp(-0.5 * (distance / reach[line]) ** 2)
    lines = {"J": 120, "K": 10, "cover": cover, "effort": effort, "observer": observer + 1, "count": np.bincount(line[seen], minlength=120)}
    return lines | {"N": seen.sum(), "width": 1.5, "line": line[seen] + 1, "distance": distance[seen].round(4)}


HELD_OUT = [
    Workload(antibodies, ["step", "sensitivity", "specificity", "force"]),
    Workload(compliance, ["effect", "mu", "beta", "sigma", "alpha", "delta"], {"kind": (2 + compliance(Rng(1))["took"]).tolist()}),
    Workload(demand, ["alpha", "beta", "gamma", "damping", "sigma"], {"alpha": 0.3, "beta": 0.2, "gamma": 0.2, "first_level": 5, "sigma": 0.2}),
    Workload(farms, ["alpha", "beta", "mu", "delta", "pace", "sigma"], {"pace": 0}),
    Workload(fatigue, ["alpha", "beta", "sigma", "mu", "tau"], {"alpha": 6, "beta": -2, "sigma": 0.5, "mu": 0.9, "tau": 0.1}),
    Workload(pedigree, ["alpha", "beta", "genetic", "sigma"]),
    Workload(recall, ["mu", "tau"]),
    Workload(spectrum, ["norm", "index", "column", "peak", "centre", "breadth", "background"], {"centre": 6.5, "breadth": 0.2}),
    Workload(storms, ["shape", "scale", "theta"], {"shape": [2, 3], "scale": [3, 0.5], "theta": 1.5}),
    Workload(transects, ["alpha", "beta", "tau", "mu", "delta", "omega"]),
]
