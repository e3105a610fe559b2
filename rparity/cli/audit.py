"""`rparity audit`."""

from pathlib import Path
from typing import Annotated

import typer

from rparity.status import Status

from .options import AsJson, Cases, IncludeData, Out, RJobs, RStack, Stack


def audit(
    cases: Cases = None,
    live: Annotated[
        bool,
        typer.Option("--live", help="Ask R afresh. A long case is asked only if it is named."),
    ] = False,
    r: RStack = Stack.MANAGED,
    jobs: RJobs = None,
    strict: Annotated[bool, typer.Option("--strict", help="Accept only `agree`.")] = False,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="AUDIT.json", help="Also fail on what got worse or moved since."),
    ] = None,
    out: Out = None,
    include_data: IncludeData = False,
    as_json: AsJson = False,
) -> None:
    """Compare Python's fits with R's recorded answers, or with a live R."""
    import json

    from pyimpl.errors import InputError
    from rparity.auditing import audit_cases
    from rparity.cases import find_cases, load_case, unnamed_long_cases
    from rparity.gate import changelog, changes_since, read_baseline
    from rparity.report import Section, Verbatim, print_audit, write_outputs

    if r is Stack.SYSTEM and not live:
        raise InputError("'--r system' has no effect on a recorded audit; add --live.")
    if include_data and not out:
        raise InputError("'--include-data' writes beside the report; add --out DIR.")
    if baseline and out and baseline.resolve() == (out / "audit.json").resolve():
        raise InputError(f"The baseline '{baseline}' would be overwritten; give another --out.")
    earlier = read_baseline(baseline) if baseline else None
    loaded = [load_case(path) for path in find_cases(cases or ())]
    replay = unnamed_long_cases(loaded, cases or ())
    result = audit_cases(loaded, live=live, stack=r, strict=strict, replay=replay, jobs=jobs)

    record = result.to_json()
    changes = changes_since(earlier, record) if earlier else []
    moved = changelog(changes) if earlier else None
    if as_json:
        print(json.dumps({**record, "changes": [vars(change) for change in changes]}))
    else:
        print_audit(result)
        if moved:
            print(f"\n{moved}")
    if out:
        write_outputs(
            out,
            title="Python against R",
            audit=result,
            sections=[Section("Since the baseline", [Verbatim(moved)])] if moved else [],
            files={"changes.md": f"{moved}\n"} if moved else {},
            include_data=include_data,
        )
    # A case on which R failed has a worse verdict, so the gate fails too.
    raise typer.Exit(Status.DIFFERENCE if any(c.blocks for c in changes) else result.status)
