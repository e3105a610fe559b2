"""A table's cells before their types are settled, and where its header is."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from pyimpl.errors import DataError

from .numbers import evident_mark, looks_numeric

SAMPLE_ROWS = 200
Row = Sequence[str]
Item = TypeVar("Item")


@dataclass(frozen=True)
class RawTable:
    """An opened file, whose columns are loaded when they are asked for.

    Attributes:
        header: Each column's name, which may be empty or repeated.
        load: From the rising places of some columns, and those of them whose spelling must be
            kept, to their cells, indexed by row number.
        mark: The decimal mark that the file's first rows show, if they show one.
        usual_mark: The one that goes with the file's separator.
    """

    header: Row
    load: Callable[[list[int], Collection[int]], pd.DataFrame]
    mark: str | None = None
    usual_mark: str = "."

    @property
    def names(self) -> list[str]:
        return list(filter(None, self.header))

    def cells(self, names: Collection[str], verbatim: Collection[str]) -> pd.DataFrame:
        """The first column of each of these `names`, in the file's order."""
        places = {name: self.header.index(name) for name in self.names if name in names}
        frame = self.load(list(places.values()), {places[name] for name in verbatim})
        if not len(frame.index):
            raise DataError("has a header but no data; add rows.")
        return frame.set_axis(list(places), axis=1)


def clean(text: str) -> str:
    """Text without the spaces around it, and with its accents in one standard form."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").strip())


def extent(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next((size for size in range(len(row), 0, -1) if row[size - 1].strip()), 0)


def count_wanted(row: Row, wanted: Collection[str]) -> int:
    return len({clean(cell) for cell in row}.intersection(wanted))


def find_header(
    sample: Sequence[Row], wanted: Collection[str], header_row: int | None
) -> int | None:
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


def take_sample(rows: Iterable[Item], header_row: int | None) -> list[Item]:
    return list(itertools.islice(rows, SAMPLE_ROWS + min(header_row or 0, 10**9)))


def read_header(
    sample: Sequence[Row], wanted: Collection[str], header_row: int | None
) -> tuple[int, list[str]]:
    """The header's place and its names. An error's message continues the file's name."""
    place = find_header(sample, wanted, header_row)
    if place is None:
        if header_row is not None:
            raise DataError(f"has nothing in row {header_row}; correct --header-row.")
        raise DataError("is empty; give a table with a header row and data.")
    names = [clean(cell) for cell in sample[place][: extent(sample[place])]]
    guessed = header_row is None and not count_wanted(names, wanted)
    if guessed and all(looks_numeric(name) for name in names if name):
        raise DataError(f"has numbers in row {place + 1}, not a header; add column names.")
    return place, names


def shown_mark(rows: Iterable[Row]) -> str | None:
    return evident_mark(cell.strip() for row in rows for cell in row)
