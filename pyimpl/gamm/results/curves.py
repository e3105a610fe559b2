"""A smooth's curve and its band."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Floats
from pyimpl.errors import InputError
from pyimpl.formula import Blueprint, Smooth
from pyimpl.gamm.results.spreads import standardised, tabulate
from pyimpl.gamm.results.uncertainty import Uncertainty

_POINTS = 200


def find_smooth(blueprint: Blueprint, label: str) -> Smooth:
    smooths = {smooth.label: smooth for smooth in blueprint.smooths}
    if label not in smooths:
        remedy = f"use {' or '.join(map(repr, smooths))}" if smooths else "add s() to the formula"
        raise InputError(f"The model has no smooth {label!r}; {remedy}.")
    return smooths[label]


def curve(
    smooth: Smooth,
    blueprint: Blueprint,
    uncertainty: Uncertainty,
    at: ArrayLike | None,
    alpha: float,
    simultaneous: bool,
    conditional: bool | None,
) -> pd.DataFrame:
    """The covariate, then estimate, se, lower and upper.

    A simultaneous band is estimate ± c·se, with c the quantile of the largest standardised error
    over the covariate's range. So c does not depend on `at`.
    """

    def rows(x: Floats) -> Floats:
        placed = np.zeros((len(x), len(blueprint.column_names)))
        placed[:, np.r_[smooth.fixed, smooth.penalised].astype(np.int64)] = smooth.evaluate(x)
        return placed

    grid = np.linspace(*smooth.range, _POINTS)
    x = grid if at is None else _points(at)
    table = tabulate(uncertainty.combinations(rows(x), conditional), alpha)
    if simultaneous:
        whole = rows(grid)
        se = uncertainty.combinations(whole, conditional).se
        largest = np.abs(uncertainty.errors(standardised(whole, se[:, None]), conditional))
        reach = np.quantile(largest.max(axis=1), 1 - alpha) * table["se"]
        table["lower"], table["upper"] = table["estimate"] - reach, table["estimate"] + reach
    table.insert(0, "x" if smooth.covariate in table else smooth.covariate, x)
    return table


def _points(at: ArrayLike) -> Floats:
    given = np.ravel(at)
    x = np.asarray(pd.to_numeric(given, errors="coerce"), dtype=np.float64)
    if not np.isfinite(x).all():
        culprit = given[~np.isfinite(x)].tolist()[0]
        raise InputError(f"at= holds {culprit!r}; give finite values of the smooth's covariate.")
    return x
