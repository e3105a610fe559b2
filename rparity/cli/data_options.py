"""The data file and its options, which every command that reads one shares."""

import functools
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from rparity.tables import ReadOptions, Rows


@dataclass(frozen=True)
class Source:
    """A data file, as the command line describes it."""

    path: Annotated[
        Path, Argument(metavar="DATA", help="A CSV, TSV, Excel, Parquet, Stata, SAS or .rds file.")
    ]
    where: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="Keep the rows that meet it: 'sex == \"f\" & age >= 18'."),
    ] = None
    missing: Annotated[
        list[str] | None,
        Option(metavar="[COLUMN=]CODE", help="A code for a missing value. May be repeated."),
    ] = None
    reference: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=LEVEL", help="A factor's reference level. May be repeated."),
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None
    header_row: Annotated[int | None, Option(metavar="N", help="The row of column names.")] = None
    separator: Annotated[str | None, Option(metavar="CHAR", help="What separates cells.")] = None
    decimal: Annotated[str | None, Option(metavar="[.|,]", help="The decimal mark.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="If it is not UTF-8.")] = None

    def load(
        self,
        *,
        formula: str | None = None,
        columns: Collection[str] | None = (),
        labels: Collection[str] = (),
    ) -> "Rows":
        """The filtered rows of the columns that `formula`, `columns` and `labels` name."""
        from rparity.tables import load_rows

        return load_rows(
            self.path,
            formula=formula,
            columns=columns,
            labels=labels,
            where=self.where or (),
            references=self.reference or (),
            options=self._options(),
        )

    def names(self, expected: Collection[str]) -> list[str]:
        from rparity.tables.reading import column_names

        return column_names(self.path, expected, self._options())

    def _options(self) -> "ReadOptions":
        from rparity.tables import ReadOptions

        return ReadOptions(
            missing=self.missing or (),
            sheet=self.sheet,
            separator=self.separator,
            decimal=self.decimal,
            encoding=self.encoding,
            header_row=self.header_row,
        )


def reads_data(command: Callable[..., None], *, optional: bool = False) -> Callable[..., None]:
    """Show Typer each field of `Source` in place of the command's first parameter, a `Source`."""
    fields = inspect.signature(Source).parameters
    path, *options = fields.values()
    if optional:
        path = path.replace(default=None)
    _, *own = inspect.signature(command).parameters.values()
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (path, *own, *options)]

    @functools.wraps(command)
    def with_source(**arguments: Any) -> None:
        source = Source(**{name: arguments.pop(name) for name in fields})
        command(source, **arguments)

    vars(with_source)["__signature__"] = inspect.Signature(parameters)
    with_source.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_source


def may_read_data(command: Callable[..., None]) -> Callable[..., None]:
    """`reads_data` for a command that runs without DATA too; the path is then None."""
    return reads_data(command, optional=True)
