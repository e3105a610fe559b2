"""The paper's eight exclusions. A birth that meets one takes its whole set with it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyimpl.errors import DataError

from .columns import COVARIATES, in_weeks

WEEKS = (23, 42)
GRAMS = (500, 6000)


@dataclass(frozen=True)
class Exclusion:
    """`meets` marks births, or is None if the data cannot tell; `limit` says what they lack."""

    name: str
    meets: pd.Series | None
    limit: str = ""


def exclude(births: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The pairs that remain, first-born first; the count at each step; and the steps' limits.

    A set is counted once, under the first exclusion that it meets.
    """
    # A birth without a pair's number is a set of its own.
    sets = births["pair"].fillna(pd.Series(-1 - np.arange(len(births)), births.index))
    _refuse_shared_numbers(births, sets)
    births, sets = births.reset_index(drop=True), sets.reset_index(drop=True)
    left = pd.Series(True, births.index)

    def count(chosen: pd.Series) -> tuple[int, int]:
        return int(chosen.sum()), int(births["died"][chosen].sum())

    steps = list(_exclusions(births, sets))
    rows = [("All births", "", np.nan, np.nan, *count(left))]
    for step in steps:
        applied, removed = "no", (np.nan, np.nan)
        if step.meets is not None:
            leaving = left & sets.isin(sets[step.meets])
            left &= ~leaving
            applied, removed = "in part" if step.limit else "yes", count(leaving)
        rows.append((step.name, applied, *removed, *count(left)))
    counts = ["births_excluded", "deaths_excluded", "births_left", "deaths_left"]
    # As objects, the counts stay whole beside the steps that have none.
    table = pd.DataFrame(rows, columns=["step", "applied", *counts], dtype=object)
    if not left.any():
        worst = table.loc[table["births_excluded"].astype(float).idxmax()]
        raise DataError(
            f"No pairs are left, and {worst['births_excluded']:,} of {len(births):,} births went "
            f"at the step {worst['step']!r}; check the column map."
        )
    kept = births[left].sort_values(["pair", "second"], ignore_index=True)
    return kept, table, list(dict.fromkeys(step.limit for step in steps if step.limit))


def weight_difference(heavier: pd.Series, lighter: pd.Series) -> pd.Series:
    """As a share of the lighter weight, rounded so that exactly 15% is not 14.999...%."""
    return (heavier / lighter - 1).round(10)


def _exclusions(births: pd.DataFrame, sets: pd.Series) -> Iterator[Exclusion]:
    by_set = births.groupby(sets)
    size = by_set["died"].transform("size")

    name = "Triplets and higher"
    if "plurality" in births:
        yield Exclusion(name, (births["plurality"] > 2) | (size > 2))
    else:
        yield Exclusion(
            name, size > 2, "Without 'plurality', triplets are known by set size alone."
        )

    name = "Unknown presentation"
    if "breech" in births:
        yield Exclusion(name, births["breech"].isna())
    else:
        yield Exclusion(name, None, "Without 'breech', unknown presentation is not excluded.")

    unmatched = size < 2
    if "matched" in births:
        unmatched |= births["matched"] != 1
    yield Exclusion("Unmatched twins", unmatched)

    disordered = births["second"].isna() | (by_set["second"].transform("sum") != 1)
    yield Exclusion("Unknown birth order", disordered)

    extreme, unequal = _gestation_exclusions(births, sets)
    yield extreme
    yield Exclusion(
        f"Birthweight unknown, under {GRAMS[0]} g or over {GRAMS[1]} g",
        ~births["birthweight"].between(*GRAMS),
    )
    yield unequal

    heavier, lighter = (by_set["birthweight"].transform(end) for end in ("max", "min"))
    yield Exclusion("Weight difference over 100%", weight_difference(heavier, lighter) > 1)

    needed = [role for role in ("died", *COVARIATES, "sga") if role in births and role != "breech"]
    unknown = births[needed].isna()
    if unknown.any(axis=None):
        roles = " or ".join(unknown.columns[unknown.any()])
        yield Exclusion(f"Unknown value of {roles} (not in the paper)", unknown.any(axis="columns"))


def _gestation_exclusions(births: pd.DataFrame, sets: pd.Series) -> tuple[Exclusion, Exclusion]:
    extreme = f"Gestation unknown, under {WEEKS[0]} or over {WEEKS[1]} weeks"
    unequal = "Not delivered in the same week"
    if "gestation" not in births:
        limit = "Without 'gestation', the two exclusions by gestation are not applied."
        return Exclusion(extreme, None, limit), Exclusion(unequal, None, limit)
    completed = np.floor(births["gestation"])
    differs = completed.groupby(sets).transform("max") > completed
    if in_weeks(births["gestation"]):
        return Exclusion(extreme, ~completed.between(*WEEKS)), Exclusion(unequal, differs)
    limit = "With gestation in classes, only an unknown class or a pair in two classes is excluded."
    return Exclusion(extreme, completed.isna(), limit), Exclusion(unequal, differs, limit)


def _refuse_shared_numbers(births: pd.DataFrame, sets: pd.Series) -> None:
    """Numbers that start again each year or at each hospital would pass for quadruplets."""
    numbers = sets.to_numpy()
    size = sets.groupby(numbers).transform("size")
    seconds = births["second"].groupby(numbers).transform("sum")
    firsts = (1 - births["second"]).groupby(numbers).transform("sum")
    shared = (firsts > 1) & (seconds > 1)
    if "plurality" in births:
        shared = (size > 2) & (births["plurality"].groupby(numbers).transform("max") == 2)
    if shared.any():
        rows = sets.index[sets == sets[shared].iloc[0]]
        raise DataError(
            f"Rows {', '.join(map(str, rows[:4]))} have the same pair number but are not one set; "
            "remove repeated rows, and give each pregnancy a number of its own."
        )
