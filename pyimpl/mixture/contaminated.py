"""The contaminated normal model of Umbach and Wilcox (1996), for binned values.

Bin b has probability c·Φ_b + m_b: a predominant normal, plus a free mass m_b ≥ 0 in each of the
lowest L and highest U bins. The likelihood is multinomial, and BIC chooses L and U.
"""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Bools, Floats
from pyimpl.errors import DataError, InputError
from pyimpl.mixture import summaries
from pyimpl.mixture.distribution import Bounds, NormalMixture, normal_mass
from pyimpl.mixture.histogram import Histogram
from pyimpl.mixture.sample import Sample, build_sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pyimpl.mixture.results import MixtureSelection

CLEAN_BINS = 3  # about the fullest bin; fewer do not determine a normal
MOST_BINS = 120
MOST_STEPS = 200


@dataclass(frozen=True, eq=False, repr=False)
class ContaminatedNormal:
    """`residual` holds each bin's free mass. Proportions are of the values within the bounds."""

    predominant: NormalMixture
    residual: Floats
    lower_bins: int
    upper_bins: int
    llf: float
    converged: bool
    bin_width: float
    histogram: Histogram

    @property
    def mean(self) -> float:
        return float(self.predominant.means[0])

    @property
    def sd(self) -> float:
        return float(self.predominant.sds[0])

    @property
    def df(self) -> int:
        return 2 + self.lower_bins + self.upper_bins

    @property
    def bic(self) -> float:
        """Of the binned data, so not comparable with a mixture's."""
        return float(self.df * np.log(self.histogram.n) - 2 * self.llf)

    @property
    def thresholds(self) -> Bounds:
        """Where the lower residual ends and the upper one begins."""
        edges = self.histogram.edges
        return float(edges[self.lower_bins]), float(edges[-1 - self.upper_bins])

    @property
    def proportions(self) -> pd.Series:
        lower, upper = self.residual[: self.lower_bins], self.residual[self.lower_bins :]
        shares = [lower.sum(), 1 - self.residual.sum(), upper.sum()]
        return pd.Series(shares, ["lower", "predominant", "upper"], name="proportion")

    def pdf(self, x: ArrayLike) -> Floats:
        """The density, with each free mass spread evenly over its bin."""
        edges = self.histogram.edges
        steps = np.concatenate([[0], self.residual / np.diff(edges), [0]])
        closed = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
        residual = steps[np.searchsorted(closed, x, side="right")]
        return (1 - self.residual.sum()) * self.predominant.pdf(x) + residual

    def summary(self) -> str:
        return summaries.of_contaminated(self)

    def plot_against(self, selection: "MixtureSelection") -> "Figure":
        """The paper's Figure 2: this model, two components and the chosen mixture, with tails."""
        from pyimpl.mixture.plots import plot_competitors

        return plot_competitors(selection, self)

    def __repr__(self) -> str:
        return f"<ContaminatedNormal: mean {self.mean:.4g}, SD {self.sd:.4g}>"


def fit_contaminated_normal(
    values: ArrayLike,
    bin_width: float | None = None,
    *,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    missing: ArrayLike = (),
    keep_outliers: bool = False,
) -> ContaminatedNormal:
    """Fit the model with the L and U that BIC prefers.

    `bin_width` is by default the 1, 2 or 5 times a power of ten that is nearest 0.4 SD: for
    birthweights, the paper's 200 g. The other arguments are as in `select_mixture`.
    """
    sample = build_sample(
        values, weights=weights, bounds=bounds, missing=missing, keep_outliers=keep_outliers
    )
    return BinnedLikelihood(sample, bin_width).best_fit()


