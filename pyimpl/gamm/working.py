"""The exact likelihood of a weighted linear mixed model: a Gaussian response's, or PQL's.

    -2 log L = log det H + S / scale + m log(2 pi scale) - sum(log weights)

S is the penalised residual sum of squares at its minimum. Under ML, m = n and H leaves out the
fixed coefficients; under REML, m = n - p and H has them.
"""

from dataclasses import dataclass

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.criterion import EXACT, Point, slope_in_theta
from pyimpl.gamm.information import in_theta
from pyimpl.gamm.inverse import leverages
from pyimpl.gamm.solver import Curvature, Solver


@dataclass(frozen=True)
class LinearCriterion:
    """The scale is `dispersion`, or else exp of the one other parameter, or else profiled out."""

    curvature: Curvature
    response: Floats
    restricted: bool
    dispersion: float | None = None

    def __call__(
        self, theta: Floats, others: Floats, near: Point | None = None, accuracy: float = EXACT
    ) -> Point:
        layout, weights = self.curvature.layout, self.curvature.weights
        solver = Solver(self.curvature, theta)
        # Solving for a correction keeps the digits of a response whose mean dwarfs its spread.
        fixed = layout.columns[:, : layout.n_fixed]
        start = (
            self.response @ fixed / len(fixed) if near is None else near.spherical[: layout.n_fixed]
        )
        eta = layout.offset + fixed @ start
        step = solver.step(weights * (self.response - eta), None, with_fixed=True)
        spherical, eta = step.coefficients, eta + step.eta
        spherical[: layout.n_fixed] += start

        score, random = weights * (self.response - eta), spherical[layout.n_fixed :]
        squares = score @ (self.response - eta) + random @ random
        used = weights[weights > 0]
        freedom = used.size - self.restricted * layout.n_fixed
        scale = self.dispersion or (np.exp(others[0]) if others.size else squares / freedom)
        deviance = solver.log_determinant(self.restricted) - np.log(used).sum()
        deviance += squares / scale + freedom * np.log(2 * np.pi * scale)
        if self.restricted:
            deviance += 2 * np.log(np.abs(layout.fixed_root.diagonal())).sum()

        projected = layout.project(score)
        gradient = slope_in_theta(layout, projected, spherical) / scale
        gradient -= 0.5 * leverages(solver, self.restricted, rows=False).in_theta
        gradient = np.append(gradient, np.full(others.size, 0.5 * (squares / scale - freedom)))
        return Point(
            float(-0.5 * deviance),
            gradient,
            spherical,
            eta,
            score,
            projected,
            solver,
            self.restricted,
            float(scale),
        )

    def information(self, point: Point) -> Floats:
        size = point.theta.size
        information = 0.5 * self.response.size * np.eye(point.gradient.size)
        information[:size, :size] = in_theta(point).information
        return information
