"""What the studies share: the options that say where to run, and the files that they write."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Option

from rparity.cli.safety import refuse_overwriting
from rparity.status import Status

if TYPE_CHECKING:
    from pyimpl.studies.runner import Runner
    from pyimpl.studies.study import Study

CHECKPOINT = "checkpoint.sqlite"

Folder = Annotated[
    Path,
    Option("--out", metavar="DIR", file_okay=False, help="For the report and the checkpoint."),
]
Jobs = Annotated[int | None, Option(min=1, show_default="every core", help="Processes to use.")]
Dask = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
Seed = Annotated[int, Option(min=0, help="For everything random.")]


def runner_for(out: Path, jobs: int | None, dask: str | None) -> "Runner":
    from pyimpl.studies.runner import Runner

    return Runner(jobs, dask, out / CHECKPOINT, progress=True)


def publish(
    study: "Study", out: Path, occasional: Sequence[str] = (), source: Path | None = None
) -> NoReturn:
    """Write the tables, figures and report.html, though never over `source`; print; and exit.

    `occasional` names the files that the study writes only under some options.
    """
    from pyimpl.studies.study import Table
    from rparity.report import Section, write_outputs
    from rparity.tables.writing import csv_text

    files: dict[str, str | bytes] = {}
    sections = [Section("About", study.notes)]
    if study.failures:
        sections.append(Section("Failures", study.failures))
    for exhibit in study.exhibits:
        if isinstance(exhibit, Table):
            name, shown = f"{exhibit.name}.csv", [exhibit.frame] if exhibit.in_report else []
            files[name] = csv_text(exhibit.frame, index=any(exhibit.frame.index.names))
        else:
            name, shown, image = f"{exhibit.name}.png", [exhibit.draw()], io.BytesIO()
            shown[0].savefig(image, format="png", dpi=150)
            files[name] = image.getvalue()
        sections.append(Section(exhibit.title, [f"{exhibit.caption} File: {name}.", *shown]))
    if source:
        refuse_overwriting(source, [out / name for name in (*files, "report.html")])
    write_outputs(out, title=study.title, sections=sections, files=files, occasional=occasional)
    print(study.summary(), f"Report: {out / 'report.html'}", sep="\n\n")
    raise typer.Exit(Status.NOT_CONVERGED if study.failures else Status.FINE)
