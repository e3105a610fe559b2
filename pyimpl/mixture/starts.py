"""Starting points for k components. Each is a theta whose shares need not sum to one."""

from collections.abc import Iterator

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.mixture.kernels.scan import excesses
from pyimpl.mixture.likelihood import Likelihood

SCAN_CELLS = 128

# Two parts with about the parent's mean and variance, in its SDs. Lopsided parts reach more
# optima than equal ones, which start on a flat ridge.
LEFT = np.array([[np.log(0.2), -1.0, np.log(0.55)], [np.log(0.8), 0.25, np.log(0.93)]])
RIGHT = LEFT * (1, -1, 1)


def split(parent: Floats, j: int, parts: Floats) -> Floats:
    """Replace component j by two."""
    pair = parent[j] + parts * (1.0, np.exp(parent[j, 2]), 1.0)
    return np.concatenate([parent[:j], pair, parent[j + 1 :]])


def splits(parent: Floats) -> Iterator[Floats]:
    for j in range(len(parent)):
        yield split(parent, j, LEFT)
        yield split(parent, j, RIGHT)


def merges(theta: Floats) -> Iterator[Floats]:
    """Replace each pair of neighbours by one component with the same mean and variance."""
    theta = theta[np.argsort(theta[:, 1])]
    for j in range(len(theta) - 1):
        shares, means = np.exp(theta[j : j + 2, 0]), theta[j : j + 2, 1]
        mean = shares @ means / shares.sum()
        variance = shares @ (np.exp(2 * theta[j : j + 2, 2]) + (means - mean) ** 2) / shares.sum()
        merged = [[np.log(shares.sum()), mean, np.log(variance) / 2]]
        yield np.concatenate([theta[:j], merged, theta[j + 2 :]])


class Starts:
    """The starts that look at the data."""

    def __init__(self, likelihood: Likelihood, generator: np.random.Generator) -> None:
        self._likelihood, self._generator = likelihood, generator
        points, ends = likelihood.points, likelihood.cell_ends(SCAN_CELLS)
        inner = (points[ends[:-1] - 1] + points[ends[:-1]]) / 2
        margin = likelihood.gap / 2
        self._edges = np.concatenate([[points[0] - margin], inner, [points[-1] + margin]])
        self._below = likelihood.sample.below[np.append(0, ends)]

    def insertions(self, parent: Floats, picks: int) -> Iterator[Floats]:
        """Add a component where the parent expects too few values, `picks` times at each scale."""
        lower, upper = self._likelihood.lower, self._likelihood.upper
        for _, share, centre, length in excesses(
            self._edges, self._below, lower, upper, parent, picks
        ).tolist():
            sd = max(length, self._likelihood.gap) / 3
            yield np.concatenate([parent, [[np.log(1.3 * share), centre, np.log(sd)]]])

    def partitions(self, k: int, count: int) -> Iterator[Floats]:
        """Cut the sample at random into k runs, and give each a component."""
        cells = np.arange(len(self._edges))
        cuts = np.sort(self._generator.uniform(0, cells[-1], (count, k + 1)))
        cuts[:, 0], cuts[:, -1] = 0, cells[-1]
        edges, below = np.interp(cuts, cells, self._edges), np.interp(cuts, cells, self._below)
        means = np.interp((below[:, 1:] + below[:, :-1]) / 2, self._below, self._edges)
        sds = np.diff(edges) * self._generator.uniform(0.2, 0.8, (count, k)) + self._likelihood.gap
        yield from np.stack([np.log(np.diff(below)), means, np.log(sds)], axis=-1)
