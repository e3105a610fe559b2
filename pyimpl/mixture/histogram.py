"""What a result remembers of its data: their range and counts in bins, enough to draw them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.mixture.sample import Sample


@dataclass(frozen=True, eq=False)
class Histogram:
    name: str
    edges: Floats
    counts: Floats
    dropped: Mapping[str, int]

    @property
    def n(self) -> int:
        return round(self.counts.sum())

    @property
    def centres(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def density(self) -> Floats:
        return self.counts / np.diff(self.edges) / self.n


def histogram_of(sample: Sample) -> Histogram:
    """About 2∛n equal bins, of the width that rounding and heaping disturb least.

    Bins of 100 g hold three or four whole ounces by turns, and look like a comb.
    """
    lower, upper = np.clip(sample.extent, *sample.bounds)
    target = int(np.clip(2 * np.cbrt(sample.n), 8, 80))
    has_ties = sample.n > 2 * len(sample.values)
    sizes = range(target * 3 // 4, target * 5 // 4) if has_ties else [target]
    most = max(round((upper - lower) / sample.gap), 3)
    candidates = [np.linspace(lower, upper, min(size, most) + 1) for size in sizes]
    edges = min(candidates, key=lambda edges: _roughness(sample.count_between(edges)))
    return Histogram(sample.name, edges, sample.count_between(edges), dict(sample.dropped))


def _roughness(counts: Floats) -> float:
    return float(np.mean(np.convolve(np.sqrt(counts), [1, -2, 1], "valid") ** 4))
