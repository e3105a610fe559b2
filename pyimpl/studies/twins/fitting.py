"""One odds ratio from one model, or the reason that there is none."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.errors import DataError, FitWarning
from pyimpl.gamm.fit import fit_gamm
from pyimpl.gamm.results import GammFit

# A standard error of the log odds ratio that only an infinite estimate reaches.
_ENDLESS = 10.0


def fit_logistic(formula: str, data: pd.DataFrame, term: str, **options: Any) -> GammFit:
    """A fit whose coefficient of `term` may be reported. Otherwise a DataError says why not."""
    with warnings.catch_warnings(action="ignore", category=FitWarning):  # The tables show them.
        fit = fit_gamm(formula, data, family="binomial", **options)
    if not fit.converged:
        raise DataError(causes(fit))
    if not fit.bse[term] < _ENDLESS:
        raise DataError(f"There are too few deaths for a finite odds ratio. {causes(fit)}".strip())
    return fit


def odds_ratio(fit: GammFit, term: str) -> dict[str, float]:
    estimate, lower, upper = np.exp(fit.coef_table().loc[term, ["estimate", "lower", "upper"]])
    return {"odds_ratio": estimate, "lower": lower, "upper": upper}


def causes(fit: GammFit) -> str:
    return " ".join(diagnosis.cause for diagnosis in fit.diagnoses)
