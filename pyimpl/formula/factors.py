"""Factors: integer codes with text levels, in R's order."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.arrays import Bools, Floats, Ints

NUMERIC_KINDS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"}
_NUMERAL = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-]?[0-9]{1,3})?")
# Unicode's default collation, which R follows, puts these before digits and letters.
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~≤≥$"
_PRIMARY_WEIGHTS: dict[int, int | None] = {
    **{ord(mark): rank for rank, mark in enumerate(_PUNCTUATION)},
    **dict.fromkeys(range(0x300, 0x370)),  # accents only break ties
    **str.maketrans("–—øłđæœ", "\x02\x02oldao"),
}


@dataclass(frozen=True)
class Factor:
    """A label for each row, as an index into `levels`; -1 is missing."""

    codes: Ints
    levels: tuple[str, ...]
    ordered: bool = False
    logical: bool = False

    def take(self, rows: Bools) -> "Factor":
        return replace(self, codes=self.codes[rows])

    def without_unused_levels(self) -> "Factor":
        used = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:] > 0
        if used.all():
            return self
        return self.with_levels([self.levels[code] for code in np.flatnonzero(used).tolist()])

    def with_levels(self, levels: Sequence[str]) -> "Factor":
        """The same labels coded by `levels`; a label that is not among them becomes missing."""
        if tuple(levels) == self.levels:
            return self
        places = {level: place for place, level in enumerate(levels)}
        recoded = np.array([*(places.get(level, -1) for level in self.levels), -1])
        return Factor(recoded[self.codes], tuple(levels), self.ordered)

    def with_reference(self, level: str) -> "Factor":
        return self.with_levels([level, *(other for other in self.levels if other != level)])

    def relabelled(self, labels: Sequence[str]) -> "Factor":
        """Rename each level; levels that get the same name merge."""
        renamed = Factor(self.codes, tuple(labels), self.ordered)
        return renamed.with_levels(tuple(dict.fromkeys(labels)))


def logical(truth: Floats) -> Factor:
    """R's logical vector, from zeros, ones and NaN."""
    codes = np.where(np.isnan(truth), -1, truth != 0).astype(np.int64)
    return Factor(codes, ("FALSE", "TRUE"), logical=True)


def as_factor(values: pd.Series | Floats) -> Factor:
    """A Categorical keeps its own levels; numbers are sorted by value and text as R sorts it."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        categorical = pd.Categorical(values)
        labels = [level_label(category) for category in categorical.categories.tolist()]
        codes = categorical.codes.astype(np.int64)
        return Factor(codes, (), bool(categorical.ordered)).relabelled(labels)
    numeric = pd.api.types.infer_dtype(values) in NUMERIC_KINDS
    codes, distinct = pd.factorize(values, sort=numeric)
    if distinct.dtype.kind in "iu":
        return Factor(codes, tuple(map(str, distinct.tolist())))
    factor = Factor(codes, ()).relabelled([level_label(value) for value in distinct.tolist()])
    return factor if numeric else factor.with_levels(sort_labels(factor.levels))


def level_label(value: Any) -> str:
    """A value's label. Whole numbers keep every digit, so long identifiers stay distinct."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Sort as R does in a Unicode locale: by letter, then by accent, then lower case first."""

    def key(label: str) -> tuple[str, str, str]:
        letters = unicodedata.normalize("NFD", label.casefold())
        return letters.translate(_PRIMARY_WEIGHTS), letters, label.swapcase()

    return sorted(labels, key=key)


def interaction(factors: Sequence[Factor]) -> Factor:
    """The combinations that occur, labelled a:b, with the first factor varying slowest."""
    result = factors[0]
    for factor in factors[1:]:
        size = len(factor.levels)
        present = (result.codes >= 0) & (factor.codes >= 0)
        pairs, places = np.unique(
            (result.codes * size + factor.codes)[present], return_inverse=True
        )
        codes = np.full(len(present), -1)
        codes[present] = places
        # Escaping keeps "a:b" with "c" apart from "a" with "b:c".
        left = result.levels if result is not factors[0] else _escaped(result.levels)
        right = _escaped(factor.levels)
        labels = (f"{left[pair // size]}:{right[pair % size]}" for pair in pairs.tolist())
        result = Factor(codes, tuple(labels))
    return result


def _escaped(levels: Sequence[str]) -> list[str]:
    return [level.replace("\\", "\\\\").replace(":", "\\:") for level in levels]


def fold(label: str) -> str:
    """A label without its case, its spaces or the width of its letters."""
    return "".join(unicodedata.normalize("NFKC", label).casefold().split())


def meaning(label: str) -> str | Decimal:
    """What two spellings of a label share: 01 and 1.0 are one number, and Male is male."""
    folded = fold(label)
    return Decimal(folded.replace(",", ".")) if _NUMERAL.fullmatch(folded) else folded


def similar_labels(labels: Iterable[str]) -> tuple[str, str] | None:
    """Two labels that differ only by case or spaces, if there are any."""
    seen: dict[str, str] = {}
    for label in labels:
        if (other := seen.setdefault(fold(label), label)) != label:
            return other, label
    return None
