"""The parametric bootstrap likelihood-ratio test of k components against k + 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arguments import checked_count
from pyimpl.arrays import Floats
from pyimpl.errors import InputError
from pyimpl.mixture import summaries
from pyimpl.mixture.distribution import NormalMixture
from pyimpl.mixture.fitting import checked_order
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.sample import Sample, build_sample
from pyimpl.mixture.search import search


@dataclass(frozen=True, eq=False)
class OrderTest:
    """Tests of 1 against 2, 2 against 3 and so on, up to the first that is not rejected."""

    statistics: Floats  # (tests,): twice the gain in log-likelihood
    simulated: Floats  # (tests, replicates): the same under each null hypothesis
    level: float

    @property
    def table(self) -> pd.DataFrame:
        """Indexed by the null hypothesis's k: statistic and p_value."""
        columns = {
            "statistic": self.statistics,
            "p_value": _p_value(self.statistics, self.simulated),
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.statistics) + 1, name="k"))

    @property
    def k(self) -> int:
        """The first order that is not rejected, or the largest that was tried."""
        return 1 + int((self.table["p_value"] <= self.level).sum())

    def summary(self) -> str:
        return summaries.of_order_test(self)


def bootstrap_mixture_order(
    values: ArrayLike,
    max_components: int = 7,
    *,
    replicates: int = 199,
    level: float = 0.05,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    missing: ArrayLike = (),
    keep_outliers: bool = False,
    seed: int = 0,
    jobs: int = 1,
) -> OrderTest:
    """Choose the order by sequential tests at `level`.

    Each replicate is drawn from the null fit, cut and rounded as the data are, and refitted at
    both orders by the same search. `jobs` processes share the work and do not change the result.
    The other arguments are as in `select_mixture`.
    """
    from joblib import Parallel, delayed

    sample = build_sample(
        values, weights=weights, bounds=bounds, missing=missing, keep_outliers=keep_outliers
    )
    checked_count(checked_order(max_components, "max_components"), "max_components", least=2)
    if not 0 < level < 1:
        raise InputError(f"The level is {level!r}; give a number between 0 and 1, such as 0.05.")
    if (checked_count(replicates, "replicates") + 1) * level < 1:
        raise InputError(
            f"{replicates} replicates can never reject at level {level:g}; "
            f"ask for at least {np.ceil(1 / level) - 1:.0f}."
        )
    seed, jobs = checked_count(seed, "seed", least=0), checked_count(jobs, "jobs")
    likelihood = Likelihood(sample)
    fits = [found.optimum for found in search(likelihood, max_components, seed)]
    statistics, simulated = [], []
    for k, stream in enumerate(np.random.SeedSequence(seed).spawn(max_components - 1), start=1):
        null = likelihood.mixture_of(fits[k - 1].theta)
        statistics.append(2 * (fits[k].value - fits[k - 1].value))
        tasks = (delayed(_replicate)(sample, null, child) for child in stream.spawn(replicates))
        simulated.append(Parallel(jobs)(tasks))
        if _p_value(np.array(statistics), np.array(simulated))[-1] > level:
            break
    return OrderTest(np.array(statistics), np.array(simulated), level)


def _replicate(sample: Sample, null: NormalMixture, seed: np.random.SeedSequence) -> float:
    generator = np.random.default_rng(seed)
    replicate = sample.like(null.rvs(sample.n, generator))
    if len(replicate.values) == 1:  # coarse rounding left nothing for a second component to gain
        return 0.0
    *_, smaller, larger = search(Likelihood(replicate), null.k + 1, generator)
    return 2 * (larger.optimum.value - smaller.optimum.value)


def _p_value(statistics: Floats, simulated: Floats) -> Floats:
    """The data count as one replicate, so that a p-value is never zero."""
    return (1 + (simulated >= statistics[:, None]).sum(axis=1)) / (1 + simulated.shape[1])
