"""The Bayesian GAMM as a PyMC model. Importing this module imports PyMC."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import log, log_exp_m1
from pymc.logprob.transforms import Transform

from pyimpl.arrays import Floats
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.bayes.priors import POWERS, HalfCauchy, InverseGamma, Uniform
from pyimpl.gamm.fit import estimate
from pyimpl.gamm.model import Model
from pyimpl.gamm.results.labels import penalised_smooths

# Effects that their own rows pin down mix better on their own scale than divided by their SD.
_ROWS_TO_CENTRE = 50
# So many effects make the density in a log SD far sharper at its top than below, and paths diverge
# there. Such an SD is sampled on a scale that is logarithmic near zero and linear beyond one.
_MANY_LEVELS = 500


def build(model: Model, parameters: Parameters) -> pm.Model:
    """The model with every effect as a variable.

    Its named quantities are `coefficients` (over the design's columns), `sd` (over the variance
    components), `effects_T` (levels by effects) and `partial_correlation` where the model has them.
    """
    design = model.design
    matrices, blueprint = design.matrices, design.blueprint
    coords = {"column": blueprint.column_names, "component": parameters.labels}
    with pm.Model(coords={name: values for name, values in coords.items() if values}) as graph:
        levels = [len(term.levels) for term in blueprint.random_terms for _ in term.effects]
        sds = [
            _sd(k, parameters, k < len(levels) and levels[k] >= _MANY_LEVELS)
            for k in range(len(parameters.labels))
        ]
        if sds:
            pm.Deterministic("sd", pt.stack(sds), dims="component")
        eta = pt.as_tensor(matrices.offset)
        if blueprint.column_names:
            eta += pt.dot(matrices.columns, coefficients(model, parameters, sds))
        factors = _factors(parameters, sds)
        for t, (term, rows) in enumerate(zip(blueprint.random_terms, matrices.random, strict=True)):
            effects = _effects(f"effects_{t}", factors[t], len(term.levels), rows.columns.shape)
            eta += (effects[rows.codes] * rows.columns).sum(axis=1)
        _observe(model, eta, sds)
    return graph


def _sd(k: int, parameters: Parameters, many_levels: bool) -> Any:
    name, prior = f"component_{k}", parameters.priors[k]
    power = POWERS[prior.on]
    start = (parameters.units[k] / 2) ** power
    # A Gaussian response has units, so that one is no landmark there.
    transform = log_exp_m1 if many_levels and not parameters.has_residual else log
    match prior:
        case HalfCauchy(scale):
            value = pm.HalfCauchy(name, scale, initval=start, default_transform=transform)
        case Uniform(upper):
            assert upper is not None
            value = pm.Uniform(name, 0, upper, initval=min(start, upper / 2))
        case InverseGamma(shape, scale):
            value = pm.InverseGamma(name, shape, scale, initval=start, default_transform=transform)
    return value ** (1 / power)


class _Affine(Transform):
    """Samples v in place of centre + basis @ v. The prior stays on the coefficients themselves."""

    name = "standardised"
    ndim_supp = 1

    def __init__(self, centre: Floats, basis: Floats) -> None:
        self.centre, self.basis = centre, basis

    def forward(self, value: Any, *inputs: Any) -> Any:
        return pt.dot(value - self.centre, np.linalg.inv(self.basis).T)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.centre + pt.dot(value, self.basis.T)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.zeros_like(value).sum(axis=-1) + np.linalg.slogdet(self.basis)[1]


def coefficients(model: Model, parameters: Parameters, sds: list[Any]) -> Any:
    """The variable `coefficients`, given the variance components' `sds`.

    The fixed ones are sampled together with what they take up of the smooths, so that the two are
    uncorrelated. Their prior's mean moves to match, and the joint prior is as stated.
    """
    blueprint, columns = model.design.blueprint, model.design.matrices.columns
    fixed, smooths = columns[:, : blueprint.n_fixed], penalised_smooths(blueprint)
    scale = estimate(model).scale if smooths and parameters.has_residual else 1.0
    roots = np.sqrt(model.layout.unsort(model.typical_weights) / scale)[:, None]
    parts, taken_up = [], pt.zeros(blueprint.n_fixed)
    for j, (smooth, sd) in enumerate(zip(smooths, sds[parameters.smooths], strict=True)):
        own = columns[:, smooth.penalised]
        overlap = np.linalg.lstsq(roots * fixed, roots * own)[0]
        parts.append(_penalised(f"smooth_{j}", roots * (own - fixed @ overlap), sd))
        taken_up += pt.dot(overlap, parts[-1])
    if blueprint.n_fixed:
        parts.insert(0, _fixed(model, parameters, taken_up) - taken_up)
    return pm.Deterministic("coefficients", pt.concatenate(parts), dims="column")


def _penalised(name: str, columns: Floats, sd: Any) -> Any:
    """N(0, sd²) coefficients, each direction divided by about its posterior SD given `sd`.

    So those that the data pin down are centred and the others are not, and neither makes a funnel.
    """
    information, directions = np.linalg.eigh(columns.T @ columns)
    spread = pt.sqrt(1 + sd**2 * information.clip(0))
    return pt.dot(directions, pm.Normal(name, 0, spread) * sd / spread)


def _fixed(model: Model, parameters: Parameters, mean: Any) -> Any:
    """Sampled along orthonormal columns, so that a covariate's origin and units do not matter."""
    matrices, response = model.design.matrices, model.response
    columns = matrices.columns[:, : len(parameters.coefficient_sds)]
    level = response - matrices.offset
    unit = level.std()
    if not parameters.has_residual:
        typical = (response.sum() + 0.5) / (len(response) + 1)
        level, unit = model.family.linear_predictor(typical) - matrices.offset, 1.0
    orthonormal, triangle = np.linalg.qr(columns / math.sqrt(len(columns)))
    inverse = np.linalg.inv(triangle)
    centre = inverse @ (orthonormal.T @ level) / math.sqrt(len(columns))
    transform = _Affine(centre, unit * inverse)
    return pm.Normal("fixed", mean, parameters.coefficient_sds, transform=transform, initval=centre)


