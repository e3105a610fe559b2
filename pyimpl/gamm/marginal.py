"""Laplace's approximation over the random coefficients, for any conditional log-likelihood L.

    F = max over u of [L - |u|^2 / 2] - log det(X'M X + I) / 2

`laplace` takes L from the rows; `quadrature` has first integrated one factor out of it. Under
REML the fixed coefficients join u, with a flat prior.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.criterion import EXACT, Point, Sensitivity, slope_in_theta
from pyimpl.gamm.information import in_theta, in_theta_and_fixed
from pyimpl.gamm.inverse import Leverages, leverages
from pyimpl.gamm.model import Model
from pyimpl.gamm.solver import Curvature, Solver, Step

_MAX_NEWTON_STEPS = 200
_MAX_HALVINGS = 40
# The decrement of a mode that is only a start: this for each row, and at least 1.
_ROUGH = 5e-4
# Below this decrement a full step is safe, and its gain may be lost in rounding.
_QUADRATIC_REGION = 1e-5


class Expansion(Protocol):
    """L to second order about `eta`; `expected` is the curvature for the determinant."""

    eta: Floats
    value: float
    score: Floats
    curvature: Curvature
    expected: Curvature

    def sensitivity(self, leverages: Leverages) -> Sensitivity: ...


class Likelihood(Protocol):
    def expand(self, eta: Floats, theta: Floats) -> Expansion: ...


class Mode(NamedTuple):
    """Where Newton's method stopped, and the negligible step that it did not take."""

    spherical: Floats
    objective: float
    expansion: Expansion
    solver: Solver
    step: Step


@dataclass(frozen=True)
class MarginalCriterion:
    """F, with its exact gradient in theta and, unless `restricted`, the fixed coefficients."""

    model: Model
    likelihood: Likelihood
    restricted: bool

    def __call__(
        self, theta: Floats, others: Floats, near: Point | None = None, accuracy: float = EXACT
    ) -> Point:
        layout, with_fixed = self.model.layout, self.restricted
        mode = self.find_mode(theta, others, near, accuracy)
        expansion, solver, curvature = mode.expansion, mode.solver, mode.expansion.curvature
        if expansion.expected is not curvature:
            solver = Solver(expansion.expected, theta)
        leverage = leverages(solver, with_fixed)
        sensitivity = expansion.sensitivity(leverage)

        # The determinant pulls on the predictor; `adjoint` carries that through the mode's shift.
        pull = -0.5 * sensitivity.in_eta
        adjoint = mode.solver.step(pull, None, with_fixed)
        spherical = mode.spherical + mode.step.coefficients
        score = expansion.score - curvature.times_rows(mode.step.eta)
        projected = layout.project(score)
        total = layout.project(score + pull - curvature.times_rows(adjoint.eta))
        gradient = slope_in_theta(layout, total, spherical) - 0.5 * leverage.in_theta
        gradient += slope_in_theta(layout, projected, adjoint.coefficients)
        if sensitivity.score_in_theta is not None:
            moved = (adjoint.eta + mode.step.eta) @ sensitivity.score_in_theta
            gradient += sensitivity.in_theta + moved

        value = mode.objective + 0.5 * mode.step.decrement + pull @ mode.step.eta
        value += self.model.log_constant - 0.5 * solver.log_determinant(with_fixed)
        if with_fixed:
            value += 0.5 * layout.n_fixed * np.log(2 * np.pi)
            value -= np.log(np.abs(layout.fixed_root.diagonal())).sum()
        else:
            gradient = np.concatenate([gradient, total[: layout.n_fixed]])
        eta = expansion.eta + mode.step.eta
        return Point(
            float(value),
            gradient,
            spherical,
            eta,
            score,
            projected,
            solver,
            with_fixed,
            accuracy=mode.step.decrement,
            sensitivity=sensitivity,
        )

    def rough_mode(self, theta: Floats) -> Point:
        """A start: the mode under REML, without the criterion's value or gradient."""
        joint, rough = replace(self, restricted=True), max(1, _ROUGH * self.model.response.size)
        spherical, _, expansion, solver, step = joint.find_mode(theta, np.empty(0), None, rough)
        score = expansion.score - expansion.curvature.times_rows(step.eta)
        spherical, eta = spherical + step.coefficients, expansion.eta + step.eta
        projected = self.model.layout.project(score)
        return Point(np.nan, np.empty(0), spherical, eta, score, projected, solver, restricted=True)

    def information(self, point: Point) -> Floats:
        if self.restricted:
            return in_theta(point).information
        return in_theta_and_fixed(point, self.model.family.distribution == "binomial")

    def find_mode(self, theta: Floats, fixed: Floats, near: Point | None, accuracy: float) -> Mode:
        """Maximise L - |u|^2 / 2 by Newton's method, halving a step that overshoots."""
        spherical, eta = self._start(theta, fixed, near)
        objective, expansion = self._evaluate(theta, spherical, eta)
        previous = np.inf
        for _ in range(_MAX_NEWTON_STEPS):
            if not np.isfinite(objective):
                break
            solver = Solver(expansion.curvature, theta)
            step = solver.step(expansion.score, spherical, self.restricted)
            # Huge counts leave rounding error in the score, on which the steps stop shrinking.
            if step.decrement < accuracy or previous < step.decrement < _QUADRATIC_REGION:
                return Mode(spherical, objective, expansion, solver, step)
            for halvings in range(_MAX_HALVINGS):
                trial = spherical + step.coefficients / 2**halvings
                reached, there = self._evaluate(
                    theta, trial, expansion.eta + step.eta / 2**halvings
                )
                if reached > objective or step.decrement < _QUADRATIC_REGION:
                    break
            else:
                break
            spherical, objective, expansion, previous = trial, reached, there, step.decrement
        raise np.linalg.LinAlgError("The random coefficients' mode was not found.")

    def _evaluate(self, theta: Floats, spherical: Floats, eta: Floats) -> tuple[float, Expansion]:
        expansion = self.likelihood.expand(eta, theta)
        random = spherical[self.model.layout.n_fixed :]
        return expansion.value - 0.5 * float(random @ random), expansion

    def _start(self, theta: Floats, fixed: Floats, near: Point | None) -> tuple[Floats, Floats]:
        """The mode and its predictor, for the new parameters, in the quadratic model at `near`."""
        model, layout = self.model, self.model.layout
        spherical = np.zeros(layout.n_coefficients)
        spherical[: fixed.size] = fixed
        if near is None:
            # Half a row of average data keeps each row's own estimate finite.
            mean = np.average(layout.response, weights=layout.weights)
            size = layout.weights if model.family.distribution == "binomial" else 1.0
            eta = model.family.linear_predictor((size * layout.response + mean) / (size + 1))
            expansion = self.likelihood.expand(eta, 0 * theta)
            score, curvature = expansion.score, expansion.curvature
        else:
            eta, score, curvature = near.eta, near.score, near.solver.curvature
            if near.sensitivity.score_in_theta is not None:
                score = score + near.sensitivity.score_in_theta @ (theta - near.theta)
        held = layout.offset + layout.columns[:, : fixed.size] @ fixed
        solver = Solver(curvature, theta)
        step = solver.step(score + curvature.times_rows(eta - held), None, self.restricted)
        return spherical + step.coefficients, held + step.eta
