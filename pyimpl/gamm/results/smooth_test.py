"""The test that a smooth is zero, from Wood (2013), Biometrika 100, 221-228."""

import numpy as np
from scipy import linalg, special

from pyimpl.arrays import Floats
from pyimpl.formula import Blueprint
from pyimpl.gamm.results.gaussian import Gaussian
from pyimpl.gamm.results.labels import penalised_smooths

_NODES = 32


def smooth_tests(blueprint: Blueprint, fit: Gaussian, edf: Floats) -> Floats:
    """Each smooth's statistic and p-value, (smooths, 2), given the variances.

    The statistic is chi-squared, or F where the scale is estimated. A curve is measured in the
    metric of the data's information X'V⁻¹X, which is the coefficients' precision less the prior's.
    """
    if not blueprint.smooths:
        return np.empty((0, 2))
    prior_variance = np.full(len(fit.coefficients), np.inf)
    for smooth, sd in zip(penalised_smooths(blueprint), fit.smooth_sds, strict=True):
        prior_variance[smooth.penalised] = sd**2
    variance = np.diag(fit.conditional_covariance)
    free = np.flatnonzero((variance > 0) & (prior_variance > 0))
    # In units of each coefficient's standard error, so that a tiny variance loses no digits.
    se = np.sqrt(variance[free])
    covariance = fit.conditional_covariance[np.ix_(free, free)] / np.outer(se, se)
    information = np.linalg.inv(covariance) - np.diag(variance[free] / prior_variance[free])
    coefficients = fit.coefficients[free] / se

    tests = []
    for smooth, rank in zip(blueprint.smooths, np.maximum(edf, 1), strict=True):
        own = np.isin(free, np.r_[smooth.fixed, smooth.penalised])
        block = np.ix_(own, own)
        scores = _scores(coefficients[own], covariance[block], information[block])
        statistic, p_value = fractional_wald(scores, rank, fit.df)
        tests.append((statistic if np.isinf(fit.df) else statistic / rank, p_value))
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
    tails = [_tail(statistic + sign * cross, whole - 1, fraction, df) for sign in (1, -1)]
    return float(statistic), float(np.mean(tails))


def _scores(coefficients: Floats, covariance: Floats, metric: Floats) -> Floats:
    if not len(coefficients):
        return coefficients
    root = np.linalg.cholesky(covariance)
    _, directions = np.linalg.eigh(root.T @ metric @ root)
    return directions.T[::-1] @ linalg.solve_triangular(root, coefficients, lower=True)


def _tail(statistic: float, plain: int, fraction: float, df: float) -> float:
    """P(χ²(plain) + ν₁χ²(1) + ν₂χ²(1) > statistic), the left side divided by χ²(df)/df.

    The sum is a χ²(plain + 2) radius times a factor that depends on direction alone. Averaging
    the radius's tail over directions keeps its relative accuracy far out.
    """
    angles = (np.arange(4 * _NODES) + 0.5) * np.pi / (4 * _NODES)
    pair = (1 + fraction + np.sqrt(1 - fraction**2) * np.cos(angles)) / 2
    share, weights = np.ones(1), np.ones(1)
    if plain:
        # The last two components' share of the radius is Beta(1, plain/2).
        share, weights = special.roots_sh_jacobi(_NODES, plain / 2, 1)
    radius = max(statistic, 0) / (1 + np.outer(pair - 1, share))
    size = plain + 2
    tails = special.chdtrc(size, radius) if np.isinf(df) else special.fdtrc(size, df, radius / size)
    return float(np.average(tails.mean(axis=0), weights=weights))
