"""CSV and its relatives, compressed or not."""

import csv
import functools
import io
from collections.abc import Iterator
from pathlib import Path

from pandas.io.common import get_handle

from pyimpl.errors import DataError

from .grid import RawTable, Row, Wanted, count_wanted, extent, find_header, read_grid, take_sample
from .numbers import looks_numeric
from .options import ReadOptions

# On equal evidence the earlier one wins, since a comma is also found in numbers and in prose.
SEPARATORS = "\t;|, "


def read_delimited(path: Path, wanted: Wanted, options: ReadOptions) -> RawTable:
    lines = _read_lines(path, options.encoding or "utf-8")
    separator = options.delimiter or max(
        SEPARATORS, key=lambda candidate: _fit(lines, candidate, wanted, options.header_row)
    )
    return read_grid(_split(lines, separator), wanted, options.header_row, separator)


def _read_lines(path: Path, encoding: str) -> list[str]:
    remedy = "save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
    try:
        with get_handle(path, "r", encoding=encoding, compression="infer") as opened:
            text = opened.handle.read()
    except UnicodeError:
        raise DataError(f"is not {encoding} text; {remedy}") from None
    except LookupError:
        raise DataError(f"cannot be read in the unknown encoding {encoding!r}; {remedy}") from None
    if "\0" in text:
        raise DataError(f"is not {encoding} text; {remedy}")
    text = text.removeprefix("\ufeff")
    return list(io.StringIO(text, newline="")) if text.strip(SEPARATORS + "\r\n") else []


def _split(lines: list[str], separator: str, checked: bool = True) -> Iterator[Row]:
    split = functools.partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader, start = split(lines), 0
    try:
        for row in reader:
            # A stray quotation mark would swallow later rows, so check any cell that spans lines.
            if checked and reader.line_num > start + 1:
                next(split(lines[start : reader.line_num], strict=True))
            yield row
            start = reader.line_num
    except csv.Error:
        if checked:
            raise DataError(
                f"has a quotation in line {start + 1} that does not end with its cell; mend it."
            ) from None


def _fit(
    lines: list[str], separator: str, wanted: Wanted, header_row: int | None
) -> tuple[int, int]:
    """How well `separator` splits the first rows: the wanted names found, then the even rows."""
    sample = take_sample(_split(lines, separator, checked=False), header_row)
    place = find_header(sample, wanted, header_row)
    if place is None:
        return 0, 0
    header = sample[place]
    is_table = extent(header) > 1 and not any(looks_numeric(cell.strip()) for cell in header[:2])
    even = sum(len(row) in (len(header), len(header) + 1) for row in sample[place:])
    # Prose splits evenly at spaces too, so only the wanted names can speak for them.
    return count_wanted(header, wanted), even * (is_table and separator != " ")
