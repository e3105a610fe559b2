"""The caller's end of one worker process, which may crash or hang at any moment."""

import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from .errors import RError
from .launch import Launch

_START_SECONDS = 120
_ADVICE = "`rparity doctor` says how to mend it."


class WorkerProcess:
    """Starts R and waits until it is ready. After any failure here the process is gone."""

    def __init__(self, launch: Launch) -> None:
        # R's own temporary files go here too, since a killed R cannot remove them.
        self._scratch = tempfile.TemporaryDirectory(prefix="rparity-", ignore_cleanup_errors=True)
        self._log = Path(self._scratch.name) / "output"
        try:
            with self._log.open("wb") as log:
                self._process = subprocess.Popen(
                    launch.command,
                    env={**launch.variables, "TMPDIR": self._scratch.name},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    encoding="utf-8",
                    start_new_session=True,
                )
        except OSError as error:
            self._scratch.cleanup()
            raise RError(f"R did not start ({error}); {_ADVICE}") from None
        self._replies: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            self._receive(_START_SECONDS, quote_output=True)
        except TimeoutError:
            raise RError(f"R did not start within {_START_SECONDS} seconds.") from None

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: Any, seconds: float) -> Any:
        """R's reply. Raises TimeoutError after `seconds`, and RError if the process ends."""
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # Then no reply comes, and _receive says why.
            print(json.dumps(request), file=self._process.stdin, flush=True)
        return self._receive(seconds)

    def stop(self) -> None:
        """End R and whatever it started."""
        assert self._process.stdin is not None
        if self._process.stdin.closed:  # Stopped already; by now its number may be another's.
            return
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        self._scratch.cleanup()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                self._replies.put(line)

    def _receive(self, seconds: float, *, quote_output: bool = False) -> Any:
        try:
            # The process is watched, not its pipe, which R's forked children would hold open.
            for _ in range(max(1, round(seconds * 10))):
                with suppress(queue.Empty):
                    return json.loads(self._replies.get(timeout=0.1))
                if not self.is_running:
                    raise RError(self._obituary(quote_output))
            raise TimeoutError
        except BaseException:  # After Ctrl-C too, or the late reply would answer the next request.
            self.stop()
            raise

    def _obituary(self, quote_output: bool) -> str:
        code = self._process.returncode
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        if not quote_output:  # Once R has had data, what it printed may hold rows.
            return f"R ended before it answered ({how})."
        last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        return f"R did not start ({how}: {last_words}); {_ADVICE}"
