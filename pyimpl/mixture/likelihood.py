"""One sample's likelihood, in standard units: values, climbs and observed information."""

from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.mixture.distribution import NormalMixture, normal_mass
from pyimpl.mixture.kernels.admissible import is_admissible
from pyimpl.mixture.kernels.ascent import climb
from pyimpl.mixture.kernels.grid import condense, grid_for
from pyimpl.mixture.kernels.likelihood import evaluate, truncated_moments
from pyimpl.mixture.sample import Sample

WORKING_POINTS = 4096  # a sample with more distinct values is condensed once for the search
INFORMATION_WIDTH = 0.01  # bins of this many SDs leave a standard error right to eight figures


class Stage(NamedTuple):
    """How carefully to climb. `width` is the bins', in SDs; 0 means the exact data."""

    width: float
    em_steps: int
    newton_steps: int
    tolerance: float


ROUGH = Stage(width=0.5, em_steps=3, newton_steps=60, tolerance=3e-3)
FINE = Stage(width=0.05, em_steps=0, newton_steps=300, tolerance=1e-7)
EXACT = Stage(width=0.0, em_steps=0, newton_steps=500, tolerance=1e-10)


class Optimum(NamedTuple):
    """Where a climb ended. `theta` is (k, 3): log share within the bounds, mean and log SD."""

    theta: Floats
    value: float
    converged: bool
    steps: int


class Likelihood:
    """The sample is centred and scaled, so that nothing depends on its units."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.points = (sample.values - sample.mean) / sample.sd
        self.lower, self.upper = ((bound - sample.mean) / sample.sd for bound in sample.bounds)
        self.gap = sample.gap / sample.sd
        self._exact = self._working = (self.points, sample.counts)
        if len(self.points) > WORKING_POINTS:
            self._working = condense(*self._exact, self.cell_ends(WORKING_POINTS // 4))

    def cell_ends(self, cells: int) -> Ints:
        """Indexes that cut the points into `cells` equal counts, and again into equal lengths."""
        size = len(self.points)
        if size <= 2 * cells:
            return np.arange(1, size + 1)
        shares = np.arange(1, cells) / cells
        by_count = np.searchsorted(self.sample.below, shares * self.sample.n)
        span = self.points[-1] - self.points[0]
        by_length = np.searchsorted(self.points, self.points[0] + shares * span + 1e-9)
        return np.unique(np.concatenate([by_count, by_length, [size]]))

    def climb(self, start: Floats, stage: Stage) -> Optimum:
        points, counts = self._working if stage.width else self._exact
        return Optimum(*climb(points, counts, self.lower, self.upper, self.gap, start, *stage))

    def admits(self, theta: Floats) -> bool:
        return is_admissible(theta, float(self.sample.n), self.gap, self.lower, self.upper, 1.0)

    def in_data_units(self, value: float) -> float:
        return float(value - self.sample.n * np.log(self.sample.sd))

    def theta_of(self, mixture: NormalMixture) -> Floats:
        """The mixture's parameters, as truncated to this sample's bounds."""
        cut = NormalMixture(mixture.proportions, mixture.means, mixture.sds, self.sample.bounds)
        means, sds = (cut.means - self.sample.mean) / self.sample.sd, cut.sds / self.sample.sd
        return np.column_stack([np.log(cut.proportions_within), means, np.log(sds)])

    def mixture_of(self, theta: Floats) -> NormalMixture:
        means, sds, sample = theta[:, 1], np.exp(theta[:, 2]), self.sample
        masses = normal_mass((self.lower - means) / sds, (self.upper - means) / sds)
        proportions = np.exp(theta[:, 0]) / masses
        return NormalMixture(
            proportions, sample.mean + sample.sd * means, sample.sd * sds, sample.bounds
        )

    def derivatives(self, theta: Floats, width: float = 0.0) -> tuple[float, Floats, Floats]:
        """The log-likelihood in standard units, its gradient (3k,) and information (3k, 3k).

        The data are condensed into bins of `width` SDs, unless that is zero.
        """
        points, counts = grid_for(*self._exact, theta, width) if width else self._exact
        gradient, information = np.empty(theta.size), np.empty((theta.size, theta.size))
        value = evaluate(points, counts, self.lower, self.upper, theta, gradient, information)
        return value, gradient, np.tril(information) + np.tril(information, -1).T

    def log_likelihood(self, mixture: NormalMixture) -> float:
        """The log-likelihood of any mixture, constants included, in the data's units."""
        return self.in_data_units(self.derivatives(self.theta_of(mixture))[0])

    def covariance(self, mixture: NormalMixture) -> Floats:
        """(3k, 3k): inverse observed information for each component's proportion, mean and SD.

        It is NaN where the information is not positive definite.
        """
        theta, k = self.theta_of(mixture), mixture.k
        information = self.derivatives(theta, INFORMATION_WIDTH)[2]
        scale = np.sqrt(np.abs(np.diag(information))) + np.finfo(float).tiny
        eigenvalues, vectors = np.linalg.eigh(information / scale / scale[:, None])
        if not eigenvalues[0] > 1e-12:
            return np.full_like(information, np.nan)
        # A proportion before truncation is its share over its mass within the bounds, rescaled.
        log_proportion = np.zeros((k, k, 3))
        jacobian = np.zeros((k, 3, k, 3))
        for j, (_, mean, log_sd) in enumerate(theta):
            _, first, second, _, _ = truncated_moments(mean, np.exp(log_sd), self.lower, self.upper)
            log_proportion[j, j] = 1, -first, 1 - second
            jacobian[j, 1, j, 1] = jacobian[j, 2, j, 2] = mixture.sds[j]
        p = mixture.proportions
        jacobian[:, 0] = np.tensordot(np.diag(p) - np.outer(p, p), log_proportion, 1)
        root = jacobian.reshape(3 * k, 3 * k) @ (vectors / scale[:, None] / np.sqrt(eigenvalues))
        return root @ root.T
