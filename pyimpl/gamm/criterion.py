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


@dataclass(frozen=True)
class Point:
    """A criterion at theta and its other outer parameters: fixed coefficients, or none.

    Attributes:
        gradient: in theta, then in the other parameters.
        spherical: the flat vector of coefficients at their mode.
        eta, score: (n,) the linear predictor there, and the log-likelihood's slope times `scale`.
        solver: of the Hessian whose determinant is in the criterion.
        restricted: whether that determinant takes in the fixed coefficients.
    """

    value: float
    gradient: Floats
    spherical: Floats
    eta: Floats
    score: Floats
    solver: Solver
    restricted: bool
    scale: float = 1.0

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
        return self.scale * self.solver.coloured(self.solver.inverse(with_fixed=True))

    def theta_information(self) -> Floats:
        """The average of observed and expected information in theta, in the working model.

        That is g_j' V^-1 g_k / 2 with g_j = (dV/dtheta_j) score, and needs no traces.
        """
        layout, curvature = self.layout, self.solver.curvature
        projected = layout.project(self.score)
        directions = np.empty((layout.n_theta, self.score.size))
        for block in layout.blocks:
            root = block.root(self.theta)
            for row, column in np.argwhere(block.places >= 0):
                half = np.zeros_like(root)
                half[row] = root[:, column]
                moved = np.zeros(block.span.stop)
                moved[block.span] = (block.of(projected) @ (half + half.T)).ravel()
                padded = np.pad(moved, (0, max(layout.n_columns - moved.size, 0)))
                directions[block.places[row, column]] = layout.apply(padded)
        residuals = np.empty_like(directions)
        for place, direction in enumerate(directions):
            fitted = self.solver.step(curvature.times_rows(direction), None, self.restricted).eta
            residuals[place] = curvature.times_rows(direction - fitted)
        return directions @ residuals.T / (2 * self.scale)


class Criterion(Protocol):
    """A log-likelihood to maximise over theta and some other parameters."""

    def __call__(
        self, theta: Floats, others: Floats, near: Point | None = None, accuracy: float = EXACT
    ) -> Point:
        """Evaluate, starting any inner search from a point `near`.

        Raises:
            LinAlgError: where the criterion cannot be computed.
        """

    def information_in_others(self, point: Point) -> Floats:
        """Roughly minus the Hessian in the other parameters."""


def slope_in_theta(layout: Layout, projected: Floats, spherical: Floats) -> Floats:
    """The gradient in theta of rows' X spherical, given `projected` = layout.project(rows)."""
    gradient = np.zeros(layout.n_theta)
    for block in layout.blocks:
        block.add_gradient(gradient, block.of(projected).T @ block.of(spherical))
    return gradient
