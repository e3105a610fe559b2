"""The [estimator] and [reference] tables of a Bayesian case."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.errors import InputError
from pyimpl.gamm.bayes.priors import NAMED, Priors, VariancePrior
from rparity.cases import Case
from rparity.comparisons.gamm.description import check_keys
from rparity.comparisons.gamm.references import given, model_table


def case_for(
    table: pd.DataFrame,
    formula: str,
    *,
    family: str = "gaussian",
    weights: str | None = None,
    knots: Mapping[str, ArrayLike] | None = None,
    prior: str | VariancePrior | None = None,
    seed: int | None = None,
) -> Case:
    """The case that audits a user's Bayesian fit."""
    chosen = Priors.of(prior).component("")
    estimator = given(prior=given(name=_name(chosen), **asdict(chosen)), seed=seed)
    model = model_table(formula, family, weights, knots)
    rows = table if table.index.is_unique else table.reset_index(drop=True)
    return Case("bayes", "bayes", rows, model, estimator, title=f"{formula} against JAGS")


def prior_table(case: Case) -> dict[str, Any]:
    """The prior's `name`, with only those parameters that the case sets.

    R is told no more than this, so that it would notice a wrong default in Python.
    """
    check_keys("estimator", case.estimator, ("prior", "sampler", "seed"))
    asked = case.estimator.get("prior", "half-cauchy")
    table = dict(asked) if isinstance(asked, dict) else {"name": asked}
    default = Priors(str(table.get("name"))).component("")
    check_keys("estimator.prior", table, ("name", *(field.name for field in fields(default))))
    table["name"] = _name(default)
    _built(table)
    return table


def prior(case: Case) -> VariancePrior:
    return _built(prior_table(case))


def reference_options(case: Case) -> dict[str, int]:
    check_keys("reference", case.reference, ("seed", "effective_draws", "max_iterations"))
    for key, value in case.reference.items():
        if not isinstance(value, int) or not 0 <= value < 10**8:
            raise InputError(
                f"[reference] has {key} = {value!r}; give a whole number under 100,000,000."
            )
    return dict(case.reference)


def _built(table: dict[str, Any]) -> VariancePrior:
    return NAMED[table["name"]](**{key: table[key] for key in table if key != "name"})


def _name(prior: VariancePrior) -> str:
    return next(name for name, kind in NAMED.items() if isinstance(prior, kind))
