"""From a formula and a table to the matrices that an estimator fits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Bools, Floats
from pyimpl.errors import DataError, Diagnosis

from . import curves
from .blueprint import Blueprint, Matrices, RandomTerm
from .calls import listing
from .coding import INTERCEPT, code_terms, count_columns, name_columns
from .evaluate import Evaluator
from .factors import Factor
from .frame import Frame, build_frame
from .limits import MAX_CELLS, MAX_COLUMNS, MAX_EFFECTS
from .nodes import plain_name, render
from .rank import independent_columns, relations
from .terms import Formula, RandomSpec, parse_formula


@dataclass(frozen=True)
class Design:
    """A model's matrices on the rows that it can use. `response` is (n,), or (n, 2) for cbind()."""

    blueprint: Blueprint
    matrices: Matrices
    response: Floats
    weights: Floats
    index: pd.Index
    dropped: dict[str, int]
    diagnoses: tuple[Diagnosis, ...]


def build_design(
    formula: str,
    data: pd.DataFrame,
    *,
    weights: str | ArrayLike | None = None,
    knots: Mapping[str, ArrayLike] | None = None,
) -> Design:
    """Build the design of an R formula, dropping incomplete rows and aliased columns."""
    evaluator = Evaluator(data)
    parsed = parse_formula(formula, data.columns)
    given_knots = curves.read_knots(knots, parsed.smooths)
    frame = build_frame(parsed, evaluator, weights)
    blueprint = _draw_blueprint(formula, parsed, frame, given_knots, evaluator.statistics)
    with np.errstate(over="ignore", invalid="ignore"):
        matrices = blueprint.assemble(frame.values, frame.groups, len(frame.index))
    fixed = np.ascontiguousarray(matrices.columns[:, : blueprint.n_fixed])
    if not np.isfinite(fixed).all():
        name = blueprint.column_names[np.isfinite(fixed).all(axis=0).argmin()]
        raise DataError(f"The column {name} overflows; rescale its variables.")

    diagnoses = frame.diagnoses
    # A row of no trials is kept, as in R, but can tell no column from another.
    informative = frame.response.any(axis=1) if frame.response.ndim == 2 else slice(None)
    independent = independent_columns(fixed[informative])
    _refuse_absorbed(blueprint, matrices, fixed)
    if not independent.all():
        aliased = [blueprint.column_names[place] for place in np.flatnonzero(~independent)]
        diagnoses += (
            _aliasing(aliased, of_curves=not independent[blueprint.n_parametric :].all()),
        )
        ties = relations(fixed[informative], independent)
        blueprint = replace(_without_aliased(blueprint, independent), relations=ties)
        matrices = replace(matrices, columns=_delete(matrices.columns, ~independent))
    return Design(
        blueprint, matrices, frame.response, frame.weights, frame.index, frame.dropped, diagnoses
    )


def _draw_blueprint(
    text: str,
    formula: Formula,
    frame: Frame,
    knots: Mapping[str, Floats],
    statistics: dict[str, list[float]],
) -> Blueprint:
    values = frame.values
    terms = code_terms(formula.fixed, values)
    n_parametric = count_columns(terms)
    n_smooth = sum(spec.k * len(curves.curve_levels(spec, values)) for spec in formula.smooths)
    _check_size(len(frame.index), n_parametric + n_smooth)
    random_terms = tuple(
        _random_term(spec, group, frame)
        for spec, group in zip(formula.random, frame.groups, strict=True)
    )
    built = [
        curve
        for spec in formula.smooths
        for curve in curves.build_curves(spec, values, knots.get(spec.name))
    ]
    smooths = curves.place_curves(built, n_parametric)
    names = name_columns(terms) + curves.name_curve_columns(smooths)
    _check_names(names)
    return Blueprint(
        formula=text,
        response_name=plain_name(formula.response),
        response_levels=frame.response_levels,
        column_names=names,
        n_fixed=smooths[-1].fixed.stop if smooths else n_parametric,
        factor_levels={label: v.levels for label, v in values.items() if isinstance(v, Factor)},
        terms=terms,
        kept=tuple(range(n_parametric)),
        smooths=smooths,
        random_terms=random_terms,
        offsets=tuple(map(render, formula.offsets)),
        statistics=statistics,
    )


def _random_term(spec: RandomSpec, group: Factor, frame: Frame) -> RandomTerm:
    terms = code_terms(spec.effects, frame.values)
    if (size := count_columns(terms)) > MAX_EFFECTS:
        raise DataError(
            f"The random term on {spec.factor} has {size:,} effects for each cluster, over the "
            f"limit of {MAX_EFFECTS}; for a factor f, write (1 | {spec.factor}/f) instead."
        )
    grouping = tuple(map(render, spec.grouping))
    return RandomTerm(spec.label, spec.factor, group.levels, grouping, terms)


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise DataError(
            f"The model has {columns:,} columns on {rows:,} rows, over the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells; use fewer interactions, levels or "
            "basis functions."
        )


def _check_names(names: Sequence[str]) -> None:
    if shared := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"Two coefficients would both be named {shared[0]!r}; rename a column or a level."
        )


def _refuse_absorbed(blueprint: Blueprint, matrices: Matrices, fixed: Floats) -> None:
    """Refuse a random effect that the fixed columns span, since no data inform its variance."""
    for term, random in zip(blueprint.random_terms, matrices.random, strict=True):
        if len(term.levels) > fixed.shape[1]:
            continue
        # One arbitrary value for each cluster stands for them all.
        values = np.random.default_rng(0).normal(size=len(term.levels))[random.codes]
        for effect, column in zip(term.effects, random.columns.T, strict=True):
            trial = np.column_stack([fixed, values * column])
            if column.any() and not independent_columns(trial)[-1]:
                what = "intercept" if effect == INTERCEPT else f"effect of {effect}"
                raise DataError(
                    f"The fixed terms already give each level of {term.factor} its own {what}, "
                    "so that variance cannot be estimated; keep the fixed terms or the random "
                    "one, not both."
                )


def _aliasing(names: Sequence[str], *, of_curves: bool) -> Diagnosis:
    shared = (
        " The curves, tests and coefficients that share them depend on which was dropped; for a "
        "difference between groups' curves, write s(x) + s(x, by=ordered(group))."
    )
    return Diagnosis(
        "aliased-columns",
        f"Columns that are combinations of earlier ones were dropped: {listing(names)}.",
        "Remove the redundant terms or merge empty cells; the remaining coefficients absorb "
        "their effects." + shared * of_curves,
    )


def _delete(columns: Floats, aliased: Bools) -> Floats:
    return np.ascontiguousarray(np.delete(columns, np.flatnonzero(aliased), axis=1))


def _without_aliased(blueprint: Blueprint, independent: Bools) -> Blueprint:
    kept = tuple(np.flatnonzero(independent[: blueprint.n_parametric]).tolist())
    trimmed = [curves.without_aliased(smooth, independent) for smooth in blueprint.smooths]
    smooths = curves.place_curves(trimmed, len(kept))
    parametric = tuple(blueprint.column_names[place] for place in kept)
    return replace(
        blueprint,
        column_names=parametric + curves.name_curve_columns(smooths),
        n_fixed=int(independent.sum()),
        kept=kept,
        smooths=smooths,
        unreduced=replace(blueprint, random_terms=()),
    )
