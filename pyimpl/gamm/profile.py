"""Profile-likelihood intervals for variances.

A variance is a function of several parameters, so it is not fixed but tied by a spring: whatever
the spring's length, the maximum lies exactly on the profile. Secants in the signed root of the
deviance, which is nearly linear, then find where the profile has fallen far enough.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from pyimpl.arrays import Floats, Ints
from pyimpl.gamm.criterion import Point
from pyimpl.gamm.optimiser import Evaluation, maximise
from pyimpl.gamm.search import Optimum, Surface

_MAX_SECANTS = 30
_ROOT_TOLERANCE = 2e-3
_LONGEST_LEAP = 2.0


@dataclass(frozen=True)
class _Variance:
    """The sum of squares of theta[places], times the scale if that is the position's last entry.

    With no places it is the scale itself. Its size is log(1 + variance / unit), or the log scale.
    """

    surface: Surface
    places: Ints
    unit: float
    has_scale: bool

    def size(self, position: Floats) -> tuple[float, Floats]:
        """The size and its gradient in the position."""
        coordinates, gradient = self.surface.coordinates, np.zeros(position.size)
        if not self.places.size:
            gradient[-1] = 1
            return position[-1], gradient
        own = position[: coordinates.size]
        entries = coordinates.theta(own)[self.places]
        scale = (np.exp(position[-1]) if self.has_scale else 1.0) / self.unit
        ratio = scale * entries @ entries
        gradient[: own.size] = 2 * scale * entries @ coordinates.jacobian(own)[self.places]
        gradient[-1] += self.has_scale * ratio
        return float(np.log1p(ratio)), gradient / (1 + ratio)

    def from_size(self, size: float) -> float:
        return float(self.unit * np.expm1(max(size, 0)) if self.places.size else np.exp(size))


def variance_intervals(optimum: Optimum, level: float, scale_estimated: bool) -> Floats:
    """Limits (variances, 2) for each random effect's variance, then for an estimated scale."""
    surface, top = optimum.surface, optimum.top
    if scale_estimated:
        top = surface(np.append(top.position, np.log(top.point.scale)), top.point)
    # A fixed dispersion multiplies the limits afterwards; an estimated one is a parameter.
    inner, outer = (top.point.scale, 1.0) if scale_estimated else (1.0, top.point.scale)
    variances = []
    for term in top.point.layout.terms:
        for row in term.block.places:
            places = row[row >= 0]
            unit = inner * float((surface.coordinates.units[places] ** 2).sum(axis=1).max())
            variances.append(_Variance(surface, places, unit, scale_estimated))
    if scale_estimated:
        variances.append(_Variance(surface, np.empty(0, np.int64), 1.0, True))
    root = float(ndtri(0.5 + level / 2))
    limits = [[_limit(variance, top, side * root) for side in (-1, 1)] for variance in variances]
    return outer * np.reshape(limits, (-1, 2))


def _limit(variance: _Variance, top: Evaluation, goal: float) -> float:
    """The variance at which the signed root of the deviance is `goal`."""
    coordinates = variance.surface.coordinates
    box = coordinates.box(top.position.size - coordinates.size)
    side, (best, _) = np.sign(goal), variance.size(top.position)
    here = _off_the_saddle(variance, top) if side > 0 else top
    slope = variance.size(here.position)[1]
    error = float(np.sqrt(slope @ np.linalg.solve(top.information(), slope)))
    error = float(np.clip(error, 1e-6, 1.0))
    inside, outside, last = best, None, (best, 0.0)
    target = best + goal * error
    for _ in range(_MAX_SECANTS):
        if side < 0 and variance.places.size and inside < 1e-6:
            return 0.0
        spring = partial(_with_spring, variance, target, 100 / error**2)
        try:
            tied = maximise(spring, spring(here.position, here.point, 1e-8), box, 1e-5)[0]
        except np.linalg.LinAlgError:
            break
        here, size = tied, variance.size(tied.position)[0]
        root = side * np.sqrt(2 * max(top.value - tied.point.value, 0))
        rate = (root - last[1]) / (size - last[0]) if size != last[0] else 0.0
        guess = size + (goal - root) / rate if rate > 0 else size + side * _LONGEST_LEAP
        if abs(root - goal) < _ROOT_TOLERANCE:
            return variance.from_size(guess if rate > 0 else size)
        inside, outside = (size, outside) if abs(root) < abs(goal) else (inside, size)
        if outside is None and (np.abs(tied.position) >= box.upper).any():
            break
        guess = float(np.clip(guess, size - _LONGEST_LEAP, size + _LONGEST_LEAP))
        if outside is not None and not min(inside, outside) < guess < max(inside, outside):
            guess = (inside + outside) / 2
        target, last = guess + np.clip(target - size, -error, error), (size, root)
    return np.inf if side > 0 else 0.0


def _off_the_saddle(variance: _Variance, top: Evaluation) -> Evaluation:
    """Where a variance's entries are all zero, a spring on it has no slope to pull along."""
    coordinates, position = variance.surface.coordinates, top.position.copy()
    stuck = coordinates.at_zero(position[: coordinates.size]) & ~coordinates.is_variance
    position[variance.places[stuck[variance.places]]] = 0.05
    return top._replace(position=position)


def _with_spring(
    variance: _Variance,
    target: float,
    stiffness: float,
    position: Floats,
    near: Point | None,
    accuracy: float,
) -> Evaluation:
    free = variance.surface(position, near, accuracy)
    size, slope = variance.size(position)
    return free._replace(
        value=free.value - 0.5 * stiffness * (size - target) ** 2,
        gradient=free.gradient - stiffness * (size - target) * slope,
        information=lambda: free.information() + stiffness * np.outer(slope, slope),
    )
