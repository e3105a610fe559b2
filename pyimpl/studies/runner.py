"""The one runner of every study: many independent tasks, on many cores, saved as they finish."""

import functools
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config

from pyimpl.arguments import checked_count
from pyimpl.errors import InputError
from pyimpl.extras import require
from pyimpl.studies.checkpoint import encode, open_checkpoint
from pyimpl.threads import thread_pools

Task = Callable[[], Any]

CONNECT_SECONDS = 10
LOG_SECONDS = 30


@dataclass(frozen=True)
class Runner:
    """Where a study's tasks run and are saved. Nothing here changes a result.

    `jobs` processes share the work, by default one for each core; or the Dask cluster whose
    scheduler is at the address `dask` does. Each result goes to the file `checkpoint` as it
    arrives, and is never computed again. `progress` is shown on standard error.
    """

    jobs: int | None = None
    dask: str | None = None
    checkpoint: str | os.PathLike[str] | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None:
            checked_count(self.jobs, "jobs")
        if self.jobs is not None and self.dask is not None:
            raise InputError(f"The cluster at {self.dask!r} has its own workers; omit jobs=.")

    def run(
        self, study: str, settings: Mapping[str, Any], tasks: Mapping[str, Task]
    ) -> dict[str, Any]:
        """Each task's result by its name, in the order of `tasks`.

        A task's name and the `settings` must determine its result: a checkpoint of other settings
        is refused, and one with other tasks is added to. Results are JSON data or NumPy arrays,
        and come back as JSON data whether they were computed now or earlier.
        """
        path = None if self.checkpoint is None else Path(self.checkpoint)
        with open_checkpoint(path, {"study": study, **settings}) as checkpoint:
            saved = checkpoint.releases()
            if others := {saved[name] for name in tasks if name in saved} - {_release()}:
                warnings.warn(
                    f"Some results in '{path}' are from rparity {', '.join(sorted(others))}, and "
                    f"this is {_release()}; use a new checkpoint to compute them again.",
                    stacklevel=2,
                )
            pending = {name: task for name, task in tasks.items() if name not in saved}
            if self.progress and len(pending) < len(tasks):
                found = f"{len(tasks) - len(pending):,} of {len(tasks):,} tasks"
                print(f"{study}: {found} are already in '{path}'.", file=sys.stderr)
            if pending:
                with closing(self._compute(pending)) as results:
                    shown = _shown(results, study, len(pending)) if self.progress else results
                    for name, result in shown:
                        checkpoint.save(name, result, _release())
            return {name: checkpoint.load(name) for name in tasks}

    def _compute(self, tasks: Mapping[str, Task]) -> Generator[tuple[str, str], None, None]:
        backend = _processes(self.jobs) if self.dask is None else _cluster(self.dask)
        # With one job the tasks run here, and the caller's thread limits must come back.
        with thread_pools().limit(limits=1), backend:
            parallel = Parallel(return_as="generator_unordered", batch_size=1)
            yield from parallel(delayed(_perform)(*named, _release()) for named in tasks.items())


@functools.cache
def _release() -> str:
    return version("rparity")


def _perform(name: str, task: Task, release: str) -> tuple[str, str]:
    """One thread a task: more would oversubscribe the cores, and change the order of sums."""
    if _release() != release:
        raise InputError(f"A worker has rparity {_release()}; install {release} there, as here.")
    thread_pools().limit(limits=1)
    return name, encode(task())


@contextmanager
def _processes(jobs: int | None) -> Iterator[None]:
    watch = {"initializer": _exit_with, "initargs": (os.getpid(),)}
    with parallel_config("loky", n_jobs=jobs or -1, inner_max_num_threads=1, **watch):
        yield


def _exit_with(parent: int) -> None:
    """A killed study's workers would otherwise finish their tasks and then idle for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # Elsewhere a launcher may stand between a worker and its parent.
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    distributed = require("distributed", "dask", f"The cluster at {address!r}")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}); give the address that "
            "`dask scheduler` prints."
        ) from None
    with client, parallel_config("dask", n_jobs=-1):
        yield


def _shown(results: Iterator[tuple[str, str]], study: str, total: int) -> Iterator[tuple[str, str]]:
    """The results, with a bar at a terminal and an occasional line in a log."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if console.is_terminal:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, speed_estimate_period=600) as bar:
            yield from bar.track(results, total, description=study)
        return
    start = last = time.monotonic()
    for done, result in enumerate(results, 1):
        yield result
        if (now := time.monotonic()) - last > LOG_SECONDS or done == total:
            print(f"{study}: {done:,} of {total:,} tasks in {now - start:,.0f} s", file=sys.stderr)
            last = now
