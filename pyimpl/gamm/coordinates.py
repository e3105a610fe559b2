"""Coordinates for theta in which a log-likelihood is close to quadratic and free of units.

Each random term's columns are first whitened by the information that a typical cluster holds.
The last diagonal entry t of a root enters only as its square, and becomes log(1 + t^2): linear in
the variance near zero, so that the gradient there says whether to leave the boundary, and
logarithmic far from it. Other entries become asinh(t), without a bound at zero to be trapped on.
"""

from dataclasses import dataclass

import numpy as np

from pyimpl.arrays import Bools, Floats, Ints
from pyimpl.gamm.layout import Layout
from pyimpl.gamm.optimiser import Box

# A variance this far below the noise counts as zero. At zero itself the gradient would be 0/0.
FLOOR = 1e-8
_STRIDE = 2.0
# As a share of the later entries of the same root.
_VANISHED = 0.05
_LARGEST_SMOOTH = 1e8


@dataclass(frozen=True)
class Coordinates:
    """theta = `units` @ t, both (theta,); `is_variance` marks the t that enter as squares."""

    units: Floats
    is_variance: Bools
    largest: Floats

    @classmethod
    def for_layout(cls, layout: Layout, weights: Floats, largest_sd: float) -> "Coordinates":
        """Units from typical working `weights`; a cluster effect's SD may reach `largest_sd`."""
        size = layout.n_theta
        units, is_variance = np.zeros((size, size)), np.zeros(size, bool)
        largest = np.full(size, _LARGEST_SMOOTH)
        for term in layout.terms:
            columns, places = term.factor.columns[:, term.effects], term.block.places
            information = (columns.T * weights) @ columns / term.factor.size
            whitener = np.linalg.cholesky(np.linalg.inv(information))
            for column in range(len(places)):
                own = places[column:, column]
                units[np.ix_(own, own)] = whitener[column:, column:]
                largest[own] = largest_sd * np.sqrt(weights.sum() / term.factor.size)
            is_variance[places[-1, -1]] = True
        squares = np.einsum("i,ij,ij->j", weights, layout.columns, layout.columns)
        for smooth in layout.smooths:
            place = smooth.places[0, 0]
            units[place, place], is_variance[place] = squares[smooth.span].sum() ** -0.5, True
        return cls(units, is_variance, largest)

    @property
    def size(self) -> int:
        return self.is_variance.size

    def theta(self, position: Floats) -> Floats:
        return self.units @ self._whitened(position)

    def jacobian(self, position: Floats) -> Floats:
        """d(theta)/d(position), (theta, theta)."""
        t = np.where(self.is_variance, np.maximum(self._whitened(position), FLOOR), 1.0)
        return self.units * np.where(self.is_variance, (1 + t**2) / (2 * t), np.cosh(position))

    def position(self, theta: Floats) -> Floats:
        box = self.box(0)
        return np.clip(self.of_whitened(np.linalg.inv(self.units) @ theta), box.lower, box.upper)

    def of_whitened(self, t: Floats) -> Floats:
        return np.where(self.is_variance, np.log1p(t**2), np.arcsinh(t))

    def box(self, others: int) -> Box:
        """The bounds, followed by none for some other parameters."""
        upper, free = self.of_whitened(self.largest), np.full(others, np.inf)
        lower = np.where(self.is_variance, FLOOR, -upper)
        stride = np.where(self.is_variance, _STRIDE, _STRIDE / 2)
        return Box(
            *(np.concatenate(pair) for pair in ((lower, -free), (upper, free), (stride, free)))
        )

    def at_zero(self, position: Floats) -> Bools:
        """The variances on their floor, and other entries that have shrunk to nothing."""
        return np.abs(position) <= np.where(self.is_variance, 2 * FLOOR, np.sqrt(FLOOR))

    def off_saddle(self, theta: Floats, places: Ints) -> Floats | None:
        """If a diagonal entry of one term's root has all but vanished, a root that can regrow it.

        That entry moves a covariance only through the entries below it, so with those small too
        the search stalls. The later effects' variance is turned into its column.
        """
        if len(places) == 1:
            return None
        whitened, used = np.linalg.solve(self.units, theta), places >= 0
        root = np.where(used, whitened[places], 0.0)
        for j in range(len(root) - 1):
            if abs(root[j, j]) < _VANISHED * np.linalg.norm(root[j + 1 :, j + 1 :]):
                turned = np.transpose(np.linalg.qr(root[j + 1 :, j:].T, mode="r"))
                root[j:, j:] = np.pad(turned, ((1, 0), (0, 1)))
                whitened[places[used]] = root[used]
                return self.units @ whitened
        return None

    def _whitened(self, position: Floats) -> Floats:
        return np.where(self.is_variance, np.sqrt(np.expm1(np.abs(position))), np.sinh(position))
