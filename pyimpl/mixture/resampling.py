"""Repeated samples from one population: votes on the order, and pooled estimates."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arguments import checked_count
from pyimpl.errors import DataError, Diagnosis, InputError
from pyimpl.mixture import summaries
from pyimpl.mixture.criteria import CRITERIA, checked_criterion, criteria_table, preferred_orders
from pyimpl.mixture.distribution import NormalMixture
from pyimpl.mixture.fitting import CUT_OFF, checked_order, select_for, warn_of
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.pooling import PooledMixture, pool
from pyimpl.mixture.sample import LEAST_DISTINCT, LEAST_SIZE, Sample, build_sample
from pyimpl.mixture.search import search

PAPER_SIZE = 50_000


@dataclass(frozen=True, eq=False)
class Resampling:
    """Fits of every order to each of several samples of `size` values."""

    fits: tuple[tuple[NormalMixture, ...], ...] = field(repr=False)  # by sample, then by order
    orders: tuple[dict[str, int], ...] = field(repr=False)  # by sample: each criterion's choice
    population: Sample = field(repr=False)
    size: int
    criterion: str
    seed: int
    diagnoses: tuple[Diagnosis, ...]

    @property
    def fraction(self) -> float:
        return self.size / self.population.n

    @property
    def votes(self) -> pd.DataFrame:
        """Table 1: how many samples prefer each k, under each criterion."""
        index = pd.RangeIndex(1, len(self.fits[0]) + 1, name="k")
        choices = pd.DataFrame(self.orders)
        votes = {name: choices[name].value_counts() for name in CRITERIA}
        return pd.DataFrame(votes, index).fillna(0).astype(int)

    @property
    def k(self) -> int:
        """The order with most votes; the smaller, in a tie."""
        return int(self.votes[self.criterion].idxmax())

    def pooled(self, k: int | None = None) -> PooledMixture:
        """Table 2: the pooled fit and its intervals, by default for the order with most votes."""
        order = self.k if k is None else checked_count(k, "k")
        if order > len(self.fits[0]):
            raise InputError(f"Cannot use k={k}; only 1 to {len(self.fits[0])} were fitted.")
        generator = np.random.default_rng([self.seed, order])

        def refit(mixture: NormalMixture) -> NormalMixture:
            sample = self.population.like(mixture.rvs(self.size, generator))
            return _fit_orders(sample, order, generator)[0][-1]

        pooled = pool([fits[order - 1] for fits in self.fits], self.fraction, refit)
        return replace(pooled, diagnoses=(*self.diagnoses, *pooled.diagnoses))

    def pooled_by_order(self) -> dict[int, PooledMixture]:
        """Table 6: the pooled fit of every order."""
        return {k: self.pooled(k) for k in range(1, len(self.fits[0]) + 1)}

    def summary(self) -> str:
        return summaries.of_votes(self)


def resample_mixture(
    values: ArrayLike,
    max_components: int = 7,
    criterion: str = "flic",
    *,
    samples: int = 25,
    size: int | None = None,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    missing: ArrayLike = (),
    keep_outliers: bool = False,
    seed: int = 0,
    jobs: int = 1,
) -> Resampling:
    """Fit `samples` overlapping samples, none of which holds the same record twice.

    `size` is by default the paper's 50,000, or half the data if that is less. `jobs` processes
    share the work and do not change the result. The other arguments are as in `select_mixture`.
    """
    from joblib import Parallel, delayed

    population = build_sample(
        values, weights=weights, bounds=bounds, missing=missing, keep_outliers=keep_outliers
    )
    criterion = checked_criterion(criterion)
    max_components = checked_order(max_components, "max_components")
    if size is None and population.n < 2 * LEAST_SIZE:
        raise DataError(
            f"{population.n} values are too few to draw samples of half of them; "
            f"give at least {2 * LEAST_SIZE}."
        )
    size = min(PAPER_SIZE, population.n // 2) if size is None else size
    if checked_count(size, "size", least=LEAST_SIZE) >= population.n:
        raise DataError(
            f"Samples of {size:,} cannot differ when there are {population.n:,} values; "
            "ask for a smaller size."
        )
    streams = np.random.SeedSequence(checked_count(seed, "seed", least=0)).spawn(
        checked_count(samples, "samples", least=2)
    )
    tasks = (delayed(_fit_part)(population, size, max_components, stream) for stream in streams)
    fits, orders = zip(*Parallel(checked_count(jobs, "jobs"))(tasks), strict=True)
    diagnoses = tuple(
        replace(found, cause="The data look cut off, and the intervals do not allow for that.")
        for found in select_for(population, max_components, criterion, seed).diagnoses
        if found.name == CUT_OFF
    )
    warn_of(diagnoses)
    return Resampling(fits, orders, population, size, criterion, seed, diagnoses)


def _fit_part(
    population: Sample, size: int, max_components: int, seed: np.random.SeedSequence
) -> tuple[tuple[NormalMixture, ...], dict[str, int]]:
    generator = np.random.default_rng(seed)
    records = generator.choice(population.n, size, replace=False, shuffle=False)
    positions = np.searchsorted(population.below, np.sort(records), side="right") - 1
    drawn, counts = np.unique(positions, return_counts=True)
    part = Sample(population.values[drawn], counts.astype(float), population.bounds)
    return _fit_orders(part, max_components, generator)


def _fit_orders(
    sample: Sample, max_components: int, generator: np.random.Generator
) -> tuple[tuple[NormalMixture, ...], dict[str, int]]:
    if len(sample.values) < LEAST_DISTINCT:
        raise DataError(
            f"A sample of {sample.n} held only the values {sample.values}; ask for a larger size."
        )
    likelihood = Likelihood(sample)
    optima = [found.optimum for found in search(likelihood, max_components, generator)]
    mixtures = tuple(likelihood.mixture_of(optimum.theta) for optimum in optima)
    table = criteria_table(mixtures, [optimum.value for optimum in optima], sample.n)
    return mixtures, preferred_orders(table)
