"""The NCHS Matched Multiple Birth file, whose records have fixed widths."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pyimpl.errors import DataError, InputError

UNTRIED = (
    "The NCHS layout has not been tried on the real file. Its codes were checked on reading; "
    "compare the counts below with the file's documentation before relying on them."
)


@dataclass(frozen=True)
class Field:
    """Positions count from 1, and include both ends."""

    first: int
    last: int
    codes: range | tuple[int, ...]


LAYOUT = {
    "outcome": Field(1, 1, (1, 2, 3)),
    "plurality": Field(7, 7, range(2, 10)),
    "set": Field(8, 13, range(1_000_000)),
    "match status": Field(22, 22, (0, 1, 2)),
    "birth order": Field(24, 24, range(10)),
    "gestation": Field(102, 103, (*range(17, 48), 99)),
    "sex": Field(105, 105, (1, 2)),
    "birthweight": Field(106, 109, range(10_000)),
    "delivery": Field(124, 124, range(1, 7)),
    "breech": Field(170, 170, (1, 2, 8, 9)),
}
AGE_AT_DEATH = Field(228, 230, range(366))
_INFANT_DEATH, _FETAL_DEATH = 2, 3


def read_nchs(path: str | os.PathLike[str], death_within: int | None = None) -> pd.DataFrame:
    """The file's births, in columns named for their roles and indexed by line.

    `died` is a fetal death or an infant death; given `death_within`, only an infant death at an
    age under that many days counts.
    """
    if death_within is not None and death_within < 1:
        raise InputError(f"A death within {death_within} days is no limit; give 1 or more.")
    lines = pd.Series(np.array(_records(path), dtype=object))
    lines.index += 1
    lines = lines[lines.str.strip() != ""]
    if lines.empty:
        raise DataError(f"'{path}' holds no records; give the NCHS file, unpacked.")
    fields = {name: _read_field(lines, name, field) for name, field in LAYOUT.items()}

    infant = fields["outcome"] == _INFANT_DEATH
    if death_within is not None:
        remedy = "only the 1995–2000 file has it, so set no age limit for another"
        ages = _read_field(lines[infant], "age at death", AGE_AT_DEATH, remedy)
        infant = (ages < death_within).reindex(lines.index, fill_value=False)
    return pd.DataFrame(
        {
            # An unmatched record belongs to no set, whatever its number.
            "pair": (10 * fields["set"] + fields["plurality"]).mask(fields["match status"] == 2),
            "plurality": fields["plurality"],
            "matched": fields["match status"] == 0,
            "second": fields["birth order"].map({1: 0, 2: 1}),
            "birthweight": fields["birthweight"].mask(fields["birthweight"] == 9999),
            "gestation": fields["gestation"].mask(fields["gestation"] == 99),
            "male": fields["sex"] == 1,
            "breech": fields["breech"].map({1: 1, 2: 0}),
            "caesarean": fields["delivery"].map({1: 0, 2: 0, 3: 1, 4: 1, 6: 1}),
            "died": infant | (fields["outcome"] == _FETAL_DEATH),
        }
    )


def _records(path: str | os.PathLike[str]) -> list[str]:
    with Path(path).open(encoding="latin-1") as file:  # One character a byte keeps the positions.
        return list(file)


def _read_field(
    lines: pd.Series,
    name: str,
    field: Field,
    remedy: str = "check that this is the NCHS Matched Multiple Birth file, unpacked",
) -> pd.Series:
    places, cells = pd.factorize(lines.str.slice(field.first - 1, field.last))
    for place, cell in enumerate(cells):
        if not (cell.strip().isdecimal() and int(cell) in field.codes):
            where = f"{field.first}–{field.last}" if field.last > field.first else field.first
            raise DataError(
                f"Line {lines.index[np.argmax(places == place)]} has {cell!r} at position {where}, "
                f"which is no code for {name}; {remedy}."
            )
    return pd.Series(np.array(cells, dtype=np.int64)[places], lines.index)
