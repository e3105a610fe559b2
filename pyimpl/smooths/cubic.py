"""Cubic regression splines, natural ("cr") and cyclic ("cc"), as in Wood (2017), section 5.3.

Each function is 1 at its own knot and 0 at the others.
"""

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.errors import DataError

from .spline import Spline, unit_widths


def natural_basis(distinct: Floats, k: int, knots: Floats | None) -> Spline:
    """k functions that are straight beyond the end knots."""
    knots = _spread_knots(distinct, k) if knots is None else _exactly(k, knots)
    moments, slope_changes = _continuity(knots)
    curvatures = np.zeros((k, k))
    curvatures[1:-1] = np.linalg.solve(moments[1:-1, 1:-1], slope_changes[1:-1])
    return Spline(knots, np.eye(k), curvatures)


def cyclic_basis(distinct: Floats, k: int, knots: Floats | None) -> Spline:
    """k − 1 functions that join smoothly at the end knots. Two knots give just those ends."""
    if knots is None:
        knots = _spread_knots(distinct, k)
    elif len(knots) == 2:
        if distinct[0] < knots[0] or distinct[-1] > knots[1]:
            raise DataError(
                f"has values from {distinct[0]:g} to {distinct[-1]:g}, outside the cycle from "
                f"{knots[0]:g} to {knots[1]:g}; widen the knots, or wrap the values with %%."
            )
        knots = _spread_knots(np.union1d(distinct, knots), k)
    moments, slope_changes = _continuity(_exactly(k, knots))
    wrap = np.eye(k - 1)[np.arange(k) % (k - 1)]  # the last knot is the first again
    curvatures = np.linalg.solve(wrap.T @ moments @ wrap, wrap.T @ slope_changes @ wrap)
    return Spline(knots, wrap, wrap @ curvatures, cyclic=True)


def _spread_knots(distinct: Floats, k: int) -> Floats:
    return np.quantile(distinct, np.linspace(0, 1, k))


def _exactly(k: int, knots: Floats) -> Floats:
    if len(knots) != k:
        raise DataError(f"has k={k} but {len(knots)} distinct knots; make the two equal.")
    return knots


def _continuity(knots: Floats) -> tuple[Floats, Floats]:
    """Matrices B and D such that B f″ = D f at each knot where the slope is continuous."""
    widths = unit_widths(knots)[:, None]
    differences = np.diff(np.eye(len(knots)), axis=0)
    sums = np.abs(differences)
    moments = sums.T @ (widths / 4 * sums) + differences.T @ (widths / 12 * differences)
    return moments, -differences.T @ (differences / widths)
