"""From a file to the rows that an analysis uses."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pyimpl.errors import DataError
from pyimpl.formula import as_factor, parse_formula
from pyimpl.formula.calls import check_expression, listing, unknown_column
from pyimpl.formula.nodes import columns_in
from pyimpl.formula.syntax import parse, pointing_into

from .columns import Converter, Role
from .filters import filter_rows
from .formats import blaming, open_table
from .options import ReadOptions, split_assignment

DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Rows:
    """The rows that passed the filters, indexed by their numbers in the file."""

    data: pd.DataFrame
    n_read: int
    dropped: dict[str, int]
    notes: tuple[str, ...]

    def describe(self) -> list[str]:
        """Sentences for the user: what was read, what was dropped and why, what looked odd."""
        reasons = (f"Dropped {count:,}: {reason}." for reason, count in self.dropped.items())
        return [f"Read {self.n_read:,} rows.", *reasons, *self.notes]


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Collection[str] | None = None,
    labels: Collection[str] = (),
    options: ReadOptions = DEFAULTS,
) -> pd.DataFrame:
    """These `columns` of a file, or all of them. Those in `labels` may mix numbers and words."""
    return load_rows(path, columns=columns, labels=labels, options=options).data


def load_rows(
    path: str | os.PathLike[str],
    *,
    formula: str | None = None,
    columns: Collection[str] | None = (),
    labels: Collection[str] = (),
    where: Sequence[str] = (),
    references: Sequence[str] = (),
    options: ReadOptions = DEFAULTS,
) -> Rows:
    """Read the columns that `formula`, `where`, `columns` and `labels` name; None reads them all.

    Rows that fail a filter in `where` are dropped. Each of `references`, COLUMN=LEVEL, makes that
    column a factor with that level first.
    """
    mentioned = [*_names_in(formula), *(columns or ()), *labels]
    mentioned += [name for text in where for name in _names_in(text)]
    with blaming(Path(path)):
        raw = open_table(Path(path), mentioned, options)

    used = [*(raw.names if columns is None else columns), *labels]
    for name in used:
        if name not in raw.names:
            raise DataError(unknown_column(name, raw.names))
    for text in where:
        with pointing_into(text):
            check_expression(parse(text), raw.names)
        used += _names_in(text)
    private = set(labels)
    if formula is not None:
        parsed = parse_formula(formula, raw.names)
        used += parsed.columns
        labels = [*labels, *parsed.label_columns]
        private.update(columns_in(*parsed.groupings))
    identifiers = private.union(labels)

    # A column that the formula names only to remove it must be there, but may hold anything.
    loaded = raw.names if columns is None or "." in mentioned else mentioned
    with blaming(Path(path)):
        data = raw.cells(loaded, verbatim=identifiers)
    n_read, converter = len(data.index), Converter(raw, options)
    for name in dict.fromkeys(used):
        data[name] = converter.convert(data[name], Role(name in labels, name in identifiers))
    converter.check_codes(data[list(dict.fromkeys(used))])
    data, dropped = filter_rows(data, where, private)
    for entry in references:
        name, level = split_assignment(entry, raw.names)
        if name not in used:
            raise DataError(f"--reference names {name!r}, which the analysis does not use.")
        data = data.assign(**{name: _with_reference(data[name], level)})
    return Rows(data, n_read, dropped, tuple(converter.notes))


def column_names(
    path: str | os.PathLike[str], expected: Collection[str], options: ReadOptions = DEFAULTS
) -> list[str]:
    """The names in a file's header, which those that are `expected` help to find."""
    with blaming(Path(path)):
        return open_table(Path(path), expected, options).names


def _names_in(text: str | None) -> tuple[str, ...]:
    if text is None:
        return ()
    with pointing_into(text):
        return columns_in(parse(text))


def _with_reference(column: pd.Series, level: str) -> pd.Categorical:
    factor = as_factor(column).without_unused_levels()
    if level not in factor.levels:
        raise DataError(
            f"Column {column.name!r} has no level {level!r} in the rows used; "
            f"choose from {listing(factor.levels)}."
        )
    factor = factor.with_reference(level)
    return pd.Categorical.from_codes(factor.codes, list(factor.levels))
