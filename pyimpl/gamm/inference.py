"""Uncertainty that allows for the variances having been estimated."""

from dataclasses import dataclass

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.criterion import EXACT, Point
from pyimpl.gamm.effects import EffectUncertainty
from pyimpl.gamm.integrated import ClusterLikelihood
from pyimpl.gamm.marginal import MarginalCriterion
from pyimpl.gamm.profile import variance_intervals
from pyimpl.gamm.scan import scan_smooth
from pyimpl.gamm.search import Optimum

# In standard errors: small enough for a forward difference, far above the gradient's noise.
_DIFFERENCE = 1e-3


@dataclass(frozen=True)
class LikelihoodInference:
    """The `Inference` of a criterion's optimum; `point` is the criterion where it is reported."""

    optimum: Optimum
    point: Point
    scale_estimated: bool

    def total_covariance(self) -> Floats:
        layout, dense = self.point.layout, slice(self.point.layout.n_columns)
        total = self._with_cluster_variances()
        for smooth in layout.smooths:
            added = scan_smooth(self.point, smooth, restricted=True).added_covariance()
            total[dense, dense] += added[dense, dense]
        return layout.covariance_to_design(total)

    def variance_intervals(self, level: float) -> Floats:
        return variance_intervals(self.optimum, level, self.scale_estimated)

    def effect_uncertainty(self) -> EffectUncertainty:
        point, integrated = self.point, None
        match self.optimum.surface.criterion:
            case MarginalCriterion(likelihood=ClusterLikelihood() as likelihood):
                integrated = likelihood.effect_covariances(point.eta, point.theta)
        return EffectUncertainty.at(point, integrated)

    def _with_cluster_variances(self) -> Floats:
        """Cov(coefficients | outer parameters) + J H^-1 J', over the d coefficients and theta.

        H is the criterion's Hessian in the outer parameters and J the estimates' slope in them,
        both by differences of exact gradients. Smooths' SDs and variances at zero are held.
        """
        surface, layout = self.optimum.surface, self.point.layout
        size, d, p = layout.n_theta, layout.n_columns, self.optimum.others.size
        top = self.optimum.top
        conditional = self.point.covariance[:d, :d]
        information = top.information()
        regression = np.linalg.solve(conditional[:p, :p], conditional[:p]).T
        slopes = np.zeros((d + size, size + p))
        slopes[:d, size:] = regression

        varying = np.ones(size + p, bool)
        varying[:size] = ~(
            surface.coordinates.at_zero(top.position[:size]) & surface.coordinates.is_variance
        )
        varying[size - len(layout.smooths) : size] = False
        differenced = varying.copy()
        # Quadrature has its curvature in the fixed coefficients already; Laplace's determinant
        # adds to it.
        differenced[size:] = self.point.solver.curvature.loadings is None
        hessian = information.copy()
        for place in np.flatnonzero(differenced):
            step = _DIFFERENCE * min(information[place, place] ** -0.5, 1.0)
            position = top.position.copy()
            position[place] += step
            try:
                moved = surface(position, top.point, EXACT)
            except np.linalg.LinAlgError:
                if self.optimum.record.converged:
                    raise
                continue  # the search failed at the edge of what can be computed, and has said so
            hessian[place] = hessian[:, place] = (top.gradient - moved.gradient) / step
            slopes[:, place] = (_estimates(moved.point) - _estimates(top.point)) / step

        values, vectors = np.linalg.eigh(hessian[np.ix_(varying, varying)])
        curved = values > 1e-12 * values.max(initial=0)
        half = slopes[:, varying] @ vectors[:, curved] / np.sqrt(values[curved])
        total = half @ half.T
        total[:d, :d] += conditional - regression @ conditional[:p]
        return total


def _estimates(point: Point) -> Floats:
    return np.concatenate([point.coefficients[: point.layout.n_columns], point.theta])
