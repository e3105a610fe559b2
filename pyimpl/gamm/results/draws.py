"""The uncertainty of a Bayesian fit: draws from the posterior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.errors import InputError
from pyimpl.formula import Matrices
from pyimpl.gamm.families import Family
from pyimpl.gamm.results import clusters
from pyimpl.gamm.results.spreads import Sample
from pyimpl.gamm.results.uncertainty import Kind

_VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class EffectDraws:
    """Cluster effects, (T, levels, q) for each term, that go with the T draws numbered `kept`."""

    kept: Ints
    effects: tuple[Floats, ...]


@dataclass(frozen=True, eq=False)
class Draws:
    """S draws, chain after chain. See `Uncertainty` for the methods.

    Attributes:
        coefficients: (S, d).
        term_covariances: (S, q, q) for each random term.
        smooth_variances: (S, smooths).
        scale: (S,), or None where the family has none.
        draw_effects: Called at most once, since most uses of a fit need no cluster's effect.
    """

    coefficients: Floats
    term_covariances: tuple[Floats, ...]
    smooth_variances: Floats
    scale: Floats | None
    chains: int
    draw_effects: Callable[[], EffectDraws]

    @cached_property
    def effect_draws(self) -> EffectDraws:
        return self.draw_effects()

    @property
    def rows_at_once(self) -> int:
        return max(1, _VALUES_AT_ONCE // len(self.coefficients))

    @property
    def variance_draws(self) -> Floats:
        """(S, variances), in the order of `variances`."""
        terms = [np.diagonal(draws, axis1=1, axis2=2) for draws in self.term_covariances]
        scale = [] if self.scale is None else [self.scale]
        return np.column_stack([*terms, self.smooth_variances, *scale])

    def covariance(self, conditional: bool | None) -> Floats:
        _refuse(conditional)
        return np.atleast_2d(np.cov(self.coefficients, rowvar=False))

    def combinations(self, rows: Floats, conditional: bool | None) -> Sample:
        _refuse(conditional)
        return Sample(_combined(self.coefficients, rows))

    def errors(self, rows: Floats, conditional: bool | None) -> Floats:
        sample = self.combinations(rows, conditional)
        return sample.draws - sample.estimate

    def predictor(
        self, matrices: Matrices, family: Family, kind: Kind, conditional: bool | None
    ) -> Sample:
        _refuse(conditional)
        kept = self.effect_draws.kept if kind == "cluster" else slice(None)
        eta = _combined(self.coefficients[kept], matrices.columns) + matrices.offset
        if kind == "population":
            sd = np.sqrt(clusters.effect_variance(matrices, self.term_covariances))
            return Sample(clusters.averaged_predictor(family, eta, sd))
        if kind == "cluster":
            covariances = [draws[kept] for draws in self.term_covariances]
            sd = np.sqrt(clusters.effect_variance(matrices, covariances, unseen_only=True))
            # One new cluster a draw, shared by the rows, so that no row depends on its neighbours.
            new = np.random.default_rng(0).standard_normal((len(eta), 1))
            own = clusters.own_effects(matrices, self.effect_draws.effects)
            return Sample(eta + own + sd * new)
        return Sample(eta)

    def variances(self) -> Floats:
        return Sample(self.variance_draws).estimate

    def variance_limits(self, alpha: float) -> Floats:
        return np.column_stack(Sample(self.variance_draws).interval(alpha))

    def correlations(self) -> tuple[Floats, ...]:
        return tuple(Sample(clusters.correlation(d)).estimate for d in self.term_covariances)

    def effects(self) -> tuple[Floats, ...]:
        return tuple(Sample(draws).estimate for draws in self.effect_draws.effects)

    def effect_errors(self) -> tuple[Floats, ...]:
        return tuple(Sample(draws).se for draws in self.effect_draws.effects)


def _combined(coefficients: Floats, rows: Floats) -> Floats:
    """(draws, m), with each combination's draws together in memory, ready to be sorted."""
    return (rows @ coefficients.T).T


def _refuse(conditional: bool | None) -> None:
    if conditional:
        raise InputError(
            "conditional=True does not apply to a posterior, which always averages over the "
            "variances; leave it out."
        )
