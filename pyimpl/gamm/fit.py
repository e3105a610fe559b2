"""`fit_gamm`: parse, build the objective, optimise, assemble."""

import warnings
from collections.abc import Mapping
from dataclasses import fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.errors import DataError, FitWarning, InputError
from pyimpl.gamm import diagnostics, laplace, linear, pql, quadrature, results
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.families import Family
from pyimpl.gamm.model import Model, build_model
from pyimpl.threads import one_blas_thread

if TYPE_CHECKING:
    from pyimpl.gamm.results import GammFit

METHODS = ("auto", "quadrature", "laplace", "pql", "bayes")
_R_HABITS = {
    "random": "write random = ~1 | g in the formula, as + (1 | g)",
    "offset": "write it in the formula, as + offset(log(exposure))",
    "subset": 'pass those rows, as data.query("gestation >= 22")',
    "na_action": "rows with a missing value are always dropped and counted",
    "nAGQ": 'use method="quadrature", which chooses its own nodes',
    "link": 'write it in the family, as family="binomial(link=probit)"',
    "REML": "write reml=True or reml=False",
    "correlation": "residual correlation is not supported, though random slopes are",
}


def fit_gamm(
    formula: str,
    data: pd.DataFrame,
    family: str = "gaussian",
    method: str = "auto",
    *,
    reml: bool | None = None,
    weights: str | ArrayLike | None = None,
    knots: Mapping[str, ArrayLike] | None = None,
    dispersion: float | None = None,
    prior: Any = None,
    sampler: str | None = None,
    seed: int | None = None,
    **sampling: Any,
) -> "GammFit":
    """Fit a generalized additive mixed model.

    Args:
        formula: In R's syntax, such as "died ~ second + s(birthweight, k=20) + (1 | pair)".
        data: Rows with a missing value in a used column are dropped and counted.
        family: "gaussian", "binomial", "poisson", "quasibinomial" or "quasipoisson"; another
            link is written "binomial(link=probit)".
        method: "auto" is quadrature where the factor with most levels has one or two effects,
            PQL for a quasi family, and otherwise Laplace, as without a random term. A Gaussian
            likelihood is always exact.
        reml: Whether fixed effects are integrated out. Unset, it is true if Gaussian, and under
            PQL with nothing random, whose dispersion is then glm's.
        weights: R's prior weights (trials, or precisions), as a column's name or as values.
            They are never survey weights.
        knots: For a smoothed covariate, the points that its basis is built from.
        dispersion: Fixes PQL's dispersion, which is otherwise estimated.
        prior, sampler, seed, sampling: For method="bayes"; see `pyimpl.gamm.bayes.fit_bayes`.

    Raises:
        InputError: If the formula, data or options cannot be fitted.

    Warns:
        FitWarning: For each of the fit's `diagnoses`.
    """
    bayesian = {"prior": prior, "sampler": sampler} | sampling
    _check_options(method, reml, dispersion, bayesian)
    if (parsed := Family.parse(family)).is_quasi and method not in ("auto", "pql"):
        raise InputError(
            f'The {parsed.name} family has no likelihood for method="{method}"; use '
            'method="pql", or add a random intercept for each row to model overdispersion.'
        )
    with one_blas_thread():
        model = build_model(formula, data, family=family, weights=weights, knots=knots)
        if method == "bayes":
            from pyimpl.gamm.bayes import fit_bayes

            fit = fit_bayes(model, seed=seed, **bayesian)
        else:
            found = estimate(model, method, reml=reml, dispersion=dispersion)
            fit = results.assemble(model, found, automatic=method == "auto")
    for diagnosis in fit.diagnoses:
        warnings.warn(str(diagnosis), FitWarning, stacklevel=2)
    return fit


def choose_method(model: Model) -> str:
    """What "auto" means for this model."""
    if model.family.is_quasi:
        return "pql"
    if model.family.name != "gaussian" and not quadrature.obstacle(model):
        return "quadrature"
    return "laplace"


def estimate(
    model: Model, method: str = "auto", *, reml: bool | None = None, dispersion: float | None = None
) -> Estimate:
    """Run one of the likelihood-based estimators."""
    chosen = choose_method(model) if method == "auto" else method
    if dispersion is not None and chosen != "pql":
        raise InputError(f'dispersion={dispersion!r} applies only to method="pql".')
    try:
        if model.family.name == "gaussian":
            return linear.fit(model, reml=reml is not False, dispersion=dispersion)
        if chosen == "pql":
            # With nothing random this is R's glm, which allows for the fixed coefficients.
            restricted = not model.layout.n_theta if reml is None else reml
            return pql.fit(model, reml=restricted, dispersion=dispersion)
        if chosen == "quadrature":
            return quadrature.fit(model, reml=bool(reml))
        found = laplace.fit(model, reml=bool(reml))
    except np.linalg.LinAlgError as error:
        for separation in diagnostics.separation_by_columns(model):
            raise DataError(str(separation)) from error
        raise DataError(
            "The likelihood could not be computed for these data; look for extreme values in the "
            "offset, weights and covariates, and for random effects that repeat each other."
        ) from error
    bias = diagnostics.laplace_bias(model) if method == "auto" else ()
    return replace(found, diagnoses=found.diagnoses + bias)


def _check_options(
    method: str, reml: bool | None, dispersion: float | None, bayesian: Mapping[str, Any]
) -> None:
    if method not in METHODS:
        hint = "; write reml=True or reml=False" * (method in ("ML", "REML"))
        raise InputError(f"The method {method!r} is not one of {', '.join(METHODS)}{hint}.")
    if reml not in (None, True, False):
        raise InputError(f"reml={reml!r} must be True or False.")
    if dispersion is not None and not (isinstance(dispersion, Real) and 0 < dispersion < np.inf):
        raise InputError(f"dispersion={dispersion!r} must be a positive number.")
    for habit in _R_HABITS.keys() & bayesian.keys():
        raise InputError(f"There is no {habit}=; {_R_HABITS[habit]}.")
    likelihood = {"reml": reml, "dispersion": dispersion}
    for name, value in (likelihood if method == "bayes" else bayesian).items():
        if value is None:
            continue
        if method == "bayes":
            raise InputError(f'{name}= does not apply to method="bayes"; leave it out.')
        from pyimpl.gamm.bayes.sampling import Sampling

        if name in ("prior", "sampler", *(field.name for field in fields(Sampling))):
            raise InputError(f'{name}= applies only to method="bayes"; add that, or leave it out.')
        raise InputError(f"There is no {name}=; help(fit_gamm) lists the options.")
