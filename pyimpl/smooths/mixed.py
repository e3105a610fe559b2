"""A penalised basis as a mixed model: unpenalised columns, and columns with a unit penalty."""

import numpy as np
import scipy.linalg

from pyimpl.arrays import Floats
from pyimpl.errors import DataError

from .cubic import cyclic_basis, natural_basis
from .spline import Spline
from .thin_plate import thin_plate_basis

SMALLEST_SIZE = {"tp": 3, "cr": 3, "cc": 4}
_BLOCK_ROWS = 4_096


def mixed_model_basis(
    x: Floats, basis: str, k: int, knots: Floats | None, *, centred: bool, penalised: bool = True
) -> tuple[Spline, int]:
    """The functions of a smooth of `x`, and how many of them, at the front, are unpenalised.

    The penalty on the others is the sum of their squared coefficients. It is scaled as mgcv scales
    it, so the SD of those coefficients is gamm4's. If `centred`, every function sums to zero over
    `x`. An error's message continues a sentence that begins with the smooth's label.
    """
    # Working from sorted distinct values makes every digit independent of the rows' order.
    distinct, counts = np.unique(x, return_counts=True)
    _check_distinct(distinct, basis, k, knots)
    try:
        with np.errstate(all="raise", under="ignore"):
            shares = counts / len(x)
            spline = _raw_basis(distinct, shares, basis, k, knots)
            scales, means, penalty = _scale_as_mgcv(spline, distinct, shares, basis == "tp")
            allowed = scipy.linalg.null_space([means]) if centred else np.eye(spline.size)
            if not penalised:
                return spline.combine(scales[:, None] * allowed), allowed.shape[1]
            unpenalised = (1 if spline.cyclic else 2) - centred
            whitening = _unit_penalty(allowed.T @ penalty @ allowed, unpenalised)
    except (FloatingPointError, np.linalg.LinAlgError):
        raise DataError(
            "has values too unevenly spread for its basis; look for outliers or missing-value "
            "codes, transform the covariate, or lower k."
        ) from None
    weights = scales[:, None] * allowed @ whitening
    # An eigenvector's sign is arbitrary: fix it, so that the linear column rises.
    rises = (spline.values[-1 - spline.cyclic] - spline.values[0]) @ weights
    return spline.combine(np.where(rises < 0, -weights, weights)), unpenalised


def _raw_basis(
    distinct: Floats, shares: Floats, basis: str, k: int, knots: Floats | None
) -> Spline:
    if basis == "tp":
        return thin_plate_basis(distinct, k, knots, centre=float(shares @ distinct))
    return (natural_basis if basis == "cr" else cyclic_basis)(distinct, k, knots)


def _scale_as_mgcv(
    spline: Spline, distinct: Floats, shares: Floats, standardise: bool
) -> tuple[Floats, Floats, Floats]:
    """Each function's multiplier, and the multiplied functions' means and penalty matrix.

    To `standardise` is to give each a mean square of 1. The penalty's 1-norm is then made the
    square of the model matrix's infinity-norm.
    """
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(distinct), _BLOCK_ROWS)]
    means, squares = np.zeros((2, spline.size))
    for block in blocks:
        rows = spline.evaluate(distinct[block])
        means += shares[block] @ rows
        squares += shares[block] @ rows**2
    if not np.isfinite(squares).all():  # a compiled kernel overflows without raising
        raise FloatingPointError("two knots are too close to divide by their gap")
    scales = squares**-0.5 if standardise else np.ones(spline.size)
    largest_row = max((np.abs(spline.evaluate(distinct[b])) @ scales).max() for b in blocks)
    penalty = spline.roughness() * np.outer(scales, scales)
    return scales, means * scales, penalty * largest_row**2 / np.linalg.norm(penalty, 1)


def _unit_penalty(penalty: Floats, unpenalised: int) -> Floats:
    """Unit vectors that span the penalty's null space, then vectors on which it is the identity."""
    values, vectors = np.linalg.eigh(penalty)
    if not values[unpenalised] > 10 * np.finfo(float).eps * values[-1]:
        raise np.linalg.LinAlgError("the penalty is singular to working precision")
    vectors[:, unpenalised:] /= np.sqrt(values[unpenalised:])
    return vectors


def _check_distinct(values: Floats, basis: str, k: int, knots: Floats | None) -> None:
    # Values that only rounding tells apart, such as 0.3 and 0.1 + 0.2, count once.
    noise = np.maximum(1e-14 * np.abs(values[1:]), 1e-100)
    distinct = 1 + np.count_nonzero(np.diff(values) > noise)
    smallest = SMALLEST_SIZE[basis]
    if distinct < smallest:
        raise DataError(
            f"has too few distinct values for a smooth, only {distinct}; "
            "use the covariate as a plain term."
        )
    if distinct < k and (knots is None or len(knots) < k):
        raise DataError(
            f"has too few distinct values for k={k}, only {distinct}; set k={distinct} or less."
        )
