"""`rparity record`."""

import sys
from typing import Annotated

import typer

from rparity.status import Status

from .options import Cases, RJobs, RStack, Stack


def record(
    cases: Cases = None,
    r: RStack = Stack.MANAGED,
    jobs: RJobs = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")
    ] = False,
) -> None:
    """Write golden files from R, showing what changes. A long case is recorded only if named."""
    from rparity.cases import find_cases, load_case, unnamed_long_cases
    from rparity.golden import changes_to_file, golden_path, write_golden
    from rparity.live import NoAnswer, ask_r_for_all

    loaded = [load_case(path) for path in find_cases(cases or ())]
    long = unnamed_long_cases(loaded, cases or ())
    status = Status.FINE
    for case, answer in ask_r_for_all([c for c in loaded if c.name not in long], r, jobs):
        if isinstance(answer, NoAnswer):
            print(f"{case.name}: reference-failed, not recorded. {answer.error}", file=sys.stderr)
            status = Status.NO_REFERENCE
            continue
        path = golden_path(case)
        changes = changes_to_file(path, answer)
        print(f"{case.name}: {path if changes else 'unchanged'}", *changes, sep="\n  ", flush=True)
        if changes and not dry_run:
            write_golden(answer, path)
    for name in sorted(long):
        print(f"{name}: left alone because it is long; name it to record it")
    raise typer.Exit(status)
