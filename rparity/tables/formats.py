"""Which library reads which kind of file."""

import importlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import pandas as pd

from pyimpl.errors import DataError, InputError
from pyimpl.formula.calls import listing
from pyimpl.formula.factors import level_label

from .delimited import read_delimited
from .grid import RawTable, Row, Wanted, clean, count_wanted, read_grid, take_sample
from .numbers import is_ambiguous
from .options import ReadOptions


def read_raw(path: Path, wanted: Wanted, options: ReadOptions) -> RawTable:
    """The cells of the file at `path`, whose suffix gives its format."""
    try:
        if path.is_file() and not path.stat().st_size:
            raise DataError("is empty; give a table with a header row and data.")
        path.stat()  # so that every format reports a missing file alike
        raw = _read(path, wanted, options)
        if not len(raw.cells.index):
            raise DataError("has a header but no data; add rows.")
    except InputError as error:
        raise DataError(f"'{path}' {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each library has exceptions of its own for a damaged file
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"'{path}' cannot be read ({cause}); check its name and format.") from error
    return raw


def _read(path: Path, wanted: Wanted, options: ReadOptions) -> RawTable:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if suffixes and suffixes[-1] in (".gz", ".bz2", ".xz", ".zip"):
        suffixes.pop()
    match suffixes[-1] if suffixes else "":
        case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
            return _read_workbook(path, wanted, options)
        case ".dta":
            frame = _read_stata(path, options)
        case ".parquet" | ".pq":
            frame = (
                _extra("pyarrow.parquet", "parquet")
                .read_table(path)
                .to_pandas(integer_object_nulls=True)
            )
            frame = frame.reset_index(drop=frame.index.names == [None])
        case ".sas7bdat":
            frame, _ = _extra("pyreadstat", "sas").read_sas7bdat(
                str(path), encoding=options.encoding
            )
        case ".xpt":
            frame, _ = _extra("pyreadstat", "sas").read_xport(str(path), encoding=options.encoding)
        case ".rds":
            frame = _read_rds(path)
        case ".rdata" | ".rda" | ".sav" | ".json" | ".feather" as suffix:
            raise DataError(f"is a {suffix} file, which is not supported; save it as CSV or .rds.")
        case _:
            return read_delimited(path, wanted, options)
    names = tuple(clean(str(name)) for name in frame.columns)
    frame = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return RawTable(
        frame if wanted.everything else frame.loc[:, frame.columns.isin(wanted.names)], names
    )


def _extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise DataError(
            f"needs a reader that is not installed; run: pip install 'rparity[{extra}]'"
        ) from None


def _read_workbook(path: Path, wanted: Wanted, options: ReadOptions) -> RawTable:
    _extra("python_calamine", "excel")
    with pd.ExcelFile(path, engine="calamine") as book:
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise DataError(f"has no sheet {options.sheet!r}; use {listing(book.sheet_names)}.")
        names = [options.sheet] if options.sheet else book.sheet_names
        sheets = pd.read_excel(book, names, header=None, dtype=object, na_filter=False)

    def rows(name: str) -> Iterator[Row]:
        mark = options.decimal or "."
        return ([_as_text(cell, mark) for cell in row] for row in sheets[name].to_numpy())

    fits = {
        name: max(
            (count_wanted(row, wanted) for row in take_sample(rows(name), options.header_row)),
            default=-1,
        )
        for name in names
    }
    best = [name for name in names if fits[name] == max(fits.values())]
    if len(best) > 1 and fits[best[0]] >= 0:
        raise DataError(f"has tables in the sheets {listing(best)}; choose one with --sheet.")
    return read_grid(rows(best[0]), wanted, options.header_row)


def _as_text(cell: object, mark: str) -> str:
    """A cell as a text file would hold it, since a sheet may mix numbers with numbers as text."""
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return level_label(cell)
    # A spreadsheet keeps 15 digits, and the exponent shows that any more are lost.
    text = (f"{cell:.15E}" if abs(cell) >= 1e15 else str(cell)).replace(".", mark)
    return text + "0" if is_ambiguous(text) else text


def _read_stata(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Value labels make a factor where every value has one; otherwise the numbers stand."""
    frame = pd.read_stata(path, convert_categoricals=False)
    with pd.read_stata(path, iterator=True) as reader:
        labels = reader.value_labels()
        # pandas offers no public way to tell which set of labels belongs to which column.
        label_sets = dict(zip(frame.columns, reader._lbllist, strict=True))
    for name in (name for name in frame.columns if label_sets[name] in labels):
        codes = options.missing_codes(name, frame.columns)
        names = {
            v: text for v, text in sorted(labels[label_sets[name]].items()) if str(v) not in codes
        }
        values = frame[name].mask(frame[name].isin(pd.to_numeric(codes, errors="coerce")))
        if values.dropna().isin(list(names)).all():
            frame[name] = pd.Categorical(values.map(names), list(dict.fromkeys(names.values())))
    return frame


def _read_rds(path: Path) -> pd.DataFrame:
    rdata = _extra("rdata", "rds")
    with warnings.catch_warnings(action="ignore"):  # it warns of each R class that it has not met
        frame = rdata.read_rds(path)
    if not isinstance(frame, pd.DataFrame):
        raise DataError("does not hold a data frame; save one with saveRDS().")
    return frame
