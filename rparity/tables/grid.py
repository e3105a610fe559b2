"""Rows of cells, from a text file or a sheet: where the header is, and the columns beneath it."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyimpl.errors import DataError

from .numbers import looks_numeric

SAMPLE_ROWS = 200
Row = Sequence[str]


@dataclass(frozen=True)
class Wanted:
    """The names that the caller expects. Only they are loaded, unless it needs `everything`."""

    names: Collection[str] = ()
    everything: bool = True


@dataclass(frozen=True)
class RawTable:
    """A file's cells before their types are settled, indexed by row number.

    `names` lists every column, loaded or not. `sample` holds cells from all of them and, with
    `separator`, is the evidence on the file's decimal mark.
    """

    cells: pd.DataFrame
    names: tuple[str, ...]
    sample: Sequence[str] = ()
    separator: str | None = None


def clean(text: str) -> str:
    """Text without the spaces around it, and with its accents in one standard form."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").strip())


def extent(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next((size for size in range(len(row), 0, -1) if row[size - 1].strip()), 0)


def count_wanted(row: Row, wanted: Wanted) -> int:
    return len({clean(cell) for cell in row}.intersection(wanted.names))


def find_header(sample: Sequence[Row], wanted: Wanted, header_row: int | None) -> int | None:
    """The header's place among a file's first rows, or None if they are empty.

    It is the first row with the most wanted names or, failing that, the first as wide as the table.
    """
    if header_row is not None:
        return (
            header_row - 1 if header_row <= len(sample) and extent(sample[header_row - 1]) else None
        )
    filled = {place: sum(bool(cell.strip()) for cell in row) for place, row in enumerate(sample)}
    places = [place for place in filled if filled[place]]
    if not places:
        return None
    widths = Counter(filled[place] for place in places)
    usual = max(widths, key=lambda width: (widths[width], width))
    # R leaves the column of row names without a name, so a header may be one cell short.
    enough = usual - 1 if usual > 3 else min(usual, 2)
    return max(places, key=lambda p: (count_wanted(sample[p], wanted), filled[p] >= enough))


def take_sample(rows: Iterable[Row], header_row: int | None) -> list[Row]:
    return list(itertools.islice(rows, SAMPLE_ROWS + min(header_row or 0, 10**9)))


def read_grid(
    rows: Iterator[Row], wanted: Wanted, header_row: int | None, separator: str | None = None
) -> RawTable:
    """The columns beneath the header. An error's message continues the file's name."""
    sample = take_sample(rows, header_row)
    place = find_header(sample, wanted, header_row)
    if place is None:
        if header_row is not None:
            raise DataError(f"has nothing in row {header_row}; correct --header-row.")
        raise DataError("is empty; give a table with a header row and data.")
    header, body = sample[place], sample[place + 1 :]
    names = [clean(cell) for cell in header[: extent(header)]]
    guessed = header_row is None and not count_wanted(header, wanted)
    if guessed and all(looks_numeric(name) for name in names if name):
        raise DataError(f"has numbers in row {place + 1}, not a header; add column names.")
    if separator not in (None, ",") and _has_row_names(names, body):
        names.insert(0, "")

    places = [
        j for j, name in enumerate(names) if name and (wanted.everything or name in wanted.names)
    ]
    width, numbers = len(names), []
    picked: list[str] = []
    # Without a separator the rows are a sheet's, where a note beside the table shifts nothing.
    longest = max(width, len(header)) if separator else np.inf
    for number, row in enumerate(itertools.chain(body, rows), start=place + 2):
        if not (row and (row[0].strip() or extent(row))):
            continue
        if len(row) < width or (len(row) > longest and extent(row) > longest):
            raise DataError(
                f"has {width} columns in its header but {len(row)} in row {number}; complete or "
                "remove that row, quote any value that holds the separator, or set --separator."
            )
        numbers.append(number)
        picked += map(row.__getitem__, places)
    cells = np.array(picked, dtype=object).reshape(len(numbers), len(places))
    frame = pd.DataFrame(cells, np.array(numbers, int), [names[j] for j in places], dtype=object)
    evidence = [cell.strip() for row in body for cell in row]
    return RawTable(frame, tuple(filter(None, names)), evidence, separator)


def _has_row_names(names: Sequence[str], body: Sequence[Row]) -> bool:
    """Whether R's write.table has put a unique name before each row, with none in the header."""
    rows = [row for row in body if extent(row)]
    return (
        {len(row) for row in rows} == {len(names) + 1}
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )
