"""Calls to functions in R files, in a worker that is replaced whenever it fails."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd

from .encoding import encode
from .errors import RError
from .launch import launch
from .privacy import hide_labels
from .process import WorkerProcess
from .stack import Stack
from .transcript import SOURCES, Transcript

DEFAULT_TIME_LIMIT = 600.0


class Session:
    """A conversation with R. R starts, and is installed if need be, at the first call."""

    def __init__(
        self, stack: Stack | str = Stack.MANAGED, *, time_limit: float = DEFAULT_TIME_LIMIT
    ) -> None:
        self.stack = Stack(stack)
        self._worker: WorkerProcess | None = None
        self._cannot_start: RError | None = None
        self.begin(time_limit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def begin(self, time_limit: float = DEFAULT_TIME_LIMIT) -> None:
        """Open a fresh transcript, with `time_limit` seconds for all of its calls together."""
        self.transcript = Transcript()
        self._time_limit = self._time_left = time_limit

    def call(self, files: Sequence[str | Path], function: str, /, **arguments: Any) -> Any:
        """Source `files` (bundled names, or paths) afresh and call `function` with plain data.

        Rows belong in a DataFrame: every other argument is kept in the transcript.
        """
        paths = [str(SOURCES / f if isinstance(f, str) else f.absolute()) for f in files]
        request = encode({"files": paths, "name": function, "arguments": arguments})
        assert request is not None
        self.transcript.add_call(files, function, request["values"][-1])
        reply = self._ask(request)
        tables = [value for value in arguments.values() if isinstance(value, pd.DataFrame)]
        self.transcript.add_warnings(hide_labels(said, tables) for said in reply["warnings"])
        if "missing" in reply:
            raise RError(self._missing_package(reply["missing"]))
        if "error" in reply:
            raise RError(f"R stopped: {' '.join(hide_labels(reply['error'], tables).split())}")
        self.transcript.seconds += reply["seconds"]
        self.transcript.versions |= reply["versions"]
        return reply["value"]

    def start(self) -> None:
        """Have R running. A failure is remembered, so that each case need not wait for it anew."""
        if self._cannot_start:
            raise self._cannot_start
        if self._worker and self._worker.is_running:
            return
        self.close()
        try:
            self._worker = WorkerProcess(launch(self.stack))
        except RError as error:
            self._cannot_start = error
            raise

    def close(self) -> None:
        if self._worker:
            self._worker.stop()
            self._worker = None

    def _ask(self, request: Any) -> dict[str, Any]:
        self.start()
        assert self._worker is not None
        started = time.monotonic()
        try:
            return self._worker.ask(request, self._time_left)
        except TimeoutError:
            raise RError(
                f"R was stopped at the time limit of {self._time_limit:g} seconds; "
                "raise the limit or use fewer rows."
            ) from None
        finally:
            self._time_left -= time.monotonic() - started

    def _missing_package(self, package: str) -> str:
        if self.stack is Stack.MANAGED:
            return f"The managed R has no package '{package}'; use your own R with --r system."
        return f"R has no package '{package}'; in R, run install.packages(\"{package}\")."
