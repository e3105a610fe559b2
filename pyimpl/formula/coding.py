"""From variables to columns: contrasts, interactions and R's labels."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pyimpl.arrays import Floats

from .algebra import Terms
from .evaluate import Value
from .factors import Factor
from .nodes import render
from .polynomials import fit_recurrence, orthogonal_polynomials

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class Coding:
    """How one variable enters one term: it gives a column for each of `suffixes`."""

    variable: str
    scheme: str  # "numeric", "indicators", "treatment" or "polynomial"
    suffixes: tuple[str, ...]

    def columns(self, value: Value) -> Floats:
        if not isinstance(value, Factor):
            return value if value.ndim == 2 else value[:, None]
        size = len(value.levels)
        if self.scheme == "polynomial":
            scores = np.arange(size, dtype=float)
            return orthogonal_polynomials(scores, fit_recurrence(scores, size - 1))[value.codes]
        return np.eye(size)[:, size - len(self.suffixes) :][value.codes]


# The product of its codings' columns. The intercept is the empty product.
CodedTerm = tuple[Coding, ...]


def code_terms(terms: Terms, values: Mapping[str, Value]) -> tuple[CodedTerm, ...]:
    """Choose each factor's coding by R's rule of marginality.

    A factor takes contrasts if the rest of its term lies within an earlier term, and an indicator
    for every level if not. Without an intercept, the first factor to take contrasts is given
    indicators instead.
    """
    coded: list[CodedTerm] = [()] if terms.intercept else []
    earlier: list[set[str]] = [set()]
    spans_constant = terms.intercept
    for term in terms.terms:
        labels = [render(variable) for variable in term]
        codings = []
        for label in labels:
            rest = set(labels) - {label}
            contrasts = any(rest <= other for other in earlier)
            if isinstance(values[label], Factor) and not spans_constant:
                contrasts, spans_constant = False, True
            codings.append(_coding(label, values[label], contrasts))
        coded.append(tuple(codings))
        earlier.append(set(labels))
    return tuple(coded)


def _coding(label: str, value: Value, contrasts: bool) -> Coding:
    if not isinstance(value, Factor):
        numbered = tuple(str(j + 1) for j in range(value.shape[1])) if value.ndim == 2 else ("",)
        return Coding(label, "numeric", numbered)
    if not contrasts:
        return Coding(label, "indicators", value.levels)
    if value.ordered:
        degrees = range(1, len(value.levels))
        names = tuple(f".{'LQC'[degree - 1]}" if degree < 4 else f"^{degree}" for degree in degrees)
        return Coding(label, "polynomial", names)
    return Coding(label, "treatment", value.levels[1:])


def count_columns(terms: tuple[CodedTerm, ...]) -> int:
    return sum(math.prod(len(coding.suffixes) for coding in term) for term in terms)


def name_columns(terms: tuple[CodedTerm, ...]) -> tuple[str, ...]:
    """R's labels. Within an interaction the first variable varies fastest."""
    names = []
    for term in terms:
        parts = [[coding.variable + suffix for suffix in coding.suffixes] for coding in term]
        names += [":".join(name[::-1]) or INTERCEPT for name in itertools.product(*parts[::-1])]
    return tuple(names)


def build_columns(terms: tuple[CodedTerm, ...], values: Mapping[str, Value], rows: int) -> Floats:
    """The columns that `name_columns` names, with shape (rows, columns)."""
    blocks = [np.empty((rows, 0))]
    for term in terms:
        block = np.ones((rows, 1))
        for coding in term:
            columns = coding.columns(values[coding.variable])
            width = columns.shape[1] * block.shape[1]
            block = (columns[:, :, None] * block[:, None, :]).reshape(rows, width)
        blocks.append(block)
    return np.concatenate(blocks, axis=1)
