"""Proposals for the variance parameters, from a heavy-tailed likeness of their posterior."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pyimpl.arrays import Floats
from pyimpl.gamm.bayes.native.kernels.jumps import step_bent_t

_DEGREES = 8
_LEVELS = np.array([0.001, 0.01, 0.04, 0.12, 0.28, 0.5, 0.72, 0.88, 0.96, 0.99, 0.999])
_SCORES = special.stdtrit(_DEGREES, _LEVELS)
_WIDTHS = np.diff(_SCORES)
# No stretch of a margin gets less than this share of its mean slope, or it would trap a chain.
_LEAST_SLOPE = 0.3
_TAIL_STRETCH = 2.0
_PRIOR_DRAWS = 3
_LONGEST_WALK = 4.0


@dataclass(frozen=True, eq=False)
class Proposal:
    """A multivariate t, each of whose margins is bent piecewise to the quantiles of some draws.

    The margins can thus be as skew as a log SD is near zero, or as flat as under an inverse gamma.

    Attributes:
        quantiles: (parameters, levels).
        slopes: (parameters, levels − 1), of the quantiles on the t scores.
        factor: The Cholesky factor of the scores' correlation.
    """

    quantiles: Floats
    slopes: Floats
    factor: Floats

    @classmethod
    def around(cls, centre: Floats, spread: Floats) -> "Proposal":
        slopes = np.outer(spread, np.ones(len(_WIDTHS)))
        return cls(centre[:, None] + np.outer(spread, _SCORES), slopes, np.eye(len(centre)))

    @classmethod
    def fitted(cls, points: Floats, widening: float) -> "Proposal":
        count, size = points.shape
        found = np.quantile(points, _LEVELS[1:-1], axis=0).T
        mean_slope = np.ptp(found, axis=1, keepdims=True) / _WIDTHS[1:-1].sum() + 1e-3
        seen = widening * np.maximum(np.diff(found) / _WIDTHS[1:-1], _LEAST_SLOPE * mean_slope)
        # Draws seldom show how far a tail goes, so its stretches err on the long side.
        seen[:, 0], seen[:, -1] = seen[:, :2].max(axis=1), seen[:, -2:].max(axis=1)
        slopes = np.c_[_TAIL_STRETCH * seen[:, 0], seen, _TAIL_STRETCH * seen[:, -1]].copy()
        rises = np.cumsum(np.c_[np.zeros(size), slopes * _WIDTHS], axis=1)
        quantiles = rises + (np.median(points, axis=0) - rises[:, len(_LEVELS) // 2])[:, None]
        ranks = points.argsort(axis=0, kind="stable").argsort(axis=0)
        scores = special.ndtri((ranks + 0.5) / count)
        weight = _PRIOR_DRAWS * size
        factor = np.linalg.cholesky((scores.T @ scores + weight * np.eye(size)) / (count + weight))
        return cls(quantiles, slopes, factor)

    def propose(
        self, point: Floats, reach: float, random: np.random.Generator
    ) -> tuple[Floats, float]:
        """A new point, and the log of the Hastings ratio.

        It is a Crank-Nicolson step that leaves the t distribution invariant: a short one when
        `reach` is small, and nearly an independent draw when it is 1.
        """
        size = len(point)
        noise = random.normal(0.0, random.chisquare(_DEGREES + size) ** -0.5, size)
        bends = _SCORES, self.quantiles, self.slopes
        return step_bent_t(point, noise, reach, _DEGREES, *bends, self.factor)

    def walk(self, point: Floats, random: np.random.Generator) -> Floats:
        """A symmetric step in one parameter, of any size from its known spread to several e-folds.

        It finds what the draws so far have missed, and so what `propose` would seldom offer.
        """
        k, moved = int(random.random() * len(point)), point.copy()
        spread = min(self.slopes[k].min(), _LONGEST_WALK)
        moved[k] += spread * (_LONGEST_WALK / spread) ** random.random() * random.standard_normal()
        return moved
