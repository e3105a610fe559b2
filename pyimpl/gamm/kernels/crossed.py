"""The crossed factors' share in `remainder`'s products, through the cells that hold any row.

For a cluster, S = left'R has `dense` (a, d) in the design's columns, and one a-vector for each
crossed column that its rows touch. The cost is the square of that number, not of all the columns.
"""

from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.compiled import kernel


class Cells(NamedTuple):
    """Cluster c has cells starts[c] to starts[c + 1], in the rising remainder columns `places`.

    Row i has the entries `values[i]` in the cells `slots[i]`; both are (n, Q).
    """

    starts: Ints
    places: Ints
    slots: Ints
    values: Floats


@kernel
def _sum_cells(cells: Cells, left: Floats) -> Floats:
    sums = np.zeros((cells.places.size, left.shape[1]))
    for i in range(left.shape[0]):
        for entry in range(cells.slots.shape[1]):
            cell, value = np.uint64(cells.slots[i, entry]), cells.values[i, entry]
            for a in range(left.shape[1]):
                sums[cell, a] += value * left[i, a]
    return sums


@kernel
def add_square(cells: Cells, left: Floats, dense: Floats, total: Floats) -> None:
    """Add each cluster's S'S to the crossed rows of `total` (r, r), up to the diagonal."""
    sums = _sum_cells(cells, left)
    for c in range(dense.shape[0]):
        first = np.uint64(cells.starts[c])
        for cell in range(first, np.uint64(cells.starts[c + 1])):
            row = np.uint64(cells.places[cell])
            for a in range(left.shape[1]):
                weight = sums[cell, a]
                for column in range(dense.shape[2]):
                    total[row, column] += weight * dense[c, a, column]
                for other in range(first, cell + np.uint64(1)):
                    total[row, np.uint64(cells.places[other])] += weight * sums[other, a]


@kernel
def spread_covariance(
    cells: Cells, left: Floats, dense: Floats, covariance: Floats, on_dense: Floats
) -> Floats:
    """S `covariance`, but for the dense columns' own block, which `on_dense` (m, a, d) holds.

    Adds its dense columns to `on_dense`, and returns the rows' crossed entries times the rest.
    """
    sums = _sum_cells(cells, left)
    on_cells = np.empty(sums.shape)
    for c in range(dense.shape[0]):
        first, stop = np.uint64(cells.starts[c]), np.uint64(cells.starts[c + 1])
        for cell in range(first, stop):
            row = np.uint64(cells.places[cell])
            for a in range(left.shape[1]):
                total, weight = 0.0, sums[cell, a]
                for column in range(dense.shape[2]):
                    total += covariance[row, column] * dense[c, a, column]
                    on_dense[c, a, column] += weight * covariance[row, column]
                for other in range(first, stop):
                    total += covariance[row, np.uint64(cells.places[other])] * sums[other, a]
                on_cells[cell, a] = total
    products = np.zeros(left.shape)
    for i in range(left.shape[0]):
        for entry in range(cells.slots.shape[1]):
            slot, value = np.uint64(cells.slots[i, entry]), cells.values[i, entry]
            for a in range(left.shape[1]):
                products[i, a] += value * on_cells[slot, a]
    return products