class BinnedLikelihood:
    """Σ nᵦ log(πᵦ) without the multinomial coefficient. The end bins reach to the bounds."""

    def __init__(self, sample: Sample, bin_width: float | None) -> None:
        self._width = _round_width(sample) if bin_width is None else bin_width
        edges = _edges(sample, self._width)
        self.histogram = Histogram(sample.name, edges, sample.count_between(edges), sample.dropped)
        self._sample = sample
        self._limits = np.concatenate([sample.bounds[:1], edges[1:-1], sample.bounds[1:]])

    def best_fit(self) -> ContaminatedNormal:
        return min(self.fits(), key=lambda fit: fit.bic)

    def fits(self) -> list[ContaminatedNormal]:
        """A fit for every L and U that leave the fullest bin and its neighbours clean."""
        counts = self.histogram.counts
        first_clean = int(np.clip(counts.argmax() - 1, 0, len(counts) - CLEAN_BINS))
        lows, highs = range(first_clean + 1), range(len(counts) - first_clean - CLEAN_BINS + 1)
        return [self.fit(low, high) for low, high in itertools.product(lows, highs)]

    def log_likelihood(self, mean: float, sd: float, residual: Floats) -> float:
        masses = self._masses(mean, sd)[0]
        probabilities = (1 - residual.sum()) * masses / masses.sum() + residual
        return float(self.histogram.counts @ np.log(probabilities))

    def fit(self, lower_bins: int, upper_bins: int) -> ContaminatedNormal:
        """Fisher scoring on log c, the mean and the log SD, with the free masses profiled out.

        As Poisson counts, a contaminated bin is fitted exactly unless the normal alone exceeds it.
        """
        counts, sample = self.histogram.counts, self._sample
        free = np.ones(len(counts), dtype=bool)
        free[lower_bins : len(counts) - upper_bins] = False
        centres, clean = self.histogram.centres, counts * ~free
        mean = np.average(centres, weights=clean)
        variance = np.average((centres - mean) ** 2, weights=clean) + self._width**2
        at = np.array([np.log(sample.n), mean, np.log(variance) / 2])
        value, expected, scores = self._profile(at, free)
        converged = False
        for _ in range(MOST_STEPS):
            binding = ~free | (expected > counts)
            gradient = scores @ ((counts - expected) * binding)
            weights = np.maximum(expected, counts) * binding  # tempers steps in underfitted tails
            step = np.linalg.lstsq((scores * weights) @ scores.T, gradient)[0]
            if converged := bool(gradient @ step < 1e-9 + 1e-15 * abs(value)):
                break
            step *= np.array([1, np.exp(at[2]), 1]) / max(np.abs(step).max(), 1)
            while (trial := self._profile(at + step, free))[0] < value - 1e-14 * abs(value):
                step /= 2
            at, (value, expected, scores) = at + step, trial
        residual = np.maximum(counts - expected, 0) * free
        residual /= residual.sum() + expected.sum()
        mean, sd = at[1], np.exp(at[2])
        return ContaminatedNormal(
            NormalMixture([1], [mean], [sd], sample.bounds),
            residual,
            lower_bins,
            upper_bins,
            self.log_likelihood(mean, sd, residual),
            converged,
            self._width,
            self.histogram,
        )

    def _masses(self, mean: float, sd: float) -> tuple[Floats, Floats]:
        z = np.clip((self._limits - mean) / sd, -37, 37)
        return np.maximum(normal_mass(z[:-1], z[1:]), 1e-290), z

    def _profile(self, at: Floats, free: Bools) -> tuple[float, Floats, Floats]:
        """The Poisson log-likelihood, the normal's expected counts, and their log's derivatives."""
        counts = self.histogram.counts
        masses, z = self._masses(at[1], np.exp(at[2]))
        expected = np.exp(at[0]) * masses
        fitted = np.where(free, np.maximum(expected, counts), expected)
        density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        scores = np.array([masses, -np.diff(density), -np.diff(z * density)]) / masses
        return float(counts @ np.log(fitted) - fitted.sum()), expected, scores


def _round_width(sample: Sample) -> float:
    target = max(0.4 * sample.sd, sample.gap)
    widths = 10 ** np.floor(np.log10(target)) * np.array([1, 2, 5, 10])
    return float(widths[np.abs(np.log(widths / target)).argmin()])


def _edges(sample: Sample, width: float) -> Floats:
    """Bins from the last multiple of half a width below the data: 500, 700... for 500 g up."""
    if not 0 < width < np.inf:
        raise InputError(f"The bin width is {width!r}; give a positive number, such as 200.")
    first = np.floor(2 * sample.values[0] / width + 1e-9) * width / 2
    bins = np.ceil((sample.values[-1] - first) / width - 1e-9)
    if not CLEAN_BINS < bins <= MOST_BINS:
        raise DataError(
            f"A bin width of {width:g} gives {bins:.0f} bins; choose one that gives "
            f"{CLEAN_BINS + 1} to {MOST_BINS}."
        )
    return np.clip(first + width * np.arange(bins + 1), *sample.bounds)
