"""Checked data, with ties collapsed to counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Bools, Floats
from pyimpl.errors import DataError
from pyimpl.mixture.distribution import UNBOUNDED, Bounds, checked_bounds
from pyimpl.mixture.outliers import refuse_outliers

LEAST_SIZE = 10
LEAST_DISTINCT = 3


@dataclass(frozen=True, eq=False)
class Sample:
    """Rising distinct `values` and how often each occurs. `dropped` counts the rest by reason."""

    values: Floats
    counts: Floats
    bounds: Bounds = UNBOUNDED
    name: str = "value"
    dropped: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def n(self) -> int:
        return round(self.counts.sum())

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.counts))

    @cached_property
    def sd(self) -> float:
        return float(np.sqrt(np.average((self.values - self.mean) ** 2, weights=self.counts)))

    @cached_property
    def gap(self) -> float:
        """The smallest gap between distinct values; 0.3 and 0.1 + 0.2 are not distinct."""
        gaps = np.diff(self.values)
        real = gaps > 8 * np.spacing(np.abs(self.values[[0, -1]]).max())
        return float(gaps.min(where=real, initial=gaps.max()))

    @cached_property
    def is_rounded(self) -> bool:
        """Whether the values are tied on a grid, whose unit is then `gap`."""
        steps = (self.values - self.values[0]) / self.gap
        return self.n > len(self.values) and bool(np.abs(steps - np.round(steps)).max() < 1e-3)

    @cached_property
    def below(self) -> Floats:
        """(m + 1,): the count before each value, then n."""
        return np.concatenate([[0.0], np.cumsum(self.counts)])

    @property
    def extent(self) -> Bounds:
        """The observed range, widened by what rounding may hide."""
        return float(self.values[0] - self.gap / 2), float(self.values[-1] + self.gap / 2)

    def count_between(self, edges: Floats) -> Floats:
        """Counts in bins closed below. The end bins take whatever lies beyond them."""
        # A value on an edge stays in the same bin when a change of units moves it by rounding.
        inner = edges[1:-1] - 1e-9 * (edges[1] - edges[0])
        return np.diff(self.below[np.searchsorted(self.values, inner)], prepend=0, append=self.n)

    def like(self, draws: Floats) -> "Sample":
        """Simulated values as a sample with these bounds, rounded to the same unit if any."""
        if self.is_rounded:
            rounded = self.values[0] + self.gap * np.round((draws - self.values[0]) / self.gap)
            draws = np.clip(rounded, *self.bounds)
        values, counts = np.unique(draws, return_counts=True)
        return Sample(values, counts.astype(float), self.bounds, self.name)


def build_sample(
    values: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    missing: ArrayLike = (),
    keep_outliers: bool = False,
) -> Sample:
    """Drop and count missing values, collapse ties, and refuse what would distort a fit."""
    limits = checked_bounds(bounds)
    x = _numbers(values, "values")
    counts = None if weights is None else _counts(weights, values, np.isnan(x))
    unusable = {"missing": np.isnan(x)}
    for code in _numbers(np.ravel(missing), "missing-value codes"):
        unusable[f"coded {code:.15g}"] = x == code
    sizes = {
        why: (rows if counts is None else counts[rows]).sum() for why, rows in unusable.items()
    }
    used = ~np.logical_or.reduce(list(unusable.values()))
    if counts is None:
        distinct, totals = np.unique(x[used], return_counts=True)
    else:
        used &= counts > 0
        distinct, position = np.unique(x[used], return_inverse=True)
        totals = np.bincount(position, counts[used])
    name = getattr(values, "name", None)
    dropped = {why: int(size) for why, size in sizes.items() if size}
    sample = Sample(
        distinct, totals.astype(float), limits, "value" if name is None else str(name), dropped
    )
    _check(sample)
    if not keep_outliers:
        refuse_outliers(sample.values, sample.counts)
    return sample


def _numbers(given: Any, what: str) -> Floats:
    if np.ndim(given) == 2 and np.shape(given)[1] == 1:
        given = np.asanyarray(given)[:, 0]
    if np.ndim(given) != 1:
        raise DataError(f"The {what} have shape {np.shape(given)}; give one column of numbers.")
    column = pd.Series(given, copy=False)
    if column.dtype.kind in "mMc":
        raise DataError(f"The {what} are of type {column.dtype}; give real numbers.")
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (unread := np.isnan(numbers) & column.notna().to_numpy()).any():
        raise DataError(
            f"The {what} include {column[unread].iloc[0]!r}, which is not a number; "
            "correct it or leave it empty."
        )
    return numbers


def _counts(weights: ArrayLike, values: ArrayLike, empty: Bools) -> Floats:
    counts = _numbers(weights, "weights")
    if len(counts) != (size := len(empty)):
        raise DataError(f"There are {len(counts)} weights for {size} values; give one for each.")
    labelled = [part.index for part in (weights, values) if isinstance(part, pd.Series)]
    if len(labelled) == 2 and not labelled[0].equals(labelled[1]):
        raise DataError("The weights and the values have different indexes; align them first.")
    counts = np.where(empty & np.isnan(counts), 0, counts)  # an empty row of a table
    whole = np.isfinite(counts) & (counts >= 0) & np.isclose(counts, counts.round(), 0, 1e-8)
    if not whole.all():
        raise DataError(
            f"The weight {counts[~whole][0]:.15g} is not a count; weights say how often each value "
            "occurs, so give whole numbers of 0 or more, never survey weights."
        )
    return counts.round()


def _check(sample: Sample) -> None:
    values = sample.values
    if (huge := np.abs(values) > 1e100).any():
        raise DataError(f"The value {values[huge][0]:g} is too large to fit; correct or remove it.")
    if sample.n < LEAST_SIZE:
        raise DataError(
            f"Too few usable values ({sample.n}) to fit a mixture; give at least {LEAST_SIZE}."
        )
    if len(values) == 1 or np.ptp(values) <= 1e-14 * np.abs(values).max():
        raise DataError(
            f"The values are constant at {values[0]:g}; a mixture needs values that vary."
        )
    if len(values) < LEAST_DISTINCT:
        raise DataError(
            f"The only values are {values[0]:g} and {values[1]:g}; a normal mixture needs "
            f"measurements with at least {LEAST_DISTINCT} distinct values."
        )
    if np.ptp(values) < 1e-100:
        raise DataError(f"The values span only {np.ptp(values):g}; give them in a smaller unit.")
    lower, upper = sample.bounds
    if (outside := (values < lower) | (values > upper)).any():
        furthest = values[0] if lower - values[0] > values[-1] - upper else values[-1]
        raise DataError(
            f"The bounds {lower:g} to {upper:g} exclude {sample.counts[outside].sum():,.0f} of the "
            f"values, such as {furthest:.15g}; bounds say where the data were cut off, so filter "
            "the rows to that range first (--where on the command line) or widen the bounds."
        )
