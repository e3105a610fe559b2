"""Products with the remainder's columns R, (n, r): the design's, then the crossed factors'.

Each is a sum over the clusters of a `factor`, or over single rows if that is None, of terms in the
cluster's S = left'R, (a, r). Neither R nor all the clusters' S is ever written out.
"""

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.kernels import blocks, crossed
from pyimpl.gamm.layout import Factor, Layout


def square(layout: Layout, factor: Factor | None, left: Floats) -> Floats:
    """The sum of S'S, (r, r), for `left` (n, a)."""
    d = layout.n_columns
    total = np.zeros((layout.n_remainder, layout.n_remainder))
    for rows, codes, size, cells in layout.pieces(factor):
        sums = blocks.gather(codes, size, left[rows], layout.columns[rows])
        stacked = sums.reshape(size * left.shape[1], d)
        total[:d, :d] += stacked.T @ stacked
        if cells:
            crossed.add_square(cells, left[rows], sums, total)
    if layout.crossed:
        blocks.mirror_lower(total)
    return total


def within(layout: Layout, factor: Factor | None, left: Floats, covariance: Floats) -> Floats:
    """Each row of R times `covariance` (r, r) times its own cluster's S', (n, a)."""
    d, products = layout.n_columns, np.zeros(left.shape)
    for rows, codes, size, cells in layout.pieces(factor):
        sums = blocks.gather(codes, size, left[rows], layout.columns[rows])
        stacked = sums.reshape(size * left.shape[1], d)
        on_dense = (stacked @ covariance[:d, :d]).reshape(sums.shape)
        if cells:
            products[rows] = crossed.spread_covariance(
                cells, left[rows], sums, covariance, on_dense
            )
        products[rows] += blocks.scatter(codes, on_dense, layout.columns[rows])
    return products


def gather(layout: Layout, factor: Factor, left: Floats) -> Floats:
    """Every cluster's S after all, (clusters, a, r)."""
    parts = [factor.gather(left, layout.columns)]
    for other in layout.crossed:
        cells, count = factor.codes * other.size + other.codes, factor.size * other.size
        sums = blocks.gather(cells, count, left, other.columns)
        table = sums.reshape(factor.size, other.size, -1, other.q).swapaxes(1, 2)
        parts.append(table.reshape(factor.size, left.shape[1], -1))
    return np.concatenate(parts, axis=2) if layout.crossed else parts[0]


class Colouring:
    """T (r, r), which takes the remainder's spherical coefficients to the real ones."""

    def __init__(self, layout: Layout, theta: Floats) -> None:
        self._scales, self._roots = np.ones(layout.n_remainder), []
        for block in layout.smooths + layout.crossed:
            if block.q == 1:
                self._scales[block.span] = theta[block.places[0, 0]]
            else:
                self._roots.append((block.span, block.root(theta)))

    def left(self, matrix: Floats, *, transpose: bool = False) -> Floats:
        """T matrix, or T' matrix, for a vector too."""
        product = (matrix.T * self._scales).T
        for span, root in self._roots:
            own = matrix[span]
            groups = own.reshape(len(own) // len(root), len(root), -1)
            product[span] = ((root.T if transpose else root) @ groups).reshape(own.shape)
        return product
