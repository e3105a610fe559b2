"""Predicted means for a known cluster, for a typical cluster, and over the population."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from pyimpl.arrays import Bools
from pyimpl.errors import DataError, FitWarning, InputError
from pyimpl.formula import Blueprint, Matrices, RandomColumns
from pyimpl.gamm.results.spreads import Spread
from pyimpl.gamm.results.uncertainty import Kind

if TYPE_CHECKING:
    from pyimpl.gamm.results.fit import GammFit

Scale = Literal["response", "link"]


def predictions(
    fit: "GammFit",
    new: pd.DataFrame | None,
    kind: Kind | None,
    scale: Scale,
    conditional: bool | None,
) -> tuple[pd.Index, Iterator[Spread]]:
    """The rows' labels, and their predictions a batch at a time."""
    check_choice("scale", scale, get_args(Scale))
    if new is not None and not isinstance(new, pd.DataFrame):
        raise DataError(f"The new rows are a {type(new).__name__}; pass a pandas DataFrame.")
    if kind is None:
        named = new is None or any(column in new for column in fit.blueprint.grouping_columns)
        kind = "cluster" if named else "typical"
    check_choice("kind", kind, get_args(Kind))
    if not fit.blueprint.random_terms or (kind, fit.family.link) == ("population", "identity"):
        kind = "typical"

    if new is None:
        design = fit.fitted_model().design
        index, matrices = design.index, design.matrices
    else:
        index, matrices = new.index, fit.blueprint.matrices(new, random=kind == "cluster")
        _blank(matrices, fit.blueprint.inestimable(new))
        if kind == "cluster":
            _warn_of_unseen(fit.blueprint, matrices)
    spreads = (
        fit.uncertainty.predictor(batch, fit.family, kind, conditional)
        for batch in _batches(matrices, fit.uncertainty.rows_at_once)
    )
    return index, (spreads if scale == "link" else (s.as_means(fit.family) for s in spreads))


def check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{option}={value!r} is unknown; use {' or '.join(map(repr, choices))}.")


def _batches(matrices: Matrices, size: int) -> Iterator[Matrices]:
    for start in range(0, max(len(matrices.offset), 1), size):
        rows = slice(start, start + size)
        random = tuple(RandomColumns(r.codes[rows], r.columns[rows]) for r in matrices.random)
        yield Matrices(matrices.columns[rows], matrices.offset[rows], random)


def _blank(matrices: Matrices, inestimable: Bools) -> None:
    if inestimable.any():
        matrices.columns[inestimable] = np.nan
        warnings.warn(
            f"In {inestimable.sum()} of {inestimable.size} rows the prediction is NaN, since the "
            "data had no such combination of covariates: an empty cell of an interaction, for "
            "example. Merge levels, or drop the term with the aliased column.",
            FitWarning,
            stacklevel=4,
        )


def _warn_of_unseen(blueprint: Blueprint, matrices: Matrices) -> None:
    unseen = {
        term.factor: np.count_nonzero(columns.codes < 0)
        for term, columns in zip(blueprint.random_terms, matrices.random, strict=True)
    }
    for factor, count in unseen.items():
        if count:
            warnings.warn(
                f"In {count} of {len(matrices.offset)} rows, {factor!r} is missing or has a level "
                "that the fit never saw. Each is taken as a new cluster: its effect is zero, and "
                "the clusters' variance is added to its standard error.",
                FitWarning,
                stacklevel=4,
            )
