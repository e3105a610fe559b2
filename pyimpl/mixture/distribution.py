"""A normal mixture as a probability distribution, whole or truncated."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logsumexp, ndtr, ndtri, softmax

from pyimpl.arrays import Floats
from pyimpl.errors import InputError

Bounds = tuple[float, float]
Seed = int | np.random.SeedSequence | np.random.Generator | None
UNBOUNDED: Bounds = (-np.inf, np.inf)
PARAMETERS = ("proportion", "mean", "sd")


def checked_bounds(bounds: Any) -> Bounds:
    """Read `bounds` as two rising numbers. None, for the pair or either end, means no bound."""
    if bounds is None:
        return UNBOUNDED
    try:
        lower, upper = bounds
        lower = -np.inf if lower is None else float(lower)
        upper = np.inf if upper is None else float(upper)
    except (TypeError, ValueError):
        raise InputError(f"The bounds {bounds!r} are not two numbers, as in (500, 5500).") from None
    if not lower < upper:
        raise InputError(f"The bounds {lower:g} and {upper:g} do not rise; give the lower first.")
    return lower, upper


def normal_mass(lower: Floats, upper: Floats) -> Floats:
    """The standard normal's mass between z-scores, accurate far into either tail."""
    return np.where(lower > 0, ndtr(-lower) - ndtr(-upper), ndtr(upper) - ndtr(lower))


@dataclass(frozen=True, eq=False, init=False)
class NormalMixture:
    """Components by rising mean. `proportions` are those before truncation to `bounds`."""

    proportions: Floats
    means: Floats
    sds: Floats
    bounds: Bounds

    def __init__(
        self, proportions: ArrayLike, means: ArrayLike, sds: ArrayLike, bounds: Any = None
    ) -> None:
        """The proportions are rescaled to sum to one."""
        p, mean, sd = (np.array(part, dtype=float, ndmin=1) for part in (proportions, means, sds))
        shaped = p.ndim == 1 and p.size > 0 and p.shape == mean.shape == sd.shape
        if not (shaped and np.isfinite([p, mean, sd]).all() and min(p.min(), sd.min()) > 0):
            raise InputError(
                f"Proportions {p}, means {mean} and SDs {sd} do not make a mixture; give each "
                "component a positive proportion, a finite mean and a positive SD."
            )
        if abs(p.sum() - 1) > 1e-14:  # rescaling twice would move the last digit
            p /= p.sum()
        order = np.lexsort((sd, mean))
        for name, part in (("proportions", p[order]), ("means", mean[order]), ("sds", sd[order])):
            part.flags.writeable = False
            object.__setattr__(self, name, part)
        object.__setattr__(self, "bounds", checked_bounds(bounds))

    @property
    def k(self) -> int:
        return len(self.means)

    @property
    def is_truncated(self) -> bool:
        return self.bounds != UNBOUNDED

    @property
    def parameters(self) -> Floats:
        """(k, 3): proportion, mean and SD."""
        return np.column_stack([self.proportions, self.means, self.sds])

    @property
    def proportions_within(self) -> Floats:
        """Each component's share of the values between the bounds: after truncation."""
        masses = self._masses(*self.bounds)
        return masses / masses.sum()

    @property
    def components(self) -> pd.DataFrame:
        """Proportion, mean and SD, and under truncation `proportion_within` the bounds too."""
        table = pd.DataFrame(self.parameters, index=self.labels, columns=list(PARAMETERS))
        if self.is_truncated:
            table["proportion_within"] = self.proportions_within
        return table

    @property
    def labels(self) -> pd.Index:
        return pd.RangeIndex(1, self.k + 1, name="component")

    @property
    def parameter_labels(self) -> pd.Index:
        names = ["component", "parameter"]
        return pd.MultiIndex.from_product([self.labels, PARAMETERS], names=names)

    def component_pdf(self, x: ArrayLike) -> Floats:
        """(..., k): each component's part of the density."""
        return np.exp(self._log_parts(x)) * self._inside(x)[..., None]

    def logpdf(self, x: ArrayLike) -> Floats:
        return np.where(self._inside(x), logsumexp(self._log_parts(x), axis=-1), -np.inf)[()]

    def pdf(self, x: ArrayLike) -> Floats:
        return np.exp(self.logpdf(x))

    def cdf(self, x: ArrayLike) -> Floats:
        return self._probability(self.bounds[0], np.clip(x, *self.bounds))

    def sf(self, x: ArrayLike) -> Floats:
        """1 − cdf, accurate in the upper tail."""
        return self._probability(np.clip(x, *self.bounds), self.bounds[1])

    def ppf(self, probability: ArrayLike) -> Floats:
        """Quantiles, by bisection between the components' own."""
        q = np.asarray(probability, dtype=float)
        if (wrong := (q < 0) | (q > 1)).any():
            raise InputError(f"The probability {q[wrong][0]:g} is not between 0 and 1.")
        own = self._component_quantiles(q[..., None], np.arange(self.k))
        low, high = own.min(axis=-1), own.max(axis=-1)
        for _ in range(64):
            middle = (low + high) / 2
            under = np.where(q < 0.5, self.cdf(middle) < q, self.sf(middle) > 1 - q)
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return np.select([q == 0, q == 1], self.bounds, high)[()]

    quantile = ppf

    def membership(self, x: ArrayLike) -> pd.DataFrame:
        """The probability that each value came from each component. A Series keeps its index."""
        index = x.index if isinstance(x, pd.Series) else None
        return pd.DataFrame(softmax(self._log_parts(np.ravel(x)), axis=-1), index, self.labels)

    def rvs(self, size: int, seed: Seed = None) -> Floats:
        """Random draws, all between the bounds."""
        generator = np.random.default_rng(seed)
        members = generator.choice(self.k, size, p=self.proportions_within)
        return self._component_quantiles(generator.random(size), members)

    def _z(self, x: ArrayLike) -> Floats:
        return (np.asarray(x, dtype=float)[..., None] - self.means) / self.sds

    def _inside(self, x: ArrayLike) -> Any:
        return ~(np.less(np.asarray(x), self.bounds[0]) | np.greater(np.asarray(x), self.bounds[1]))

    def _masses(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        return self.proportions * normal_mass(self._z(lower), self._z(upper))

    def _probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        return self._masses(lower, upper).sum(axis=-1) / self._masses(*self.bounds).sum()

    def _log_parts(self, x: ArrayLike) -> Floats:
        scale = self.sds * np.sqrt(2 * np.pi) * self._masses(*self.bounds).sum()
        return np.log(self.proportions / scale) - self._z(x) ** 2 / 2

    def _component_quantiles(self, q: Floats, members: Any) -> Floats:
        a, b = self._z(self.bounds)
        mass = normal_mass(a, b)[members]
        below, above = ndtr(a)[members] + q * mass, ndtr(-b)[members] + (1 - q) * mass
        z = np.copysign(ndtri(np.minimum(below, above)), below - above)
        return np.clip(self.means[members] + self.sds[members] * z, *self.bounds)
