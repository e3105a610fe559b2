"""From a start to a local maximum: EM steps, then damped Newton steps."""

import math

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.compiled import kernel, large_kernel
from pyimpl.mixture.kernels.admissible import is_admissible
from pyimpl.mixture.kernels.grid import grid_for, has_outgrown
from pyimpl.mixture.kernels.likelihood import evaluate, truncated_moments

ABANDON = 0.5  # the slack in the rule for admissible fits at which a climb is given up
LEAST_DAMPING = 1e-10


@kernel
def climb(
    points: Floats,
    counts: Floats,
    lower: float,
    upper: float,
    gap: float,
    start: Floats,
    width: float,
    em_steps: int,
    newton_steps: int,
    tolerance: float,
) -> tuple[Floats, float, bool, int]:
    """Return the last theta, its log-likelihood, whether it converged, and the steps taken.

    The data are condensed into bins of `width` SDs, unless that is zero. A climb has converged
    when an undamped Newton step promises less than `tolerance`.
    """
    size = start.size
    n = 0.0
    for count in counts:
        n += count
    gradient, step = np.empty(size), np.zeros(size)
    information, factor, skip = np.empty((size, size)), np.empty((size, size)), np.empty((0, 0))
    new_gradient, new_information = np.empty(size), np.empty((size, size))
    theta = gridded = _moved(start, step)
    x, w = grid_for(points, counts, theta, width) if width > 0 else (points, counts)
    # Means and SDs take turns (ECM), as in mixtools, so that one start leads both to one optimum.
    for turn in range(2 * em_steps):
        evaluate(x, w, lower, upper, theta, gradient, skip)
        theta = _em_step(theta, gradient, n, lower, upper, turn % 2 == 0, turn % 2 == 1)
    value = evaluate(x, w, lower, upper, theta, gradient, information)
    damping = 0.01 if em_steps else LEAST_DAMPING
    quiet = 0
    for steps in range(newton_steps):
        if not (math.isfinite(value) and is_admissible(theta, n, gap, lower, upper, ABANDON)):
            return theta, value, False, steps
        if width > 0 and has_outgrown(theta, gridded):
            gridded = theta
            x, w = grid_for(points, counts, theta, width)
            value = evaluate(x, w, lower, upper, theta, gradient, information)
        while not _factorise(information, theta, n * damping, factor):
            damping = max(4 * damping, 1e-7)
            if damping > 1e12:
                return theta, value, False, steps
        promised = _newton_step(factor, gradient, step)
        quiet = quiet + 1 if promised < tolerance else 0
        if quiet and (damping <= 1e-7 or quiet > 3):
            return theta, value, True, steps
        trial = _moved(theta, step)
        new_value = evaluate(x, w, lower, upper, trial, new_gradient, new_information)
        if new_value - value < 0.5 * promised:
            # The ridges are curved. An EM step drops a straight step back on to the crest.
            trial = _em_step(trial, new_gradient, n, lower, upper, True, True)
            new_value = evaluate(x, w, lower, upper, trial, new_gradient, new_information)
        gain = new_value - value + 1e-14 * abs(value)  # rounding must not reject a last step
        if gain > 0:
            theta, value = trial, new_value
            gradient, new_gradient = new_gradient, gradient
            information, new_information = new_information, information
            if gain > 0.5 * promised:
                damping = max(damping * (0.01 if quiet else 0.25), LEAST_DAMPING)
        else:
            damping = max(5 * damping, 1e-7)
    return theta, value, False, newton_steps


@kernel
def _moved(theta: Floats, step: Floats) -> Floats:
    """Take a step, and rescale the shares to sum to one."""
    moved = np.empty(theta.shape)
    total = 0.0
    for j in range(len(theta)):
        moved[j, 0] = theta[j, 0] + step[3 * j]
        moved[j, 1] = theta[j, 1] + step[3 * j + 1] * math.exp(theta[j, 2])
        moved[j, 2] = theta[j, 2] + step[3 * j + 2]
        total += math.exp(moved[j, 0])
    for j in range(len(theta)):
        moved[j, 0] -= math.log(total)
    return moved


@large_kernel
def _em_step(
    theta: Floats, gradient: Floats, n: float, lower: float, upper: float, means: bool, sds: bool
) -> Floats:
    """EM's update, read off the gradient. Values beyond the bounds count as missing data."""
    step = np.empty(theta.size)
    for j in range(len(theta)):
        expected = n * math.exp(theta[j, 0])
        members = max(expected + gradient[3 * j], 1e-9 * expected)
        complete = members / truncated_moments(theta[j, 1], math.exp(theta[j, 2]), lower, upper)[0]
        shift = gradient[3 * j + 1] / complete if means else 0.0
        variance = 1 + gradient[3 * j + 2] / complete - shift * shift if sds else 1.0
        step[3 * j] = math.log(members / expected)
        step[3 * j + 1] = shift
        step[3 * j + 2] = 0.5 * math.log(max(variance, 1e-4))
    return _moved(theta, step)


@kernel
def _factorise(information: Floats, theta: Floats, damping: float, factor: Floats) -> bool:
    """Cholesky factor of the information plus `damping` times one complete observation's.

    Heavy damping thus turns Newton's direction into EM's. The diagonal holds reciprocals.
    """
    for row in range(len(information)):
        for column in range(row + 1):
            rest = information[row, column]
            for i in range(column):
                rest -= factor[row, i] * factor[column, i]
            if column < row:
                factor[row, column] = rest * factor[column, column]
                continue
            rest += damping * math.exp(theta[row // 3, 0]) * (2 if row % 3 == 2 else 1)
            if not rest > 0:
                return False
            factor[row, row] = 1 / math.sqrt(rest)
    return True


@kernel
def _newton_step(factor: Floats, gradient: Floats, step: Floats) -> float:
    """Solve for `step`, at most 1 in any coordinate, and return the gain that it promises."""
    size = len(step)
    decrement = longest = 0.0
    for row in range(size):
        rest = gradient[row]
        for i in range(row):
            rest -= factor[row, i] * step[i]
        step[row] = rest * factor[row, row]
        decrement += step[row] * step[row]
    for row in range(size - 1, -1, -1):
        step[row] *= factor[row, row]
        longest = max(longest, abs(step[row]))
        for i in range(row):
            step[i] -= factor[row, i] * step[row]
    length = 1 / max(longest, 1.0)
    for row in range(size):
        step[row] *= length
    return decrement * length * (1 - 0.5 * length)
