"""Which columns are linear combinations of earlier ones."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Relation:
    """Every fitted row times `weights` was within `slack` of zero.

    The data say nothing about the mean of a row that breaks it, such as one in an empty cell.
    """

    weights: tuple[float, ...]
    slack: float

    def is_broken_by(self, columns: Floats) -> Bools:
        return np.abs(columns @ self.weights) > self.slack


def relations(columns: Floats, independent: Bools) -> tuple[Relation, ...]:
    """What ties each of the (n, p) `columns` that is not `independent` to those that are."""
    peaks = np.abs(columns).max(axis=0, initial=0)
    scaled = columns[:, independent] / peaks[independent]
    weights = -np.eye(len(peaks))[:, ~independent]
    solution = np.linalg.lstsq(scaled, columns[:, ~independent], rcond=0)[0]
    weights[independent] = solution / peaks[independent, None]
    slacks = 2 * np.abs(columns @ weights).max(axis=0, initial=0) + TOLERANCE * peaks @ np.abs(
        weights
    )
    return tuple(map(Relation, map(tuple, weights.T.tolist()), slacks.tolist()))


def _clearly_independent(columns: Floats) -> bool:
    with np.errstate(all="ignore"):
        products = columns.T @ columns
        lengths = np.sqrt(np.diag(products))
        cosines = products / np.outer(lengths, lengths)
    if not np.isfinite(cosines).all():
        return False
    return bool((np.linalg.eigvalsh(cosines) > CLEARLY_INDEPENDENT**2).all())
