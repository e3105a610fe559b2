"""The cluster integrals of twins: pairs of 0/1 rows under the logit link, with an intercept.

With odds a and b, s events and g = exp(sd v), a pair's likelihood is its events' odds times
g^s / (1 + (a + b) g + a b g²). The nodes v and -v share one division, in a loop over pairs that
vectorises.
"""

import math

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.compiled import kernel

# The sum and product of the odds; the integral; then its moments of g and g² over the quadratic.
_SUM, _PRODUCT, _TOTAL, _FIRST, _SECOND = range(5)
# Beyond this sum of odds, the product of two nodes' quadratics could overflow.
_LARGEST_SUM = 1e65


@kernel
def _add_nodes(work: Floats, groups: Ints, mass: float, up: float) -> None:
    """The two nodes where g is `up` and its inverse, each of prior `mass`."""
    down = 1.0 / up
    mass_up = mass_down = mass
    for events in range(3):
        span = slice(groups[events], groups[events + 1])
        sums, products = work[_SUM, span], work[_PRODUCT, span]
        total, first, second = work[_TOTAL, span], work[_FIRST, span], work[_SECOND, span]
        for c in range(sums.size):
            above = 1.0 + up * (sums[c] + up * products[c])
            below = 1.0 + down * (sums[c] + down * products[c])
            inverse = 1.0 / (above * below)
            per_above, per_below = below * inverse, above * inverse
            high, low = mass_up * per_above, mass_down * per_below
            total[c] += high + low
            high, low = high * (up * per_above), low * (down * per_below)
            first[c] += high + low
            second[c] += high * up + low * down
        mass_up, mass_down = mass_up * up, mass_down * down


@kernel
def integrate_pairs(
    odds: Floats,
    response: Floats,
    members: Ints,
    groups: Ints,
    lattice: Floats,
    sd: float,
    fade: float,
) -> tuple[Floats, Floats, bool]:
    """Each pair's integral without its events' odds, the rows' score, and whether both are good.

    Args:
        odds: (n + 1,), ending with a zero, which is the absent partner of a row that is alone.
        response: (n + 1,), likewise.
        members: (2, pairs), the rows of each pair.
        groups: (4,); pairs groups[s] to groups[s + 1] have s events.
        lattice: (2, K), the negative nodes from the outermost in, and their prior masses.
        sd: Under 20.
        fade: The share of an integral that the outermost nodes may hold. Beyond it the lattice
            is too short.
    """
    count = members.shape[1]
    work, score, ends = np.zeros((5, count)), np.empty(odds.size), np.empty(count)
    sums, products = work[_SUM], work[_PRODUCT]
    total, first, both = work[_TOTAL], work[_FIRST], work[_SECOND]
    for c in range(count):
        a, b = odds[np.uint64(members[0, c])], odds[np.uint64(members[1, c])]
        sums[c], products[c] = a + b, a * b
    for k in range(lattice.shape[1]):
        _add_nodes(work, groups, lattice[1, k], math.exp(-sd * lattice[0, k]))
        if k == 0:
            for c in range(count):
                ends[c] = total[c]

    held = 0
    for c in range(count):
        held += (ends[c] < fade * total[c]) & (sums[c] < _LARGEST_SUM)
        inverse = 1.0 / total[c]
        first[c] *= inverse
        both[c] *= products[c] * inverse
    for c in range(count):
        i, j, slope, shared = np.uint64(members[0, c]), np.uint64(members[1, c]), first[c], both[c]
        score[i] = response[i] - odds[i] * slope - shared
        score[j] = response[j] - odds[j] * slope - shared
    return total, score[:-1], held == count
