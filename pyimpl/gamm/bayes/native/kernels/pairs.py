"""The cluster integrals of twins: pairs of 0/1 rows under the logit link, with an intercept.

With odds a and b, s events and g = exp(sd v), a pair's likelihood is its events' odds times
g^s / (1 + (a + b) g + a b g²). That is one division a node, in a loop over pairs that vectorises.
"""

import math

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.compiled import kernel

# The sum and product of the odds; the integral; then its moments of g and g² over the quadratic.
_SUM, _PRODUCT, _TOTAL, _FIRST, _SECOND = range(5)
_RESCALE = 1e100


@kernel
def _add_node(work: Floats, start: int, stop: int, mass: float, growth: float) -> None:
    sums, products = work[_SUM, start:stop], work[_PRODUCT, start:stop]
    total, first, second = (
        work[_TOTAL, start:stop],
        work[_FIRST, start:stop],
        work[_SECOND, start:stop],
    )
    for c in range(sums.size):
        inverse = 1.0 / (1.0 + growth * (sums[c] + growth * products[c]))
        share = mass * inverse
        moment = share * (growth * inverse)
        total[c] += share
        first[c] += moment
        second[c] += moment * growth


@kernel
def integrate_pairs(
    odds: Floats, response: Floats, members: Ints, groups: Ints, lattice: Floats, fade: float
) -> tuple[float, Floats]:
    """The sum of the log-integrals, without the events' log odds, and the rows' score.

    Args:
        odds: (n + 1,), ending with a zero, which is the absent partner of a row that is alone.
        members: (2, pairs), the rows of each pair.
        groups: (4,); pairs groups[s] to groups[s + 1] have s events.
        lattice: The shared nodes, as for `tabulate_shared`.
        fade: The share of an integral that the outermost nodes may hold. Beyond it the lattice
            is too short, and the value is NaN.
    """
    count, last = members.shape[1], lattice.shape[1] - 1
    work, score, ends = np.zeros((5, count)), np.empty(odds.size), np.empty(count)
    for c in range(count):
        a, b = odds[np.uint64(members[0, c])], odds[np.uint64(members[1, c])]
        work[_SUM, c], work[_PRODUCT, c] = a + b, a * b
    for step in range(last + 1):
        k = step - 1 if step else last
        for events in range(3):
            mass = lattice[1, k] * lattice[2, k] ** events
            _add_node(work, groups[events], groups[events + 1], mass, lattice[2, k])
        if step == 1:
            for c in range(count):
                ends[c] = work[_TOTAL, c]

    value, product = 0.0, 1.0
    for c in range(count):
        total = work[_TOTAL, c]
        if not ends[c] < fade * total:
            return math.nan, score[:-1]
        if 1.0 / _RESCALE < product * total < _RESCALE:
            product *= total
        else:
            value += math.log(total)
            value, product = value + math.log(product), 1.0
        first, both = work[_FIRST, c] / total, work[_PRODUCT, c] * work[_SECOND, c] / total
        for row in (np.uint64(members[0, c]), np.uint64(members[1, c])):
            score[row] = odds[row] * first + both
    for i in range(response.size):
        score[i] = response[i] - score[i]
    return value + math.log(product), score[:-1]
