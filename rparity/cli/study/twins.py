"""`rparity study twins`: the twin paper's analysis, on a user's births or on simulated ones."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pyimpl.errors import InputError
from rparity.cli.data_options import Source, may_read_data
from rparity.keywords import as_options

from .shared import Dask, Folder, Jobs, Seed, publish, runner_for

if TYPE_CHECKING:
    from rparity.tables import Rows


@may_read_data
def twins(
    source: Source,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=SOURCE",
            help="A role's column or expression: 'second=order == 2'. The roles are pair, second, "
            "birthweight and died; and optionally gestation, male, breech, caesarean, plurality, "
            "matched and sga. May be repeated.",
        ),
    ] = None,
    nchs: Annotated[
        bool, Option("--nchs", help="DATA is the NCHS Matched Multiple Birth file.")
    ] = False,
    death_within: Annotated[
        int | None, Option(min=1, metavar="DAYS", help="With --nchs, the infant deaths that count.")
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(metavar="pql|laplace|bayes", help="Also fit by this method. May be repeated."),
    ] = None,
    priors: Annotated[bool, Option("--priors", help="Also compare the three priors.")] = False,
    within_between: Annotated[
        bool, Option("--within-between", help="Also separate the two effects of weight.")
    ] = False,
    pairs: Annotated[
        int | None, Option(show_default="188480", help="Of the simulated cohort.")
    ] = None,
    seed: Seed = 0,
    out: Folder = Path("twins"),
    jobs: Jobs = None,
    dask: Dask = None,
) -> None:
    """Birth order and death in twins, by weight difference. Without DATA, a simulated cohort."""
    from pyimpl.studies.twins import twin_study

    _refuse_idle_options(source, nchs, death_within)
    columns = _column_map(column or ())
    data, notes = None, []
    if source.path:
        rows = _read_nchs(source, death_within) if nchs else _read_table(source, columns)
        data, notes = rows.data, rows.describe()
    study = twin_study(
        data,
        columns,
        methods=method or (),
        priors=priors,
        within_between=within_between,
        pairs=pairs,
        seed=seed,
        runner=runner_for(out, jobs, dask),
    )
    study = replace(study, notes=(*notes, *map(as_options, study.notes)))
    publish(study, out, ("methods.csv", "priors.csv", "within_between.csv"), source.path)


def _refuse_idle_options(source: Source, nchs: bool, death_within: int | None) -> None:
    if death_within and not nchs:
        raise InputError("--death-within needs --nchs; for a table, map died to a condition.")
    if nchs and not source.path:
        raise InputError("--nchs says how to read DATA; give the file too.")
    if source.reference:
        raise InputError("--reference has no use here; choose a level with --column.")
    if source.path and not nchs:
        return
    useful = ("path", "where") if nchs else ()
    for name in (field.name for field in fields(source) if field.name not in useful):
        if getattr(source, name):
            raise InputError(f"--{name.replace('_', '-')} needs a table as DATA; leave it out.")


def _column_map(entries: Sequence[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for entry in entries:
        role, equals, text = (part.strip() for part in entry.partition("="))
        if not equals:
            raise InputError(f"--column {entry!r} has no =; write it as ROLE=SOURCE.")
        if columns.setdefault(role, text) != text:
            raise InputError(f"--column gives {role!r} twice; keep one.")
    return columns


def _read_table(source: Source, columns: Mapping[str, str]) -> "Rows":
    """The names first, so that a column that the study does not use may hold anything."""
    from pyimpl.studies.twins.columns import ROLES, ColumnMap

    column_map = ColumnMap.of(columns, source.names([*ROLES, *columns.values()]))
    return source.load(columns=column_map.columns, labels=[column_map.pair_column])


def _read_nchs(source: Source, death_within: int | None) -> "Rows":
    from pyimpl.studies.twins.nchs import UNTRIED, read_nchs
    from rparity.tables import Rows, filter_rows

    births = read_nchs(source.path, death_within)
    age = f"under {death_within} days" if death_within else "any age; --death-within sets a limit"
    outcome = f"A death is a fetal death, or an infant death at {age}."
    kept, dropped = filter_rows(births, source.where or ())
    return Rows(kept, len(births), dropped, (UNTRIED, outcome))
