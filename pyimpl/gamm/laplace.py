"""Laplace's approximation over all random coefficients at once, as in glmer and gamm4."""

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.assembly import assemble
from pyimpl.gamm.coordinates import Coordinates
from pyimpl.gamm.criterion import Point
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.marginal import MarginalCriterion
from pyimpl.gamm.model import Model
from pyimpl.gamm.rowwise import RowLikelihood
from pyimpl.gamm.search import (
    NOT_SEARCHED,
    Optimum,
    Surface,
    search,
    starting_theta,
    try_from,
    with_best_smooths,
)

# On the link's scale. A search that gets this far has run away.
_LARGEST_SD = 1000.0
_STARTING_SD = 0.5
_SECOND_PEAK_SD = 8.0
# How much larger the other parameters are at that peak, roughly.
_STRETCH = 2.5
_ONE_OUTCOME_SHARE = 0.7


def log_likelihood(model: Model, theta: Floats, beta: Floats) -> tuple[float, Floats]:
    """The approximate log-likelihood, constants included, and its gradient in theta and beta."""
    return value_and_gradient(_criterion(model, reml=False)(theta, whiten(model, beta)))


def fit(model: Model, *, reml: bool = False) -> Estimate:
    optimum = search_afresh(_criterion(model, reml=reml), _coordinates(model))
    if _may_peak_again(model, optimum.top.point):
        first, theta = model.layout.nested[0], optimum.top.point.theta * _STRETCH
        theta[first.places[0, 0]] = _SECOND_PEAK_SD
        optimum = try_from(optimum, theta, optimum.others * _STRETCH)
    return assemble(model, "laplace", optimum, optimum.settled())


def estimate_at(model: Model, theta: Floats, beta: Floats) -> Estimate:
    """Everything that a fit reports, at the given parameters."""
    surface = Surface(_criterion(model, reml=False), _coordinates(model))
    return assemble_at(model, "laplace", surface, theta, beta)


def search_afresh(criterion: MarginalCriterion, coordinates: Coordinates) -> Optimum:
    """Search from a rough joint mode of all coefficients, with each smooth's SD scanned."""
    pilot = criterion.rough_mode(starting_theta(criterion.model.layout, coordinates, _STARTING_SD))
    theta, fixed = with_best_smooths(pilot, restricted=criterion.restricted)
    surface = Surface(criterion, coordinates)
    return search(surface, surface.at(theta, fixed[: 0 if criterion.restricted else None], pilot))


def whiten(model: Model, beta: Floats) -> Floats:
    """Fixed coefficients of the design's columns, as those of the layout's."""
    return model.layout.fixed_root @ beta


def value_and_gradient(point: Point) -> tuple[float, Floats]:
    size = point.theta.size
    in_beta = point.gradient[size:] @ point.layout.fixed_root
    return point.value, np.concatenate([point.gradient[:size], in_beta])


def assemble_at(
    model: Model, method: str, surface: Surface, theta: Floats, beta: Floats
) -> Estimate:
    point = surface.criterion(theta, whiten(model, beta))
    optimum = Optimum(surface, surface.at(theta, whiten(model, beta), point), NOT_SEARCHED)
    return assemble(model, method, optimum, point)


def _coordinates(model: Model) -> Coordinates:
    return Coordinates.for_layout(model.layout, model.typical_weights, _LARGEST_SD)


def _criterion(model: Model, *, reml: bool) -> MarginalCriterion:
    return MarginalCriterion(model, RowLikelihood(model), reml)


def _may_peak_again(model: Model, point: Point) -> bool:
    """Where most clusters have one outcome only, the approximation's error grows with their SD
    and raises a second peak. That peak is no good estimate, but it may be the maximum."""
    layout = model.layout
    if model.family.distribution != "binomial" or not layout.nested or layout.nested[0].q > 1:
        return False
    first = layout.nested[0]
    if (first.columns != 1).any() or abs(point.theta[first.places[0, 0]]) > _SECOND_PEAK_SD / 2:
        return False
    return bool((model.cluster_events < 0.5).mean() > _ONE_OUTCOME_SHARE)
