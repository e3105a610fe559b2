"""The cluster integrals of a binomial model whose one effect has an SD in the tens or beyond.

Vague priors let a sampler go there when events are few. The integrand is then a wide normal density
cut by a cliff at each row, and an even lattice needs nodes in proportion to the SD. Gauss-Legendre
panels that widen away from the cliffs need only its logarithm.
"""

import math

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.compiled import kernel
from pyimpl.gamm.kernels.nodes import FADE, Rows, find_mode, local_model
from pyimpl.gamm.kernels.rows import CLOGLOG, row_derivatives

_PLACES, _MASSES = np.polynomial.legendre.leggauss(8)
# A panel's width: at a cliff, in the linear predictor; as a share of the distance to one; and in
# local standard deviations.
_AT_CLIFF, _OF_DISTANCE, _IN_SDS = 2.5, 0.75, 2.5
_MOST_PANELS = 10_000


@kernel
def _panel_width(rows: Rows, first: int, size: int, v: float, side: float) -> float:
    width, at_cliff = math.inf, _AT_CLIFF / 2 if rows.link == CLOGLOG else _AT_CLIFF
    for i in range(first, first + size):
        slope = rows.effects[i, 0]
        eta = rows.eta[i] + slope * v
        # Many trials steepen a cliff and move it by their logarithm.
        shift = math.log(max(rows.weights[i], 1.0))
        distance = abs(eta) - shift
        share = _OF_DISTANCE if eta * slope * side < 0.0 else 2.0 * _OF_DISTANCE
        width = min(width, max(share * distance, at_cliff / (1.0 + shift / 2)) / abs(slope))
    return width


@kernel
def integrate_wide(rows: Rows, starts: Ints) -> tuple[float, Floats]:
    """The sum of the clusters' log-integrals, and its slope in the linear predictor, (n,)."""
    value, score, slopes = 0.0, np.zeros(rows.eta.size), np.empty(rows.eta.size)
    for cluster in range(starts.size - 1):
        first, stop = starts[cluster], starts[cluster + 1]
        mode, _, peak, _, _, _ = find_mode(rows, first, stop - first, 0.0, 0.0)
        total = 0.0
        for side in (-1.0, 1.0):
            edge = mode
            for _ in range(_MOST_PANELS):
                height, _, _, curvature, _, _ = local_model(rows, first, stop - first, edge, 0.0)
                if not height > peak - FADE:
                    break
                width = _panel_width(rows, first, stop - first, edge, side)
                half = 0.5 * min(width, _IN_SDS / math.sqrt(curvature))
                for k in range(_PLACES.size):
                    v = edge + side * half * (1.0 + _PLACES[k])
                    height = -0.5 * v * v
                    for i in range(first, stop):
                        eta = rows.eta[i] + rows.effects[i, 0] * v
                        row = row_derivatives(rows.link, rows.response[i], eta)
                        height += rows.weights[i] * row[0]
                        slopes[i] = rows.weights[i] * row[1]
                    mass = half * _MASSES[k] * math.exp(height - peak)
                    total += mass
                    for i in range(first, stop):
                        score[i] += mass * slopes[i]
                edge += 2.0 * side * half
        value += peak + math.log(total / math.sqrt(2.0 * math.pi))
        for i in range(first, stop):
            score[i] /= total
    return value, score
