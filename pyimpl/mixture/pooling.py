"""Estimates and intervals pooled over samples: equations 6 to 8 of Charnigo et al. (2010)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Bools, Floats
from pyimpl.errors import Diagnosis
from pyimpl.mixture import summaries
from pyimpl.mixture.distribution import Bounds, NormalMixture

BASE_MULTIPLIER = 2.5  # the paper's C₀, calibrated to 95%
OTHER_OPTIMUM = 0.2  # a matched cost above this share of p + q marks another optimum
BIAS_SAMPLES = 5
MANY_LEFT_OUT = 0.2

Refit = Callable[[NormalMixture], NormalMixture]  # simulate a sample from a mixture, and fit it


def overlap_multiplier(samples: int, fraction: float, base: float = BASE_MULTIPLIER) -> float:
    """Equation 8: C for `samples` samples, each a `fraction` of the population."""
    if fraction == 0:
        return base
    return base * float(np.sqrt(fraction * samples / (1 - (1 - fraction) ** samples)))


def pooled_interval(
    centres: ArrayLike,
    sd: ArrayLike,
    bias: ArrayLike,
    samples: int,
    fraction: float,
    base: float = BASE_MULTIPLIER,
) -> tuple[Floats, Floats]:
    """Equation 7, centre ± (bias + C sd / √samples), spanning every row of `centres`.

    With no bias it is equation 6.
    """
    reach = np.add(
        bias, np.multiply(sd, overlap_multiplier(samples, fraction, base) / samples**0.5)
    )
    return np.min(centres, axis=0) - reach, np.max(centres, axis=0) + reach


@dataclass(frozen=True, eq=False, repr=False)
class PooledMixture(NormalMixture):
    """The mean of the samples that reached one optimum, with intervals from all the samples.

    A mean across optima fits the data badly, so it is not the estimate. But the truth may lie at
    another optimum, so an interval reaches as far beyond that mean as beyond the estimate.
    """

    estimates: Floats  # (samples, k, 3)
    same_optimum: Bools  # (samples,)
    bias: Floats  # (k, 3)
    fraction: float
    diagnoses: tuple[Diagnosis, ...] = ()

    def __post_init__(self) -> None:
        for part in (self.estimates, self.same_optimum, self.bias):
            part.flags.writeable = False

    @property
    def left_out(self) -> int:
        """The number of samples that count in the intervals but not in the estimate."""
        return int((~self.same_optimum).sum())

    @property
    def table(self) -> pd.DataFrame:
        """Table 2, by component and parameter: estimate, mean_of_all, sd, bias, lower, upper."""
        return self._parts.join(self.conf_int())

    def conf_int(self, base: float = BASE_MULTIPLIER, *, bias: bool = True) -> pd.DataFrame:
        """Limits with C₀ = `base`, cut to what a proportion or an SD can be."""
        *centres, sd, allowance = self._parts.to_numpy().T.reshape(-1, self.k, 3)
        limits = pooled_interval(
            centres, sd, allowance * bias, len(self.estimates), self.fraction, base
        )
        possible = np.clip(limits, [0, -np.inf, 0], [1, np.inf, np.inf])
        return pd.DataFrame(possible.reshape(2, -1).T, self.parameter_labels, ["lower", "upper"])

    def summary(self) -> str:
        return summaries.of_pooled(self)

    @property
    def _parts(self) -> pd.DataFrame:
        parts = {
            "estimate": self.parameters,
            "mean_of_all": self.estimates.mean(axis=0),
            "sd": self.estimates.std(axis=0, ddof=1),
            "bias": self.bias,
        }
        columns = {name: part.ravel() for name, part in parts.items()}
        return pd.DataFrame(columns, self.parameter_labels)

    def __repr__(self) -> str:
        return f"<PooledMixture: k={self.k}, {len(self.estimates)} samples>"


class Match:
    """The pairing of a mixture's components with a reference's that costs least.

    A pair costs p + q − 2√(pq)·BC, the squared Hellinger distance between the two weighted
    densities, where BC is Bhattacharyya's coefficient. At another optimum the components have no
    counterparts, so `parameters` then stay in their own order, by rising mean.
    """

    def __init__(self, reference: NormalMixture, mixture: NormalMixture) -> None:
        from scipy.optimize import linear_sum_assignment

        p, q = reference.proportions_within[:, None], mixture.proportions_within
        variance = reference.sds[:, None] ** 2 + mixture.sds**2
        overlap = np.sqrt(2 * np.outer(reference.sds, mixture.sds) / variance)
        overlap *= np.exp(-((reference.means[:, None] - mixture.means) ** 2) / (4 * variance))
        costs = p + q - 2 * np.sqrt(p * q) * overlap
        pairs = linear_sum_assignment(costs)
        self.cost = float(costs[pairs].sum())
        self.same_optimum = bool((costs <= OTHER_OPTIMUM * (p + q))[pairs].all())
        self.parameters = mixture.parameters[pairs[1]] if self.same_optimum else mixture.parameters


def pool(fits: Sequence[NormalMixture], fraction: float, refit: Refit) -> PooledMixture:
    """Pool fits of one order about the optimum of their medoid, and simulate the bias."""
    by_reference = ([Match(reference, fit) for fit in fits] for reference in fits)
    matches = min(by_reference, key=lambda row: sum(match.cost for match in row))
    estimates = np.array([match.parameters for match in matches])
    same = np.array([match.same_optimum for match in matches])
    estimates[same] = estimates[same][:, np.argsort(estimates[same].mean(axis=0)[:, 1])]
    mixture = _mean(estimates[same], fits[0].bounds)
    refits = [Match(mixture, refit(mixture)).parameters for _ in range(BIAS_SAMPLES)]
    diagnoses = []
    if (~same).mean() > MANY_LEFT_OUT:
        cause = (
            f"The data support several fits with k = {mixture.k}. The estimate is that of "
            f"{same.sum()} of {len(fits)} samples, and the intervals are wide because they allow "
            "for the rest."
        )
        remedy = "Fewer components or larger samples would be better determined."
        diagnoses.append(Diagnosis("competing-optima", cause, remedy))
    return PooledMixture(
        **vars(mixture),
        estimates=estimates,
        same_optimum=same,
        bias=_drift(mixture, refits),
        fraction=fraction,
        diagnoses=tuple(diagnoses),
    )


def pool_by_rising_mean(
    fits: Sequence[NormalMixture], fraction: float, refit: Refit
) -> PooledMixture:
    """The paper's procedure, which takes every fit to be at one optimum and matches by rank."""
    estimates = np.array([fit.parameters for fit in fits])
    mixture = _mean(estimates, fits[0].bounds)
    return PooledMixture(
        **vars(mixture),
        estimates=estimates,
        same_optimum=np.ones(len(fits), dtype=bool),
        bias=_drift(mixture, [refit(mixture).parameters for _ in range(BIAS_SAMPLES)]),
        fraction=fraction,
    )


def _mean(estimates: Floats, bounds: Bounds) -> NormalMixture:
    proportions, means, sds = estimates.mean(axis=0).T
    return NormalMixture(proportions, means, sds, bounds)


def _drift(mixture: NormalMixture, refits: Sequence[Floats]) -> Floats:
    return np.abs(np.subtract(refits, mixture.parameters)).mean(axis=0)
