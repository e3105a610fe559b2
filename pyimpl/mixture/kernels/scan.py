"""Where a sample holds more values than a mixture expects."""

import math

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.compiled import kernel
from pyimpl.mixture.kernels.admissible import ISOLATED_COUNT
from pyimpl.mixture.kernels.likelihood import truncated_moments


@kernel
def excesses(
    edges: Floats, below: Floats, lower: float, upper: float, theta: Floats, picks: int
) -> Floats:
    """For runs of 2, 4, 8... cells, the `picks` disjoint runs with the most surprising excess.

    `below` counts the values under each of the cells' `edges`. Each row returned describes a
    run: its Poisson likelihood-ratio statistic, its excess share, its centre and its length.
    """
    cells, n = len(edges) - 1, below[-1]
    expected = np.zeros(cells + 1)
    for j in range(len(theta)):
        mean, sd = theta[j, 1], math.exp(theta[j, 2])
        members = n * math.exp(theta[j, 0]) / truncated_moments(mean, sd, lower, upper)[0]
        for i in range(cells + 1):
            expected[i] += 0.5 * members * math.erfc((mean - edges[i]) / sd * math.sqrt(0.5))
    found = np.empty((picks * 16, 4))
    surprise = np.empty(cells)
    size, run = 0, 2
    while run <= max(cells // 2, 2):
        for i in range(cells - run + 1):
            seen, due = below[i + run] - below[i], max(expected[i + run] - expected[i], 1e-9)
            enough = seen > due and seen >= ISOLATED_COUNT
            surprise[i] = seen * math.log(seen / due) - seen + due if enough else 0.0
        for _ in range(picks):
            best = 0
            for i in range(cells - run + 1):
                if surprise[i] > surprise[best]:
                    best = i
            if surprise[best] <= 0:
                break
            end = best + run
            found[size, 0] = surprise[best]
            found[size, 1] = (below[end] - below[best] - expected[end] + expected[best]) / n
            found[size, 2] = 0.5 * (edges[best] + edges[end])
            found[size, 3] = edges[end] - edges[best]
            size += 1
            for i in range(max(best - run + 1, 0), min(end, cells)):
                surprise[i] = 0.0
        run *= 2
    return found[:size]
