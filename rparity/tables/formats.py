"""Which library reads which kind of file."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from pyimpl.errors import DataError, InputError
from pyimpl.extras import require

from .delimited import DECOMPRESSORS, open_delimited
from .grid import RawTable, clean
from .numbers import parse_number
from .options import ReadOptions
from .workbooks import open_workbook


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Begin any error with the file's name."""
    try:
        yield
    except InputError as error:
        raise DataError(f"'{path}' {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each library has exceptions of its own for a damaged file
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"'{path}' cannot be read ({cause}); check its name and format.") from error


def open_table(path: Path, wanted: Collection[str], options: ReadOptions) -> RawTable:
    """The file at `path`, whose suffix gives its format. `wanted` names help to find its header."""
    if not path.stat().st_size and path.is_file():
        raise DataError("is empty; give a table with a header row and data.")
    unpacked = Path(path.stem) if path.suffix.lower() in DECOMPRESSORS else path
    match unpacked.suffix.lower():
        case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
            return open_workbook(path, wanted, options)
        case _ if options.sheet is not None:
            raise DataError(f"is no workbook, so it has no sheet {options.sheet!r}; omit --sheet.")
        case ".dta":
            frame = _read_stata(path, options)
        case ".parquet" | ".pq":
            parquet = require("pyarrow.parquet", "parquet", "is a Parquet file, which")
            frame = parquet.read_table(path).to_pandas(integer_object_nulls=True)
            frame = frame.reset_index(drop=frame.index.names == [None])
        case ".sas7bdat" | ".xpt" as suffix:
            sas = require("pyreadstat", "sas", "is a SAS file, which")
            read = sas.read_xport if suffix == ".xpt" else sas.read_sas7bdat
            frame, _ = read(str(path), encoding=options.encoding)
        case ".rds":
            frame = _read_rds(path)
        case ".rdata" | ".rda" | ".sav" | ".json" | ".feather" as suffix:
            raise DataError(f"is a {suffix} file, which is not supported; save it as CSV or .rds.")
        case _:
            return open_delimited(path, wanted, options)
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    header = [clean(str(name)) for name in frame.columns]
    return RawTable(header, lambda places, _verbatim: frame.iloc[:, places])


def _read_stata(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Value labels make a factor where every value has one; otherwise the numbers stand."""
    frame = pd.read_stata(path, convert_categoricals=False)
    with pd.read_stata(path, iterator=True) as reader:
        labels = reader.value_labels()
        # pandas offers no public way to tell which set of labels belongs to which column.
        label_sets = dict(zip(frame.columns, reader._lbllist, strict=True))
    for name in (name for name in frame.columns if label_sets[name] in labels):
        codes = options.missing_codes(name, frame.columns)
        # A missing code is its own label, by which it is found later.
        own = {x: code for code in codes if (x := parse_number(code, ".")) is not None}
        names = dict(sorted((labels[label_sets[name]] | own).items()))
        if frame[name].dropna().isin(list(names)).all():
            frame[name] = pd.Categorical(
                frame[name].map(names), list(dict.fromkeys(names.values()))
            )
    return frame


def _read_rds(path: Path) -> pd.DataFrame:
    rdata = require("rdata", "rds", "is an R file, which")
    with warnings.catch_warnings(action="ignore"):  # it warns of each R class that it has not met
        frame = rdata.read_rds(path)
    if not isinstance(frame, pd.DataFrame):
        raise DataError("does not hold a data frame; save one with saveRDS().")
    return frame
