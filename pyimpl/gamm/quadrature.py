"""Quadrature over each cluster's effects, and Laplace's approximation over the few that remain.

Given the other coefficients the first factor's clusters are independent, so each needs an integral
in one or two dimensions. The remaining coefficients are each informed by many rows, which is where
Laplace's approximation is good.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.errors import Diagnosis, InputError
from pyimpl.gamm import laplace
from pyimpl.gamm.assembly import assemble
from pyimpl.gamm.coordinates import Coordinates
from pyimpl.gamm.criterion import Point
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.integrated import MAX_EFFECTS, ClusterLikelihood
from pyimpl.gamm.marginal import MarginalCriterion
from pyimpl.gamm.model import Model
from pyimpl.gamm.search import Surface

_LARGEST_SD = 50.0
# The rule is held during a search, then checked against the next one.
_SPACINGS = tuple(0.7**step for step in range(6))
_ERROR_PER_THOUSAND_CLUSTERS = 1e-6
# Rounding error in the curvature grows as the square of a cluster's events, and here reaches 1e-4.
# Laplace's error for such a cluster is under 1e-6.
_MOST_EVENTS = 500_000


def obstacle(model: Model) -> str | None:
    """Why quadrature does not apply to the model, if it does not."""
    if not model.layout.nested:
        return "the formula has no random term"
    first = model.layout.nested[0]
    if first.q > MAX_EFFECTS:
        return f"{first.label} has {first.q} effects a cluster, and the limit is {MAX_EFFECTS}"
    if (events := model.cluster_events.max()) > _MOST_EVENTS:
        return f"a cluster of {first.label} has {events:,.0f} events, too many for its accuracy"
    return None


def log_likelihood(model: Model, theta: Floats, beta: Floats) -> tuple[float, Floats]:
    """The log-likelihood, constants included, and its gradient in theta and beta."""
    return laplace.value_and_gradient(_accurate_at(model, theta, beta)[1])


def fit(model: Model, *, reml: bool = False) -> Estimate:
    coordinates = _coordinates(model)
    optimum = laplace.search_afresh(_criterion(model, _SPACINGS[0], reml=reml), coordinates)
    for spacing, finer in pairwise(_SPACINGS):
        point = optimum.settled()
        if _is_accurate(model, point, spacing, finer):
            return assemble(model, "quadrature", optimum, point)
        surface = Surface(_criterion(model, finer, reml=reml), coordinates)
        try:
            optimum = surface.climb(surface(optimum.top.position, point)).after(optimum)
        except np.linalg.LinAlgError:
            break
    inaccurate = Diagnosis(
        "quadrature-error",
        "The quadrature did not reach its accuracy, because the cluster effects are very large.",
        'Simplify the random terms, or use method="bayes".',
    )
    optimum = optimum._replace(record=replace(optimum.record, converged=False))
    return assemble(model, "quadrature", optimum, optimum.settled(), (inaccurate,))


def estimate_at(model: Model, theta: Floats, beta: Floats) -> Estimate:
    """Everything that a fit reports, at the given parameters."""
    return laplace.assemble_at(
        model, "quadrature", _accurate_at(model, theta, beta)[0], theta, beta
    )


def _accurate_at(model: Model, theta: Floats, beta: Floats) -> tuple[Surface, Point]:
    coordinates, point = _coordinates(model), None
    for spacing, finer in pairwise(_SPACINGS):
        surface = Surface(_criterion(model, spacing, reml=False), coordinates)
        point = surface.criterion(theta, laplace.whiten(model, beta), point)
        if _is_accurate(model, point, spacing, finer):
            return surface, point
    raise np.linalg.LinAlgError("The quadrature did not reach its accuracy.")


def _is_accurate(model: Model, point: Point, *spacings: float) -> bool:
    """The error falls geometrically, so the gap to a finer rule is the coarser one's error."""
    factor = model.layout.nested[0]
    coarse, fine = (
        ClusterLikelihood(model, spacing).value_and_score(point.eta, factor.root(point.theta))[0]
        for spacing in spacings
    )
    return abs(coarse - fine) < _ERROR_PER_THOUSAND_CLUSTERS * max(1, factor.size / 1000)


def _coordinates(model: Model) -> Coordinates:
    if reason := obstacle(model):
        raise InputError(f'Quadrature does not apply, because {reason}; use method="laplace".')
    return Coordinates.for_layout(model.layout, model.typical_weights, _LARGEST_SD)


def _criterion(model: Model, spacing: float, *, reml: bool) -> MarginalCriterion:
    return MarginalCriterion(model, ClusterLikelihood(model, spacing), reml)
