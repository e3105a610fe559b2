"""A step that leaves a multivariate t with bent margins invariant."""

import math

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.compiled import kernel


@kernel
def _piece(ends: Floats, value: float) -> int:
    """Which stretch between `ends` holds `value`. The outermost two go on for ever."""
    piece = 0
    while piece < ends.size - 2 and value > ends[piece + 1]:
        piece += 1
    return piece


@kernel
def step_bent_t(
    point: Floats,
    noise: Floats,
    reach: float,
    degrees: int,
    scores: Floats,
    quantiles: Floats,
    slopes: Floats,
    factor: Floats,
) -> tuple[Floats, float]:
    """A Crank-Nicolson step from `point` (p,), and the log of its Hastings ratio.

    `noise` (p,) is standard normal over the root of a chi-square on `degrees` + p. Margin i takes
    the t's `scores` to `quantiles[i]`, with `slopes[i]` between. `factor` correlates the scores.
    """
    size, log_ratio = point.size, 0.0
    spherical, moved = np.empty(size), np.empty(size)
    old_square = new_square = float(degrees)
    for i in range(size):
        piece = _piece(quantiles[i], point[i])
        score = scores[piece] + (point[i] - quantiles[i, piece]) / slopes[i, piece]
        for j in range(i):
            score -= factor[i, j] * spherical[j]
        spherical[i] = score / factor[i, i]
        old_square += spherical[i] ** 2
        log_ratio -= math.log(slopes[i, piece])
    kept, spread = math.sqrt(1.0 - reach * reach), reach * math.sqrt(old_square)
    for i in range(size):
        spherical[i] = kept * spherical[i] + spread * noise[i]
        new_square += spherical[i] ** 2
        score = 0.0
        for j in range(i + 1):
            score += factor[i, j] * spherical[j]
        piece = _piece(scores, score)
        moved[i] = quantiles[i, piece] + slopes[i, piece] * (score - scores[piece])
        log_ratio += math.log(slopes[i, piece])
    return moved, log_ratio + (degrees + size) / 2 * math.log(new_square / old_square)
