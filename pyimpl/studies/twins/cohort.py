"""The cohort: who is in it, which stratum each pair belongs to, and what it looks like."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyimpl.arrays import Ints
from pyimpl.formula import render

from .columns import COVARIATES, ColumnMap, in_weeks
from .exclusions import exclude, weight_difference
from .paper import LIMITS, STRATA

SGA_PERCENTILE = 10
_MEANINGS = {"male": "sex", "breech": "presentation", "caesarean": "mode of delivery"}


@dataclass(frozen=True, eq=False)
class Cohort:
    """The pairs that the models see.

    Attributes:
        births: A column for each role, and `stratum`. Each first-born is followed by its twin.
        exclusions: Births and deaths at each step.
        sources: What each role was read from.
        limits: A sentence for each part of the paper's analysis that these data cannot support.
    """

    births: pd.DataFrame
    exclusions: pd.DataFrame
    sources: Mapping[str, str]
    limits: tuple[str, ...]

    def stratum(self, name: str) -> pd.DataFrame:
        return self.births[self.births["stratum"] == name].drop(columns="stratum")

    def characteristics(self) -> pd.DataFrame:
        """The paper's Table 1: counts and percentages, or means and SDs, by birth order."""
        first, second = by_order(self.births)
        groups = {"first_born": first, "second_born": second, "all": self.births}
        table = pd.DataFrame({name: dict(_describe(group)) for name, group in groups.items()})
        return table.rename_axis("characteristic").reset_index()


def build_cohort(data: pd.DataFrame, columns: Mapping[str, str]) -> Cohort:
    column_map = ColumnMap.of(columns, list(data.columns))
    births, exclusions, unsupported = exclude(column_map.apply(data))
    sources = {role: render(node) for role, node in column_map.sources.items() if role in births}
    limits = (*_limits(births), *unsupported)
    if "sga" not in births and "gestation" in births:
        births["sga"] = _small_for_gestational_age(births)
    first, second = by_order(births)
    places = stratum_of(first["birthweight"], second["birthweight"])
    births["stratum"] = pd.Categorical.from_codes(np.repeat(places, 2), list(STRATA))
    return Cohort(births, exclusions, sources, limits)


def by_order(births: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first-born and the second-born, each with a row for each pair."""
    return births.iloc[::2].reset_index(drop=True), births.iloc[1::2].reset_index(drop=True)


def stratum_of(first: pd.Series, second: pd.Series) -> Ints:
    """Each pair's place in `STRATA`, from its two weights. Strata include their lower limits."""
    difference = weight_difference(np.maximum(first, second), np.minimum(first, second))
    steps = np.searchsorted(LIMITS, difference, side="right")
    return len(LIMITS) + np.where(second > first, steps, -steps)


def _small_for_gestational_age(births: pd.DataFrame) -> pd.Series:
    peers = [np.floor(births["gestation"]), *([births["male"]] if "male" in births else [])]
    limit = births["birthweight"].groupby(peers).transform("quantile", SGA_PERCENTILE / 100)
    return (births["birthweight"] < limit).astype(float)


def _limits(births: pd.DataFrame) -> Iterator[str]:
    for role in COVARIATES:
        if role not in births:
            yield f"No column holds {role!r}, so nothing is adjusted for {_MEANINGS[role]}."
        elif births[role].nunique() < 2:
            yield f"{role!r} never varies, so nothing is adjusted for {_MEANINGS[role]}."
    if "gestation" not in births:
        yield "No column holds 'gestation', so nothing is adjusted for it and it has no curve."
    elif not in_weeks(births["gestation"]):
        low, high = births["gestation"].agg(["min", "max"])
        yield (
            f"Gestation runs from {low:g} to {high:g}, so it was read as ordered classes, not "
            "weeks. Its curve is over the classes' numbers."
        )
    if "sga" not in births and "gestation" in births:
        yield (
            "No column holds 'sga', so small for gestational age means under this cohort's own "
            f"{SGA_PERCENTILE}th percentile for gestation{' and sex' * ('male' in births)}."
        )
    elif "sga" not in births:
        yield "Without 'sga' or 'gestation', the conditional analysis is not adjusted for size."


def _describe(births: pd.DataFrame) -> Iterator[tuple[str, str]]:
    yield "Births", f"{len(births):,}"
    indicators = {
        "died": "Deaths",
        "male": "Male",
        "breech": "Breech",
        "caesarean": "Caesarean",
        "sga": "Small for gestational age",
    }
    for role, label in indicators.items():
        if role in births:
            yield f"{label}, n (%)", f"{births[role].sum():,.0f} ({100 * births[role].mean():.1f})"
    weight = births["birthweight"]
    yield "Birthweight in grams, mean (SD)", f"{weight.mean():,.1f} ({weight.std():,.1f})"
    if "gestation" in births:
        gestation = births["gestation"]
        unit = "in weeks" if in_weeks(gestation) else "class"
        yield f"Gestation {unit}, mean (SD)", f"{gestation.mean():.1f} ({gestation.std():.1f})"
