"""From a criterion's optimum to an `Estimate` in the design's own columns and rows."""

from dataclasses import replace

from pyimpl.errors import Diagnosis
from pyimpl.gamm import diagnostics
from pyimpl.gamm.criterion import Point
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.inference import LikelihoodInference
from pyimpl.gamm.model import Model
from pyimpl.gamm.search import Optimum
from pyimpl.gamm.working import LinearCriterion

_CRITERIA = {
    "exact": "log-likelihood",
    "laplace": "log-likelihood by Laplace's approximation",
    "quadrature": "log-likelihood by quadrature",
}


def assemble(
    model: Model, method: str, optimum: Optimum, point: Point, found: tuple[Diagnosis, ...] = ()
) -> Estimate:
    """`point` is the criterion at the parameters to report; `found` are the method's diagnoses."""
    layout, theta, dense = model.layout, point.theta, slice(model.layout.n_columns)
    coefficients, eta = point.coefficients.copy(), point.eta
    if point.solver.curvature.loadings is not None:
        # An integrated effect's posterior mean is its covariance times its score.
        first = layout.nested[0]
        root = first.root(theta)
        means = first.sums(first.columns, point.score) @ root @ root.T
        coefficients[first.span] = means.ravel()
        eta = eta + first.spread(first.columns, means)

    edf = 1 - point.solver.inverse(with_fixed=True).diagonal()[dense]
    edf[: layout.n_fixed] = 1
    roots = [term.block.root(theta) for term in layout.terms]
    separation = diagnostics.separation(model, point)
    record = replace(optimum.record, converged=optimum.record.converged and not separation)
    failure = separation or found or diagnostics.convergence(method, record)
    criterion, name = optimum.surface.criterion, _CRITERIA.get(method)
    scale_estimated = isinstance(criterion, LinearCriterion) and criterion.dispersion is None
    return Estimate(
        method=method,
        reml=point.restricted,
        criterion=name and ("restricted " if point.restricted else "") + name,
        log_likelihood=point.value if name else None,
        theta=theta,
        scale=point.scale,
        scale_estimated=scale_estimated,
        coefficients=layout.to_design(coefficients[dense]),
        covariance=layout.covariance_to_design(point.covariance[dense, dense]),
        edf=edf,
        term_covariances=tuple(point.scale * root @ root.T for root in roots),
        effects=tuple(term.factor.of(coefficients)[:, term.effects] for term in layout.terms),
        linear_predictor=layout.unsort(eta),
        record=record,
        diagnoses=model.design.diagnoses + failure + diagnostics.boundaries(model, theta),
        inference=LikelihoodInference(optimum, point, scale_estimated),
    )
