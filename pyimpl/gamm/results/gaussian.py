"""The uncertainty of a likelihood fit: normal about the optimum."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.formula import Matrices
from pyimpl.gamm.effects import EffectUncertainty
from pyimpl.gamm.estimate import Inference
from pyimpl.gamm.families import Family
from pyimpl.gamm.results import clusters
from pyimpl.gamm.results.spreads import Normal, standardised
from pyimpl.gamm.results.uncertainty import Kind
from pyimpl.threads import one_blas_thread

# Leaves about 0.3% of Monte Carlo error in the width of a 95% simultaneous band.
_SIMULATIONS = 40_000
_DIFFERENCE_STEP = 1e-4
_ROWS_AT_ONCE = 4_000


@dataclass(frozen=True, eq=False)
class Gaussian:
    """See `Uncertainty` for the methods, and `Estimate` for the arrays.

    Attributes:
        conditional: The estimator's convention for standard errors.
        df: Of t and F statistics; infinite where the scale is known.
    """

    coefficients: Floats
    conditional_covariance: Floats
    theta: Floats
    scale: float
    scale_estimated: bool
    term_covariances: tuple[Floats, ...]
    cluster_effects: tuple[Floats, ...]
    conditional: bool
    df: float
    inference: Inference
    _limits: dict[float, Floats] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def total_covariance(self) -> Floats:
        with one_blas_thread():
            return self.inference.total_covariance()

    @cached_property
    def effect_uncertainty(self) -> EffectUncertainty:
        with one_blas_thread():
            return self.inference.effect_uncertainty()

    @property
    def rows_at_once(self) -> int:
        return _ROWS_AT_ONCE

    @property
    def smooth_sds(self) -> Floats:
        """On the linear predictor's scale."""
        sizes = [len(covariance) for covariance in self.term_covariances]
        return np.sqrt(self.scale) * np.abs(self.theta[sum(q * (q + 1) // 2 for q in sizes) :])

    def profile_limits(self, alpha: float) -> Floats:
        if alpha not in self._limits:
            with one_blas_thread():
                self._limits[alpha] = self.inference.variance_intervals(1 - alpha)
        return self._limits[alpha]

    def covariance(self, conditional: bool | None) -> Floats:
        if self.conditional if conditional is None else conditional:
            return self.conditional_covariance
        d = len(self.coefficients)
        return self.total_covariance[:d, :d]

    def combinations(self, rows: Floats, conditional: bool | None) -> Normal:
        return Normal(
            rows @ self.coefficients,
            lambda: _quadratic(rows, self.covariance(conditional)),
            self.df,
        )

    def errors(self, rows: Floats, conditional: bool | None) -> Floats:
        used = np.flatnonzero(rows.any(axis=0))
        covariance = self.covariance(conditional)[np.ix_(used, used)]
        # The root of the correlations is accurate whatever the columns' units.
        sd = np.sqrt(np.diag(covariance))
        values, vectors = np.linalg.eigh(standardised(covariance, np.outer(sd, sd)))
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T * sd
        generator = np.random.default_rng(0)
        draws = generator.standard_normal((_SIMULATIONS, len(used)))
        if np.isfinite(self.df):
            draws /= np.sqrt(generator.chisquare(self.df, (_SIMULATIONS, 1)) / self.df)
        return draws @ (root @ rows[:, used].T)

    def predictor(
        self, matrices: Matrices, family: Family, kind: Kind, conditional: bool | None
    ) -> Normal:
        eta = matrices.columns @ self.coefficients + matrices.offset
        if kind == "cluster":
            return Normal(
                eta + clusters.own_effects(matrices, self.cluster_effects),
                lambda: self._cluster_variance(matrices, conditional),
                self.df,
            )
        if kind == "population":
            sd = np.sqrt(clusters.effect_variance(matrices, self.term_covariances))
            return Normal(
                clusters.averaged_predictor(family, eta, sd),
                lambda: self._population_variance(matrices, family, eta, sd, conditional),
                self.df,
            )
        return Normal(
            eta, lambda: _quadratic(matrices.columns, self.covariance(conditional)), self.df
        )

    def variances(self) -> Floats:
        terms = [np.diag(covariance) for covariance in self.term_covariances]
        return np.concatenate([*terms, self.smooth_sds**2, [self.scale] * self.scale_estimated])

    def variance_limits(self, alpha: float) -> Floats:
        effects = sum(len(covariance) for covariance in self.term_covariances)
        smooths = [effects] * len(self.smooth_sds)
        return np.insert(self.profile_limits(alpha), smooths, np.nan, axis=0)

    def correlations(self) -> tuple[Floats, ...]:
        return tuple(clusters.correlation(covariance) for covariance in self.term_covariances)

    def effects(self) -> tuple[Floats, ...]:
        return self.cluster_effects

    def effect_errors(self) -> tuple[Floats, ...]:
        return tuple(self.effect_uncertainty.standard_errors())

    def _cluster_variance(self, matrices: Matrices, conditional: bool | None) -> Floats:
        seen = self.effect_uncertainty.predictor_variance(matrices, self.covariance(conditional))
        return seen + clusters.effect_variance(matrices, self.term_covariances, unseen_only=True)

    def _population_variance(
        self, matrices: Matrices, family: Family, eta: Floats, sd: Floats, conditional: bool | None
    ) -> Floats:
        """The delta method in the coefficients and, unless held, the random terms' factors."""

        def slope(along_eta: float, along_sd: float) -> Floats:
            ahead = clusters.averaged_predictor(family, eta + along_eta, sd + along_sd)
            behind = clusters.averaged_predictor(family, eta - along_eta, sd - along_sd)
            return ((ahead - behind) / (2 * _DIFFERENCE_STEP))[:, None]

        gradient = slope(_DIFFERENCE_STEP, 0) * matrices.columns
        if conditional:
            return _quadratic(gradient, self.conditional_covariance)
        gradient = np.hstack([gradient, slope(0, _DIFFERENCE_STEP) * self._sd_slopes(matrices, sd)])
        size = gradient.shape[1]
        return _quadratic(gradient, self.total_covariance[:size, :size])

    def _sd_slopes(self, matrices: Matrices, sd: Floats) -> Floats:
        """∂sd/∂theta over the random terms' part of theta, where sd² = scale · Σ |Λ'z|²."""
        slopes, start = [], 0
        for term in matrices.random:
            q = term.columns.shape[1]
            column, row = np.triu_indices(q)
            factor = np.zeros((q, q))
            factor[row, column] = self.theta[start : start + len(row)]
            slopes.append(term.columns[:, row] * (term.columns @ factor)[:, column])
            start += len(row)
        return self.scale * standardised(np.hstack(slopes), sd[:, None])


def _quadratic(rows: Floats, covariance: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows @ covariance, rows)
