"""What a command costs before it does any work, beside the imports that it cannot avoid."""

import os
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from . import data
from .markdown import figure, verdict

_REPEATS = 5
_LIBRARIES = "import numba, pandas, scipy.linalg, scipy.special"
# A command, what it is set against, and the largest ratio that meets the target.
_COMMANDS = (
    ("--help", "import typer", 1.5),
    ("gamm twins.csv 'y ~ d + s(x1) + (1 | pair)' --family binomial", _LIBRARIES, 1.5),
    ("mixture weights.csv --column grams", _LIBRARIES, 1.5),
)


def measure() -> list[dict[str, str]]:
    """CPU seconds of whole processes. The first run of each starts with no compiled kernel."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data.twins(1_000).to_csv(folder / "twins.csv", index=False)
        data.weights(1_000).to_csv(folder / "weights.csv", index=False)
        # Bytecode is cached as after `pip install`, whatever this environment does about it.
        variables = os.environ | {
            "NUMBA_CACHE_DIR": str(folder / "kernels"),
            "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
            "OPENBLAS_NUM_THREADS": "1",
        }

        def seconds(*arguments: str) -> float:
            before = _children_seconds()
            command = [sys.executable, *arguments]
            subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
            return _children_seconds() - before

        rows = []
        for line, imports, most in _COMMANDS:
            ours, theirs = ("-m", "rparity", *shlex.split(line)), ("-c", imports)
            seconds(*theirs)
            first = seconds(*ours)
            runs = [(seconds(*ours), seconds(*theirs)) for _ in range(_REPEATS)]
            later, baseline = map(median, zip(*runs, strict=True))
            rows.append(
                {
                    "Command": f"`rparity {line.split()[0]}`",
                    "First run": figure(first, 2),
                    "Seconds": figure(later, 2),
                    "Set against": f"`{imports}`",
                    "Its seconds": figure(baseline, 2),
                    "Ratio": figure(later / baseline),
                    "Target": f"{most:g}",
                    "Verdict": verdict(later <= most * baseline),
                }
            )
    return rows


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
