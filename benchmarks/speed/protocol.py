"""What a contestant is given, how it is timed, and what it hands back. peers.R does the same."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import TypeVar

import pandas as pd

Result = TypeVar("Result")
Answer = dict[str, float]

WARM_UP_ROWS = 2_000
ENOUGH_SECONDS = 1.0


@dataclass(frozen=True)
class Timing:
    """`finished` is false if the contestant was stopped after `seconds`."""

    seconds: float
    answer: Answer = field(default_factory=dict)
    megabytes: float | None = None
    finished: bool = True


@dataclass(frozen=True)
class Task:
    """A folder that holds task.json and data.csv, and receives `started` and timing.json."""

    folder: Path
    threads: int
    formula: str
    family: str
    knots: dict[str, list[float]]

    @classmethod
    def read(cls, folder: Path) -> "Task":
        return cls(folder, **json.loads((folder / "task.json").read_text()))

    @cached_property
    def data(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / "data.csv")

    def timed(self, fit: Callable[[pd.DataFrame], Result]) -> tuple[float, Result]:
        """The median seconds of `fit` on the data, after a warm-up on their first rows."""
        fit(self.data.head(WARM_UP_ROWS))
        (self.folder / "started").touch()
        return median_seconds(lambda: fit(self.data), self.threads)


def median_seconds(
    work: Callable[[], Result], threads: int = 1, enough: float = ENOUGH_SECONDS
) -> tuple[float, Result]:
    """Repeat `work` for `enough` seconds. One thread is timed by its CPU, more by the wall."""
    clock = time.process_time if threads == 1 else time.perf_counter
    runs = []
    while True:
        began = clock()
        result = work()
        runs.append(clock() - began)
        if sum(runs) >= enough:
            return median(runs), result
        del result  # or the next run would be charged for its memory


def peak_megabytes(process: int | str = "self") -> float:
    """The most memory that a live process has held. `getrusage` would count its parent's too."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
