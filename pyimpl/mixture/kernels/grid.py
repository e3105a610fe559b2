"""Stand-ins for a large sample: two weighted points a bin, which keep its first four moments."""

import math

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.compiled import kernel, large_kernel

REACH = 3.0  # SDs from a mean, beyond which a component asks for ever wider bins


@kernel
def condense(points: Floats, counts: Floats, ends: Ints) -> tuple[Floats, Floats]:
    """Replace each bin by its two-point Gauss rule. Bin b stops before index `ends[b]`."""
    nodes, weights = np.empty(len(points)), np.empty(len(points))
    size = start = 0
    for end in ends:
        x, w = points[start:end], counts[start:end]
        start = end
        if len(x) <= 2 or x[0] == x[-1]:
            for i in range(len(x)):
                nodes[size], weights[size] = x[i], w[i]
                size += 1
            continue
        mass = first = second = third = 0.0
        for i in range(len(x)):
            mass += w[i]
            first += w[i] * x[i]
        mean = first / mass
        for i in range(len(x)):
            offset = x[i] - mean
            second += w[i] * offset * offset
            third += w[i] * offset * offset * offset
        shift = 0.5 * third / second
        radius = math.sqrt(second / mass + shift * shift)
        nodes[size], nodes[size + 1] = mean + shift - radius, mean + shift + radius
        weights[size] = 0.5 * mass * (1 + shift / radius)
        weights[size + 1] = mass - weights[size]
        size += 2
    return nodes[:size], weights[:size]


@large_kernel
def grid_for(points: Floats, counts: Floats, theta: Floats, width: float) -> tuple[Floats, Floats]:
    """Condense into bins of `width` times the SD of the narrowest component nearby."""
    sds = np.empty(len(theta))
    for j in range(len(theta)):
        sds[j] = math.exp(theta[j, 2])
    ends = np.empty(len(points), np.int64)
    bins = start = 0
    while start < len(points):
        scale = np.inf
        for j in range(len(theta)):
            scale = min(scale, max(sds[j], abs(points[start] - theta[j, 1]) / REACH))
        edge, stop = points[start] + width * scale, len(points)
        start += 1
        while start < stop:
            middle = (start + stop) // 2
            if points[middle] <= edge:
                start = middle + 1
            else:
                stop = middle
        ends[bins] = start
        bins += 1
    return condense(points, counts, ends[:bins])


@kernel
def has_outgrown(theta: Floats, gridded: Floats) -> bool:
    """Whether a component has narrowed or moved too far for the grid made for `gridded`."""
    for j in range(len(theta)):
        moved = abs(theta[j, 1] - gridded[j, 1])
        if math.exp(theta[j, 2]) < 0.6 * max(math.exp(gridded[j, 2]), moved / 2):
            return True
    return False
