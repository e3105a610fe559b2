"""GAMMs fitted by likelihood or PQL, against gamm4, lme4, glmmPQL, gamm, glm or brute force.

A case's tables:
    [model]      formula, family, weights (a column), knots
    [estimator]  method ("laplace", "quadrature" or "pql"), reml, dispersion
    [reference]  name (chosen for the model if unset)
"""

from typing import TYPE_CHECKING, Any

import pyimpl
from rbridge import Session
from rparity.cases import Case
from rparity.comparison import Comparison

from .description import model_arguments
from .design_layers import compare_design
from .references import Plan, case_for

if TYPE_CHECKING:
    from pyimpl.gamm.results import GammFit

__all__ = ["case_for", "compare", "fit", "record"]


def record(case: Case, r: Session) -> dict[str, Any]:
    return Plan.of(case).ask(r)


def fit(case: Case) -> "GammFit":
    plan = Plan.of(case)
    return pyimpl.fit_gamm(
        data=case.table,
        method=plan.method,
        reml=plan.reml,
        dispersion=plan.dispersion,
        **model_arguments(case.model),
    )


def compare(case: Case, fit: "GammFit", record: dict[str, Any]) -> Comparison:
    from .fit_layers import compare_fit  # Recording needs none of the estimators.

    design = compare_design(case.table, fit.fitted_model().design, record["design"])
    if design.to_python is None:
        return Comparison(design.quantities)
    rest = compare_fit(Plan.of(case), fit, record, design.to_python, design.sd_ratios)
    return Comparison([*design.quantities, *rest.quantities], rest.evidence, rest.plots, rest.notes)
