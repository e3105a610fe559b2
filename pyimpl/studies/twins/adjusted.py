"""The paper's model for one stratum, and the variant that splits the effect of weight."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.errors import DataError
from pyimpl.gamm.results import GammFit
from pyimpl.studies.twin_design import N_KNOTS, quantile_knots

from .columns import COVARIATES
from .fitting import causes, fit_logistic, odds_ratio
from .matched import split_weight

Row = dict[str, Any]

_CURVE_POINTS = 100
_FEWEST_KNOTS = 4


@dataclass(frozen=True)
class Model:
    """`estimator` holds keywords of `fit_gamm`."""

    name: str
    estimator: Mapping[str, Any]
    splits_weight: bool = False


def adjusted_analysis(births: pd.DataFrame, model: Model) -> tuple[Row, list[Row]]:
    """The stratum's row of estimates, and the points of its curves."""
    fit = fit_adjusted(births, model)
    variance = fit.variance_table().loc["pair"]
    row: Row = odds_ratio(fit, "second") | {
        "pair_variance": variance["variance"],
        "variance_lower": variance["lower"],
        "variance_upper": variance["upper"],
    }
    if model.splits_weight and "heavier" in fit.params:
        row |= {f"heavier_{name}": value for name, value in odds_ratio(fit, "heavier").items()}
    return row | {"formula": fit.blueprint.formula, "note": causes(fit)}, _curves(fit)


def fit_adjusted(births: pd.DataFrame, model: Model) -> GammFit:
    """A covariate that these births lack, or in which they do not vary, is left out."""
    deaths = births.groupby("second")["died"].sum()
    if not deaths.all():
        raise DataError("It needs deaths among both the first-born and the second-born.")
    linear = [role for role in COVARIATES if role in births and births[role].nunique() > 1]
    weight = "birthweight"
    if model.splits_weight:
        between, within = split_weight(births)
        # One unit is the gap between twins of whom one is 10% heavier.
        births = births.assign(pair_weight=between.round(), heavier=within / np.log(1.1))
        linear.append("heavier")
        weight = "pair_weight"
    curved = [name for name in (weight, "gestation") if name in births]
    distinct = births[curved].nunique()
    knots = {name: quantile_knots(births[name]) for name in curved if distinct[name] > N_KNOTS}
    smooths = [
        f"s({name}, k={min(count, N_KNOTS)})" if count >= _FEWEST_KNOTS else name
        for name, count in distinct[distinct > 1].items()
    ]
    formula = " + ".join(["died ~ second", *linear, *smooths, "(1 | pair)"])
    return fit_logistic(formula, births, "second", knots=knots, **model.estimator)


def _curves(fit: GammFit) -> list[Row]:
    points = []
    for smooth in fit.blueprint.smooths:
        grid = np.linspace(*smooth.range, _CURVE_POINTS)
        curve = fit.smooth(smooth.label, at=grid)[["estimate", "lower", "upper"]]
        points += curve.assign(covariate=smooth.covariate, x=grid).to_dict("records")
    return points
