"""The simulation design of Mullah, Hanley and Benedetti (2019): binary outcomes in twin pairs.

    logit P(y = 1) = intercept + 0.7 d + f1(x1) + f2(x2) + b,    b ~ N(0, variance) for each pair

Two misprints are mended. The paper's Γ(37) in `f1` must be Γ(47), or that bump is 1e-16 high; and
its intercept of −1.28 gives 32% events rather than 5%, so the intercept is solved for instead.
"""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import beta, expit, logit, ndtr

from pyimpl.arrays import Floats
from pyimpl.errors import InputError

N_KNOTS = 20
FORMULA = f"y ~ d + s(x1, k={N_KNOTS}) + s(x2, k={N_KNOTS}) + (1 | pair)"
COEFFICIENT = 0.7

# The paper's correlations, 0.7 between the uniforms and 0.3 between each and `d`, are those of the
# observed variables. These are the correlations of the copula's normals that produce them.
_RHO_XX = 2 * np.sin(np.pi * 0.7 / 6)
_RHO_DX = np.sqrt(2) * np.sin(np.pi * 0.3 / np.sqrt(12))
_COPULA = np.linalg.cholesky([[1, _RHO_XX, _RHO_DX], [_RHO_XX, 1, _RHO_DX], [_RHO_DX, _RHO_DX, 1]])


def f1(x: ArrayLike) -> Floats:
    """The bimodal curve. Its mean over [0, 1] is zero."""
    return (6 * _beta_density(x, 30, 17) + 4 * _beta_density(x, 3, 11)) / 20 - 0.5


def f2(x: ArrayLike) -> Floats:
    """The unimodal curve. Its mean over [0, 1] is zero."""
    return (2 * _beta_density(x, 8, 8) + _beta_density(x, 5, 5)) / 6 - 0.5


CURVES = {"x1": f1, "x2": f2}


@dataclass(frozen=True)
class TwinSample:
    """One simulated data set, with columns `pair`, `d`, `x1`, `x2` and `y`, and its truth."""

    data: pd.DataFrame
    intercept: float
    variance: float

    @property
    def knots(self) -> dict[str, Floats]:
        """The paper's knots, to pass with `FORMULA`."""
        return {name: quantile_knots(self.data[name]) for name in CURVES}

    def curve(self, covariate: str, x: ArrayLike) -> Floats:
        """The true curve at `x`, centred over this sample as a fitted smooth is."""
        function = CURVES[covariate]
        return function(x) - function(self.data[covariate]).mean()


def simulate(
    pairs: int = 1000,
    prevalence: float = 0.05,
    variance: float = 0.75,
    seed: int | np.random.SeedSequence = 0,
) -> TwinSample:
    """Draw `pairs` twin pairs whose expected share of events is `prevalence`."""
    if pairs < 1:
        raise InputError(f"pairs={pairs} is not positive; ask for at least one pair.")
    intercept = solve_intercept(prevalence, variance)
    generator = np.random.default_rng(seed)
    normals = generator.standard_normal((2 * pairs, 3)) @ _COPULA.T
    x1, x2 = ndtr(normals[:, 0]), ndtr(normals[:, 1])
    d = (normals[:, 2] > 0).astype(np.int64)
    pair = np.repeat(np.arange(pairs), 2)
    curves = f1(x1) + f2(x2)
    pair_effects = np.sqrt(variance) * generator.standard_normal(pairs)
    predictor = intercept + COEFFICIENT * d + curves - curves.mean() + pair_effects[pair]
    y = (generator.random(2 * pairs) < expit(predictor)).astype(np.int64)
    data = pd.DataFrame({"pair": pair + 1, "d": d, "x1": x1, "x2": x2, "y": y})
    return TwinSample(data, intercept, variance)


def quantile_knots(values: ArrayLike, count: int = N_KNOTS) -> Floats:
    """Knots at the quantiles 1/(count + 1), ..., count/(count + 1) of the distinct values."""
    return np.quantile(np.unique(np.asarray(values, float)), np.arange(1, count + 1) / (count + 1))


@functools.cache
def solve_intercept(prevalence: float, variance: float) -> float:
    """The intercept at which the population's share of events is `prevalence`."""
    if not 0 < prevalence < 1:
        raise InputError(f"prevalence={prevalence} is not a share; give one between 0 and 1.")
    if not 0 <= variance < np.inf:
        raise InputError(f"variance={variance} is not a variance; give a number of 0 or more.")
    from scipy.optimize import brentq

    nodes = np.linspace(-5, 5, 61)
    mass = np.exp(-(nodes**2) / 2)
    mass /= mass.sum()
    first, second = nodes[:, None], nodes[None, :]
    curves = f1(ndtr(first)) + f2(ndtr(_COPULA[1, 0] * first + _COPULA[1, 1] * second))
    exposed = ndtr((_COPULA[2, 0] * first + _COPULA[2, 1] * second) / _COPULA[2, 2])
    unexposed_predictor = curves[..., None] + np.sqrt(variance) * nodes

    def excess(intercept: float) -> float:
        risk_0 = expit(intercept + unexposed_predictor) @ mass
        risk_1 = expit(intercept + COEFFICIENT + unexposed_predictor) @ mass
        return float(mass @ (risk_0 + exposed * (risk_1 - risk_0)) @ mass - prevalence)

    reach = 5 + 5 * np.sqrt(variance)
    return float(brentq(excess, logit(prevalence) - reach, logit(prevalence) + reach, xtol=1e-8))


def _beta_density(x: ArrayLike, a: int, b: int) -> Floats:
    values = np.asarray(x, float)
    return values ** (a - 1) * (1 - values) ** (b - 1) / beta(a, b)
