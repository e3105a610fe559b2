"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rbridge.stack import Stack as Stack

Cases = Annotated[
    list[str] | None,
    Argument(
        help="Case files, folders of them, or names of bundled cases (* is a wildcard).",
        show_default="every bundled case",
    ),
]
AgainstR = Annotated[bool, Option("--against-r", help="Also run R on the same data, and compare.")]
RStack = Annotated[
    Stack, Option("--r", help="The pinned R that is installed on first use, or the one on PATH.")
]
RJobs = Annotated[
    int | None,
    Option("--jobs", min=1, show_default="one a core, up to 4", help="R processes to run at once."),
]
Out = Annotated[
    Path | None,
    Option("--out", metavar="DIR", file_okay=False, help="Write report.html and more here."),
]
IncludeData = Annotated[
    bool, Option("--include-data", help="Also write the rows that the report's R scripts read.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
