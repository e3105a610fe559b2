"""Which columns are linear combinations of earlier ones."""

import numpy as np

from pyimpl.arrays import Bools, Floats

# R's tolerance: the share of a column's length that must lie outside the earlier columns' span.
TOLERANCE = 1e-7
# A share that the cross-products, whose rounding error is squared, can still vouch for.
CLEARLY_INDEPENDENT = 1e-4


def independent_columns(columns: Floats) -> Bools:
    """Mark each column of (n, p) `columns` that adds to the span of those before it.

    Each column is measured against its own length, so its units do not matter.
    """
    size = columns.shape[1]
    if _clearly_independent(columns):
        return np.ones(size, dtype=bool)
    peaks = np.abs(columns).max(axis=0, initial=0)
    triangle = np.asarray(np.linalg.qr(columns / np.where(peaks > 0, peaks, 1), mode="r"))
    independent = np.zeros(size, dtype=bool)
    basis, rank = np.empty((size, len(triangle))), 0
    for place, column in enumerate(triangle.T):
        residual = column
        for _ in range(2):  # Gram-Schmidt is accurate when it is done twice
            residual = residual - (basis[:rank] @ residual) @ basis[:rank]
        length = np.linalg.norm(residual)
        if length > TOLERANCE * np.linalg.norm(column):
            independent[place], basis[rank] = True, residual / length
            rank += 1
    return independent


def _clearly_independent(columns: Floats) -> bool:
    with np.errstate(all="ignore"):
        products = columns.T @ columns
        lengths = np.sqrt(np.diag(products))
        cosines = products / np.outer(lengths, lengths)
    if not np.isfinite(cosines).all():
        return False
    return bool((np.linalg.eigvalsh(cosines) > CLEARLY_INDEPENDENT**2).all())
