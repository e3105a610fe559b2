"""The column map: from any table with a row for each birth to the columns that the study uses."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyimpl.errors import DataError, InputError
from pyimpl.formula import Name, as_factor
from pyimpl.formula.calls import check_expression, listing, unknown_column
from pyimpl.formula.evaluate import Evaluator, as_numbers, is_missing
from pyimpl.formula.factors import Factor, fold
from pyimpl.formula.nodes import Call, Infix, Node, columns_in, render, walk
from pyimpl.formula.syntax import parse, pointing_into

REQUIRED = ("pair", "second", "birthweight", "died")
COVARIATES = ("male", "breech", "caesarean")
ROLES = (*REQUIRED, "gestation", *COVARIATES, "plurality", "matched", "sga")
_INDICATORS = ("second", "died", *COVARIATES, "matched", "sga")

# A median beyond these limits is in other units.
_GRAMS = (300, 6000)
_WEEKS = (15, 50)


@dataclass(frozen=True)
class ColumnMap:
    """For each role that the data can fill, a column or an expression in R's syntax."""

    sources: Mapping[str, Node]

    @classmethod
    def of(cls, given: Mapping[str, str], names: Collection[str]) -> "ColumnMap":
        """A role that is not `given` takes the column of its own name, in any case.

        An empty source leaves the role unfilled.
        """
        for role in given:
            if role not in ROLES:
                raise InputError(f"There is no role {role!r}; choose from {listing(ROLES)}.")
        folded = {fold(str(name)): name for name in names}
        sources = {}
        for role in ROLES:
            if text := given.get(role, role if role in names else folded.get(role)):
                sources[role] = _source(text, names)
            elif role in REQUIRED:
                raise DataError(
                    f"No column holds {role!r}; map one to it, as in {role}=COLUMN (after "
                    f"--column on the command line). The data have {listing(names)}."
                )
        if not isinstance(sources["pair"], Name):
            raise InputError(f"pair={given['pair']} is not a column; name the one that holds it.")
        return cls(sources)

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_in(*self.sources.values())

    @property
    def pair_column(self) -> str:
        return columns_in(self.sources["pair"])[0]

    def apply(self, data: pd.DataFrame) -> pd.DataFrame:
        """A column of numbers for each role, NaN where unknown. Pairs are numbered afresh."""
        evaluator = Evaluator(data, labels_must_occur=True)
        codes = as_factor(data[self.pair_column]).codes
        births = pd.DataFrame({"pair": np.where(codes < 0, np.nan, codes)}, index=data.index)
        for role, node in self.sources.items():
            if role == "pair":
                continue
            value = evaluator.value(node)
            _refuse_hidden_unknowns(role, node, evaluator)
            if role in _INDICATORS:
                _check_indicator(role, node, value, data.index)
            births[role] = as_numbers(value, node).round(6)  # 2.007 kg is 2007 g exactly
        if empty := [role for role in REQUIRED if births[role].isna().all()]:
            raise DataError(f"{render(self.sources[empty[0]])} has no values; map another column.")
        births = births.dropna(axis="columns", how="all")
        _check_units(births)
        return births


def in_weeks(gestation: pd.Series) -> bool:
    """Birth records often give only a class of gestational age, numbered from 1."""
    return bool(gestation.median() >= _WEEKS[0])


def _source(text: str, names: Collection[str]) -> Node:
    if text in names:
        return Name(text)
    if text.replace(" ", "_").isidentifier():
        raise DataError(unknown_column(text, names))
    with pointing_into(text):
        node = parse(text)
        check_expression(node, names)
    return node


def _refuse_hidden_unknowns(role: str, node: Node, evaluator: Evaluator) -> None:
    """R's %in% is false for a missing value, so an unknown outcome would count as a survivor."""
    if any(isinstance(part, Call) and part.function == "is.na" for part in walk(node)):
        return
    for part in walk(node):
        if isinstance(part, Infix) and part.operators[0] == "%in%":
            name, unknown = render(part.operands[0]), is_missing(evaluator.value(part.operands[0]))
            if unknown.any():
                raise DataError(
                    f"{name} is missing in {unknown.sum():,} rows, where %in% would make {role} "
                    f"false; join {name} == ... with | to leave it unknown there, or add "
                    f"& !is.na({name}) if false is meant."
                )


def _check_indicator(role: str, node: Node, value: np.ndarray | Factor, rows: pd.Index) -> None:
    source = render(node)
    if isinstance(value, Factor):
        if value.levels and not value.logical:
            raise DataError(
                f"{source} holds labels ({listing(value.levels, 4)}); say which means {role}, as "
                f"in {role}={source} == {value.levels[-1]!r}."
            )
    elif (stray := ~np.isin(value, (0, 1)) & ~np.isnan(value)).any():
        code = f"{value[stray][0]:g}"
        raise DataError(
            f"{source} is {code} in row {rows[stray][0]}, where {role} must be 0 or 1; map a "
            f"condition, as in {role}={source} == {code}, or declare that code missing."
        )


def _check_units(births: pd.DataFrame) -> None:
    weight = births["birthweight"].median()
    if not _GRAMS[0] <= weight <= _GRAMS[1]:
        raise DataError(
            f"The median birthweight is {weight:g}, which is not in grams; convert it in the "
            "column map, as in birthweight=kilograms * 1000."
        )
    if "gestation" not in births:
        return
    gestation = births["gestation"]
    if gestation.median() > _WEEKS[1]:
        raise DataError(
            f"The median gestation is {gestation.median():g}, which is not in weeks; convert it "
            "in the column map, as in gestation=days / 7."
        )
    if not in_weeks(gestation) and gestation.max() > 2 * _WEEKS[0]:
        raise DataError(
            f"Gestation is {gestation.max():g} in row {gestation.idxmax()}, among classes whose "
            f"median is {gestation.median():g}; correct it, or declare that code missing."
        )
