"""The rows cut into pieces that hold whole clusters, so that temporaries stay in the cache."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.gamm.kernels.crossed import Cells

_VALUES_A_PIECE = 90_000
_FEWEST_ROWS = 1_024


class Piece(NamedTuple):
    """Consecutive `rows`, whose `codes` number their `size` clusters from zero."""

    rows: slice
    codes: Ints
    size: int
    cells: Cells | None


def cut(codes: Ints, width: int, places: Ints, values: Floats) -> tuple[Piece, ...]:
    """Cut rows of `width` columns between their clusters; unsorted `codes` (n,) make one piece.

    `places` and `values`, (n, Q), are each row's entries in the crossed factors' columns.
    """
    firsts = np.zeros(1, np.int64)
    if (np.diff(codes) >= 0).all():
        length = max(_FEWEST_ROWS, _VALUES_A_PIECE // max(width, 1))
        firsts = np.unique(np.searchsorted(codes, codes[::length]))
    pieces = []
    for first, stop in pairwise([*firsts.tolist(), codes.size]):
        rows = slice(first, stop)
        own = codes[rows] - codes[rows].min()
        size = int(own.max()) + 1
        cells = _cells(own, size, places[rows], values[rows]) if places.size else None
        pieces.append(Piece(rows, own, size, cells))
    return tuple(pieces)


def _cells(codes: Ints, size: int, places: Ints, values: Floats) -> Cells:
    width = int(places.max()) + 1
    keys, slots = np.unique(codes[:, None] * width + places, return_inverse=True)
    starts = np.searchsorted(keys, width * np.arange(size + 1))
    return Cells(starts, keys % width, slots.reshape(places.shape), values)
