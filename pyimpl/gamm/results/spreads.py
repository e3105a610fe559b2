"""Several estimates with their uncertainty: normal about an optimum, or sampled."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import special

from pyimpl.arrays import Floats
from pyimpl.errors import InputError
from pyimpl.gamm.families import Family

_IDENTITY = Family("gaussian", "identity")


class Spread(Protocol):
    """m quantities. Every array is (m,)."""

    @property
    def estimate(self) -> Floats: ...

    @property
    def se(self) -> Floats: ...

    def interval(self, alpha: float) -> tuple[Floats, Floats]: ...

    def p_values(self) -> Floats:
        """Two-sided, against zero on the linear predictor's scale."""

    def as_means(self, family: Family) -> "Spread":
        """The same quantities through the inverse link."""


@dataclass(frozen=True)
class Normal:
    """Normal on the linear predictor's scale, or Student's t where `df` is finite.

    `variance` is called only when needed, so that point estimates cost no second derivatives.
    """

    centre: Floats
    variance: Callable[[], Floats]
    df: float
    family: Family = _IDENTITY

    @cached_property
    def _sd(self) -> Floats:
        return np.sqrt(np.maximum(self.variance(), 0))

    @property
    def estimate(self) -> Floats:
        return self.family.mean(self.centre)

    @property
    def se(self) -> Floats:
        return self.family.mean_slope(self.centre) * self._sd

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        reach = -_t_quantile(self.df, alpha / 2) * self._sd
        with np.errstate(over="ignore"):
            return self.family.mean(self.centre - reach), self.family.mean(self.centre + reach)

    def p_values(self) -> Floats:
        return 2 * special.stdtr(self.df, -np.abs(standardised(self.centre, self._sd)))

    def as_means(self, family: Family) -> "Normal":
        return replace(self, family=family)


@dataclass(frozen=True)
class Sample:
    """Posterior draws, (draws, m), summarised by medians, SDs and equal-tailed intervals."""

    draws: Floats
    family: Family = _IDENTITY

    @cached_property
    def _sorted(self) -> Floats:
        """One vectorised sort is several times as fast as `np.quantile`'s partitions."""
        return np.sort(self.draws, axis=0)

    def _quantile(self, level: float) -> Floats:
        place = level * (len(self.draws) - 1)
        below, above = self._sorted[math.floor(place)], self._sorted[math.ceil(place)]
        return self.family.mean(below + place % 1 * (above - below))

    @property
    def estimate(self) -> Floats:
        return self._quantile(0.5)

    @property
    def se(self) -> Floats:
        return self.family.mean(self.draws).std(axis=0, ddof=1)

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        return self._quantile(alpha / 2), self._quantile(1 - alpha / 2)

    def p_values(self) -> Floats:
        # Counting one draw more on each side keeps a finite sample from claiming zero.
        fewer = np.minimum((self.draws >= 0).sum(axis=0), (self.draws <= 0).sum(axis=0))
        return np.minimum(2 * (fewer + 1) / (len(self.draws) + 1), 1)

    def as_means(self, family: Family) -> "Sample":
        return replace(self, family=family)


def tabulate(spread: Spread, alpha: float) -> pd.DataFrame:
    """The columns estimate, se, lower and upper."""
    lower, upper = spread.interval(checked_alpha(alpha))
    return pd.DataFrame(
        {"estimate": spread.estimate, "se": spread.se, "lower": lower, "upper": upper}
    )


def checked_alpha(alpha: float) -> float:
    if not 0 < alpha < 1:
        raise InputError(f"alpha={alpha!r} is not between 0 and 1; use 0.05 for 95% intervals.")
    return alpha


def standardised(values: Floats, sd: Floats) -> Floats:
    """`values / sd`, and zero for a quantity that is known exactly."""
    return values / np.where(sd == 0, np.inf, sd)


def _t_quantile(df: float, probability: float) -> float:
    return float(special.ndtri(probability) if np.isinf(df) else special.stdtrit(df, probability))
