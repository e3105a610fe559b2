"""Every feature at one size and at ten times it, through Python and through the command line."""

import contextlib
import io
import sys
import tempfile
import traceback
import tracemalloc
import warnings
from collections.abc import Callable

from threadpoolctl import threadpool_limits

from pyimpl import FitWarning

from .features import Feature
from .markdown import figure, verdict
from .protocol import median_seconds

STEP = 10
# Sorting, and data that no longer fit the processor's caches, cost a little more than STEP.
MOST_GROWTH = 15


def measure(name: str, feature: Feature, scale: float) -> dict[str, str]:
    """A row of the table: CPU seconds, and the most memory that the work itself allocates."""
    rows = round(feature.rows * scale)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore", category=FitWarning),
        threadpool_limits(1),
    ):
        try:
            feature.prepare(rows)()
            seconds, megabytes = zip(*(_cost(feature, n) for n in (rows, STEP * rows)), strict=True)
        except Exception as error:  # One broken feature should not cost the rest of a long run.
            traceback.print_exc()
            return {"Feature": name, "Verdict": f"**failed**: {type(error).__name__}"}
    growth = seconds[1] / seconds[0], megabytes[1] / megabytes[0]
    print(f"  {name}: {figure(seconds[0])} and {figure(seconds[1])} s", file=sys.stderr)
    return {
        "Feature": name,
        "Rows": f"{rows:,}",
        "Seconds": figure(seconds[0], 2),
        f"At {STEP} times": figure(seconds[1], 2),
        "Time grows": figure(growth[0], 2),
        "MB then": figure(megabytes[1], 2),
        "Memory grows": figure(growth[1], 2),
        "Verdict": verdict(max(growth) <= MOST_GROWTH),
    }


def _cost(feature: Feature, rows: int) -> tuple[float, float]:
    """A fit remembers its costly results, so each measure starts from a fresh preparation."""
    seconds, _ = median_seconds(feature.prepare(rows), enough=0)
    return seconds, _allocated_megabytes(feature.prepare(rows))


def _allocated_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
