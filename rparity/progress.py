"""A progress bar over cases, on standard error and only at a terminal."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from rbridge import RError, Session

from .cases import Case


def tracked(cases: Sequence[Case], verb: str, r: Session | None) -> Iterator[Case]:
    """The cases in turn. `r` is started first, since an install draws bars of its own."""
    if r:
        with suppress(RError):  # Each case that needs R will report it.
            r.start()
    console = Console(stderr=True)
    with Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=console.is_terminal and Console().is_terminal,
        disable=not console.is_terminal,
    ) as progress:
        task = progress.add_task(verb, total=len(cases))
        for case in cases:
            progress.update(task, description=f"{verb} {case.name}")
            yield case
            progress.advance(task)
