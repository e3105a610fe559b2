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
# mgcv's own unit moves by up to 7% on a run of whole numbers; more is not rounding's doing.
_WIDEST_SYMMETRY_GAP = 0.15
_PROBES = ("R's optimum", "smaller variances", "larger variances")


def compare_fit(
    plan: Plan, fit: GammFit, record: Record, to_python: Floats, sd_ratios: Floats
) -> Comparison:
    """`to_python` and `sd_ratios` take R's coefficients and smooths' SDs to Python's."""
    rows = positions(plan.case.table, fit.fitted_model().design) + 1
    fixed = slice(fit.blueprint.n_fixed)
    theta_ratios = np.r_[np.ones(len(record["probes"][0]["theta"]) - len(sd_ratios)), sd_ratios]
    points = [
        (theta_ratios * probe["theta"], to_python[fixed, fixed] @ probe["beta"])
        for probe in record["probes"]
    ]
    values = [_objective(plan, fit, *point) for point in points]
    theirs = [probe["value"] for probe in record["probes"]]
    name = "objective at the same parameters"
    quantities = [Quantity(Layer.OBJECTIVE, name, values, theirs, "objective", labels=_PROBES)]

    def estimates(of: GammFit) -> list[Quantity]:
        solution = compare_solution(of, record["solution"], rows, sd_ratios)
        return [*solution, *compare_tests(of, record)]

    quantities += estimates(fit)
    evidence = list(_covariance_evidence(record))
    if (sd_ratios != 1).any():
        ones = np.ones(len(sd_ratios))
        quantities.append(
            Quantity(Layer.OPTIMUM, "units of smooths' SDs", sd_ratios, ones, "basis")
        )
        evidence.append(_symmetry_evidence(sd_ratios))
    if "fixed_points" in record:
        rivals = [list(compare_solution(fit, x, rows, sd_ratios)) for x in record["fixed_points"]]
        nearest = int(np.argmin([_widest_gap(rival) for rival in rivals]))
        quantities += _renamed("at R's fixed point", rivals[nearest])
        evidence.append(_pql_evidence(record, nearest))
    elif plan.method != "pql":
        likelihoods = (fit.llf, record["log_likelihood"])
        quantities.append(Quantity(Layer.OPTIMUM, "log-likelihood", *likelihoods, "log-likelihood"))
        evidence.append(higher := _higher_optimum(plan, fit, values[0]))
        if higher.holds and _widest_gap(quantities) > 1:
            there = assemble(fit.fitted_model(), _estimate_at(plan, fit, *points[0]))
            quantities += _renamed("at R's parameters", estimates(there))
    plots = list(curve_plots(fit, record["solution"]))
    return Comparison(quantities, evidence, plots, list(_notes(plan, record)))


def _objective(plan: Plan, fit: GammFit, theta: Floats, beta: Floats) -> float:
    model = fit.fitted_model()
    if fit.method == "pql":
        value, _ = pql.working_log_likelihood(
            model, theta, reml=plan.reml, dispersion=plan.dispersion
        )
        return value
    if fit.method == "exact":
        return linear.log_likelihood(model, theta, reml=plan.reml)[0]
    estimator = quadrature if fit.method == "quadrature" else laplace
    return estimator.log_likelihood(model, theta, beta)[0]


def _estimate_at(plan: Plan, fit: GammFit, theta: Floats, beta: Floats) -> Estimate:
    if fit.method == "exact":
        return linear.estimate_at(fit.fitted_model(), theta, reml=plan.reml)
    estimator = quadrature if fit.method == "quadrature" else laplace
    return estimator.estimate_at(fit.fitted_model(), theta, beta)


def _widest_gap(quantities: Iterable[Quantity]) -> float:
    return max(measure(quantity).share for quantity in quantities)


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


def _symmetry_evidence(sd_ratios: Floats) -> Evidence:
    gap = np.abs(sd_ratios - 1).max()
    detail = f"The knots are symmetric, and the penalty is R's but for {gap:.1%} in the SD's unit."
    return Evidence("symmetric-knots", bool(gap < _WIDEST_SYMMETRY_GAP), detail)


def _pql_evidence(record: Record, nearest: int) -> Evidence:
    """Why R's package did not end at the fixed point, of those that R found, nearest Python's."""
    stopped, settled = record["solution"], record["fixed_points"][nearest]
    gaps = np.subtract(stopped["predictions"]["cluster"], settled["predictions"]["cluster"])
    move = np.abs(gaps).max() / settled["predictions"]["se"]
    if nearest > 0:
        detail = f"From another start, R's iteration ends {move:.2g} standard errors away."
        return Evidence("pql-another-fixed-point", True, detail)
    if abs(error := record.get("criterion_error") or 0) > 1e-5:
        detail = f"lme's criterion is {error:.3g} from the restricted likelihood at its parameters."
        return Evidence("lme-fixed-scale-reml", True, detail)
    detail = f"Run on in R, the iteration moves the predictions by {move:.2g} standard errors."
    return Evidence("pql-stopped-early", stopped != settled, detail)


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
