"""What the pairs say when each twin is compared only with its own co-twin."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from pyimpl.errors import DataError
from pyimpl.gamm.results.labels import INTERCEPT

from .cohort import by_order
from .columns import COVARIATES
from .fitting import causes, fit_logistic, odds_ratio


def count_pairs(births: pd.DataFrame) -> dict[str, float]:
    """Deaths and rates by birth order, the discordant pairs, and the matched odds ratio."""
    first, second = (twins["died"] == 1 for twins in by_order(births))
    only_first, only_second = int((first & ~second).sum()), int((second & ~first).sum())
    ratio, lower, upper = matched_odds_ratio(only_second, only_first)
    return {
        "pairs": len(first),
        "deaths_first": int(first.sum()),
        "deaths_second": int(second.sum()),
        "per_1000_first": 1000 * first.mean(),
        "per_1000_second": 1000 * second.mean(),
        "only_first_died": only_first,
        "only_second_died": only_second,
        "matched_odds_ratio": ratio,
        "matched_lower": lower,
        "matched_upper": upper,
        "collinearity": collinearity(births),
    }


def matched_odds_ratio(only_second: int, only_first: int) -> tuple[float, float, float]:
    """The ratio of the discordant counts, with its exact (Clopper–Pearson) 95% limits."""
    if not only_first + only_second:
        return np.nan, np.nan, np.nan
    lower = betaincinv(only_second, only_first + 1, 0.025) if only_second else 0.0
    upper = betaincinv(only_second + 1, only_first, 0.975) if only_first else 1.0
    shares = np.array([only_second / (only_first + only_second), lower, upper])
    with np.errstate(divide="ignore"):
        return tuple(shares / (1 - shares))


def split_weight(births: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Each pair's geometric mean weight, and the log of each twin's weight over it."""
    logs = np.log(births["birthweight"])
    means = logs.groupby(births["pair"]).transform("mean")
    return np.exp(means), logs - means


def collinearity(births: pd.DataFrame) -> float:
    """The correlation of being second-born with log weight about the pair's mean."""
    _, within = split_weight(births)
    return within.corr(births["second"]) if within.any() else np.nan


def conditional_logistic(births: pd.DataFrame) -> dict[str, Any]:
    """The earlier analysis (Luo et al.), adjusted for size only by the indicator `sga`.

    Given that one twin of a pair died, the log odds that it was the second is linear in the
    differences, second minus first. That of birth order is always 1: it is the intercept.
    """
    covariates = [role for role in ("sga", *COVARIATES) if role in births]
    first, second = by_order(births[["died", *covariates]])
    discordant = (second - first)[first["died"] != second["died"]]
    differences, infinite = _without_perfect_predictions(discordant, covariates)
    if differences["died"].nunique() < 2:
        raise DataError("Too few pairs are discordant for a finite odds ratio.")
    terms = [role for role in covariates if differences[role].any()]
    outcomes = differences.assign(died=differences["died"] > 0)
    fit = fit_logistic(" + ".join(["died ~ 1", *terms]), outcomes, INTERCEPT)
    note = causes(fit)
    if infinite:
        note = (
            f"The odds ratio rests on {len(differences)} of {len(discordant)} discordant pairs, "
            f"since {' and '.join(infinite)} predicted the others perfectly. {note}"
        ).strip()
    formula = " + ".join(["died ~ second", *terms, *infinite, "strata(pair)"])
    return odds_ratio(fit, INTERCEPT) | {"formula": formula, "note": note}


def _without_perfect_predictions(
    differences: pd.DataFrame, covariates: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The pairs that still inform birth order, and the covariates that account for the rest.

    Twins seldom differ in delivery, and when they do it may always be the same kind that died.
    That coefficient is then infinite, and in the limit those pairs leave the likelihood.
    """
    for role in covariates:
        differ = differences[role] != 0
        if (differences[role] * differences["died"])[differ].nunique() == 1:
            rest, infinite = _without_perfect_predictions(differences[~differ], covariates)
            return rest, [role, *infinite]
    return differences, []
