"""Time GAMM fits beside their peers, on the same data, each in a process of its own.

    python benchmarks/gamm_speed.py [JOB...] [--peers NAME...] [--threads N] [--tmb-rscript PATH]

gamm4, lme4, gamm and glmmPQL run in the managed R. glmmTMB needs an R of its own. Our time is
the median of warm fits, bases and standard errors included; a peer's is one fit, once it is loaded.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pyimpl
from pyimpl.formula import build_design
from pyimpl.studies import twin_design
from rbridge import managed

SEED = 20270104
Answer = tuple[float, float]  # the log-likelihood and the second coefficient


def twins(pairs: int) -> pd.DataFrame:
    return twin_design.simulate(pairs, seed=SEED).data


def visits(family: str) -> pd.DataFrame:
    """20,000 visits of 2,000 patients, nested in 100 clinics and crossed with 200 raters."""
    rng, patient = np.random.default_rng(SEED), np.arange(20_000) // 10
    clinic, rater, x = patient // 20, rng.integers(200, size=20_000), rng.normal(size=20_000)
    eta = x * rng.normal(0.5, 0.4, 2000)[patient] + rng.normal(-0.5, 1, 2000)[patient]
    eta += rng.normal(0, 0.5, 100)[clinic] + rng.normal(0, 0.5, 200)[rater]
    y = rng.normal(eta) if family == "gaussian" else rng.binomial(1, 1 / (1 + np.exp(-eta)))
    return pd.DataFrame({"y": y, "x": x, "patient": patient, "clinic": clinic, "rater": rater})


@dataclass(frozen=True)
class Job:
    table: Callable[[], pd.DataFrame]
    methods: tuple[str, ...]
    peers: tuple[str, ...]
    formula: str = twin_design.FORMULA
    family: str = "binomial"


STRUCTURES = {
    "intercepts": "(1 | patient)",
    "slopes": "(x | patient)",
    "nested": "(1 | patient) + (1 | clinic)",
    "crossed": "(1 | patient) + (1 | rater)",
}
JOBS = {
    "twins": Job(partial(twins, 1000), ("laplace", "auto"), ("gamm4", "glmmTMB")),
    "twins-10000": Job(partial(twins, 10_000), ("laplace", "auto"), ("glmmTMB",)),
    "pql": Job(partial(twins, 1000), ("pql",), ("glmmPQL", "gamm")),
    "cohort": Job(partial(twins, 188_480), ("auto",), ("statsmodels",)),
} | {
    f"{name}-{family}": Job(
        partial(visits, family), ("laplace",), ("lme4", "glmmTMB"), f"y ~ x + {terms}", family
    )
    for name, terms in STRUCTURES.items()
    for family in ("gaussian", "binomial")
}


def python_fit(job: Job, contestant: str, data: pd.DataFrame) -> Callable[[], Answer]:
    knots = {name: twin_design.quantile_knots(data[name]) for name in data if name in ("x1", "x2")}

    def ours() -> Answer:
        dispersion = 1 if contestant == "pql" else None
        fit = pyimpl.fit_gamm(
            job.formula, data, job.family, contestant, knots=knots, dispersion=dispersion
        )
        assert fit.converged
        assert fit.bse.notna().all()
        return np.nan if fit.llf is None else fit.llf, fit.params.iloc[1]

    if contestant != "statsmodels":
        return ours
    import statsmodels.api as sm

    columns = build_design(job.formula, data, knots=knots).matrices.columns

    def plain_glm() -> Answer:
        fit = sm.GLM(data["y"].to_numpy(), columns, family=sm.families.Binomial()).fit()
        return fit.llf, fit.params[1]

    return plain_glm


def time_in_this_process(job: Job, contestant: str, path: str) -> None:
    """Print what gamm_peers.R prints."""
    warnings.simplefilter("ignore", pyimpl.FitWarning)
    data = pd.read_csv(path)
    python_fit(job, contestant, data.iloc[:2000])()
    fit, runs = python_fit(job, contestant, data), []
    while len(runs) < 9 and sum(cpu for cpu, _ in runs) < 2:
        cpu, wall = time.process_time(), time.perf_counter()
        answer = fit()
        runs.append((time.process_time() - cpu, time.perf_counter() - wall))
    print(*np.median(runs, axis=0), *answer)


def measure(command: list[str], threads: int) -> dict[str, float]:
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | limits) as process:
        assert process.stdout is not None
        printed = process.stdout.read().replace(b"NA", b"nan").split()
        _, status, usage = os.wait4(process.pid, 0)
    values = [np.nan] * 4 if status else map(float, printed[-4:])
    names = ("CPU s", "wall s", "log-likelihood", "coefficient")
    return dict(zip(names, values, strict=True)) | {"peak MB": usage.ru_maxrss / 1024}


def run(name: str, arguments: argparse.Namespace) -> pd.DataFrame:
    job, rows = JOBS[name], {}
    peers = [peer for peer in job.peers if arguments.peers is None or peer in arguments.peers]
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "data.csv"))
        table = job.table()
        # R reads a label as a factor.
        groups = [column for column in ("pair", "patient", "clinic", "rater") if column in table]
        table.assign(**{g: "g" + table[g].astype(str) for g in groups}).to_csv(path, index=False)
        for contestant in (*job.methods, *peers):
            command = [sys.executable, __file__, name, "--inside", contestant, path]
            if contestant in peers and contestant != "statsmodels":
                rscript = managed.ensure_installed() / "bin" / "Rscript"
                program = arguments.tmb_rscript if contestant == "glmmTMB" else rscript
                script = Path(__file__).with_name("gamm_peers.R")
                command = [str(program), str(script), contestant, path, job.formula, job.family]
            rows[contestant] = measure(command, arguments.threads)
    results = pd.DataFrame(rows).T
    seconds = results["CPU s" if arguments.threads == 1 else "wall s"]
    return results.assign(**{f"× {method}": seconds / seconds[method] for method in job.methods})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--peers", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--tmb-rscript", default="Rscript")
    parser.add_argument("--inside", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        time_in_this_process(JOBS[arguments.jobs[0]], *arguments.inside)
        return
    for name in arguments.jobs or JOBS:
        print(name, run(name, arguments).round(3).to_string(), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
