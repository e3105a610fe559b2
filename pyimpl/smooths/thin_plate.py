"""Thin-plate regression splines ("tp") in one dimension, after Wood (2003).

The full spline is a line plus Σ δⱼ |x − xⱼ|³, with δ orthogonal to lines. The basis confines δ to
the k leading eigenvectors of the matrix |xᵢ − xⱼ|³, which is never formed for many points.
"""

import numpy as np
import scipy.linalg

from pyimpl.arrays import Floats
from pyimpl.errors import DataError

from .kernels.cubics import radial_sums
from .lanczos import leading_eigenvectors
from .sampling import sample_as_r
from .spline import Spline

MAX_POINTS = 2_000


def thin_plate_basis(distinct: Floats, k: int, knots: Floats | None, centre: float) -> Spline:
    """k − 2 curved functions, then a constant, then a line that is zero at `centre`."""
    if knots is None:
        many = len(distinct) > MAX_POINTS
        knots = distinct[np.sort(sample_as_r(len(distinct), MAX_POINTS))] if many else distinct
    elif len(knots) < k:
        raise DataError(f"has k={k} but only {len(knots)} distinct knots; lower k or add knots.")
    points = (knots - centre) / (knots[-1] - knots[0])
    lines = np.stack([np.ones(len(points)), points])

    def times_kernel(weights: Floats) -> Floats:
        product = np.empty(len(points))
        radial_sums(points, weights, product, np.empty(len(points)))
        return product

    vectors = np.eye(k) if len(points) == k else leading_eigenvectors(times_kernel, len(points), k)
    # Any basis of this null space gives the same curves, but mgcv's scaling of the penalty depends
    # on which. This one, from Householder reflections onto the last coordinates, reproduces it.
    _, rotation = scipy.linalg.rq(lines[::-1] @ vectors.T)
    return _as_spline(knots, rotation[:-2] @ vectors, centre)


def _as_spline(knots: Floats, coefficients: Floats, centre: float) -> Spline:
    """The radial functions with these (functions, knots) `coefficients`, a constant and a line."""
    # A further knot far beyond each end gives the slope there, however close the last two are.
    span = knots[-1] - knots[0]
    knots = np.r_[knots[0] - span, knots, knots[-1] + span]
    points = (knots - centre) / (knots[-1] - knots[0])
    values, distances = np.zeros((2, len(coefficients) + 2, len(knots)))
    for j, weights in enumerate(np.pad(coefficients, [(0, 0), (1, 1)])):
        radial_sums(points, np.ascontiguousarray(weights), values[j], distances[j])
    values[-2], values[-1] = 1, points
    distances[:, [0, 1, -2, -1]] = 0  # as the side conditions imply, but for rounding
    return Spline(knots, np.ascontiguousarray(values.T), np.ascontiguousarray(6 * distances.T))
