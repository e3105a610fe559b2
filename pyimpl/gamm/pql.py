"""Penalised quasi-likelihood, by ML or REML (the twin paper's DPQL).

PQL maximises nothing. It is a fixed point: at the joint mode of all coefficients for theta, the
linear mixed model for the working response must have its own optimum at that same theta.
"""

from dataclasses import dataclass

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.assembly import assemble
from pyimpl.gamm.coordinates import Coordinates
from pyimpl.gamm.criterion import EXACT, Point
from pyimpl.gamm.estimate import Estimate, OptimiserRecord
from pyimpl.gamm.marginal import MarginalCriterion
from pyimpl.gamm.model import Model
from pyimpl.gamm.optimiser import TOLERANCE
from pyimpl.gamm.rowwise import RowLikelihood
from pyimpl.gamm.search import (
    NOT_SEARCHED,
    Optimum,
    Surface,
    search,
    starting_theta,
    with_best_smooths,
)
from pyimpl.gamm.solver import Curvature
from pyimpl.gamm.working import LinearCriterion

_MAX_PASSES = 100
# Relative to the dispersion's root. Passes that get this far have run away.
_LARGEST_SD = 1000.0
_NONE = np.empty(0)


@dataclass(frozen=True)
class _Working:
    model: Model
    reml: bool
    dispersion: float | None
    coordinates: Coordinates

    def about_mode(self, theta: Floats, near: Point | None, accuracy: float = EXACT) -> Surface:
        """The working model's likelihood, linearised about the joint mode for theta."""
        layout = self.model.layout
        joint = MarginalCriterion(self.model, RowLikelihood(self.model), restricted=True)
        with np.errstate(all="ignore"):
            mode = joint.find_mode(theta, _NONE, near, accuracy)
        expansion = mode.expansion
        if accuracy <= EXACT:
            expansion = joint.likelihood.expand(expansion.eta + mode.step.eta, theta)
        # A weight that underflows would make the working response infinite.
        weights = np.maximum(expansion.expected.weights, np.finfo(float).eps * layout.weights)
        response = expansion.eta + expansion.score / np.where(weights > 0, weights, 1)
        criterion = LinearCriterion(
            Curvature(layout, weights), response, self.reml, self.dispersion
        )
        return Surface(criterion, self.coordinates)

    def first_pass(self) -> Optimum:
        """About the model without random coefficients, as glmmPQL's is."""
        theta = starting_theta(self.model.layout, self.coordinates, sd=0.5)
        surface = self.about_mode(0 * theta, None, 1e-6)
        theta, _ = with_best_smooths(surface.at(theta, _NONE).point, restricted=self.reml)
        return surface.climb(surface.at(theta, _NONE), 1e-2)

    def next_pass(self, position: Floats, near: Point, last_gain: float) -> tuple[Optimum, float]:
        """The working model's optimum, and its gain; only as exact as the last gain calls for."""
        accuracy = float(np.clip(1e-4 * last_gain, 2 * EXACT, 1e-4))
        surface = self.about_mode(self.coordinates.theta(position), near, accuracy)
        start = surface(position, near)
        optimum = surface.climb(start, max(1e-4 * last_gain, TOLERANCE))
        if optimum.record.remaining_gain <= TOLERANCE and optimum.record.iterations == 0:
            optimum = search(surface, start)
        return optimum, abs(optimum.top.value - start.value) + optimum.record.remaining_gain

    def estimate(self, theta: Floats, near: Point | None, record: OptimiserRecord) -> Estimate:
        surface = self.about_mode(theta, near)
        optimum = Optimum(surface, surface.at(theta, _NONE, near), record)
        return assemble(self.model, "pql", optimum, surface.criterion(theta, _NONE, near))


def working_log_likelihood(
    model: Model, theta: Floats, *, reml: bool, dispersion: float | None
) -> tuple[float, Floats]:
    """The working model's log-likelihood at the joint mode, and its gradient with that held.

    It leaves out sum(log weights) / 2, which moves no estimate, and is mere rounding for a row
    whose probability is next to 0 or 1.
    """
    point = _working(model, reml, dispersion).about_mode(theta, None).criterion(theta, _NONE)
    weights = point.solver.curvature.weights
    return point.value - float(np.log(weights[weights > 0]).sum()) / 2, point.gradient


def estimate_at(model: Model, theta: Floats, *, reml: bool, dispersion: float | None) -> Estimate:
    """Everything that a fit reports, at the given theta."""
    return _working(model, reml, dispersion).estimate(theta, None, NOT_SEARCHED)


def fit(model: Model, *, reml: bool = False, dispersion: float | None = None) -> Estimate:
    """Repeat passes until one leaves theta where it was."""
    working = _working(model, reml, dispersion)
    optimum = working.first_pass()
    position, box = optimum.top.position, working.coordinates.box(0)
    record = OptimiserRecord(False, 0, optimum.record.evaluations, remaining_gain=1.0)
    history: list[tuple[Floats, Floats]] = []
    while record.iterations < _MAX_PASSES and not record.converged:
        try:
            optimum, gain = working.next_pass(position, optimum.top.point, record.remaining_gain)
        except np.linalg.LinAlgError:
            break
        has_settled = gain <= TOLERANCE and bool((optimum.top.position == position).all())
        evaluations = record.evaluations + optimum.record.evaluations + 1
        record = OptimiserRecord(
            has_settled and optimum.record.converged, record.iterations + 1, evaluations, gain
        )
        if not optimum.record.converged:
            break
        history = _remember(history, position, optimum.top.position)
        position = np.clip(_extrapolate(history), box.lower, box.upper)
    return working.estimate(optimum.settled().theta, optimum.top.point, record)


def _remember(
    history: list[tuple[Floats, Floats]], position: Floats, image: Floats
) -> list[tuple[Floats, Floats]]:
    """Passes' results and moves, while the moves shrink.

    Extrapolating from growing moves would find a fixed point that the passes themselves flee.
    """
    move = image - position
    if not move.any():
        return [(image, move)]
    if history and np.linalg.norm(move) > np.linalg.norm(history[-1][1]):
        history = []
    return [*history[-position.size :], (image, move)]


def _extrapolate(history: list[tuple[Floats, Floats]]) -> Floats:
    """Anderson's acceleration: the mix of the last results whose moves cancel best."""
    images, moves = map(np.array, zip(*history, strict=True))
    mix = np.linalg.lstsq(np.diff(moves, axis=0).T, moves[-1], rcond=1e-3)[0]
    leap = -mix @ np.diff(images, axis=0)
    return images[-1] + leap / max(1.0, 2 * np.abs(leap).max(initial=0))


def _working(model: Model, reml: bool, dispersion: float | None) -> _Working:
    coordinates = Coordinates.for_layout(model.layout, model.typical_weights, _LARGEST_SD)
    return _Working(model, reml, dispersion, coordinates)
