"""Estimates and intervals pooled over samples: equations 6 to 8 of Charnigo et al. (2010)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Floats
from pyimpl.errors import Diagnosis
from pyimpl.mixture import summaries
from pyimpl.mixture.distribution import NormalMixture

BASE_MULTIPLIER = 2.5  # the paper's C₀, calibrated to 95%
OTHER_MODE = 0.2  # a matched cost above this share of p + q marks another optimum
BIAS_SAMPLES = 5
MANY_LEFT_OUT = 0.2


def overlap_multiplier(samples: int, fraction: float, base: float = BASE_MULTIPLIER) -> float:
    """Equation 8: C for `samples` samples, each a `fraction` of the population."""
    if fraction == 0:
        return base
    return base * float(np.sqrt(fraction * samples / (1 - (1 - fraction) ** samples)))


def pooled_interval(
    mean: ArrayLike,
    sd: ArrayLike,
    bias: ArrayLike,
    samples: int,
    fraction: float,
    base: float = BASE_MULTIPLIER,
) -> tuple[Floats, Floats]:
    """Equation 7: mean ± (bias + C sd / √samples). With no bias it is equation 6."""
    reach = np.add(
        bias, np.multiply(sd, overlap_multiplier(samples, fraction, base) / samples**0.5)
    )
    return np.subtract(mean, reach), np.add(mean, reach)


@dataclass(frozen=True, eq=False, repr=False)
class PooledMixture(NormalMixture):
    """The mean of matched estimates, as a distribution, with the paper's intervals."""

    estimates: Floats  # (samples used, k, 3)
    bias: Floats  # (k, 3)
    left_out: int
    fraction: float
    diagnoses: tuple[Diagnosis, ...]

    @property
    def table(self) -> pd.DataFrame:
        """Table 2, by component and parameter: estimate, sd, bias, lower and upper."""
        columns = {"estimate": self.parameters, "sd": self._spread, "bias": self.bias}
        table = pd.DataFrame({name: part.ravel() for name, part in columns.items()})
        return table.set_axis(self.parameter_labels).join(self.conf_int())

    def conf_int(self, base: float = BASE_MULTIPLIER, *, bias: bool = True) -> pd.DataFrame:
        """Limits with C₀ = `base`, cut to what a proportion or an SD can be."""
        limits = pooled_interval(
            self.parameters,
            self._spread,
            self.bias * bias,
            len(self.estimates),
            self.fraction,
            base,
        )
        possible = np.clip(limits, [0, -np.inf, 0], [1, np.inf, np.inf])
        return pd.DataFrame(possible.reshape(2, -1).T, self.parameter_labels, ["lower", "upper"])

    def summary(self) -> str:
        return summaries.of_pooled(self)

    @property
    def _spread(self) -> Floats:
        if len(self.estimates) < 2:
            return np.full((self.k, 3), np.nan)
        return self.estimates.std(axis=0, ddof=1)

    def __repr__(self) -> str:
        return f"<PooledMixture: k={self.k}, {len(self.estimates)} samples>"


class Match:
    """The pairing of a mixture's components with a reference's that costs least.

    A pair costs p + q − 2√(pq)·BC, the squared Hellinger distance between the two weighted
    densities, where BC is Bhattacharyya's coefficient.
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
        self.same_mode = bool((costs <= OTHER_MODE * (p + q))[pairs].all())
        self.parameters = mixture.parameters[pairs[1]]


def pool(
    fits: Sequence[NormalMixture],
    fraction: float,
    simulate_and_fit: Callable[[NormalMixture], NormalMixture],
) -> PooledMixture:
    """Average fits of one order, matched to their medoid, and simulate the bias."""
    by_reference = [[Match(reference, fit) for fit in fits] for reference in fits]
    matches = min(by_reference, key=lambda row: sum(match.cost for match in row))
    estimates = np.array([match.parameters for match in matches if match.same_mode])
    estimates = estimates[:, np.argsort(estimates.mean(axis=0)[:, 1])]
    proportions, means, sds = estimates.mean(axis=0).T
    mixture = NormalMixture(proportions, means, sds, fits[0].bounds)
    left_out, diagnoses = len(fits) - len(estimates), []
    if left_out > MANY_LEFT_OUT * len(fits):
        cause = (
            f"{left_out} of {len(fits)} samples reached another optimum at k = {mixture.k} and "
            f"were left out, so the intervals rest on {len(estimates)} and describe one of "
            "several competing fits."
        )
        remedy = "Use fewer components or larger samples."
        diagnoses.append(Diagnosis("few-samples-pooled", cause, remedy))
    return PooledMixture(
        **vars(mixture),
        estimates=estimates,
        bias=_bias(mixture, simulate_and_fit),
        left_out=left_out,
        fraction=fraction,
        diagnoses=tuple(diagnoses),
    )


def _bias(
    mixture: NormalMixture, simulate_and_fit: Callable[[NormalMixture], NormalMixture]
) -> Floats:
    """Mean absolute drift over five refits.

    Those that reach another optimum count too: leaving them out would hide just the uncertainty
    that leaving out such samples has already taken from the SD.
    """
    refits = [Match(mixture, simulate_and_fit(mixture)).parameters for _ in range(BIAS_SAMPLES)]
    return np.abs(refits - mixture.parameters).mean(axis=0)
