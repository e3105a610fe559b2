"""One row's log-likelihood and its derivatives in the linear predictor, without constants.

Everything is written in the linear predictor, never through the mean, so that it stays accurate
where a probability rounds to 0 or 1.
"""

import math

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.compiled import kernel

LINKS = ("identity", "log", "logit", "probit", "cloglog")
IDENTITY, LOG, LOGIT, PROBIT, CLOGLOG = range(len(LINKS))

Derivatives = tuple[float, float, float, float]

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_LARGEST_EXPONENT = 300.0


@kernel
def _log_normal_cdf(eta: float) -> Derivatives:
    log_density = -0.5 * eta * eta - _LOG_ROOT_TWO_PI
    if eta > -30.0:
        value = math.log(0.5 * math.erfc(-eta / math.sqrt(2.0)))
        hazard = math.exp(log_density - value)
    else:  # erfc underflows; Laplace's continued fraction has converged by now
        hazard = -eta
        for depth in range(8, 0, -1):
            hazard = depth / hazard - eta
        value = log_density - math.log(hazard)
    excess = eta + hazard
    return value, hazard, -hazard * excess, hazard * (excess * (excess + hazard) - 1.0)


@kernel
def _log_success(link: int, eta: float) -> Derivatives:
    """log(probability) and three derivatives, under the probit or cloglog link."""
    if link == PROBIT:
        return _log_normal_cdf(eta)
    if eta < -_LARGEST_EXPONENT:
        return eta, 1.0, 0.0, 0.0
    rate = math.exp(min(eta, _LARGEST_EXPONENT))
    probability = -math.expm1(-rate)
    first = rate * math.exp(-rate) / probability
    second = min(first * (1.0 - rate - first), 0.0)  # for a tiny rate, rounding may flip its sign
    return math.log(probability), first, second, second * (1.0 - rate - 2.0 * first) - first * rate


@kernel
def _log_failure(link: int, eta: float) -> Derivatives:
    """log(1 - probability) and three derivatives, under the probit or cloglog link."""
    if link == PROBIT:
        value, first, second, third = _log_normal_cdf(-eta)
        return value, -first, second, -third
    rate = math.exp(min(eta, _LARGEST_EXPONENT))
    return -rate, -rate, -rate, -rate


@kernel
def logit_row(y: float, success: float, failure: float, value: float) -> Derivatives:
    spread = success * failure
    return value, y * failure - (1.0 - y) * success, -spread, spread * (success - failure)


@kernel
def poisson_row(y: float, eta: float, mean: float) -> Derivatives:
    return y * eta - mean, y - mean, -mean, -mean


@kernel
def row_derivatives(link: int, y: float, eta: float) -> Derivatives:
    """The log-likelihood at a prior weight of one, and its first three derivatives."""
    if link == LOGIT:
        odds = math.exp(-abs(eta))
        likelier = 1.0 / (1.0 + odds)
        rarer = odds * likelier
        success, failure = (likelier, rarer) if eta > 0.0 else (rarer, likelier)
        return logit_row(y, success, failure, y * eta - max(eta, 0.0) + math.log(likelier))
    if link == LOG:
        return poisson_row(y, eta, math.exp(eta))
    if link == IDENTITY:
        return -0.5 * (y - eta) ** 2, y - eta, -1.0, 0.0
    a = _log_success(link, eta) if y > 0.0 else (0.0, 0.0, 0.0, 0.0)
    b = _log_failure(link, eta) if y < 1.0 else (0.0, 0.0, 0.0, 0.0)
    z = 1.0 - y
    return y * a[0] + z * b[0], y * a[1] + z * b[1], y * a[2] + z * b[2], y * a[3] + z * b[3]


@kernel
def expand_rows(
    link: int, response: Floats, weights: Floats, eta: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """The log-likelihood, and each row's score, curvature and slope of that curvature; all (n,)."""
    score, curvature, slope = np.empty(eta.size), np.empty(eta.size), np.empty(eta.size)
    total = 0.0
    for i in range(eta.size):
        value, first, second, third = row_derivatives(link, response[i], eta[i])
        total += weights[i] * value
        score[i] = weights[i] * first
        curvature[i] = -weights[i] * second
        slope[i] = -weights[i] * third
    return total, score, curvature, slope


@kernel
def expected_curvature(link: int, weights: Floats, eta: Floats) -> tuple[Floats, Floats]:
    """Fisher's weights and their slopes, (n,) each, under the probit or cloglog link."""
    curvature, slope = np.empty(eta.size), np.empty(eta.size)
    for i in range(eta.size):
        a, b = _log_success(link, eta[i]), _log_failure(link, eta[i])
        curvature[i] = -weights[i] * a[1] * b[1]
        slope[i] = -weights[i] * (a[2] * b[1] + a[1] * b[2])
    return curvature, slope
