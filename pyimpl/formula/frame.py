"""The model frame: every variable of a formula, evaluated on the usable rows and checked."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Floats
from pyimpl.errors import DataError, Diagnosis

from .calls import listing
from .evaluate import Evaluator, Value, as_numbers
from .factors import Factor, interaction, similar_labels
from .limits import MAX_LEVELS, MAX_ORDERED_LEVELS
from .nodes import Name, Node, plain_name, render
from .rows import read_weights, refuse_infinite, usable_rows
from .terms import Formula, RandomSpec


@dataclass(frozen=True)
class Frame:
    """`values` holds covariates and offsets by label; `groups` a factor for each random term."""

    response: Floats
    response_levels: tuple[str, str] | None
    values: dict[str, Value]
    groups: tuple[Factor, ...]
    weights: Floats
    index: pd.Index
    dropped: dict[str, int]
    diagnoses: tuple[Diagnosis, ...]


def build_frame(formula: Formula, evaluator: Evaluator, weights: str | ArrayLike | None) -> Frame:
    data = evaluator.data
    prior = read_weights(weights, evaluator)
    measured = dict.fromkeys([*formula.outcomes, *formula.covariates, *formula.offsets])
    values = {node: evaluator.value(node) for node in measured}
    parts = {node: evaluator.factor(node) for node in formula.groupings}
    keep, dropped = usable_rows(
        values | {n: f for n, f in parts.items() if n not in values}, prior, data
    )
    index = data.index[keep]

    for node, value in values.items():
        values[node] = kept = value.take(keep) if isinstance(value, Factor) else value[keep]
        if not isinstance(kept, Factor):
            refuse_infinite(kept, plain_name(node), index)
    response, response_levels = _response(formula, values)
    for node in [*formula.offsets, *(smooth.covariate for smooth in formula.smooths)]:
        values[node] = as_numbers(values[node], node)
    for node in formula.covariates:
        values[node] = _varying(values[node], node, formula.fixed.intercept)
    parts = {node: part.take(keep).without_unused_levels() for node, part in parts.items()}
    for name in (node.name for node in parts if isinstance(node, Name)):
        _refuse_rounded_identifiers(data[name])
    groups = {term.factor: term for term in formula.random}
    factors = {name: _group(term, parts) for name, term in groups.items()}
    texts = {
        n: f for n, f in parts.items() if isinstance(n, Name) and data[n.name].dtype.kind == "O"
    }
    return Frame(
        response,
        response_levels,
        {render(node): values[node] for node in [*formula.covariates, *formula.offsets]},
        tuple(factors[term.factor] for term in formula.random),
        prior[keep],
        index,
        dropped,
        (*_label_diagnoses(values | texts), *_cluster_diagnoses(formula, factors)),
    )


def _response(formula: Formula, values: dict[Node, Value]) -> tuple[Floats, tuple[str, str] | None]:
    if len(formula.outcomes) == 2:
        return np.column_stack([as_numbers(values[node], node) for node in formula.outcomes]), None
    value = values[formula.response]
    if not isinstance(value, Factor):
        return as_numbers(value, formula.response), None
    if len(value.levels) != 2:
        value = value.without_unused_levels()
    if len(value.levels) != 2:
        raise DataError(
            f"The response {plain_name(formula.response)} has the labels "
            f"{listing(value.levels, 5)}; it needs numbers or exactly two labels, so recode it."
        )
    return value.codes.astype(np.float64), (value.levels[0], value.levels[1])


def _varying(value: Value, node: Node, intercept: bool) -> Value:
    """A covariate without its unused levels, provided that it can explain something."""
    name = plain_name(node)
    if not isinstance(value, Factor):
        first = value.flat[0]
        # Where the formula has no intercept, a column of ones may stand in for it.
        if (value == value[0]).all() and (intercept or first == 0):
            raise DataError(f"{name} is {first:g} in every row used; remove it from the formula.")
        return value
    value = value.without_unused_levels()
    size = len(value.levels)
    if size == 1:
        raise DataError(
            f"{name} has only the level {value.levels[0]!r} in the rows used; "
            "remove it from the formula."
        )
    limit = MAX_ORDERED_LEVELS if value.ordered else MAX_LEVELS
    if size > limit:
        raise DataError(
            f"{name} has {size:,} levels ({listing(value.levels, 3)}), over the limit of "
            f"{limit:,}; convert it to numbers, merge levels, or make it a random term."
        )
    return value


def _refuse_rounded_identifiers(column: pd.Series) -> None:
    if column.dtype.kind != "f":
        return
    numbers = column.dropna().to_numpy()
    if (inexact := ~(np.spacing(np.abs(numbers)) <= 1)).any():
        raise DataError(
            f"{column.name} has the value {numbers[inexact.argmax()]}, too large for a "
            "floating-point identifier to be exact; read the column as text or as integers."
        )


def _group(term: RandomSpec, parts: dict[Node, Factor]) -> Factor:
    group = interaction([parts[node] for node in term.grouping])
    if len(group.levels) == 1:
        raise DataError(
            f"{term.factor} has only the cluster {group.levels[0]!r} in the rows used; "
            "remove its random term, which needs at least two."
        )
    return group


def _label_diagnoses(values: dict[Node, Value]) -> Iterator[Diagnosis]:
    for node, value in values.items():
        if isinstance(value, Factor) and (pair := similar_labels(value.levels)):
            yield Diagnosis(
                "similar-labels",
                f"{plain_name(node)} has the labels {pair[0]!r} and {pair[1]!r}, which differ only "
                "by case or spaces and were taken as different levels.",
                "If they mean the same, spell them alike.",
            )


def _cluster_diagnoses(formula: Formula, factors: dict[str, Factor]) -> Iterator[Diagnosis]:
    """Two random intercepts on the same clusters under different names."""
    names = dict.fromkeys(term.factor for term in formula.random if term.effects.intercept)
    for first, second in combinations(names, 2):
        pair = [factors[first], factors[second]]
        size = len(pair[0].levels)
        if size == len(pair[1].levels) and size == len(interaction(pair).levels):
            yield Diagnosis(
                "same-clusters",
                f"{first} and {second} put the rows in the same clusters, so the data give only "
                "the sum of their variances.",
                "Keep one of the two terms; the coefficients are not affected.",
            )
