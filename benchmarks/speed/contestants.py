"""Who competes, and the process in which one of them is timed."""

import contextlib
import enum
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from rbridge import RError, managed

from .protocol import Timing

ROOT = Path(__file__).parents[2]
MISSING_PEER = 3  # the exit status of a contestant whose package is not installed
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Home(enum.Enum):
    """Where a contestant runs, and how to install it there."""

    PYTHON = "run `pip install -e '.[benchmark]'`"
    MANAGED_R = "`rparity doctor` says what is wrong with the managed R"
    OWN_R = (
        "run `micromamba create -p ./build/peers -c conda-forge r-base=4.5 r-glmmtmb "
        "r-jsonlite r-lme4 r-mclust`, and pass `--rscript build/peers/bin/Rscript`"
    )


class Cores(enum.Enum):
    """What a contestant can do with more than one."""

    THREADS = enum.auto()
    CHAINS = enum.auto()
    NOTHING = enum.auto()


@dataclass(frozen=True)
class Contestant:
    """`entry` names a function of peers.R, or one of this package followed by its arguments."""

    name: str
    entry: str
    home: Home = Home.PYTHON
    cores: Cores = Cores.THREADS


LAPLACE = Contestant("rparity, Laplace", "fits.gamm laplace")
DEFAULT = Contestant("rparity, default", "fits.gamm auto")
PQL = Contestant("rparity, PQL", "fits.gamm pql")
SAMPLER = Contestant("rparity, Bayesian", "samplers.native")
MIXTURES = Contestant("rparity", "fits.mixtures")

MSSM = Contestant("mssm", "fits.mssm")
STATSMODELS = Contestant("statsmodels", "fits.statsmodels IRLS")
NEWTON = Contestant("statsmodels-newton", "fits.statsmodels newton")
GPBOOST = Contestant("GPBoost", "fits.gpboost")
SCIKIT_LEARN = Contestant("scikit-learn", "fits.scikit_learn")
JAGS = Contestant("JAGS", "samplers.jags", cores=Cores.CHAINS)
PYMC = Contestant("PyMC", "samplers.pymc", cores=Cores.CHAINS)
GAMM4 = Contestant("gamm4", "gamm4", Home.MANAGED_R, Cores.NOTHING)
GAMM = Contestant("gamm", "gamm", Home.MANAGED_R, Cores.NOTHING)
GLMMPQL = Contestant("glmmPQL", "glmmPQL", Home.MANAGED_R, Cores.NOTHING)
MIXTOOLS = Contestant("mixtools", "mixtools", Home.MANAGED_R, Cores.NOTHING)
LME4 = Contestant("lme4", "lme4", Home.OWN_R, Cores.NOTHING)
MCLUST = Contestant("mclust", "mclust", Home.OWN_R, Cores.NOTHING)
GLMMTMB = Contestant("glmmTMB", "glmmTMB", Home.OWN_R)


class NoTiming(Exception):
    """The contestant is missing or failed. The message completes a sentence about it."""


def measure(
    contestant: Contestant, folder: Path, threads: int, rscript: str, time_limit: float
) -> Timing:
    """Run the task in `folder`, in a process that is confined to `threads` cores."""
    started, result, log = folder / "started", folder / "timing.json", folder / "log"
    started.unlink(missing_ok=True)
    missing = NoTiming(f"is not installed: {contestant.home.value}")
    try:
        status = _run([*_command(contestant, rscript), str(folder)], threads, time_limit, log)
    except FileNotFoundError:
        raise missing from None
    except RError as error:
        raise NoTiming(f"has no R: {str(error).rstrip('.')}") from None
    except subprocess.TimeoutExpired:
        if not started.exists():
            raise NoTiming(f"had not warmed up after {time_limit:g} s") from None
        return Timing(time.time() - started.stat().st_mtime, finished=False)
    if status == MISSING_PEER:
        raise missing
    if status:
        raise NoTiming(f"failed: `{' '.join(log.read_text().splitlines()[-2:]).strip()}`")
    return Timing(**json.loads(result.read_text()))


def _command(contestant: Contestant, rscript: str) -> list[str]:
    if contestant.home is Home.PYTHON:
        return [sys.executable, "-m", f"{__package__}.child", *contestant.entry.split()]
    if contestant.home is Home.MANAGED_R:
        rscript = str(managed.ensure_installed() / "bin" / "Rscript")
    return [rscript, str(Path(__file__).with_name("peers.R")), contestant.entry]


def _run(command: list[str], threads: int, time_limit: float, log: Path) -> int:
    variables = os.environ | dict.fromkeys(_THREAD_LIMITS, str(threads)) | {"PYTHONPATH": str(ROOT)}
    if command[0] != sys.executable:  # glmmTMB's own threads would compete with those of its BLAS.
        variables["OPENBLAS_NUM_THREADS"] = "1"
    cores = sorted(os.sched_getaffinity(0))[-threads:]
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            stdout=output,
            stderr=output,
            env=variables,
            start_new_session=True,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
    try:
        return process.wait(time_limit)
    finally:  # A contestant's own workers end with it.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
