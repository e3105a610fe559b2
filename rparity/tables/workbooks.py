"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd

from pyimpl.errors import DataError
from pyimpl.extras import require
from pyimpl.formula.calls import listing
from pyimpl.formula.factors import level_label

from .grid import RawTable, Row, count_wanted, extent, read_header, shown_mark, take_sample
from .numbers import is_ambiguous
from .options import ReadOptions


def open_workbook(path: Path, wanted: Collection[str], options: ReadOptions) -> RawTable:
    """The table in the sheet that `options` names, or else in the one with the `wanted` columns."""
    require("python_calamine", "excel", "is a workbook, which")
    with pd.ExcelFile(path, engine="calamine") as book:
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise DataError(f"has no sheet {options.sheet!r}; use {listing(book.sheet_names)}.")
        names = [options.sheet] if options.sheet else book.sheet_names
        sheets = pd.read_excel(book, names, header=None, dtype=object, na_filter=False)

    def rows_of(name: str) -> Iterator[Row]:
        mark = options.decimal or "."
        return ([_as_text(cell, mark) for cell in row] for row in sheets[name].to_numpy())

    samples = {name: take_sample(rows_of(name), options.header_row) for name in names}
    fits = {
        name: max((count_wanted(row, wanted) for row in sample), default=-1)
        for name, sample in samples.items()
    }
    best = [name for name in names if fits[name] == max(fits.values())]
    if len(best) > 1 and fits[best[0]] >= 0:
        raise DataError(f"has tables in the sheets {listing(best)}; choose one with --sheet.")
    place, header = read_header(samples[best[0]], wanted, options.header_row)

    def load(places: list[int], _verbatim: Collection[int]) -> pd.DataFrame:
        body = {
            number: [row[column] for column in places]
            for number, row in enumerate(rows_of(best[0]), start=1)
            if number > place + 1 and extent(row)
        }
        return pd.DataFrame(list(body.values()), list(body), places, dtype=object)

    return RawTable(header, load, shown_mark(samples[best[0]][place + 1 :]))


def _as_text(cell: object, mark: str) -> str:
    """A cell as a text file would hold it, since a sheet may mix numbers with numbers as text."""
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return level_label(cell)
    # A spreadsheet keeps 15 digits, and the exponent shows that any more are lost.
    text = (f"{cell:.15E}" if abs(cell) >= 1e15 else str(cell)).replace(".", mark)
    return text + "0" if is_ambiguous(text) else text
