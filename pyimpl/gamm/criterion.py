"""What every estimator's objective looks like to the search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.layout import Layout
from pyimpl.gamm.solver import Solver

# Twice the gain that may be left in an inner optimisation whose result is to be reported.
EXACT = 1e-13
# The same, for one that only gives a start.
ROUGH = 1e-3


@dataclass(frozen=True)
class Point:
    """A criterion at theta and its other outer parameters: fixed coefficients, or none.

    Attributes:
        gradient: in theta, then in the other parameters.
        spherical: the flat vector of coefficients at their mode.
        eta, score: (n,) the linear predictor there, and the log-likelihood's slope times `scale`.
        solver: of the Hessian whose determinant is in the criterion.
        restricted: whether that determinant takes in the fixed coefficients.
        accuracy: twice the gain that the inner optimisation left.
        score_in_theta: (n, theta), where the log-likelihood itself holds a part of theta.
    """

    value: float
    gradient: Floats
    spherical: Floats
    eta: Floats
    score: Floats
    solver: Solver
    restricted: bool
    scale: float = 1.0
    accuracy: float = 0.0
    score_in_theta: Floats | None = None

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
        """Where the working model about this point puts the fixed coefficients at another theta."""
        layout, curvature = self.layout, self.solver.curvature
        fixed = self.spherical[: layout.n_fixed]
        columns = layout.columns[:, : layout.n_fixed]
        score = self.score + curvature.times_rows(self.eta - layout.offset - columns @ fixed)
        here, there = (
            solver.step(score, None, with_fixed=True).coefficients[: layout.n_fixed]
            for solver in (self.solver, Solver(curvature, theta))
        )
        # Only the difference counts: a determinant that the working model lacks pulls on both.
        return fixed + there - here

    def theta_information(self) -> tuple[Floats, Floats]:
        """In the working model: the information in theta, and the fixed coefficients' slope in it.

        The mean of observed and expected information is g_j' P g_k / 2, with P the residuals'
        precision and g_j = (dV/dtheta_j) score. It needs no traces. Shapes: (theta, theta) and
        (fixed, theta).
        """
        layout, curvature = self.layout, self.solver.curvature
        projected = layout.project(self.score)
        directions = np.empty((layout.n_theta, self.score.size))
        for block in layout.blocks:
            root = block.root(self.theta)
            for row, column in np.argwhere(block.places >= 0):
                half = np.zeros_like(root)
                half[row] = root[:, column]
                moved = block.of(projected) @ (half + half.T)
                directions[block.places[row, column]] = layout.apply_block(block, moved)
        residuals, slopes = np.empty_like(directions), np.empty((layout.n_fixed, layout.n_theta))
        for place, direction in enumerate(directions):
            step = self.solver.step(curvature.times_rows(direction), None, with_fixed=True)
            residuals[place] = curvature.times_rows(direction - step.eta)
            slopes[:, place] = -step.coefficients[: layout.n_fixed]
        return directions @ residuals.T / (2 * self.scale), slopes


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
