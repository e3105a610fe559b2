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
    with_best_smooths,
)

# On the link's scale. A search that gets this far has run away.
LARGEST_SD = 1000.0


def log_likelihood(model: Model, theta: Floats, beta: Floats) -> tuple[float, Floats]:
    """The approximate log-likelihood, constants included, and its gradient in theta and beta."""
    return value_and_gradient(_surface(model, reml=False).criterion(theta, whiten(model, beta)))


def fit(model: Model, *, reml: bool = False) -> Estimate:
    surface = _surface(model, reml=reml)
    pilot = pilot_fit(model, surface.coordinates, sd=1.0)
    fixed = pilot.spherical[: 0 if reml else model.layout.n_fixed]
    start = surface.at(with_best_smooths(pilot, restricted=reml), fixed, pilot)
    optimum = search(surface, start)
    return assemble(model, "laplace", optimum, optimum.settled())


def estimate_at(model: Model, theta: Floats, beta: Floats) -> Estimate:
    """Everything that a fit reports, at the given parameters."""
    return assemble_at(model, "laplace", _surface(model, reml=False), theta, beta)


def pilot_fit(model: Model, coordinates: Coordinates, sd: float) -> Point:
    """A rough joint mode of all coefficients, at starting variances."""
    theta = starting_theta(model.layout, coordinates, sd)
    return MarginalCriterion(model, RowLikelihood(model), True)(theta, np.empty(0), None, 1e-2)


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


def _surface(model: Model, *, reml: bool) -> Surface:
    coordinates = Coordinates.for_layout(model.layout, model.typical_weights, LARGEST_SD)
    return Surface(MarginalCriterion(model, RowLikelihood(model), reml), coordinates)
