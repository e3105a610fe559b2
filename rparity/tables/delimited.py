"""CSV and its relatives, compressed or not.

pandas parses the cells. It pads a short row and skips a long one's end without a word, so each
row's width is checked here first.
"""

import bz2
import contextlib
import csv
import functools
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from pyimpl.arrays import Ints
from pyimpl.errors import DataError

from .grid import (
    RawTable,
    Row,
    count_wanted,
    extent,
    find_header,
    read_header,
    shown_mark,
    take_sample,
)
from .numbers import MISSING, looks_numeric
from .options import ReadOptions

# On equal evidence the earlier one wins, since a comma is also found in numbers and in prose.
SEPARATORS = "\t;|, "
# pandas rounds floats correctly from 3.1 on, and deprecates the option that asked for it.
_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_CORRECT_ROUNDING = {"float_precision": "round_trip"} if _OLD_PANDAS else {}


def _open_zipped(path: Path, mode: str, encoding: str) -> IO[str]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if n[-1] != "/" and not n.startswith("__MACOSX/")]
        if len(names) != 1:
            raise DataError(f"holds {len(names)} files; unpack it and name the table.")
        return io.TextIOWrapper(archive.open(names[0]), encoding)


DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
}


def open_delimited(path: Path, wanted: Collection[str], options: ReadOptions) -> RawTable:
    text = _read_text(path, options.encoding or "utf-8")
    lines = text.split("\n") if text.lstrip(SEPARATORS + "\n") else []
    separator = options.delimiter or max(
        SEPARATORS, key=lambda candidate: _fit(lines, candidate, wanted, options.header_row)
    )
    # Counting the separators is much quicker than parsing, and enough where nothing is quoted.
    if '"' in text or separator == " ":
        rows, widths = _join_quoted(lines, separator)
    else:
        rows, widths = lines, np.array([line.count(separator) + 1 for line in lines])
    sample = take_sample(_split(rows, separator), options.header_row)
    place, header = read_header(sample, wanted, options.header_row)
    if separator != "," and _has_row_names(header, sample[place + 1 :]):
        header.insert(0, "")

    blank = separator + ' \t"\u00a0'
    filled = np.flatnonzero([bool(row.lstrip(blank)) for row in rows])
    filled = filled[filled > place]
    longest = max(len(header), widths[place])
    uneven = filled[(widths[filled] < len(header)) | (widths[filled] > longest)].tolist()
    for row, cells in zip(uneven, _split((rows[row] for row in uneven), separator), strict=True):
        if len(cells) < len(header) or extent(cells) > longest:
            raise DataError(
                f"has {len(header)} columns in its header but {len(cells)} in row {row + 1}; "
                "complete or remove that row, quote any value that holds the separator, or set "
                "--separator."
            )

    body = "\n".join(map(rows.__getitem__, filled.tolist())).encode()
    mark, usual = shown_mark(sample[place + 1 :]), "," if separator == ";" else "."
    load = functools.partial(_load, body, filled + 1, separator, options.decimal or mark or usual)
    return RawTable(header, load, mark, usual)


def _read_text(path: Path, encoding: str) -> str:
    remedy = "save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
    try:
        with DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as file:
            text: str = file.read()
    except UnicodeError:
        raise DataError(f"is not {encoding} text; {remedy}") from None
    except LookupError:
        raise DataError(f"cannot be read in the unknown encoding {encoding!r}; {remedy}") from None
    if "\0" in text:
        raise DataError(f"is not {encoding} text; {remedy}")
    return text.removeprefix("\ufeff")


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _join_quoted(lines: list[str], separator: str) -> tuple[list[str], Ints]:
    """Each row's text and number of cells, where a quoted cell may span lines."""
    reader, start, rows, widths = _split(lines, separator), 0, [], []
    try:
        for cells in reader:
            row = lines[start]
            if reader.line_num > start + 1:
                row = "\n".join(lines[start : reader.line_num])
                next(_split([row], separator, strict=True))  # or a stray quote would swallow rows
            rows.append(row)
            widths.append(len(cells))
            start = reader.line_num
    except csv.Error:
        raise DataError(
            f"has a quotation in line {start + 1} that does not end with its cell; mend it."
        ) from None
    return rows, np.array(widths)


def _fit(
    lines: list[str], separator: str, wanted: Collection[str], header_row: int | None
) -> tuple[int, int]:
    """How well `separator` splits the first rows: the wanted names found, then the even rows."""
    sample = []
    with contextlib.suppress(csv.Error):  # the wrong separator can leave a quotation open
        sample = list(_split(take_sample(lines, header_row), separator))
    place = find_header(sample, wanted, header_row)
    if place is None:
        return 0, 0
    header = sample[place]
    is_table = extent(header) > 1 and not any(looks_numeric(cell.strip()) for cell in header[:2])
    even = sum(len(row) in (len(header), len(header) + 1) for row in sample[place:])
    # Prose splits evenly at spaces too, so only the wanted names can speak for them.
    return count_wanted(header, wanted), even * (is_table and separator != " ")


def _has_row_names(header: Row, body: Sequence[Row]) -> bool:
    """Whether R's write.table has put a unique name before each row, with none in the header."""
    rows = [row for row in body if extent(row)]
    return (
        {len(row) for row in rows} == {len(header) + 1}
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _load(
    body: bytes,
    numbers: Ints,
    separator: str,
    mark: str,
    places: list[int],
    verbatim: Collection[int],
) -> pd.DataFrame:
    """Columns of plain numbers as numbers, and all others as text."""
    if not (body and places):
        return pd.DataFrame(index=numbers, columns=places)

    def parse(places: list[int], as_text: Collection[int]) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            decimal=mark,
            header=None,
            usecols=places,
            dtype=dict.fromkeys(as_text, object),
            skipinitialspace=True,
            na_values=MISSING,
            keep_default_na=False,
            low_memory=False,
            **_CORRECT_ROUNDING,
        ).set_axis(numbers)

    frame = parse(places, verbatim)
    if altered := [p for p in places if p not in verbatim and not _is_faithful(frame[p])]:
        frame[altered] = parse(altered, altered)
    return frame


def _is_faithful(column: pd.Series) -> bool:
    """Whether the type that pandas chose has kept every digit."""
    if column.dtype == np.float64:
        return not (column.abs() >= 2**53).any()
    return column.dtype == np.int64 or pd.api.types.infer_dtype(column) == "string"
