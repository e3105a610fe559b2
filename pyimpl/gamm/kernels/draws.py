"""An exact draw of each cluster's one spherical effect, given everything else."""

import math

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.compiled import kernel
from pyimpl.gamm.kernels.nodes import Rows, find_mode, local_model

# A tangent touches where the log density has fallen this far from its peak; a normal's falls 0.5.
_LEAST_FALL, _MOST_FALL = 0.1, 3.0


@kernel
def _tangent(
    rows: Rows, first: int, size: int, mode: float, peak: float, step: float
) -> tuple[float, float]:
    """A tangent to the log density on the side of `step`: its height at the mode, and its slope."""
    near, far, value, slope = 0.0, math.inf, peak, 0.0
    reach = 1.0
    for _ in range(100):
        value, slope, _, _, _, _ = local_model(rows, first, size, mode + reach * step, 0.0)
        if peak - value < _LEAST_FALL:
            near = reach
        elif peak - value < _MOST_FALL:
            break
        else:
            far = reach
        reach = min(2.0 * reach, 0.5 * (near + far))
    return value - slope * reach * step, slope


@kernel
def draw_clusters(rows: Rows, starts: Ints, random: np.random.Generator) -> Floats:
    """By rejection: the density is log-concave, so two tangents to its logarithm enclose it."""
    draws = np.full(starts.size - 1, math.nan)
    for cluster in range(draws.size):
        first, size = starts[cluster], starts[cluster + 1] - starts[cluster]
        mode, _, peak, curvature, _, _ = find_mode(rows, first, size, 0.0, 0.0)
        left, rise = _tangent(rows, first, size, mode, peak, -1.0 / math.sqrt(curvature))
        right, fall = _tangent(rows, first, size, mode, peak, 1.0 / math.sqrt(curvature))
        apex = (right - left) / (rise - fall)
        for _ in range(1000):
            depth = -math.log(1.0 - random.random())
            slope = rise if random.random() * (rise - fall) < -fall else fall
            v = mode + apex - depth / slope
            gap = local_model(rows, first, size, v, 0.0)[0] - (left + rise * apex - depth)
            if random.random() < math.exp(gap):
                draws[cluster] = v
                break
    return draws
