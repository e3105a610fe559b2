"""Tests that a smooth is zero, by Wood's two methods (2013, Biometrika 100, 221 and 1005)."""

import numpy as np
from scipy import linalg, special

from pyimpl.arrays import Floats
from pyimpl.formula import Blueprint
from pyimpl.gamm.results.gaussian import Gaussian
from pyimpl.gamm.results.labels import penalised_smooths

# A curve with fewer degrees of freedom has been shrunk away, and rounding is all that is left.
_VANISHED = 1e-8


def smooth_tests(blueprint: Blueprint, fit: Gaussian, edf: Floats) -> Floats:
    """Each smooth's reference degrees of freedom, statistic and p-value, (smooths, 3).

    The variances are held at their estimates. The statistic is chi-squared, or F where the scale
    is estimated. The data's information X'V⁻¹X is the coefficients' precision less the prior's.
    """
    if not blueprint.smooths:
        return np.empty((0, 3))
    prior_variance = np.full(len(fit.coefficients), np.inf)
    for smooth, sd in zip(penalised_smooths(blueprint), fit.smooth_sds, strict=True):
        prior_variance[smooth.penalised] = sd**2
    variance = np.diag(fit.conditional_covariance)
    free = np.flatnonzero((variance > 0) & (prior_variance > 0))
    # In units of each coefficient's standard error, so that a tiny variance loses no digits.
    se = np.sqrt(variance[free])
    coefficients = fit.coefficients[free] / se
    covariance = fit.conditional_covariance[np.ix_(free, free)] / np.outer(se, se)
    penalty = np.diag(variance[free] / prior_variance[free])
    information = np.linalg.pinv(covariance, hermitian=True) - penalty

    tests = []
    for smooth, own_edf in zip(blueprint.smooths, edf, strict=True):
        places = np.r_[smooth.fixed, smooth.penalised]
        own = np.isin(free, places)
        block = np.ix_(own, own)
        unpenalised = smooth.fixed.stop > smooth.fixed.start
        rank = max(own_edf, 1) if unpenalised else len(places)
        if own_edf < _VANISHED:
            statistic, p_value = 0.0, 1.0
        elif unpenalised:
            scores, _ = _components(coefficients[own], covariance[block], information[block])
            statistic, p_value = fractional_wald(scores, rank, fit.df)
        else:
            # The null is a variance of zero, on the boundary, so a Wald test would not hold.
            scores, shrinkage = _components(coefficients[own], covariance[block], -penalty[block])
            statistic = float(scores @ scores)
            p_value = chi_squared_tail(statistic, np.maximum(1 + shrinkage, 0), fit.df)
        tests.append((rank, statistic if np.isinf(fit.df) else statistic / rank, p_value))
    return np.array(tests)


def fractional_wald(scores: Floats, rank: float, df: float) -> tuple[float, float]:
    """The Wald statistic and p-value at a rank that need not be whole.

    `scores` are the curve's standardised principal components, widest first. The last whole one
    and the next are weighted by [[1, ρ], [ρ, ν]], where ν is the rank's fraction and
    ρ² = ν(1 − ν)/2, so that the statistic has mean `rank` and variance 2·`rank` under the null.
    The sign of a component is arbitrary, so both results are averaged over the sign of ρ.
    """
    whole = int(rank)
    fraction = rank - whole
    scores = np.pad(scores, (0, whole + 1))
    statistic = scores[:whole] @ scores[:whole] + fraction * scores[whole] ** 2
    cross = np.sqrt(2 * fraction * (1 - fraction)) * scores[whole - 1] * scores[whole]
    larger = (1 + fraction + np.sqrt(1 - fraction**2)) / 2
    weights = np.r_[np.ones(whole - 1), larger, 1 + fraction - larger]
    tails = [chi_squared_tail(statistic + sign * cross, weights, df) for sign in (1, -1)]
    return float(statistic), float(np.mean(tails))


def chi_squared_tail(statistic: float, weights: Floats, df: float) -> float:
    """P(Σ weightᵢ·χ²(1) > statistic·χ²(df)/df), with relative accuracy far into the tail.

    This is Im ∫ M(s)/s ds / π, for the difference's moment generating function M, along a ray
    from the saddle point. The ray leans right, where the integrand dies away without oscillating.
    """
    if statistic <= 0:
        return 1.0
    statistic, weights = statistic / weights.max(), weights / weights.max()

    def log_integrand(s: np.ndarray) -> np.ndarray:
        scale = s * statistic if np.isinf(df) else df / 2 * np.log1p(2 * s * statistic / df)
        return -np.log1p(-2 * np.outer(s, weights)).sum(axis=1) / 2 - scale - np.log(s)

    candidates = special.expit(np.linspace(-8, 16, 97)) / 2
    saddle = candidates[log_integrand(candidates).argmin()]
    # Leaning too far would pass close to M's singularities, of which each weight adds one.
    lean = min(np.pi / 8, len(weights) ** -0.5)
    step = lean / 8
    ray = 1j * np.exp(np.arange(-40, 60, step) - 1j * lean)
    tail = step * (np.exp(log_integrand(saddle + ray)) @ ray).imag / np.pi
    return float(np.clip(tail, 0, 1))


def _components(coefficients: Floats, covariance: Floats, metric: Floats) -> tuple[Floats, Floats]:
    """Uncorrelated scores of unit variance along which `metric` is diagonal, and that diagonal."""
    root = np.linalg.cholesky(covariance)
    sizes, directions = np.linalg.eigh(root.T @ metric @ root)
    scores = directions.T @ linalg.solve_triangular(root, coefficients, lower=True)
    return scores[::-1], sizes[::-1]
