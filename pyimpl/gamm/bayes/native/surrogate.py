"""A quadratic stand-in for the log-likelihood, and the whitening of coefficients that it gives.

It only shapes proposals. However poor it is, the chain keeps the exact posterior.
"""

import math
from bisect import bisect
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from pyimpl.arrays import Floats
from pyimpl.gamm.bayes.native.target import Target

_CURVATURES_A_KNOT = 16


@dataclass(frozen=True, slots=True)
class Whitening:
    """Given the variances, the coefficients c are nearly N(mean, (L Lᵀ)⁻¹), with L = `factor`.

    `log_constant` is the part of the log density of (point, z = Lᵀ(c − mean)) that is free of z.
    """

    point: Floats
    mean: Floats
    factor: Floats
    prior_precision: Floats
    log_constant: float

    def coefficients(self, whitened: Floats) -> Floats:
        return self.mean + blas.dtrsv(self.factor, whitened, lower=1, trans=1)

    def whitened(self, coefficients: Floats) -> Floats:
        return (coefficients - self.mean) @ self.factor

    def pull_back(self, gradient: Floats) -> Floats:
        """A gradient in c as a gradient in z."""
        return blas.dtrsv(self.factor, gradient, lower=1)


@dataclass(frozen=True, eq=False)
class Surrogate:
    """The score is taken to be [g(t) − H(t)(c − centre)] / scale.

    t is the SD of the effect that was integrated out, over the root of `scale`, which is the
    residual variance or 1. g (knots, D) and H (knots, D, D) are linear between `knots`. Beyond
    them H stays as it is, so as to remain positive, and g goes on as far again as the knots reach.
    """

    target: Target
    centre: Floats
    knots: list[float]
    scores: Floats
    curvatures: Floats

    @classmethod
    def at(cls, target: Target, point: Floats, coefficients: Floats) -> "Surrogate":
        """The Taylor expansion at one place."""
        sd, scale = target.spread(point)
        score = target.log_likelihood(point, coefficients)[1] * scale
        curvature = target.curvature(point, coefficients) * scale
        return cls(target, coefficients, [sd / math.sqrt(scale)], score[None], curvature[None])

    @classmethod
    def fitted(
        cls, target: Target, points: Floats, coefficients: Floats, scores: Floats, n_knots: int
    ) -> "Surrogate":
        """From draws and their scores.

        By Stein's identity, the mean curvature and the least-squares score give the Gaussian the
        posterior's mean. An expansion at the mode would miss it, since rare events skew it.
        """
        sds, scales = np.transpose([target.spread(point) for point in points])
        sds /= np.sqrt(scales)
        levels = np.linspace(0.02, 0.98, n_knots)
        knots = np.unique(np.quantile(sds, levels, method="nearest")).tolist()
        centre = coefficients.mean(axis=0)
        clamped, extended = np.zeros((2, len(sds), len(knots)))
        for i, sd in enumerate(sds):
            low, high, share, reach = _place(knots, sd)
            clamped[i, high], extended[i, high] = share, reach
            clamped[i, low], extended[i, low] = 1 - share, 1 - reach

        ranks = np.linspace(0, len(sds) - 1, min(len(sds), _CURVATURES_A_KNOT * len(knots)))
        chosen = np.union1d(np.argsort(sds)[ranks.astype(int)], clamped.argmax(axis=0))
        curvatures = np.zeros((len(knots), len(centre), len(centre)))
        for i, shares in zip(chosen, clamped[chosen] / clamped[chosen].sum(axis=0), strict=True):
            curvature = target.curvature(points[i], coefficients[i]) * scales[i]
            for k in np.flatnonzero(shares):
                curvatures[k] += shares[k] * curvature

        at_centre = scores * scales[:, None]
        for shares, curvature in zip(clamped.T, curvatures, strict=True):
            at_centre += shares[:, None] * ((coefficients - centre) @ curvature)
        return cls(target, centre, knots, np.linalg.lstsq(extended, at_centre)[0], curvatures)

    def whitening(self, point: Floats) -> Whitening | None:
        """None where the prior rules `point` out."""
        log_prior = self.target.parameters.log_prior(point)
        if log_prior == -np.inf:
            return None
        sd, scale = self.target.spread(point)
        low, high, share, reach = _place(self.knots, sd / math.sqrt(scale))
        prior_precision, log_root_determinant = self.target.prior_precision(point)
        precision = self.curvatures[low] * ((1 - share) / scale)
        precision += self.curvatures[high] * (share / scale)
        precision += prior_precision
        factor, failed = lapack.dpotrf(precision.T, lower=1, overwrite_a=1)
        if failed:
            return None
        score = self.scores[low] * ((1 - reach) / scale) + self.scores[high] * (reach / scale)
        step, _ = lapack.dpotrs(factor, score - prior_precision @ self.centre, lower=1)
        log_jacobian = -float(np.log(factor.diagonal()).sum())
        log_constant = log_prior + log_root_determinant + log_jacobian
        return Whitening(point, self.centre + step, factor, prior_precision, log_constant)


def _place(knots: list[float], value: float) -> tuple[int, int, float, float]:
    """The knots on either side, and the higher one's weight when clamped and when extended."""
    if len(knots) == 1:
        return 0, 0, 0.0, 0.0
    span = knots[-1] - knots[0]
    value = min(max(value, knots[0] - span), knots[-1] + span)
    high = min(max(bisect(knots, value), 1), len(knots) - 1)
    reach = (value - knots[high - 1]) / (knots[high] - knots[high - 1])
    return high - 1, high, min(max(reach, 0.0), 1.0), reach
