"""`rparity record`."""

import sys
from typing import Annotated

import typer

from rparity.status import Status

from .options import Cases, RStack, Stack


def record(
    cases: Cases = None,
    r: RStack = Stack.MANAGED,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")
    ] = False,
) -> None:
    """Write golden files from R, showing what changes. A long case is recorded only if named."""
    from rbridge import RError, Session
    from rparity.cases import comparison_for, find_cases, load_case, unnamed_long_cases
    from rparity.golden import ask_r, changes_to_file, golden_path, write_golden
    from rparity.progress import tracked

    loaded = [load_case(path) for path in find_cases(cases or ())]
    long = unnamed_long_cases(loaded, cases or ())
    kinds = {case: comparison_for(case.kind) for case in loaded if case.name not in long}
    status = Status.FINE
    with Session(r) as session:
        for case in tracked(list(kinds), "Recording", session):
            path = golden_path(case)
            try:
                golden = ask_r(case, kinds[case], session)
            except RError as error:
                print(f"{case.name}: reference-failed, not recorded. {error}", file=sys.stderr)
                status = Status.NO_REFERENCE
                continue
            changes = changes_to_file(path, golden)
            print(
                f"{case.name}: {path if changes else 'unchanged'}", *changes, sep="\n  ", flush=True
            )
            if changes and not dry_run:
                write_golden(golden, path)
    for name in sorted(long):
        print(f"{name}: left alone because it is long; name it to record it")
    raise typer.Exit(status)
