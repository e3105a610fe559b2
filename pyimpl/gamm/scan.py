"""One smooth's SD over its whole range, in the Gaussian approximation about a point.

With the other variances held, the smooth's coefficients b have the log-likelihood h'b - b'A b / 2
once everything else is integrated out. In the eigenvectors of A each SD then costs O(k).
"""

from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.criterion import Point
from pyimpl.gamm.layout import Block
from pyimpl.gamm.solver import Solver

_GRID = 60
# The scale of a half-Cauchy prior on the typical size of a curve's bends, on the link's scale. It
# is nearly flat over any plausible curve, yet proper where few basis functions leave a long tail.
_PRIOR_SCALE = 10.0
# A second peak this far below the present one may yet be higher in the real criterion.
_RIVAL_MARGIN = 1.0


class Scan(NamedTuple):
    """A smooth of k coefficients at G values of its relative SD.

    Attributes:
        sds, prior, log_likelihood: (G,); the prior is each value's mass, up to a factor.
        directions: (r, k), how the remainder moves with each eigenvector.
        means, variances: (G, k) of the coefficients along those eigenvectors.
        fitted, fitted_variances: (k,) the same at the point itself.
    """

    sds: Floats
    prior: Floats
    log_likelihood: Floats
    directions: Floats
    means: Floats
    variances: Floats
    fitted: Floats
    fitted_variances: Floats

    @property
    def best(self) -> float:
        return float(self.sds[self.log_likelihood.argmax()])

    def rival(self, sd: float) -> float | None:
        """The best peak other than the one nearest to `sd`, if it is nearly as high."""
        heights = np.pad(self.log_likelihood, 1, constant_values=-np.inf)
        peaks = np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
        own = peaks[np.abs(peaks - np.searchsorted(self.sds, sd)).argmin()]
        others = peaks[peaks != own]
        if not others.size:
            return None
        best = others[self.log_likelihood[others].argmax()]
        close = self.log_likelihood[best] > self.log_likelihood[own] - _RIVAL_MARGIN
        return float(self.sds[best]) if close else None

    def added_covariance(self) -> Floats:
        """What not knowing the SD adds to the remainder's covariance, (r, r).

        This is the mean squared error about the fitted coefficients, over the SD's posterior.
        """
        mass = np.exp(self.log_likelihood - self.log_likelihood.max()) * self.prior
        mass /= mass.sum()
        errors = self.means - self.fitted
        added = (errors.T * mass) @ errors + np.diag(mass @ self.variances - self.fitted_variances)
        return self.directions @ added @ self.directions.T


def scan_smooth(point: Point, smooth: Block, *, restricted: bool) -> Scan:
    """`restricted` integrates the fixed coefficients out; otherwise they are maximised over."""
    span, place, gram = smooth.span, smooth.places[0, 0], point.solver.gram
    removed = np.where(np.arange(point.theta.size) == place, 0.0, point.theta)
    without = Solver(point.solver.curvature, removed, like=point.solver)
    directions, precision = _conditional(without, span, with_fixed=True)
    eigenvalues, vectors = np.linalg.eigh(precision)
    eigenvalues = np.maximum(eigenvalues, 0)
    fitted = point.coefficients[span] @ vectors
    # Under ML a determinant's share in the optimum leaves the fixed columns some score.
    score, fixed = point.projected, slice(point.layout.n_fixed)
    pull = eigenvalues * fitted + (score[span] + score[fixed] @ directions[fixed]) @ vectors

    sd, unit = abs(point.theta[place]), np.trace(gram[span, span]) ** -0.5
    sds = unit * np.sinh(np.linspace(0, np.arcsinh(30 * max(sd / unit, 100)), _GRID))
    variances = sds[:, None] ** 2 / (1 + sds[:, None] ** 2 * eigenvalues)
    spectrum = eigenvalues
    if not restricted:
        spectrum = np.linalg.eigvalsh(_conditional(without, span, with_fixed=False)[1]).clip(0)
    penalty = np.log1p(sds[:, None] ** 2 * spectrum).sum(axis=1)
    sizes = sds * np.sqrt(point.layout.mean_squares[span].sum())
    edges = np.concatenate([sizes[:1], (sizes[:-1] + sizes[1:]) / 2, sizes[-1:]])
    return Scan(
        sds=sds,
        prior=np.diff(np.arctan(edges / _PRIOR_SCALE)),
        log_likelihood=0.5 * (variances @ pull**2 / point.scale - penalty),
        directions=directions @ vectors,
        means=variances * pull,
        variances=point.scale * variances,
        fitted=fitted,
        fitted_variances=point.scale * sd**2 / (1 + sd**2 * eigenvalues),
    )


def _conditional(without: Solver, span: slice, *, with_fixed: bool) -> tuple[Floats, Floats]:
    """How the remainder follows the smooth's coefficients (r, k), and their precision (k, k)."""
    directions = -without.covariance(with_fixed) @ without.gram[:, span]
    directions[span] = np.eye(span.stop - span.start)
    return directions, without.gram[span] @ directions
