"""Races bmod against whichever peers are installed. Arguments name the models to run.

JAGS is looked for on the path, Stan in $CMDSTAN, and NumPyro in the interpreter $NUMPYRO_PYTHON or else in this one.
Compiling is left out for every system.
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from held_out import HELD_OUT
from measure import effective_size, least_size
from more_workloads import MORE
from samplers import BLOCK, SAMPLERS, WARMUP, Bmod, Sampler, Stan
from workloads import EQUATIONS, WORKLOADS, Workload

TARGET_CPU, FEWEST_DRAWS, MOST_DRAWS = 3.0, 1000, 100_000
MOST_ERRORS = 4.5


@dataclass(frozen=True)
class Result:
    rate: float  # The least ESS, bulk or tail, of any element, per CPU second.
    means: dict[str, tuple[float, float]]  # Each with its Monte Carlo error.


def measure(kind: type[Sampler], work: Workload) -> Result:
    """Lengthens the run until it takes about TARGET_CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        sampler, draws = kind(work, Path(folder)), FEWEST_DRAWS
        while (cpu := sampler.run(draws)) < 0.8 * TARGET_CPU and draws < MOST_DRAWS:
            wanted = (WARMUP + draws) * 1.1 * TARGET_CPU / cpu - WARMUP
            draws = min(MOST_DRAWS, BLOCK * round(wanted / BLOCK))
        found = {name: x for name, x in sampler.read().items() if x.any()}  # A reference level is always 0.
    means = {name: (float(x.mean()), float(x.std()) / effective_size(x) ** 0.5) for name, x in found.items()}
    return Result(min(map(least_size, found.values())) / cpu, means)


def agree(a: Result, b: Result) -> bool:
    return all(abs(mean - b.means[name][0]) <= MOST_ERRORS * (error**2 + b.means[name][1] ** 2) ** 0.5 for name, (mean, error) in a.means.items())


def main(names: list[str]) -> None:
    works = [work for work in WORKLOADS + MORE + HELD_OUT + EQUATIONS if work.name in names] if names else WORKLOADS + MORE + HELD_OUT
    has_equations = any(work in EQUATIONS for work in works)
    kinds = [kind for kind in ([Bmod, Stan] if has_equations else SAMPLERS) if kind.installed()]
    print("| model | " + " | ".join(kind.name for kind in kinds) + " | ratio |\n|---|" + "--:|" * (len(kinds) + 1))
    ratios = []
    for work in works:
        ours = measure(kinds[0], work)
        peers = {kind: measure(kind, work) for kind in kinds[1:] if kind.has_model(work)}
        ratios += [ours.rate / max(peer.rate for peer in peers.values())] if peers else []
        texts = {kind: f"{peer.rate:,.0f}" + ("" if agree(ours, peer) else " (differs)") for kind, peer in peers.items()}
        cells = [f"{ours.rate:,.0f}", *(texts.get(kind, "") for kind in kinds[1:])]
        print(f"| {work.name} | {' | '.join(cells)} | " + (f"{ratios[-1]:,.1f} |" if peers else "|"), flush=True)
    if ratios:
        print(f"\nGeometric mean {geometric_mean(ratios):.0f} times the best peer; median {median(ratios):.0f}; least {min(ratios):.1f}.")


if __name__ == "__main__":
    main(sys.argv[1:])
