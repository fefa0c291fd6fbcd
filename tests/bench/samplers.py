"""How each system is built, run and read back. A run is 4 chains with 1,000 iterations of warm-up."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from measure import BMOD, Draws, execute
from workloads import Data, Workload

CHAINS, WARMUP = range(1, 5), 1000
BLOCK = 250  # Every run is a multiple of this many draws, so that NumPyro compiles once.
STAN_FLAGS = ["STANCFLAGS=--O1", "CXXFLAGS_OPTIM=-march=native", "STAN_NO_RANGE_CHECKS=true", "PRECOMPILED_HEADERS=true"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bmod-bench"  # The peers' compiled programs.
NUMPYRO_PYTHON = os.environ.get("NUMPYRO_PYTHON", sys.executable)


class Sampler:
    """Making one builds the model. `run` returns the CPU seconds of all the chains."""

    name = ""

    def __init__(self, work: Workload, folder: Path) -> None:
        self.work, self.folder = work, folder
        (folder / "run").mkdir()
        (folder / "data.json").write_text(json.dumps(work.data()))
        (folder / "start.json").write_text(json.dumps(work.start))

    @staticmethod
    def installed() -> bool:
        return True

    @staticmethod
    def has_model(work: Workload) -> bool:
        return True

    def run(self, draws: int) -> float:
        raise NotImplementedError

    def read_chain(self, chain: int) -> dict[str, Draws]:
        with open(self.folder / "run" / f"chain-{chain}.csv") as file:
            rows = (line for line in file if not line.startswith("#"))
            header = next(rows).strip().split(",")
            columns = [i for i, name in enumerate(header) if name.split(".")[0] in self.work.keep]
            return dict(zip((header[i] for i in columns), np.loadtxt(rows, delimiter=",", usecols=columns, ndmin=2).T))

    def read(self) -> dict[str, Draws]:
        chains = [self.read_chain(chain) for chain in CHAINS]
        return {name: np.array([chain[name] for chain in chains]) for name in chains[0]}


class Bmod(Sampler):
    name = "bmod"

    def __init__(self, work: Workload, folder: Path) -> None:
        super().__init__(work, folder)
        execute([BMOD, "build", work.source("bmod"), "--data", "data.json", "-o", "sampler"], folder)

    def run(self, draws: int) -> float:
        options = f"--data data.json --warmup {WARMUP} --draws {draws} --seed 1 --quiet --output run --overwrite".split()
        return execute(["./sampler", *options, "--keep", ",".join(self.work.keep)], self.folder).cpu


class Stan(Sampler):
    name = "Stan"

    @staticmethod
    def installed() -> bool:
        return "CMDSTAN" in os.environ

    def __init__(self, work: Workload, folder: Path) -> None:
        super().__init__(work, folder)
        source = work.source("stan").read_text()
        self.program = CACHE / f"{work.name}_{hashlib.sha256(source.encode()).hexdigest()[:12]}"
        if not self.program.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            self.program.with_suffix(".stan").write_text(source)
            # A CmdStan from conda finds its C++ library only when the program starts.
            execute(["make", *STAN_FLAGS, self.program], Path(os.environ["CMDSTAN"]), LDFLAGS="-Wl,--allow-shlib-undefined", MAKEFLAGS="")

    def run(self, draws: int) -> float:
        options = f"sample num_warmup={WARMUP} num_samples={draws} data file=data.json init=start.json random seed=1".split()
        return sum(execute([self.program, *options, f"id={c}", "output", f"file=run/chain-{c}.csv", "refresh=0"], self.folder).cpu for c in CHAINS)


def r_dump(data: Data) -> str:
    arrays = {name: np.array(value, dtype=float) for name, value in data.items()}
    texts = {name: f"c({','.join(map(repr, array.ravel(order='F').tolist()))})" for name, array in arrays.items()}
    return "".join(f'"{name}" <- ' + (f"structure({texts[name]}, .Dim=c{array.shape})\n" if array.ndim > 1 else f"{texts[name]}\n") for name, array in arrays.items())


class Jags(Sampler):
    name = "JAGS"

    @staticmethod
    def installed() -> bool:
        return shutil.which("jags") is not None

    def run_chain(self, draws: int, chain: int) -> float:
        model = self.work.source("jags")
        (self.folder / "data.R").write_text(r_dump(self.work.data()))
        (self.folder / "start.R").write_text(r_dump(self.work.start | {".RNG.seed": chain}) + '".RNG.name" <- "base::Mersenne-Twister"\n')
        script = [*re.findall(r"^# (load \w+)$", model.read_text(), re.MULTILINE), f'model in "{model}"', 'data in "data.R"', "compile", 'parameters in "start.R"', "initialize"]
        script += [f"update {WARMUP}", *(f"monitor {name}" for name in self.work.keep), f"update {draws}", f'coda *, stem("c{chain}")', "exit", ""]
        (self.folder / "script").write_text("\n".join(script))
        return execute(["jags", "script"], self.folder).cpu

    def run(self, draws: int) -> float:
        return sum(self.run_chain(draws, chain) for chain in CHAINS)

    def read_chain(self, chain: int) -> dict[str, Draws]:
        values = np.loadtxt(self.folder / f"c{chain}chain1.txt", usecols=1)
        index = map(str.split, (self.folder / f"c{chain}index.txt").read_text().splitlines())
        return {re.sub(r"[\[,]", ".", name).rstrip("]"): values[int(first) - 1 : int(last)] for name, first, last in index}


class NumPyro(Sampler):
    name = "NumPyro"

    @staticmethod
    def installed() -> bool:
        return subprocess.run([NUMPYRO_PYTHON, "-c", "import numpyro"], capture_output=True).returncode == 0

    @staticmethod
    def has_model(work: Workload) -> bool:
        return f"def {work.name}(" in Path(__file__).with_name("numpyro_models.py").read_text()

    def run(self, draws: int) -> float:
        script = Path(__file__).with_name("numpyro_chains.py").resolve()
        cache = {"JAX_COMPILATION_CACHE_DIR": str(CACHE / "jax"), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        execute([NUMPYRO_PYTHON, "-B", script, self.work.name, len(CHAINS), WARMUP, draws, BLOCK, *self.work.keep], self.folder, **cache)
        return float((self.folder / "cpu").read_text())

    def read(self) -> dict[str, Draws]:
        with np.load(self.folder / "draws.npz") as file:
            return dict(file)


SAMPLERS = [Bmod, Jags, Stan, NumPyro]
