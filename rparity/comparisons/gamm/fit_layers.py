"""Layers 3 to 5, and the evidence for each known difference of a GAMM reference."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm import laplace, linear, pql, quadrature
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.results import GammFit, assemble
from rparity.comparison import Comparison, Evidence, Layer, Quantity
from rparity.tolerances import measure

from .design_layers import Record, positions
from .references import Plan
from .solutions import compare_solution, compare_tests, curve_plots

# Below this, a difference of log-likelihoods is rounding.
_LEAST_GAIN = 1e-9
_PROBES = ("R's optimum", "smaller variances", "larger variances")


def compare_fit(plan: Plan, fit: GammFit, record: Record, to_python: Floats) -> Comparison:
    """`to_python` takes R's coefficients to Python's."""
    rows = positions(plan.case.table, fit.fitted_model().design) + 1
    fixed = slice(fit.blueprint.n_fixed)
    points = [
        (np.array(probe["theta"], float), to_python[fixed, fixed] @ probe["beta"])
        for probe in record["probes"]
    ]
    values = [_objective(plan, fit, *point) for point in points]
    theirs = [probe["value"] for probe in record["probes"]]
    name = "objective at the same parameters"
    quantities = [Quantity(Layer.OBJECTIVE, name, values, theirs, "objective", labels=_PROBES)]

    def estimates(of: GammFit) -> list[Quantity]:
        return [*compare_solution(of, record["solution"], rows), *compare_tests(of, record)]

    quantities += estimates(fit)
    evidence = list(_covariance_evidence(record))
    if "fixed_point" in record:
        at_fixed_point = compare_solution(fit, record["fixed_point"], rows)
        quantities += _renamed("at R's fixed point", at_fixed_point)
        evidence += _pql_evidence(record)
    elif plan.method != "pql":
        likelihoods = (fit.llf, record["log_likelihood"])
        quantities.append(Quantity(Layer.OPTIMUM, "log-likelihood", *likelihoods, "log-likelihood"))
        evidence.append(higher := _higher_optimum(plan, fit, values[0]))
        if higher.holds and not all(measure(quantity).passes for quantity in quantities):
            there = assemble(fit.fitted_model(), _estimate_at(plan, fit, *points[0]))
            quantities += _renamed("at R's parameters", estimates(there))
    plots = list(curve_plots(fit, record["solution"]))
    return Comparison(quantities, evidence, plots, list(_notes(plan, record)))


def _objective(plan: Plan, fit: GammFit, theta: Floats, beta: Floats) -> float:
    model = fit.fitted_model()
    if fit.method == "pql":
        return pql.working_log_likelihood(model, theta, reml=plan.reml, dispersion=plan.dispersion)[
            0
        ]
    if fit.method == "exact":
        return linear.log_likelihood(model, theta, reml=plan.reml)[0]
    estimator = quadrature if fit.method == "quadrature" else laplace
    return estimator.log_likelihood(model, theta, beta)[0]


def _estimate_at(plan: Plan, fit: GammFit, theta: Floats, beta: Floats) -> Estimate:
    if fit.method == "exact":
        return linear.estimate_at(fit.fitted_model(), theta, reml=plan.reml)
    estimator = quadrature if fit.method == "quadrature" else laplace
    return estimator.estimate_at(fit.fitted_model(), theta, beta)


def _renamed(prefix: str, quantities: Iterable[Quantity]) -> list[Quantity]:
    return [replace(quantity, name=f"{prefix}: {quantity.name}") for quantity in quantities]


def _higher_optimum(plan: Plan, fit: GammFit, at_theirs: float) -> Evidence:
    """The objective is evaluated afresh, so a fit cannot vouch for itself through its `llf`."""
    assert fit.estimate is not None
    assert fit.llf is not None
    beta = fit.estimate.coefficients[: fit.blueprint.n_fixed]
    at_ours = _objective(plan, fit, fit.estimate.theta, beta)
    gain = at_ours - at_theirs
    holds = fit.converged and gain > _LEAST_GAIN and abs(at_ours - fit.llf) < 1e-6
    detail = (
        f"The shared objective is {at_ours:.8f} at Python's estimates and {at_theirs:.8f} at R's."
    )
    return Evidence("r-lower-optimum", bool(holds), detail)


def _pql_evidence(record: Record) -> Iterator[Evidence]:
    stopped, settled = (record[key]["predictions"] for key in ("solution", "fixed_point"))
    move = np.abs(np.subtract(stopped["cluster"], settled["cluster"])).max() / settled["se"]
    if abs(error := record.get("criterion_error") or 0) > 1e-5:
        detail = f"lme's criterion is {error:.3g} from the restricted likelihood at its parameters."
        yield Evidence("lme-fixed-scale-reml", True, detail)
    else:
        detail = f"Run on in R, the iteration moves the predictions by {move:.2g} standard errors."
        yield Evidence("pql-stopped-early", bool(move > 0), detail)


def _covariance_evidence(record: Record) -> Iterator[Evidence]:
    if (error := record.get("covariance_error")) is not None:
        detail = f"gamm4's standard errors are up to {error:.2%} from those of its own lme4 fit."
        yield Evidence("gamm4-wrong-covariance", error > 1e-4, detail)


def _notes(plan: Plan, record: Record) -> Iterator[str]:
    if (gap := record.get("first_gap", 0)) > 1e-4:
        yield (
            f"{plan.reference}'s own optimiser stopped {gap:.2g} below the top of its "
            "log-likelihood. It was restarted from the top, and that fit is the one compared."
        )
    if record.get("covariance_error", 0) > 1e-4:
        yield (
            "gamm4's own standard errors and edf are wrong on this R; "
            "those compared were rebuilt from its lme4 fit."
        )
