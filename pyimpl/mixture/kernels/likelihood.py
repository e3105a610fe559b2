"""The log-likelihood of a (truncated) normal mixture, with exact derivatives.

`theta` is (k, 3): each component's log share of the observed values, mean and log SD.
`points` and `counts` are (m,). Derivatives are taken along a mean in units of its own SD.
"""

import math

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.compiled import kernel, large_kernel

BLOCK = 256  # points at a time, so that the work arrays stay in the first-level cache
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
LOG_TWO = math.log(2)
FAR = 38.0  # SDs; the normal density underflows beyond this
TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@kernel
def _exp(value: float) -> float:
    """exp of a non-positive number, to 1e-15 of one. Unlike libm's, it vectorises."""
    value = max(value, -200.0)  # products of two results stay clear of slow subnormal numbers
    power = np.floor(value / LOG_TWO + 0.5)
    rest = value - power * LOG_TWO
    series = 0.0
    for coefficient in TAYLOR:
        series = series * rest + coefficient
    return series * np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)


@kernel
def truncated_moments(
    mean: float, sd: float, lower: float, upper: float
) -> tuple[float, float, float, float, float]:
    """A normal's mass between the bounds, and the first four moments of its z-score there."""
    if lower == -np.inf and upper == np.inf:
        return 1.0, 0.0, 1.0, 0.0, 3.0
    a = min(max((lower - mean) / sd, -FAR), FAR)
    b = min(max((upper - mean) / sd, -FAR), FAR)
    side = math.sqrt(0.5) if a > 0 else -math.sqrt(0.5)  # subtract small tails, not numbers near 1
    mass = 0.5 * abs(math.erfc(side * a) - math.erfc(side * b))
    at_a = math.exp(-0.5 * a * a - LOG_ROOT_TWO_PI) / mass
    at_b = math.exp(-0.5 * b * b - LOG_ROOT_TWO_PI) / mass
    first = at_a - at_b
    second = 1 + a * at_a - b * at_b
    third = 2 * first + a * a * at_a - b * b * at_b
    return mass, first, second, third, 3 * second + a * a * a * at_a - b * b * b * at_b


@large_kernel
def evaluate(
    points: Floats,
    counts: Floats,
    lower: float,
    upper: float,
    theta: Floats,
    gradient: Floats,
    information: Floats,
) -> float:
    """Return Σ countᵢ log Σⱼ qⱼ φⱼ(xᵢ)/Pⱼ, where Pⱼ is component j's mass between the bounds.

    The shares qⱼ must sum to one. `gradient` (3k,) and the lower triangle of `information`
    (3k, 3k) are filled for that sum less n Σ qⱼ, which has the same maximum without the
    constraint. An empty `information` is skipped.
    """
    k = len(theta)
    curvature = len(information) > 0
    moments = np.empty((k, 5))
    for j in range(k):
        mass, t1, t2, t3, t4 = truncated_moments(theta[j, 1], math.exp(theta[j, 2]), lower, upper)
        moments[j, 0] = theta[j, 0] - theta[j, 2] - LOG_ROOT_TWO_PI - math.log(mass)
        moments[j, 1], moments[j, 2], moments[j, 3], moments[j, 4] = t1, t2, t3, t4
    sums = np.zeros((k, 6))
    work = np.empty((3 * k + 2, BLOCK + 8))  # padded rows do not share cache sets
    information.fill(0.0)
    total = n = 0.0
    for start in range(0, len(points), BLOCK):
        x, w = points[start : start + BLOCK], counts[start : start + BLOCK]
        total += _densities(x, w, theta, moments, work)
        n += _scores(w, moments, work, sums)
        if curvature:
            _add_outer_products(work, len(x), information)
    for j in range(k):
        s0, s1, s2 = sums[j, 0], sums[j, 1], sums[j, 2]
        t1, t2, t3, t4 = moments[j, 1], moments[j, 2], moments[j, 3], moments[j, 4]
        a = 3 * j
        gradient[a], gradient[a + 1], gradient[a + 2] = s0 - n * math.exp(theta[j, 0]), s1, s2
        if curvature:
            information[a, a] -= gradient[a]
            information[a + 1, a] -= s1
            information[a + 2, a] -= s2
            information[a + 1, a + 1] -= sums[j, 3] - s0 * (t2 - t1 * t1)
            information[a + 2, a + 1] -= sums[j, 4] - 2 * s1 - s0 * (t3 - t1 * t2)
            information[a + 2, a + 2] -= sums[j, 5] - 2 * s2 - s0 * (t4 - t2 * t2)
    return total


@kernel
def _densities(x: Floats, w: Floats, theta: Floats, moments: Floats, work: Floats) -> float:
    """Return a block's log-likelihood.

    Leaves component j's scaled density in row 3j of `work`, its z-score in row 3j + 1, and the
    sum of the scaled densities in row 3k.
    """
    k, size = len(theta), len(x)
    density, top = work[3 * k], work[3 * k + 1]
    for i in range(size):
        density[i], top[i] = 0.0, -np.inf
    for j in range(k):
        own, z = work[3 * j], work[3 * j + 1]
        height, mean, precision = moments[j, 0], theta[j, 1], math.exp(-theta[j, 2])
        for i in range(size):
            z[i] = (x[i] - mean) * precision
            own[i] = height - 0.5 * z[i] * z[i]
            top[i] = own[i] if own[i] > top[i] else top[i]
    for j in range(k):
        own = work[3 * j]
        for i in range(size):
            own[i] = _exp(own[i] - top[i])
            density[i] += own[i]
    total = 0.0
    for i in range(size):
        total += w[i] * (top[i] + math.log(density[i]))
    return total


@kernel
def _scores(w: Floats, moments: Floats, work: Floats, sums: Floats) -> float:
    """Turn `work` into scores times √count, add to each component's `sums`, return Σ count."""
    k, size = len(moments), len(w)
    scale, root = work[3 * k], work[3 * k + 1]
    n = 0.0
    for i in range(size):
        root[i] = math.sqrt(w[i])
        scale[i] = root[i] / scale[i]
        n += w[i]
    for j in range(k):
        share, mean, spread = work[3 * j], work[3 * j + 1], work[3 * j + 2]
        t1, t2 = moments[j, 1], moments[j, 2]
        s0 = s1 = s2 = s11 = s12 = s22 = 0.0
        for i in range(size):
            member, z = share[i] * scale[i], mean[i]
            c1, c2, count = z - t1, z * z - t2, member * root[i]
            share[i], mean[i], spread[i] = member, member * c1, member * c2
            s0 += count
            s1 += count * c1
            s2 += count * c2
            s11 += count * c1 * c1
            s12 += count * c1 * c2
            s22 += count * c2 * c2
        for column, value in enumerate((s0, s1, s2, s11, s12, s22)):
            sums[j, column] += value
    return n


@kernel
def _add_outer_products(scores: Floats, size: int, information: Floats) -> None:
    for row in range(len(information)):
        for column in range(0, row + 1, 3):
            first = second = third = 0.0
            for i in range(size):
                first += scores[row, i] * scores[column, i]
                second += scores[row, i] * scores[column + 1, i]
                third += scores[row, i] * scores[column + 2, i]
            information[row, column] += first
            information[row, column + 1] += second
            information[row, column + 2] += third
