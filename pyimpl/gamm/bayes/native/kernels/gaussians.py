"""The steps on either side of the Cholesky factorisation that whitens the coefficients."""

import math

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.compiled import kernel


@kernel
def blend(
    curvatures: Floats,
    scores: Floats,
    centre: Floats,
    prior_precision: Floats,
    low: int,
    high: int,
    share: float,
    reach: float,
    size: float,
    scale: float,
) -> tuple[Floats, Floats]:
    """A `Surrogate`'s (D, D) precision between two knots, and that times its (D,) mean.

    Knot `high` has the weight `share` in the curvature and `reach` in the score.
    """
    count, per_scale = centre.size, 1.0 / (size * scale)
    precision, pull = np.empty((count, count)), np.empty(count)
    for i in range(count):
        total = (1.0 - reach) * scores[low, i] + reach * scores[high, i]
        for j in range(count):
            curvature = (1.0 - share) * curvatures[low, i, j] + share * curvatures[high, i, j]
            precision[i, j] = curvature * (per_scale / size) + prior_precision[i, j]
            total += curvature * centre[j]
        pull[i] = total * per_scale
    return precision, pull


@kernel
def solve_root(upper: Floats, pull: Floats) -> tuple[Floats, float]:
    """L⁻¹ `pull`, written over it, and the log determinant of L, the transpose of `upper`."""
    log_determinant = 0.0
    for i in range(pull.size):
        log_determinant += math.log(upper[i, i])
        solved = pull[i] = pull[i] / upper[i, i]
        row, rest = upper[i, i + 1 :], pull[i + 1 :]
        for j in range(rest.size):
            rest[j] -= solved * row[j]
    return pull, log_determinant
