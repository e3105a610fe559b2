"""Maximising a criterion: where to start, when to try again, and landing on a boundary."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.coordinates import Coordinates
from pyimpl.gamm.criterion import EXACT, Criterion, Point
from pyimpl.gamm.estimate import OptimiserRecord
from pyimpl.gamm.layout import Layout
from pyimpl.gamm.optimiser import LOOSE, TOLERANCE, Evaluation, maximise
from pyimpl.gamm.scan import scan_smooth

NOT_SEARCHED = OptimiserRecord(converged=True, iterations=0, evaluations=0, remaining_gain=0.0)
# Keeps a direction that the working model finds flat from being singular.
_LEAST_INFORMATION = 1e-3
# A smooth starts with several degrees of freedom: from a line it may never find its bends.
_SMOOTH_START = 30.0
# The gain at which a second climb pauses, to see whether it is worth finishing.
_SCOUTING = 1e-3
# A scan's rival peak that is really this much lower was an artefact of the approximation.
_FALSE_LEAD = 20.0
# A second climb with only this share of the way left to the first one's top has found no other.
_RETURNED = 0.2
_SETTLED = 1e-11


@dataclass(frozen=True)
class Surface:
    """A criterion over a position: theta's coordinates, then its other parameters as they are."""

    criterion: Criterion
    coordinates: Coordinates

    def __call__(
        self, position: Floats, near: Point | None = None, accuracy: float = EXACT
    ) -> Evaluation:
        size = self.coordinates.size
        theta = self.coordinates.theta(position[:size])
        with np.errstate(all="ignore"):
            point = self.criterion(theta, position[size:], near, accuracy)
        if not np.isfinite(point.value + point.gradient.sum()):
            raise np.linalg.LinAlgError("The criterion is not finite.")
        jacobian = self.coordinates.jacobian(position[:size])
        gradient = np.concatenate([point.gradient[:size] @ jacobian, point.gradient[size:]])
        information = partial(self._information, point, jacobian)
        return Evaluation(position, point.value, gradient, information, point)

    def at(self, theta: Floats, others: Floats, near: Point | None = None) -> Evaluation:
        return self(np.concatenate([self.coordinates.position(theta), others]), near, LOOSE)

    def climb(
        self,
        start: Evaluation,
        tolerance: float = TOLERANCE,
        is_futile: Callable[[Evaluation], bool] | None = None,
    ) -> "Optimum":
        box = self.coordinates.box(start.position.size - self.coordinates.size)
        top, record = maximise(self, start, box, tolerance, is_futile)
        ran_away = (np.abs(top.position) >= box.upper).any()
        return Optimum(self, top, replace(record, converged=record.converged and not ran_away))

    def _information(self, point: Point, jacobian: Floats) -> Floats:
        size, information = self.coordinates.size, self.criterion.information(point)
        information[:size] = jacobian.T @ information[:size]
        information[:, :size] = information[:, :size] @ jacobian
        information[:size, :size] += _LEAST_INFORMATION * np.eye(size)
        return information


class Optimum(NamedTuple):
    surface: Surface
    top: Evaluation
    record: OptimiserRecord

    @property
    def others(self) -> Floats:
        return self.top.position[self.surface.coordinates.size :]

    def or_better(self, other: "Optimum") -> "Optimum":
        """The higher of two optima, with the cost of both."""
        best = other if other.top.value > self.top.value + 1e-7 else self
        return best.after(other if best is self else self)

    def after(self, earlier: "Optimum") -> "Optimum":
        iterations = self.record.iterations + earlier.record.iterations
        evaluations = self.record.evaluations + earlier.record.evaluations
        return self._replace(
            record=replace(self.record, iterations=iterations, evaluations=evaluations)
        )

    def settled(self) -> Point:
        """The criterion at the optimum, fully converged, with vanishing variances exactly zero."""
        coordinates = self.surface.coordinates
        position = self.top.position[: coordinates.size]
        theta = coordinates.theta(np.where(coordinates.at_zero(position), 0.0, position))
        point = self.top.point
        if point.accuracy < _SETTLED and (theta == point.theta).all():
            return point
        return self.surface.criterion(theta, self.others, point)


def starting_theta(layout: Layout, coordinates: Coordinates, sd: float) -> Floats:
    """Uncorrelated cluster effects, each adding about `sd` to the predictor; flexible smooths."""
    theta = coordinates.units @ np.full(coordinates.size, _SMOOTH_START)
    for term in layout.terms:
        columns = term.factor.columns[:, term.effects]
        root = sd * np.linalg.cholesky(np.linalg.inv(columns.T @ columns / len(columns)))
        places = term.block.places
        theta[places[places >= 0]] = root[places >= 0]
    return theta


def with_best_smooths(point: Point, *, restricted: bool) -> tuple[Floats, Floats]:
    """The point's theta with each smooth's SD at the peak of its scan, and fixed coefficients."""
    theta = point.theta.copy()
    for smooth in point.layout.smooths:
        theta[smooth.places[0, 0]] = scan_smooth(point, smooth, restricted=restricted).best
    return theta, point.fixed_at(theta)


def search(surface: Surface, start: Evaluation) -> Optimum:
    """Climb, and climb again from any other peak of a smooth's SD, and off any saddle."""
    best = surface.climb(start)
    for smooth in start.point.layout.smooths:
        point, place = best.top.point, smooth.places[0, 0]
        rival = scan_smooth(point, smooth, restricted=point.restricted).rival(point.theta[place])
        if rival is not None:
            theta = point.theta.copy()
            theta[place] = rival
            best = try_from(best, theta, point.fixed_at(theta)[: best.others.size], _FALSE_LEAD)
    for term in start.point.layout.terms:
        turned = surface.coordinates.off_saddle(best.top.point.theta, term.block.places)
        if turned is not None:
            best = try_from(best, turned, best.others)
    return best


def try_from(best: Optimum, theta: Floats, others: Floats, deficit: float = np.inf) -> Optimum:
    """The better of an optimum and the one from another start, unless that is `deficit` lower."""
    try:
        start = best.surface.at(theta, others, best.top.point)
    except np.linalg.LinAlgError:
        return best
    if start.value < best.top.value - deficit:
        return best

    def distance(here: Evaluation) -> float:
        gaps = (here.position - best.top.position)[: best.surface.coordinates.size]
        return float(np.abs(gaps).max())

    def has_returned(here: Evaluation) -> bool:
        return here.value < best.top.value and distance(here) < _RETURNED * distance(start)

    other = best.surface.climb(start, _SCOUTING, has_returned)
    if other.top.value > best.top.value - 100 * _SCOUTING and not has_returned(other.top):
        other = best.surface.climb(other.top).after(other)
    return best.or_better(other)
