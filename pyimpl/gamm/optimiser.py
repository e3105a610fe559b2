"""A quasi-Newton search within bounds, for a function that knows its rough curvature.

SciPy's methods must learn all curvature from gradients, and stop on rules in arbitrary units.
Here each step corrects the function's own information by the last few secants, and the search
stops when the log-likelihood left to gain is negligible.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.criterion import EXACT, Point
from pyimpl.gamm.estimate import OptimiserRecord

# A gain this small is a step of 5e-5 standard errors.
TOLERANCE = 1e-9
# The accuracy of an inner search while the top may still be far off.
LOOSE = 1e-4
_MAX_ITERATIONS = 200
_MAX_BACKTRACKS = 25
# Below this gain, slopes measure progress better than values do.
_NOISY_GAIN = 1e-5
# A step that really rose by less than this, whatever it promised, left the information as it was.
_CURVATURE_HOLDS = 0.02
# After a longer step, older secants describe some other place.
_SECANTS_KEPT = 3


class Evaluation(NamedTuple):
    position: Floats
    value: float
    gradient: Floats
    information: Callable[[], Floats]
    point: Point


class Box(NamedTuple):
    """Bounds on each coordinate, and the most that it may move in one step."""

    lower: Floats
    upper: Floats
    stride: Floats


Function = Callable[[Floats, Point | None, float], Evaluation]


def maximise(
    function: Function,
    here: Evaluation,
    box: Box,
    tolerance: float = TOLERANCE,
    is_futile: Callable[[Evaluation], bool] | None = None,
) -> tuple[Evaluation, OptimiserRecord]:
    """Climb from `here`. The function takes a position, a point nearby and an inner accuracy."""
    secants: list[tuple[Floats, Floats]] = []
    evaluations, gain, rise = 0, np.inf, np.inf
    for iteration in range(_MAX_ITERATIONS):
        if is_futile and is_futile(here):
            break
        if rise > _CURVATURE_HOLDS:
            base, secants = here.information(), secants[-_SECANTS_KEPT:]
        information = _corrected(base, secants[-here.position.size - 2 :])
        lower = np.maximum(box.lower - here.position, -box.stride)
        upper = np.minimum(box.upper - here.position, box.stride)
        step = _bounded_step(here.gradient, information, lower, upper)
        gain = float(here.gradient @ step - 0.5 * step @ information @ step)
        if -_NOISY_GAIN < gain <= tolerance:
            return here, OptimiserRecord(True, iteration, evaluations, gain)
        # A predicted loss is no sign of a top: rounding has left the information indefinite.
        there, tries = _backtrack(function, here, step, box, gain) if gain > 0 else (None, 0)
        evaluations += tries
        if there is not None:
            secants.append((there.position - here.position, here.gradient - there.gradient))
            here, rise = there, there.value - here.value
        elif secants:
            secants.clear()
            base = here.information()
        else:
            break
    return here, OptimiserRecord(abs(gain) < _NOISY_GAIN, iteration, evaluations, gain)


def _backtrack(
    function: Function, here: Evaluation, step: Floats, box: Box, gain: float
) -> tuple[Evaluation | None, int]:
    # An inner search need not be more exact than the next outer step can notice.
    accuracy = float(np.clip(1e-5 * gain, EXACT, LOOSE))
    for tries in range(1, _MAX_BACKTRACKS + 1):
        slope = float(here.gradient @ step)
        try:
            position = np.clip(here.position + step, box.lower, box.upper)
            there = function(position, here.point, accuracy)
        except np.linalg.LinAlgError:
            step = step / 4
            continue
        rise = there.value - here.value
        if gain < _NOISY_GAIN and abs(rise) < _NOISY_GAIN:
            rise = 0.5 * (slope + float(there.gradient @ step))
        if rise > 1e-4 * slope:
            return there, tries
        step = step * (max(0.5 * slope / (slope - rise), 0.1) if np.isfinite(rise) else 0.1)
    return None, _MAX_BACKTRACKS


def _corrected(information: Floats, secants: list[tuple[Floats, Floats]]) -> Floats:
    """BFGS updates, with Powell's damping where the function was not concave."""
    for step, change in secants:
        predicted = information @ step
        expected, seen = step @ predicted, step @ change
        if not expected > 0:
            continue
        share = 1.0 if seen > 0.1 * expected else 0.9 * expected / (expected - seen)
        damped = share * change + (1 - share) * predicted
        information = information + np.outer(damped, damped) / (step @ damped)
        information -= np.outer(predicted, predicted) / expected
    return information


def _bounded_step(gradient: Floats, information: Floats, lower: Floats, upper: Floats) -> Floats:
    """Climb the quadratic model, holding each coordinate that meets its bound."""
    step = np.zeros(gradient.size)
    free = ~(((lower >= 0) & (gradient <= 0)) | ((upper <= 0) & (gradient >= 0)))
    while free.any():
        direction = np.zeros(gradient.size)
        slope = (gradient - information @ step)[free]
        direction[free] = np.linalg.solve(information[np.ix_(free, free)], slope)
        distance = np.where(direction > 0, upper, lower) - step
        room = np.divide(distance, direction, out=np.full(step.size, np.inf), where=direction != 0)
        first = room.argmin()
        step += min(room[first], 1.0) * direction
        if room[first] >= 1:
            break
        free[first] = False
    return step
