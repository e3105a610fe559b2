"""Which of R's functions fits the same model by the same method."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.errors import InputError
from pyimpl.formula import Formula, Terms, parse_formula
from pyimpl.gamm.families import Family
from rbridge import Session
from rbridge import gamm as adapters
from rparity.cases import Case

from .description import check_keys, describe, model_arguments

METHODS = ("laplace", "quadrature", "pql")


@dataclass(frozen=True)
class Plan:
    """A case's settings, checked and with their defaults filled in.

    A Gaussian model is fitted exactly under every method, and is counted here as "laplace".
    """

    case: Case
    method: str
    reml: bool
    dispersion: float | None
    reference: str

    @classmethod
    def of(cls, case: Case) -> "Plan":
        check_keys("estimator", case.estimator, ("method", "reml", "dispersion"))
        check_keys("reference", case.reference, ("name",))
        model = model_arguments(case.model)
        method = case.estimator.get("method", "laplace")
        if method not in METHODS:
            raise InputError(f"[estimator] has method = {method!r}; use {', '.join(METHODS)}.")
        is_gaussian = Family.parse(model["family"]).name == "gaussian"
        method = "laplace" if is_gaussian else method
        formula = parse_formula(model["formula"], case.table.columns)
        reml = case.estimator.get("reml", is_gaussian or (method == "pql" and _is_glm(formula)))
        dispersion = case.estimator.get("dispersion")
        if method != "pql" and (dispersion is not None or (reml and not is_gaussian)):
            setting = "reml = true" if dispersion is None else f"dispersion = {dispersion}"
            raise InputError(f"R has no equal of this model and method with {setting}; unset it.")
        suitable = _references(formula, method, reml, dispersion)
        reference = case.reference.get("name", suitable[0])
        if reference not in suitable:
            raise InputError(
                f"[reference] has name = {reference!r}, which does not fit this model by this "
                f"method; use {' or '.join(suitable)}."
            )
        return cls(case, method, reml, dispersion, reference)

    def ask(self, r: Session) -> dict[str, Any]:
        sent = describe(self.case.table, self.case.model)
        model = (r, sent.data, sent.model)
        reml, dispersion = self.reml, self.dispersion
        match self.reference:
            case "gamm4":
                return adapters.gamm4(*model, reml=reml)
            case "lme4":
                return adapters.lme4(*model, reml=reml, quadrature=self.method == "quadrature")
            case "integration":
                return adapters.integration(*model)
            case "glmmPQL":
                return adapters.glmm_pql(*model, dispersion=dispersion)
            case "gamm":
                return adapters.gamm(*model, dispersion=dispersion)
            case "lme":
                return adapters.lme_loop(*model, reml=reml, dispersion=dispersion)
        if self.method == "pql":
            return adapters.quasi_glm(*model, reml=reml, dispersion=dispersion)
        return adapters.glm(*model, reml=reml)


def _is_glm(formula: Formula) -> bool:
    return not formula.random and all(smooth.fixed_df for smooth in formula.smooths)


def _references(formula: Formula, method: str, reml: bool, dispersion: float | None) -> list[str]:
    """Every reference for this fit, the usual one first."""
    if _is_glm(formula):
        return ["glm"]
    has_penalty = any(not smooth.fixed_df for smooth in formula.smooths)
    if method == "pql":
        if reml:
            return ["lme"]
        if has_penalty and dispersion == 1:
            return ["gamm", "glmmPQL", "lme"]
        return ["glmmPQL", *(["gamm"] if dispersion in (None, 1) else []), "lme"]
    if method == "quadrature" and formula.random:
        intercept_only = [term.effects for term in formula.random] == [Terms(True, ())]
        return ["lme4", "integration"] if intercept_only and not has_penalty else ["integration"]
    return ["gamm4"] if has_penalty else ["lme4", "gamm4"]


def case_for(
    table: pd.DataFrame,
    formula: str,
    *,
    family: str = "gaussian",
    method: str = "laplace",
    reml: bool | None = None,
    weights: str | None = None,
    knots: Mapping[str, ArrayLike] | None = None,
    dispersion: float | None = None,
) -> Case:
    """The case that audits a user's model. `method` is the one that ran: `GammFit.method`.

    No R package offers quadrature beyond one random intercept. There the case is Laplace's on the
    same model, as its `estimator["method"]` shows.
    """
    model = model_table(formula, family, weights, knots)
    rows = table if table.index.is_unique else table.reset_index(drop=True)

    def case(method: str) -> Case:
        estimator = given(method=method, reml=reml, dispersion=dispersion)
        plan = Plan.of(Case(method, "gamm", rows, model, estimator))
        title = f"{formula} against {plan.reference}"
        return Case(method, "gamm", rows, model, estimator, {"name": plan.reference}, title)

    chosen = case("laplace" if method == "exact" else method)
    return case("laplace") if chosen.reference["name"] == "integration" else chosen


def model_table(
    formula: str, family: str, weights: str | None, knots: Mapping[str, ArrayLike] | None
) -> dict[str, Any]:
    """A case's [model]."""
    points = knots and {name: np.asarray(x, float).tolist() for name, x in knots.items()}
    return given(formula=formula, family=family, weights=weights, knots=points)


def given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
