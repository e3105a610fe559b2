"""What a Bayesian fit borrows from the likelihood estimators: a start, and degrees of freedom."""

from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm import laplace, linear
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.bayes.priors import log_density_of_log_sd
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.fit import estimate
from pyimpl.gamm.model import Model
from pyimpl.gamm.results import Draws


class Start(NamedTuple):
    """A `point` within the posterior's bulk, and a first guess at its `spread` there."""

    optimum: Estimate
    point: Floats
    spread: Floats


def start(model: Model, parameters: Parameters) -> Start:
    """The likelihood's optimum, with each SD moved away from zero and into its prior's support."""
    optimum, layout, weights = estimate(model), model.layout, model.typical_weights
    variances, counts, information = [], [], []
    for term, covariance in zip(layout.terms, optimum.term_covariances, strict=True):
        variances += list(covariance.diagonal())
        counts += [term.factor.size] * len(covariance)
        information += list(weights @ term.factor.columns[:, term.effects] ** 2)
    for smooth in layout.smooths:
        columns = layout.columns[:, smooth.span]
        variances.append(optimum.scale * optimum.theta[smooth.places[0, 0]] ** 2)
        counts.append(columns.shape[1])
        information.append(np.einsum("i,ij,ij", weights, columns, columns))
    # About the standard error of a variance that is truly zero.
    least = optimum.scale * np.sqrt(counts) / information
    variances = list(np.maximum(variances, least / 4))
    if parameters.has_residual:
        variances.append(optimum.scale)
        counts.append(len(weights))

    point, spread = np.zeros(parameters.size), np.full(parameters.size, 0.3)
    point[: len(counts)], spread[: len(counts)] = np.log(variances) / 2, 2 / np.sqrt(counts)
    for k, prior in enumerate(parameters.priors):
        while log_density_of_log_sd(prior, point[k]) == -np.inf:
            point[k] -= 0.1
    return Start(optimum, point, np.minimum(spread, 0.5))


def edf_at_medians(model: Model, draws: Draws) -> Floats:
    """Each column's effective degrees of freedom, with the variances at their posterior medians."""
    scale = 1.0 if draws.scale is None else np.median(draws.scale)
    roots = [np.median(np.linalg.cholesky(term), axis=0) for term in draws.term_covariances]
    entries = [root.T[np.triu_indices(len(root))] for root in roots]
    smooths = np.sqrt(np.median(draws.smooth_variances, axis=0))
    theta = np.concatenate([*entries, smooths]) / np.sqrt(scale)
    if draws.scale is not None:
        return linear.estimate_at(model, theta, reml=True).edf
    fixed = np.median(draws.coefficients[:, : model.layout.n_fixed], axis=0)
    return laplace.estimate_at(model, theta, fixed).edf
