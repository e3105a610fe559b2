"""Asking R afresh: for one case, or for many in several R processes at once."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue

from pyimpl.errors import InputError
from rbridge import RError, Session, Stack, Transcript

from .cases import Case, comparison_for
from .comparison import Kind
from .golden import Golden, recorded
from .progress import tracked

# Each R takes some hundreds of megabytes, and the longest case soon sets the pace.
_MOST_DEFAULT_JOBS = 4


@dataclass(frozen=True)
class NoAnswer:
    transcript: Transcript
    error: str


def ask_r(case: Case, kind: Kind, r: Session) -> Golden | NoAnswer:
    """R's answer now, exactly as it would be read back from a file."""
    r.begin(case.time_limit)
    try:
        record = kind.record(case, r)
    except RError as error:
        return NoAnswer(r.transcript, str(error))
    except InputError as error:
        raise InputError(f"In the case '{case.name}': {error}") from error
    plain = json.loads(json.dumps(record, default=lambda array: array.tolist()))
    return Golden(case.hashes, r.transcript, plain)


def ask_r_for_all(
    cases: Sequence[Case], stack: Stack, jobs: int | None
) -> Iterator[tuple[Case, Golden | NoAnswer]]:
    """The answers as they come, from `jobs` R processes or else one a core, longest case first."""
    from joblib import cpu_count

    if not cases:
        return
    kinds = {case: comparison_for(case.kind) for case in cases}
    jobs = min(jobs or min(cpu_count(), _MOST_DEFAULT_JOBS), len(cases))
    idle: SimpleQueue[Session] = SimpleQueue()

    def ask(case: Case) -> tuple[Case, Golden | NoAnswer]:
        r = idle.get()
        try:
            return case, ask_r(case, kinds[case], r)
        finally:
            idle.put(r)

    with ExitStack() as running:
        # Started before the progress bar, since an install draws bars of its own.
        for _ in range(jobs):
            idle.put(r := running.enter_context(Session(stack)))
            try:
                r.start()
            except RError:  # Each case will report it, and no other R would fare better.
                break
        # Unlike an executor, this pool is left without waiting, so that Ctrl-C stops R at once.
        pool = running.enter_context(ThreadPool(jobs))
        answers = pool.imap_unordered(ask, sorted(cases, key=_recorded_seconds, reverse=True))
        yield from tracked(answers, len(cases), "Asking R")


def _recorded_seconds(case: Case) -> float:
    with suppress(InputError):
        return recorded(case).transcript.seconds
    return math.inf
