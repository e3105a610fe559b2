"""The default likelihood fit beside a posterior: an outside check of an estimator that R lacks.

The two estimate different things, so a gap is shown in posterior SDs and decides no verdict.
"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

import pyimpl
from pyimpl.gamm.results import GammFit
from rbridge.privacy import hide_labels
from rparity.cases import Case
from rparity.comparison import Line
from rparity.comparisons.gamm.description import model_arguments
from rparity.comparisons.gamm.design_layers import curve_grid

_NOTABLE = 0.5


class Beside(NamedTuple):
    notes: list[str]
    curves: dict[str, Line]


def gaps(default: GammFit, summary: pd.DataFrame) -> pd.DataFrame:
    """The default's estimates of the quantities in a `summary`, and their gaps from its medians."""
    parts = [
        default.params,
        np.sqrt(default.variances).rename("sd({})".format),
        default.correlations.rename("cor({})".format),
    ]
    for smooth in default.blueprint.smooths:
        curve = default.smooth(smooth.label, at=curve_grid(smooth))["estimate"]
        parts.append(curve.set_axis([smooth.label] * len(curve)))
    table = pd.concat(parts).to_frame("estimate")
    table[["median", "sd"]] = summary[["median", "sd"]].to_numpy()
    return table.assign(gap=(table["estimate"] - table["median"]) / table["sd"])


def beside(case: Case, bayesian: GammFit, summary: pd.DataFrame) -> Beside:
    with warnings.catch_warnings(action="ignore", category=pyimpl.FitWarning):
        default = pyimpl.fit_gamm(data=case.table, **model_arguments(case.model))
    table = gaps(default, summary)
    count = len(bayesian.posterior.parameters)
    parts = [
        f"{name} {row['estimate']:.3g} against {row['median']:.3g} ({row['gap']:+.2f})"
        for name, row in table.iloc[:count].iterrows()
    ]
    widest = table["gap"].iloc[count:].abs().groupby(level=0, sort=False).max()
    parts += [f"the curve {label} at most {gap:.2f} apart" for label, gap in widest.items()]
    notes = [
        f"The default fit ({default.method}) beside JAGS's medians, with gaps in posterior SDs: "
        f"{'; '.join(parts)}.",
        *(f"Of the default fit: {hide_labels(str(d), [case.table])}" for d in default.diagnoses),
    ]
    if (table["gap"].abs() > _NOTABLE).any():
        notes.append(
            "Some gaps pass half a posterior SD. They decide no verdict: the default is a maximum, "
            "and a median also weighs the skew of the variances and their prior."
        )
    curves = {}
    for smooth in default.blueprint.smooths:
        estimates = table["estimate"].iloc[count:][smooth.label].to_numpy()
        curves[smooth.label] = Line(f"Default ({default.method})", curve_grid(smooth), estimates)
    return Beside(notes, curves)
