"""Measures of an estimator over replicates, each with its Monte Carlo standard error.

Every function takes one method's scores, a row a replicate, with NaN where the fit failed.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pyimpl.studies.twin_design import CURVES

RUNAWAY_VARIANCE = 20
CURVE_NAMES = tuple(function.__name__ for function in CURVES.values())

Measures = dict[str, float]


def of_fits(scores: pd.DataFrame) -> Measures:
    failed = scores["failure"].notna()
    return {
        "replicates": len(scores),
        "failed": failed.sum(),
        **_mean("failed_percent", 100.0 * failed),
        f"variance_over_{RUNAWAY_VARIANCE}": (scores["variance"] > RUNAWAY_VARIANCE).sum(),
        "median_dispersion": _median("median", scores["dispersion"])["median"],
    }


def of_parameter(scores: pd.DataFrame, name: str, truth: float) -> Measures:
    """The relative bias is a percentage, and has no meaning where the truth is zero."""
    estimates, lower, upper = scores[name], scores[f"{name}_lower"], scores[f"{name}_upper"]
    covered = ((lower <= truth) & (truth <= upper)).astype(float).where(lower.notna())
    return {
        **_mean("mean", estimates),
        **_median("median", estimates),
        "median_lower": _median("median", lower)["median"],
        "median_upper": _median("median", upper)["median"],
        **_mean("relative_bias", 100 * (estimates - truth) / (truth or np.nan)),
        **_mean("mse", (estimates - truth) ** 2),
        **_mean("coverage", covered),
    }


def of_curve(scores: pd.DataFrame, name: str) -> Measures:
    """The paper's MASE, MACP and MACL."""
    return {
        **_mean("mase", scores[f"{name}_ase"]),
        **_mean("macp", scores[f"{name}_acp"]),
        **_mean("macl", scores[f"{name}_acl"]),
    }


def _mean(name: str, values: pd.Series) -> Measures:
    return {name: values.mean(), f"{name}_mcse": values.sem()}


def _median(name: str, values: pd.Series) -> Measures:
    """The error is read from the order statistics that bound the median with 95% confidence."""
    known, z = values.dropna().to_numpy(), ndtri(0.975)
    median = error = np.nan
    if len(known):
        median, reach = np.median(known), z / (2 * np.sqrt(len(known)))
        if reach < 0.5 and np.isfinite(known).all():
            error = np.ptp(np.quantile(known, [0.5 - reach, 0.5 + reach])) / (2 * z)
    return {name: median, f"{name}_mcse": error}
