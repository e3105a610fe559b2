"""A simulated cohort, with the paper's strata and its Bayesian estimates planted as the truth.

    logit P(died) = intercept + log(odds ratio)·second + 0.25·male + 0.3·breech − 0.4·caesarean
                    + f1(birthweight) + f2(gestation) + b,        b ~ N(0, variance) for each pair

Each stratum has its own odds ratio and variance, and an intercept that gives the paper's death
rate. The other coefficients and the curves are invented, with the shapes that the paper describes.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from pyimpl.arguments import checked_count
from pyimpl.arrays import Floats, Ints

from .cohort import stratum_of
from .exclusions import GRAMS, WEEKS
from .paper import BIRTHS_EXCLUDED, LIMITS, PAIRS, STRATA, TABLE_2

COEFFICIENTS = {"male": 0.25, "breech": 0.3, "caesarean": -0.4}
_MIN_PAIRS = 100

_WEEKS = np.arange(WEEKS[0], WEEKS[1] + 1)
_BIRTHS_BY_WEEK = np.array(
    [5, 6, 7, 8, 9, 11, 14, 19, 25, 37, 53, 82, 113, 153, 172, 143, 77, 35, 19, 12]
)
_MEAN_GRAMS = np.interp(_WEEKS, [23, 26, 30, 34, 37, 39], [600, 860, 1450, 2170, 2680, 2900])


def weight_curve(grams: ArrayLike) -> Floats:
    """Steep under 1,500 g, and turning up for the heaviest."""
    kilograms = np.asarray(grams, float) / 1000
    return 7 * np.exp(-(kilograms - 0.5) / 0.65) + 0.25 * np.logaddexp(0, 3 * (kilograms - 3.5))


def gestation_curve(weeks: ArrayLike) -> Floats:
    """Steep until 28 weeks, and turning up after 40."""
    since = np.asarray(weeks, float) - WEEKS[0]
    return 2.5 * np.exp(-since / 3) - 0.03 * since + 0.2 * np.logaddexp(0, since - 17)


CURVES = {"birthweight": weight_curve, "gestation": gestation_curve}


def simulate_cohort(pairs: int = PAIRS, seed: int = 0) -> pd.DataFrame:
    """Births from which the exclusions leave `pairs` pairs, in columns named for their roles."""
    pairs = checked_count(pairs, "pairs", _MIN_PAIRS)
    generator = np.random.default_rng(seed)
    ends = np.round(TABLE_2["pairs"].cumsum() * pairs / PAIRS).astype(int)
    strata = [
        _stratum(place, size, generator) for place, size in enumerate(np.diff(ends, prepend=0))
    ]
    births = pd.concat([*strata, *_excluded(pairs / PAIRS, generator)], ignore_index=True)
    births.insert(0, "pair", (births["second"] == 0).cumsum())
    return births


def _stratum(place: int, pairs: int, generator: np.random.Generator) -> pd.DataFrame:
    from scipy.optimize import brentq

    planted = TABLE_2.loc[STRATA[place]]
    births = _pregnancies(place, pairs, generator)
    predictor = (
        np.log(planted["odds_ratio"]) * births["second"]
        + sum(size * births[role] for role, size in COEFFICIENTS.items())
        + sum(curve(births[role]) for role, curve in CURVES.items())
        + np.repeat(generator.normal(0, np.sqrt(planted["pair_variance"]), pairs), 2)
    ).to_numpy()
    rate = planted["deaths"] / (2 * planted["pairs"])
    intercept = brentq(lambda shift: expit(shift + predictor).mean() - rate, -40, 10)
    return births.assign(died=(generator.random(2 * pairs) < expit(intercept + predictor)) * 1)


def _pregnancies(place: int, pairs: int, generator: np.random.Generator) -> pd.DataFrame:
    weeks, weights = _sizes(place, pairs, generator)
    male = generator.random((pairs, 2)) < 0.5
    male[:, 1] = np.where(generator.random(pairs) < 0.3, male[:, 0], male[:, 1])
    breech = generator.random((pairs, 2)) < (0.21, 0.27)
    caesarean = generator.random((pairs, 2)) < (0, 0.08)
    caesarean |= (generator.random(pairs) < 0.35 + 0.4 * breech.any(axis=1))[:, None]
    return pd.DataFrame(
        {
            "plurality": 2,
            "second": np.tile([0, 1], pairs),
            "birthweight": weights.ravel(),
            "gestation": np.repeat(weeks, 2),
            "male": male.ravel() * 1,
            "breech": breech.ravel() * 1,
            "caesarean": caesarean.ravel() * 1,
        }
    )


def _sizes(place: int, pairs: int, generator: np.random.Generator) -> tuple[Ints, Floats]:
    """Weeks (pairs,) and whole grams (pairs, 2), of pairs that are in this stratum and eligible."""
    count = 2 * pairs + 20
    week = generator.choice(len(_WEEKS), count, p=_BIRTHS_BY_WEEK / _BIRTHS_BY_WEEK.sum())
    centre = _MEAN_GRAMS[week] * np.exp(generator.normal(-0.01, 0.16, count))
    steps = abs(place - len(LIMITS))
    if steps == len(LIMITS):
        difference = LIMITS[-1] + generator.exponential(0.14, count)
    else:
        difference = generator.uniform((0, *LIMITS)[steps], LIMITS[steps], count)
    side = np.sign(place - len(LIMITS)) or generator.choice([-1, 1], count)
    weights = np.round(centre[:, None] * (1 + difference[:, None]) ** np.outer(side, [-0.5, 0.5]))
    lighter, heavier = weights.min(axis=1), weights.max(axis=1)
    eligible = (lighter >= GRAMS[0]) & (heavier <= np.minimum(GRAMS[1], 2 * lighter))
    chosen = np.flatnonzero(eligible & (stratum_of(*weights.T) == place))[:pairs]
    return _WEEKS[week[chosen]], weights[chosen]


def _excluded(scale: float, generator: np.random.Generator) -> list[pd.DataFrame]:
    """For each exclusion in turn, sets that meet it alone, about as many as in the paper."""
    set_sizes = (3, 2, 1, 2, 2, 2, 2, 2)
    groups = [
        _stratum(len(LIMITS), max(1, round(scale * births / size)), generator)
        for births, size in zip(BIRTHS_EXCLUDED, set_sizes, strict=True)
    ]
    triplets, presentation, unmatched, order, gestation, weight, week, difference = groups
    return [
        triplets.loc[triplets.index.repeat(1 + triplets["second"])].assign(plurality=3),
        presentation.assign(breech=presentation["breech"].mask(presentation["second"] == 1)),
        unmatched[unmatched["second"] == 0],
        order.assign(second=order["second"].mask(order["second"] == 1)),
        gestation.assign(gestation=WEEKS[1] + 1),
        weight.assign(birthweight=weight["birthweight"].mask(weight["second"] == 1, 450)),
        week.assign(gestation=30 + week["second"]),
        difference.assign(birthweight=2500 - 1500 * difference["second"]),
    ]
