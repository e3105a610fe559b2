"""Products of small blocks, one block to a cluster: n rows, m clusters, `codes` (n,) in 0..m-1."""

import math

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.compiled import kernel

# Along fewer columns than this, a vectorised loop costs more than it does.
_NARROW = 5
_ROUNDING = 1e-14


@kernel
def add_sums(codes: Ints, columns: Floats, rows: Floats, sign: float, sums: Floats) -> None:
    """Add each cluster's columns' rows, times `sign`: (n, a), (n,) -> `sums` (m, a)."""
    for a in range(columns.shape[1]):
        for i in range(codes.size):
            sums[np.uint64(codes[i]), a] += sign * columns[i, a] * rows[i]


@kernel
def add_spread(codes: Ints, columns: Floats, effects: Floats, sign: float, rows: Floats) -> None:
    """Add columns times their cluster's effects, times `sign`: (n, a), (m, a) -> `rows` (n,)."""
    for a in range(columns.shape[1]):
        for i in range(codes.size):
            rows[i] += sign * columns[i, a] * effects[np.uint64(codes[i]), a]


@kernel
def gather(codes: Ints, clusters: int, left: Floats, right: Floats) -> Floats:
    """Each cluster's left' right: (n, a), (n, b) -> (m, a, b)."""
    sums = np.zeros((clusters, left.shape[1], right.shape[1]))
    if right.shape[1] < _NARROW:
        for a in range(left.shape[1]):
            for b in range(right.shape[1]):
                for i in range(codes.size):
                    sums[np.uint64(codes[i]), a, b] += left[i, a] * right[i, b]
        return sums
    for i in range(codes.size):
        for a in range(left.shape[1]):
            cluster, weight = np.uint64(codes[i]), left[i, a]
            for b in range(right.shape[1]):
                sums[cluster, a, b] += weight * right[i, b]
    return sums


@kernel
def scatter(codes: Ints, blocks: Floats, rows: Floats) -> Floats:
    """Each row times its own cluster's block: (m, a, b), (n, b) -> (n, a)."""
    products = np.zeros((codes.size, blocks.shape[1]))
    if rows.shape[1] < _NARROW:
        for a in range(blocks.shape[1]):
            for b in range(rows.shape[1]):
                for i in range(codes.size):
                    products[i, a] += blocks[np.uint64(codes[i]), a, b] * rows[i, b]
        return products
    for i in range(codes.size):
        for a in range(blocks.shape[1]):
            cluster, total = np.uint64(codes[i]), 0.0
            for b in range(rows.shape[1]):
                total += blocks[cluster, a, b] * rows[i, b]
            products[i, a] = total
    return products


@kernel
def multiply(left: Floats, right: Floats) -> Floats:
    """Cluster by cluster, (m, a, k) times (m, k, b); NumPy would call BLAS m times."""
    products = np.zeros((left.shape[0], left.shape[1], right.shape[2]))
    for c in range(left.shape[0]):
        for a in range(left.shape[1]):
            for k in range(left.shape[2]):
                weight = left[c, a, k]
                for b in range(right.shape[2]):
                    products[c, a, b] += weight * right[c, k, b]
    return products


@kernel
def inverse_roots(blocks: Floats) -> Floats:
    """For each block, the inverse of the lower Cholesky factor of I + block; (m, q, q)."""
    size = blocks.shape[1]
    inverses, root = np.zeros(blocks.shape), np.zeros((size, size))
    for c in range(blocks.shape[0]):
        for a in range(size):
            for b in range(a + 1):
                rest = blocks[c, a, b]
                for k in range(b):
                    rest -= root[a, k] * root[b, k]
                root[a, b] = math.sqrt(1.0 + rest) if a == b else rest / root[b, b]
            for b in range(a + 1):
                rest = 1.0 if a == b else 0.0
                for k in range(b, a):
                    rest -= root[a, k] * inverses[c, k, b]
                inverses[c, a, b] = rest / root[a, a]
    return inverses


@kernel
def downdated_roots(starts: Ints, weights: Floats, loadings: Floats) -> Floats:
    """The rows (n, a) of each cluster's Cholesky factor of diag(weights) - loadings loadings'.

    Cluster c has rows starts[c] to starts[c + 1], which are at most a.
    """
    roots = np.zeros(loadings.shape)
    for c in range(starts.size - 1):
        first, stop = starts[c], starts[c + 1]
        for j in range(first, stop):
            per_pivot = 0.0
            for i in range(j, stop):
                rest = weights[i] if i == j else 0.0
                for k in range(loadings.shape[1]):
                    rest -= loadings[i, k] * loadings[j, k] + roots[i, k] * roots[j, k]
                if i == j and rest > _ROUNDING * weights[j]:
                    per_pivot = 1.0 / math.sqrt(rest)
                roots[i, j - first] = rest * per_pivot
    return roots


@kernel
def solve_roots(inverses: Floats, transpose: bool, vectors: Floats, solved: Floats) -> None:
    """Add each block, or its transpose, times its vector: (m, q, q), (m, q) -> `solved` (m, q)."""
    for a in range(vectors.shape[1]):
        for b in range(a + 1):
            row, column = (b, a) if transpose else (a, b)
            for c in range(vectors.shape[0]):
                solved[c, row] += inverses[c, a, b] * vectors[c, column]


@kernel
def mirror_lower(matrix: Floats) -> None:
    """Copy the lower triangle onto the upper, in tiles that stay in the cache."""
    for first in range(0, matrix.shape[0], 16):
        for a in range(first, matrix.shape[0]):
            for b in range(first, min(first + 16, a)):
                matrix[b, a] = matrix[a, b]
