"""What random effects add to a row, for one set of parameters or for a leading axis of draws."""

from collections.abc import Iterable, Sequence

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.formula import Matrices
from pyimpl.gamm.families import Family

# The trapezoid rule's error falls as exp(-π² / (sd · step)) for cloglog, and faster for logit.
_STEP_TIMES_SD = 0.4
_LONGEST_STEP = 0.5
_NORMAL_REACH = 9.0


def own_effects(matrices: Matrices, effects: Sequence[Floats]) -> Floats:
    """Σ z'b over the terms, (..., n), for (..., levels, q) effects. An unseen level adds zero."""
    return _total(
        matrices,
        (
            (values[..., term.codes, :] * term.columns).sum(axis=-1) * (term.codes >= 0)
            for term, values in zip(matrices.random, effects, strict=True)
        ),
    )


def effect_variance(
    matrices: Matrices, covariances: Sequence[Floats], *, unseen_only: bool = False
) -> Floats:
    """Σ z'Σz over the terms, (..., n), for (..., q, q) covariances: how new clusters vary."""
    parts = (
        ((term.columns @ covariance) * term.columns).sum(axis=-1)
        * (term.codes < 0 if unseen_only else 1)
        for term, covariance in zip(matrices.random, covariances, strict=True)
    )
    return np.maximum(_total(matrices, parts), 0)


def averaged_predictor(family: Family, eta: Floats, sd: Floats) -> Floats:
    """The link of E[mean(eta + sd·Z)] for a standard normal Z, element by element."""
    match family.link:
        case "identity":
            return eta
        case "log":
            return eta + sd**2 / 2
        case "probit":
            return eta / np.sqrt(1 + sd**2)
    widest = np.nanmax(np.abs(sd), initial=_STEP_TIMES_SD / _LONGEST_STEP)
    count = 2 * int(np.ceil(_NORMAL_REACH * widest / _STEP_TIMES_SD)) + 1
    nodes = np.linspace(-_NORMAL_REACH, _NORMAL_REACH, count)
    weights = np.exp(-(nodes**2) / 2)
    mean = np.zeros_like(eta)
    with np.errstate(over="ignore"):
        for node, weight in zip(nodes, weights / weights.sum(), strict=True):
            mean += weight * family.mean(eta + sd * node)
    precision = np.finfo(float)
    return family.linear_predictor(np.clip(mean, precision.tiny, 1 - precision.eps))


def correlation(covariance: Floats) -> Floats:
    """Of (..., q, q) covariances; NaN beside a variance of zero."""
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    with np.errstate(invalid="ignore", divide="ignore"):
        return covariance / (sd[..., :, None] * sd[..., None, :])


def _total(matrices: Matrices, parts: Iterable[Floats]) -> Floats:
    return sum(parts, start=np.zeros_like(matrices.offset))
