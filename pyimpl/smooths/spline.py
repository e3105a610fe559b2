"""A set of cubic splines on shared knots. In one dimension, every basis here is one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyimpl.arrays import Floats, Ints

from .kernels.cubics import write_cubics


@dataclass(frozen=True, eq=False)
class Spline:
    """`size` functions, given by their (knots, size) values and second derivatives at the knots.

    Derivatives are taken on a scale where the knots span 1, so they are free of units. Beyond
    the knots a cyclic spline repeats, and any other is a straight line.
    """

    knots: Floats
    values: Floats
    curvatures: Floats
    cyclic: bool = False

    @property
    def size(self) -> int:
        return self.values.shape[1]

    def combine(self, weights: Floats) -> "Spline":
        """The linear combinations of these functions that the columns of `weights` give."""
        return replace(self, values=self.values @ weights, curvatures=self.curvatures @ weights)

    def evaluate(self, x: Floats) -> Floats:
        """The functions at `x`, with shape (len(x), size)."""
        out = np.empty((len(x), self.size))
        self.write(x, np.ones(len(x)), out, np.arange(self.size))
        return out

    def write(self, x: Floats, multiplier: Floats, out: Floats, places: Ints) -> None:
        """Put the functions at `x`, times each row's `multiplier`, in `out[:, places]`."""
        # The kernel does not check its bounds, and a spline may come from a saved file.
        shape = (len(self.knots), len(places))
        if not (self.values.shape == self.curvatures.shape == shape and len(self.knots) > 1):
            raise ValueError("The spline's arrays do not fit together.")
        places = np.arange(out.shape[1])[places]
        start, end = self.knots[[0, -1]]
        if self.cyclic:
            x = np.where((x < start) | (x > end), start + (x - start) % (end - start), x)
        # Fresh copies have one array type, so the kernel is compiled once.
        x, multiplier = np.array(x), np.array(multiplier)
        intervals = np.searchsorted(self.knots[1:-1], x, side="right")
        write_cubics(
            self.knots, self.values, self.curvatures, x, intervals, multiplier, out, places
        )

    def roughness(self) -> Floats:
        """The (size, size) integrals of f″g″ between the end knots, exact as each f″ is linear."""
        widths = unit_widths(self.knots)[:, None]
        means = (self.curvatures[1:] + self.curvatures[:-1]) / 2
        changes = np.diff(self.curvatures, axis=0)
        return means.T @ (widths * means) + changes.T @ (widths / 12 * changes)

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Spline":
        arrays = (np.array(stored[name], np.float64) for name in ("knots", "values", "curvatures"))
        knots, values, curvatures = arrays
        return cls(knots, values, curvatures, bool(stored["cyclic"]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spline) and self.to_json() == other.to_json()


def unit_widths(knots: Floats) -> Floats:
    """The gaps between knots, as shares of their span."""
    return np.diff(knots) / (knots[-1] - knots[0])
