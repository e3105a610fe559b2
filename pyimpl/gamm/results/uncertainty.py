"""All that a result needs to know about its parameters, whichever way they were estimated."""

from typing import Literal, Protocol

from pyimpl.arrays import Floats
from pyimpl.formula import Matrices
from pyimpl.gamm.families import Family
from pyimpl.gamm.results.spreads import Spread

Kind = Literal["cluster", "typical", "population"]


class Uncertainty(Protocol):
    """Implemented by `Gaussian` for likelihood fits and by `Draws` for posteriors.

    There are d coefficients. `conditional` asks to hold the variances at their estimates (True)
    or to allow for their error (False); None is the estimator's own convention.
    """

    @property
    def rows_at_once(self) -> int:
        """How many rows `predictor` may be given, so that its arrays stay small."""

    def covariance(self, conditional: bool | None) -> Floats:
        """Of the coefficients, (d, d)."""

    def combinations(self, rows: Floats, conditional: bool | None) -> Spread:
        """The linear combinations `rows @ coefficients`, for (m, d) rows."""

    def errors(self, rows: Floats, conditional: bool | None) -> Floats:
        """Joint draws of those combinations about their estimates, (draws, m); repeatable."""

    def predictor(
        self, matrices: Matrices, family: Family, kind: Kind, conditional: bool | None
    ) -> Spread:
        """Each row's mean, on the linear predictor's scale."""

    def variances(self) -> Floats:
        """Of each effect of each random term, then of each smooth, then an estimated scale."""

    def variance_limits(self, alpha: float) -> Floats:
        """(variances, 2); NaN where there is no interval."""

    def correlations(self) -> tuple[Floats, ...]:
        """(q, q) for each random term; NaN beside a variance of zero."""

    def effects(self) -> tuple[Floats, ...]:
        """(levels, q) for each random term."""

    def effect_errors(self) -> tuple[Floats, ...]:
        """The standard errors of `effects`."""
