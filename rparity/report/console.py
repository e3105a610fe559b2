"""The audit as a table at the terminal."""

import math

from rparity.auditing import Audit
from rparity.verdicts import Verdict

_COLOURS = {
    Verdict.AGREE: "green",
    Verdict.EXPLAINED: "blue",
    Verdict.REFERENCE_FAILED: "yellow",
    Verdict.DIFFER: "bold red",
}


def show_share(share: float | None) -> str:
    if share is None:
        return ""
    if math.isinf(share):
        return "unequal"
    if share >= 10:
        return f"{share:,.0f}×" if share < 1e6 else f"{share:.0e}×"
    if share >= 2:
        return f"{share:.1f}×"
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}" if share else "0"


def show_seconds(seconds: float | None) -> str:
    if not seconds:
        return ""
    return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.{1 if seconds >= 1 else 3}f} s"


def tally(audit: Audit) -> str:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in audit.counts.items() if count)
    return f"{len(audit.outcomes)} case{'s' * (len(audit.outcomes) != 1)}: {counts}."


def print_audit(audit: Audit) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:  # A log has no edge at which to cut a name short.
        console.width = 200
    numbers = [Column(name, justify="right") for name in ("Gap/tolerance", "Python", "R")]
    table = Table(
        Column("Case", overflow="fold"),
        Column("Verdict", no_wrap=True),
        *numbers,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for outcome in audit.outcomes:
        table.add_row(
            outcome.case.name,
            Text(outcome.verdict, _COLOURS[outcome.verdict]),
            show_share(outcome.worst_share),
            show_seconds(outcome.python_seconds),
            show_seconds(outcome.transcript.seconds),
        )
    console.print(table, "")
    lines = [outcome.explain() for outcome in audit.outcomes if outcome.verdict is Verdict.DIFFER]
    lines += [
        f"{outcome.case.name}: {outcome.verdict}. {outcome.finding}"
        for outcome in audit.outcomes
        if outcome.verdict in (Verdict.EXPLAINED, Verdict.REFERENCE_FAILED)
    ]
    lines += [
        f"The known difference {name} no longer applies: its cases do not show it with this R."
        for name in audit.lapsed_differences
    ]
    console.print(*lines, tally(audit), sep="\n", soft_wrap=True)
