"""Products with the remainder's columns R, (n, r): the design's, then the crossed factors'.

A crossed factor's indicator columns are never written out. Its products go through the cells of
its table with another factor.
"""

from collections.abc import Iterator

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.gamm.kernels import blocks
from pyimpl.gamm.layout import Factor, Layout

# Rows taken at a time, so that a temporary stays in the processor's cache.
_CHUNK = 2048


def gather(layout: Layout, factor: Factor, left: Floats) -> Floats:
    """Each cluster's left' R: (n, a) -> (clusters, a, r)."""
    parts = [factor.gather(left, layout.columns)]
    for other in layout.crossed:
        cells, count = _cells(factor, other), factor.size * other.size
        sums = blocks.gather(cells, count, np.ascontiguousarray(left), other.columns)
        table = sums.reshape(factor.size, other.size, -1, other.q).swapaxes(1, 2)
        parts.append(table.reshape(factor.size, left.shape[1], -1))
    return np.concatenate(parts, axis=2) if layout.crossed else parts[0]


def scatter(layout: Layout, factor: Factor, matrices: Floats) -> Floats:
    """Each row of R times its cluster's matrix: (clusters, a, r) -> (n, a)."""
    products = factor.scatter(matrices[:, :, : layout.n_columns], layout.columns)
    for other in layout.crossed:
        table = matrices[:, :, other.span].reshape(factor.size, -1, other.size, other.q)
        products += np.einsum("iab,ib->ia", table[factor.codes, :, other.codes], other.columns)
    return products


def gram(layout: Layout, weights: Floats) -> Floats:
    """R' diag(weights) R, (r, r), for non-negative weights."""
    dense, roots = slice(layout.n_columns), np.sqrt(weights)
    total = np.zeros((layout.n_remainder, layout.n_remainder))
    for rows in _chunks(layout):
        weighted = layout.columns[rows] * roots[rows, None]
        total[dense, dense] += weighted.T @ weighted
    for factor in layout.crossed:
        sums = gather(layout, factor, factor.columns * weights[:, None])
        total[factor.span] = sums.reshape(-1, layout.n_remainder)
        total[dense, factor.span] = total[factor.span, dense].T
    return total


def row_variances(layout: Layout, covariance: Floats) -> Floats:
    """The diagonal of R covariance R', (n,)."""
    dense, variances = slice(layout.n_columns), np.empty(len(layout.columns))
    for rows in _chunks(layout):
        columns = layout.columns[rows]
        variances[rows] = np.vecdot(columns @ covariance[dense, dense], columns)
    for factor in layout.crossed:
        own = covariance[factor.span].reshape(factor.size, factor.q, -1).copy()
        own[:, :, dense] *= 2  # for the transposed block, which no other pass meets
        variances += np.vecdot(factor.columns, scatter(layout, factor, own))
    return variances


def colour(layout: Layout, theta: Floats, matrix: Floats, *, transpose: bool = False) -> Floats:
    """T matrix, or T' matrix, where T (r, r) takes spherical coefficients to real ones."""
    product = matrix.copy()
    for block in layout.smooths:
        product[block.span] *= theta[block.places[0, 0]]
    for factor in layout.crossed:
        root = factor.root(theta).T if transpose else factor.root(theta)
        own = matrix[factor.span]
        groups = own.reshape(factor.size, factor.q, -1)
        product[factor.span] = np.einsum("ab,mbk->mak", root, groups).reshape(own.shape)
    return product


def _cells(factor: Factor, other: Factor) -> Ints:
    return factor.codes * other.size + other.codes


def _chunks(layout: Layout) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, len(layout.columns), _CHUNK))
