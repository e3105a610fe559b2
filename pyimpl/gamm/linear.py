"""Exact ML and REML for a Gaussian response, as in lmer and gamm4."""

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.errors import DataError
from pyimpl.gamm.assembly import assemble
from pyimpl.gamm.coordinates import Coordinates
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.model import Model
from pyimpl.gamm.search import (
    NOT_SEARCHED,
    Optimum,
    Surface,
    search,
    starting_theta,
    with_best_smooths,
)
from pyimpl.gamm.solver import Curvature
from pyimpl.gamm.working import LinearCriterion

# Relative to the residual SD. Beyond it, rounding error swamps the residuals.
_LARGEST_SD = 1e5
_NONE = np.empty(0)


def log_likelihood(model: Model, theta: Floats, *, reml: bool) -> tuple[float, Floats]:
    """The log-likelihood with beta and the scale profiled out, and its gradient in theta."""
    point = _surface(model, reml, None).criterion(theta, _NONE)
    return point.value, point.gradient


def fit(model: Model, *, reml: bool = True, dispersion: float | None = None) -> Estimate:
    if dispersion is None:
        _check_residuals_remain(model)
    surface = _surface(model, reml, dispersion)
    start = surface.at(starting_theta(model.layout, surface.coordinates, _unit(model)), _NONE)
    if model.layout.smooths:
        start = surface.at(with_best_smooths(start.point, restricted=reml)[0], _NONE, start.point)
    optimum = search(surface, start)
    return assemble(model, "exact", optimum, optimum.settled())


def estimate_at(model: Model, theta: Floats, *, reml: bool) -> Estimate:
    """Everything that a fit reports, at the given theta."""
    surface = _surface(model, reml, None)
    optimum = Optimum(surface, surface.at(theta, _NONE), NOT_SEARCHED)
    return assemble(model, "exact", optimum, surface.criterion(theta, _NONE))


def _unit(model: Model) -> float:
    """A typical row's residual SD, at a scale of one."""
    return float(model.weights.mean() ** -0.5)


def _surface(model: Model, reml: bool, dispersion: float | None) -> Surface:
    layout = model.layout
    criterion = LinearCriterion(
        Curvature(layout, layout.weights), layout.response, reml, dispersion
    )
    return Surface(
        criterion, Coordinates.for_layout(layout, layout.weights, _LARGEST_SD * _unit(model))
    )


def _check_residuals_remain(model: Model) -> None:
    layout = model.layout
    for term in layout.terms:
        if term.factor.size * term.block.q >= len(layout.order):
            raise DataError(
                f"{term.factor.label} has {term.factor.size * term.block.q:,} random effects for "
                f"{len(layout.order):,} rows, so their variance cannot be told from the residual "
                "variance; drop that term, or check that the column names clusters, not rows."
            )
    fixed, response = layout.columns[:, : layout.n_fixed], layout.response - layout.offset
    residuals = response - fixed @ (response @ fixed / len(fixed))
    if np.abs(residuals).max() <= 1e-12 * np.abs(response).max():
        raise DataError(
            f"The fixed effects give the response {model.design.blueprint.response_name} exactly, "
            "so there is no variance to estimate; drop the covariate that it was computed from, "
            "or use more rows."
        )
