"""A quadratic stand-in for the log-likelihood, and the whitening of coefficients that it gives.

It only shapes proposals. However poor it is, the chain keeps the exact posterior.
"""

from bisect import bisect
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from pyimpl.arrays import Floats
from pyimpl.gamm.bayes.native.kernels.gaussians import blend, solve_root
from pyimpl.gamm.bayes.native.target import Target

# Each curvature costs as much as dozens of evaluations, so few of the draws give one.
_DRAWS_A_CURVATURE = 8
_CURVATURES_A_KNOT = 12


class Whitening(NamedTuple):
    """Given the variances, z = Lᵀc − `shift` is nearly standard normal, with L = `factor`.

    `log_constant` is the part of the log density of (point, z) that is free of z.
    """

    point: Floats
    shift: Floats
    factor: Floats
    prior_precision: Floats
    log_constant: float

    def coefficients(self, whitened: Floats) -> Floats:
        return blas.dtrsv(self.factor, whitened + self.shift, lower=1, trans=1)

    def whitened(self, coefficients: Floats) -> Floats:
        return coefficients @ self.factor - self.shift

    def pull_back(self, gradient: Floats) -> Floats:
        """A gradient in c as a gradient in z."""
        return blas.dtrsv(self.factor, gradient, lower=1)


@dataclass(frozen=True, eq=False)
class Surrogate:
    """In the terms of `Target.frame`, the score in c / size is [g − H (c / size − centre)] / scale.

    g (knots, D) and H (knots, D, D) are linear in the frame's place between `knots`. Beyond them H
    stays as it is, so as to remain positive, and g goes on as far again as the knots reach.
    """

    target: Target
    centre: Floats
    knots: list[float]
    scores: Floats
    curvatures: Floats

    @classmethod
    def at(cls, target: Target, point: Floats, coefficients: Floats) -> "Surrogate":
        """The Taylor expansion at one place."""
        place, size, scale = target.frame(point)
        score = target.score(target.log_likelihood(point, coefficients)[1]) * (size * scale)
        curvature = target.curvature(point, coefficients) * (size**2 * scale)
        return cls(target, coefficients / size, [place], score[None], curvature[None])

    @classmethod
    def fitted(
        cls, target: Target, points: Floats, coefficients: Floats, scores: Floats, n_knots: int
    ) -> "Surrogate":
        """From draws and their scores.

        By Stein's identity, the mean curvature and the least-squares score give the Gaussian the
        posterior's mean. An expansion at the mode would miss it, since rare events skew it.
        """
        places, sizes, scales = np.transpose([target.frame(point) for point in points])
        reduced = coefficients / sizes[:, None]
        knots = _knots(places, n_knots)
        centre = reduced.mean(axis=0)
        clamped, extended = np.zeros((2, len(places), len(knots)))
        for i, place in enumerate(places):
            low, high, share, reach = _locate(knots, place)
            clamped[i, high], extended[i, high] = share, reach
            clamped[i, low], extended[i, low] = 1 - share, 1 - reach

        step = max(_DRAWS_A_CURVATURE, len(places) // (_CURVATURES_A_KNOT * len(knots)))
        chosen = np.union1d(np.argsort(places)[::step], clamped.argmax(axis=0))
        curvatures = np.zeros((len(knots), len(centre), len(centre)))
        for i, shares in zip(chosen, clamped[chosen] / clamped[chosen].sum(axis=0), strict=True):
            curvature = target.curvature(points[i], coefficients[i]) * (sizes[i] ** 2 * scales[i])
            for k in np.flatnonzero(shares):
                curvatures[k] += shares[k] * curvature

        at_centre = scores * (sizes * scales)[:, None]
        for shares, curvature in zip(clamped.T, curvatures, strict=True):
            at_centre += shares[:, None] * ((reduced - centre) @ curvature)
        return cls(target, centre, knots, np.linalg.lstsq(extended, at_centre)[0], curvatures)

    def whitening(self, point: Floats) -> Whitening | None:
        """None where the prior rules `point` out."""
        log_prior = self.target.parameters.log_prior(point)
        if log_prior == -np.inf:
            return None
        place, size, scale = self.target.frame(point)
        between = _locate(self.knots, place)
        prior_precision, log_root_determinant = self.target.prior_precision(point)
        precision, pull = blend(
            self.curvatures, self.scores, self.centre, prior_precision, *between, size, scale
        )
        factor, failed = lapack.dpotrf(precision.T, lower=1, overwrite_a=1)
        if failed:
            return None
        shift, log_determinant = solve_root(factor.T, pull)
        log_constant = log_prior + log_root_determinant - log_determinant
        return Whitening(point, shift, factor, prior_precision, log_constant)


def _knots(places: Floats, count: int) -> list[float]:
    """At quantiles, but never so close that the slope between two would be mostly noise."""
    first, *others = np.quantile(places, np.linspace(0.02, 0.98, count), method="nearest").tolist()
    knots, least = [first], (others[-1] - first) / (2 * count)
    for place in others:
        if place - knots[-1] > least:
            knots.append(place)
    return knots


def _locate(knots: list[float], value: float) -> tuple[int, int, float, float]:
    """The knots on either side, and the higher one's weight when clamped and when extended."""
    if len(knots) == 1:
        return 0, 0, 0.0, 0.0
    span = knots[-1] - knots[0]
    value = min(max(value, knots[0] - span), knots[-1] + span)
    high = min(max(bisect(knots, value), 1), len(knots) - 1)
    reach = (value - knots[high - 1]) / (knots[high] - knots[high - 1])
    return high - 1, high, min(max(reach, 0.0), 1.0), reach
