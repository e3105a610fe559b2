"""What every estimator's objective looks like to the search."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.layout import Layout
from pyimpl.gamm.solver import Solver

# Twice the gain that may be left in an inner optimisation whose result is to be reported.
EXACT = 1e-13


class Sensitivity(NamedTuple):
    """How a conditional log-likelihood L, and T = trace(P M) for a fixed P, move.

    Attributes:
        in_eta: (n,), the slope of T.
        in_theta, score_in_theta: (theta,) and (n, theta), the slopes of L - T / 2 and of the
            score, under quadrature, where L itself holds a part of theta.
        weight_slopes: (n,), of the determinant's weights in the predictor, under Laplace.
    """

    in_eta: Floats
    in_theta: Floats | float = 0.0
    score_in_theta: Floats | None = None
    weight_slopes: Floats | None = None


_NO_SENSITIVITY = Sensitivity(np.empty(0))


@dataclass(frozen=True)
class Point:
    """A criterion at theta and its other outer parameters: fixed coefficients, or none.

    Attributes:
        gradient: in theta, then in the other parameters.
        spherical: the flat vector of coefficients at their mode.
        eta, score: (n,) the linear predictor there, and the log-likelihood's slope times `scale`.
        projected: the same slope in each real coefficient, `layout.project(score)`.
        solver: of the Hessian whose determinant is in the criterion.
        restricted: whether that determinant takes in the fixed coefficients.
        accuracy: twice the gain that the inner optimisation left.
    """

    value: float
    gradient: Floats
    spherical: Floats
    eta: Floats
    score: Floats
    projected: Floats
    solver: Solver
    restricted: bool
    scale: float = 1.0
    accuracy: float = 0.0
    sensitivity: Sensitivity = _NO_SENSITIVITY

    @property
    def theta(self) -> Floats:
        return self.solver.theta

    @property
    def layout(self) -> Layout:
        return self.solver.layout

    @cached_property
    def coefficients(self) -> Floats:
        return self.layout.colour(self.theta, self.spherical)

    @cached_property
    def covariance(self) -> Floats:
        """Of the remainder's coefficients, fixed ones included, given theta; (r, r)."""
        return self.scale * self.solver.covariance(with_fixed=True)

    def fixed_at(self, theta: Floats) -> Floats:
        """Where the working model puts the fixed coefficients when the smooths' SDs change."""
        layout, curvature = self.layout, self.solver.curvature
        fixed = self.spherical[: layout.n_fixed]
        columns = layout.columns[:, : layout.n_fixed]
        score = self.score + curvature.times_rows(self.eta - layout.offset - columns @ fixed)
        here, there = (
            solver.step(score, None, with_fixed=True).coefficients[: layout.n_fixed]
            for solver in (self.solver, Solver(curvature, theta, like=self.solver))
        )
        # Only the difference counts: a determinant that the working model lacks pulls on both.
        return fixed + there - here


class Criterion(Protocol):
    """A log-likelihood to maximise over theta and some other parameters."""

    def __call__(
        self, theta: Floats, others: Floats, near: Point | None = None, accuracy: float = EXACT
    ) -> Point:
        """Evaluate, starting any inner search from a point `near`.

        Raises:
            LinAlgError: where the criterion cannot be computed.
        """

    def information(self, point: Point) -> Floats:
        """Roughly minus the Hessian, in theta and the other parameters."""


def slope_in_theta(layout: Layout, projected: Floats, spherical: Floats) -> Floats:
    """The gradient in theta of rows' X spherical, given `projected` = layout.project(rows)."""
    gradient = np.zeros(layout.n_theta)
    for block in layout.blocks:
        block.add_gradient(gradient, block.of(projected).T @ block.of(spherical))
    return gradient