def _factors(parameters: Parameters, sds: list[Any]) -> list[Any]:
    """The Cholesky factor of each random term's covariance."""
    if shapes := parameters.correlation_shapes:
        stretched = 2 * pm.Beta("partial_correlation_unit", shapes, shapes) - 1
        partial = pm.Deterministic("partial_correlation", stretched)
    factors, first, count = [], 0, 0
    for q in parameters.term_sizes:
        factor, left = pt.zeros((q, q)), sds[first : first + q]
        for j, i in combinations(range(q), 2):
            factor = factor[i, j].set(left[i] * partial[count])
            left[i] = left[i] * pt.sqrt(1 - partial[count] ** 2)
            count += 1
        factors.append(factor + pt.diag(pt.stack(left)))
        first += q
    return factors


def _effects(name: str, factor: Any, levels: int, shape: tuple[int, ...]) -> Any:
    rows, q = shape
    if rows >= _ROWS_TO_CENTRE * levels:
        return pm.MvNormal(name, mu=np.zeros(q), chol=factor, shape=(levels, q))
    standard = pm.Normal(f"{name}_standard", shape=(levels, q))
    return pm.Deterministic(name, standard * factor[0, 0] if q == 1 else pt.dot(standard, factor.T))


def _observe(model: Model, eta: Any, sds: list[Any]) -> None:
    y, weights = model.response, model.weights
    if model.family.name == "gaussian":
        pm.Normal("response", eta, sds[-1] / np.sqrt(weights), observed=y)
        return
    # A potential, because weights need not be whole; in logarithms, because events are rare.
    match model.family.link:
        case "log":
            terms = y * eta - pt.exp(eta)
        case "logit":
            terms = y * eta - pt.softplus(eta)
        case "probit":
            terms = y * pm.logcdf(pm.Normal.dist(), eta)
            terms += (1 - y) * pm.logcdf(pm.Normal.dist(), -eta)
        case _:
            terms = y * pt.log1mexp(-pt.exp(eta)) - (1 - y) * pt.exp(eta)
    pm.Potential("response", pt.dot(weights, terms))
