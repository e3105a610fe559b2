"""From a column's raw cells to numbers, truths or labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pyimpl.errors import DataError
from pyimpl.formula.factors import level_label, meaning, similar_labels

from .grid import RawTable, clean
from .numbers import MISSING, evident_mark, is_ambiguous, looks_numeric, parse_number, parse_numbers
from .options import ReadOptions, split_code

NUMERIC_SHARE = 0.95
# More distinct numbers than this, and than there are words, are measurements rather than codes.
MAX_CODES = 20
# More distinct values than this could identify people, and notes go into reports.
MAX_QUOTABLE = 100
_ACCOUNTANTS_NEGATIVE = re.compile(r"\([0-9]+[.,][0-9]+\)|[0-9]+[.,][0-9]+-")
_NOT_ONE_CODE = re.compile(r"[,;|<>=(]|[0-9][:/-]+[0-9]|\s-?[0-9]")
_TRUTHS = {"true": True, "false": False}
# How a spreadsheet saves a long identifier, having thrown its last digits away.
_ROUNDED = re.compile(r"[0-9][.,][0-9]+(?:E\+1[1-4]|[eE]\+(?:1[5-9]|2[0-9]))")


@dataclass(frozen=True)
class Role:
    """A `label` may mix numbers and words. No two spellings of an `identifier` are merged."""

    label: bool = False
    identifier: bool = False


@dataclass
class Converter:
    """Converts the columns of one file, and keeps `notes` of what its reader should know."""

    raw: RawTable
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    _matched: set[tuple[str, str]] = field(default_factory=set, init=False)

    def convert(self, cells: pd.Series, role: Role) -> pd.Series:
        name = str(cells.name)
        if self.raw.header.count(name) > 1:
            raise DataError(f"Several columns are named {name!r}; rename all but one.")
        codes = self.options.missing_codes(name, self.raw.names)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return self._categories(cells, codes)
        kind = pd.api.types.infer_dtype(cells)
        if kind in ("string", "empty"):
            return self._text(cells, codes, role)
        if kind == "integer":
            cells = cells.astype("Int64") if cells.dtype == object else cells
        elif cells.dtype == np.float32:  # 0.1 is meant, not 0.10000000149
            places, distinct = pd.factorize(cells.to_numpy(), use_na_sentinel=False)
            cells = pd.Series(distinct.astype(str).astype(float)[places], cells.index, name=name)
        return self._without_codes(cells, codes)

    def check_codes(self, converted: pd.DataFrame) -> None:
        """A code that matched no cell may be a slip, which would leave codes to be fitted."""
        for entry in self.options.missing:
            column, code = split_code(entry, self.raw.names)
            names = [name for name in converted if column in (None, name)]
            if code in MISSING or not names or any((name, code) in self._matched for name in names):
                continue
            texts = converted[names].select_dtypes(["object", "string", "category"])
            labels = {meaning(str(x)): x for name in texts for x in texts[name].dropna().unique()}
            if _NOT_ONE_CODE.search(code):
                remedy = "repeat --missing COLUMN=CODE for each code, or use --where for a range"
            elif meaning(code) in labels:
                remedy = f"write it as {labels[meaning(code)]!r}"
            elif column and not looks_numeric(code):
                remedy = "correct it, or leave it out"
            else:
                self.notes.append(f"No cell holds the missing code {entry!r}.")
                continue
            raise DataError(f"No cell holds the missing code {entry!r}; {remedy}.")

    def _without_codes(self, column: pd.Series, codes: Sequence[str]) -> pd.Series:
        if column.dtype.kind not in "iuf":
            return column
        # Where decimals have points, 8,9 is a list rather than 8.9.
        mark = self.options.decimal or self.raw.mark or self.raw.usual_mark
        numbers = {code: parse_number(code, mark if "," in code else ".") for code in codes}
        found = {code: column.isin([x]) for code, x in numbers.items() if x is not None}
        self._note_codes(column, {code: int(rows.sum()) for code, rows in found.items()})
        coded = np.any(list(found.values()), axis=0)
        if not coded.any():
            return column
        return _plainest(
            (column if column.dtype.kind == "f" else column.astype("Int64")).mask(coded)
        )

    def _note_codes(self, column: pd.Series, counts: Mapping[str, int]) -> None:
        self._matched.update((str(column.name), code) for code in counts if counts[code])
        if count := sum(counts.values()):
            self.notes.append(f"{column.name}: {count:,} coded as missing.")

    def _categories(self, cells: pd.Series, codes: Sequence[str]) -> pd.Series:
        labels = {old: clean(level_label(old)) for old in cells.cat.categories}
        levels = [label for label in dict.fromkeys(labels.values()) if label and label not in codes]
        texts = cells.astype(object).map(labels)
        self._note_codes(cells, {code: int((texts == code).sum()) for code in codes})
        return texts.where(texts.isin(levels)).astype(
            pd.CategoricalDtype(levels, cells.cat.ordered)
        )

    def _text(self, cells: pd.Series, codes: Sequence[str], role: Role) -> pd.Series:
        """Each distinct cell is read once."""
        places, distinct = pd.factorize(cells.to_numpy(object), use_na_sentinel=False)
        counts = np.bincount(places)
        texts = [clean(text) if isinstance(text, str) else "" for text in distinct.tolist()]
        self._note_codes(
            cells, {code: int(counts[[x == code for x in texts]].sum()) for code in codes}
        )
        absent = MISSING.union(codes)
        present = [j for j, text in enumerate(texts) if text not in absent]
        words = _Words(cells, places, present, [texts[j] for j in present], counts[present])

        if words.texts and all(text.lower() in _TRUTHS for text in words.texts):
            return words.column([_TRUTHS[text.lower()] for text in words.texts], bool)
        numbers = self._numbers(words, role)
        if numbers is not None:
            return self._without_codes(numbers, codes)
        if not (role.label or role.identifier) and (pair := similar_labels(words.texts)):
            both = " and ".join(map(words.mention, pair))
            self.notes.append(f"{cells.name}: {both} differ only by case or spaces.")
        return words.column(words.texts, object)

    def _numbers(self, words: "_Words", role: Role) -> pd.Series | None:
        """The column as numbers, or None if it holds labels."""
        if role.identifier and (rounded := next(filter(_ROUNDED.fullmatch, words.texts), None)):
            raise DataError(
                f"{words.locate(rounded)}, an identifier that a spreadsheet has rounded; "
                "export the column again as text."
            )
        mark = self.options.decimal or evident_mark(words.texts) or self.raw.mark
        usual = self.raw.usual_mark
        values = parse_numbers(words.texts, mark or usual)
        if None in values:
            if not role.label:
                self._refuse_strays(words, values, role)
            return None
        if mark is None and not role.identifier:
            doubtful = (text for text in words.texts if usual not in text and is_ambiguous(text))
            if text := next(doubtful, None):
                raise DataError(
                    f"{words.locate(text)}, where the mark could be a decimal one or separate "
                    "thousands; say which with --decimal . or --decimal ,"
                )
        try:
            column = words.column(values, np.float64 if float in map(type, values) else np.int64)
        except OverflowError:
            return None  # digits too many for any integer type can only be a label
        if role.identifier and column.nunique() < len(set(words.texts)):
            spellings = {re.sub(r"[.,]0+$", "", text) for text in words.texts}
            if column.nunique() < len(spellings):  # 007 and 7, or 1.1 and 1.10, but not 1 and 1.0
                return None
        return _plainest(column)

    def _refuse_strays(self, words: "_Words", values: Sequence[float | None], role: Role) -> None:
        stray = words.texts[values.index(None)]
        numeric = list(map(looks_numeric, words.texts))
        share = np.average(numeric, weights=words.counts)
        measured = sum(numeric) > max(MAX_CODES, len(numeric) / 2) and not role.identifier
        if any(numeric) and _ACCOUNTANTS_NEGATIVE.fullmatch(stray):
            raise DataError(f"{words.locate(stray)}; write a negative number with a leading minus.")
        if share >= NUMERIC_SHARE or measured:
            remedy = (
                "write every number with the same decimal mark, and set --decimal to it"
                if looks_numeric(stray)
                else "correct it, declare it with --missing, or use factor() if these are labels"
            )
            raise DataError(f"{words.locate(stray)}, among numbers; {remedy}.")
        if share >= 0.5 and not role.identifier:
            self.notes.append(
                f"Column {words.cells.name!r} has {words.mention(stray)}, so it was read as "
                f"labels, though {share:.0%} of it is numbers; if that is a code for no value, "
                "declare it with --missing."
            )


@dataclass(frozen=True)
class _Words:
    """The distinct `texts` of a column that are not missing, which are its `present` `places`."""

    cells: pd.Series
    places: np.ndarray
    present: list[int]
    texts: list[str]
    counts: np.ndarray

    def column(self, values: Sequence[object], dtype: type) -> pd.Series:
        """The whole column, with `values` in place of `texts`."""
        lookup = np.full(self.places.max() + 1, -1)
        lookup[self.present] = np.arange(len(values))
        taken = pd.array(np.array(values, dtype)).take(lookup[self.places], allow_fill=True)
        return pd.Series(taken, self.cells.index, name=self.cells.name)

    def locate(self, text: str) -> str:
        return f"Column {self.cells.name!r} has {text!r} in row {self._row(text)}"

    def mention(self, text: str) -> str:
        shown = repr(text) if len(self.texts) <= MAX_QUOTABLE else "the label"
        return f"{shown} in row {self._row(text)}"

    def _row(self, text: str) -> int:
        return self.cells.index[np.argmax(self.places == self.present[self.texts.index(text)])]


def _plainest(column: pd.Series) -> pd.Series:
    """NumPy's own type for numbers, unless it would round long integers beside missing values."""
    if column.dtype.kind == "f":
        return column.astype(np.float64)
    if not column.hasnans:
        return column.astype(np.int64)
    return column if (column.abs() > 2**53).any() else column.astype(np.float64)
