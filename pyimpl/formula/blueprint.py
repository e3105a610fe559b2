"""What a fit remembers of its formula and data, so as to build the same columns for new rows."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Bools, Floats, Ints
from pyimpl.errors import DataError
from pyimpl.smooths import Spline

from .calls import check_expression, listing
from .coding import CodedTerm, Coding, build_columns, name_columns
from .evaluate import Evaluator, Value, as_numbers, is_missing
from .factors import Factor, interaction
from .nodes import Node, columns_in
from .rank import Relation
from .rows import refuse_infinite
from .syntax import parse


@dataclass(frozen=True)
class RandomColumns:
    """One random term's rows: the level of each (-1 if unseen) and its (n, q) effect columns."""

    codes: Ints
    columns: Floats


@dataclass(frozen=True)
class Matrices:
    """`columns` is (n, d): parametric, then smooths' unpenalised, then smooths' penalised."""

    columns: Floats
    offset: Floats
    random: tuple[RandomColumns, ...]


@dataclass(frozen=True)
class Smooth:
    """One curve. `fixed` and `penalised` are its places among the model's columns."""

    label: str
    covariate: str
    variable: str
    basis: str
    by: str | None
    level: str | None
    range: tuple[float, float]
    fixed: slice
    penalised: slice
    spline: Spline

    def evaluate(self, x: ArrayLike) -> Floats:
        """The curve's unpenalised and then penalised columns at `x`, with by= taken as 1."""
        return self.spline.evaluate(np.asarray(x, dtype=np.float64).ravel())

    def multiplier(self, values: Mapping[str, Value]) -> Floats:
        """What by= multiplies each row by."""
        if self.by is None:
            return np.ones(len(is_missing(values[self.variable])))
        by = values[self.by]
        if isinstance(by, Factor):
            return (by.codes == by.levels.index(str(self.level))).astype(np.float64)
        return by


@dataclass(frozen=True)
class RandomTerm:
    """Correlated `effects` for each of a grouping factor's `levels`."""

    label: str
    factor: str
    levels: tuple[str, ...]
    grouping: tuple[str, ...]
    terms: tuple[CodedTerm, ...]

    @property
    def effects(self) -> tuple[str, ...]:
        return name_columns(self.terms)

    def clusters(self, evaluator: Evaluator) -> Factor:
        parts = [evaluator.factor(_checked(label)) for label in self.grouping]
        return interaction(parts).with_levels(self.levels)


@dataclass(frozen=True)
class Blueprint:
    """A model's columns, without its rows. Variables are known by their text in R's syntax."""

    formula: str
    response_name: str
    response_levels: tuple[str, str] | None
    column_names: tuple[str, ...]
    n_fixed: int
    factor_levels: dict[str, tuple[str, ...]]
    terms: tuple[CodedTerm, ...]
    kept: tuple[int, ...]  # those of the terms' columns that are not aliased
    smooths: tuple[Smooth, ...]
    random_terms: tuple[RandomTerm, ...]
    offsets: tuple[str, ...]
    statistics: dict[str, list[float]]
    # If columns were aliased: the fixed part as it was, and what ties each of them to the others.
    unreduced: "Blueprint | None" = None
    relations: tuple[Relation, ...] = ()

    @property
    def n_parametric(self) -> int:
        return len(self.kept)

    @property
    def covariate_columns(self) -> tuple[str, ...]:
        """The data columns that `matrices` always reads."""
        return columns_in(*map(parse, self._variables()))

    @property
    def grouping_columns(self) -> tuple[str, ...]:
        return columns_in(*(parse(label) for term in self.random_terms for label in term.grouping))

    def matrices(self, new: pd.DataFrame, *, random: bool = True) -> Matrices:
        """The model's matrices for `new`. A row with a missing covariate is a row of NaN.

        A cluster that is unseen or missing has the code -1. Without `random` every row has that
        code, and the grouping columns are not read.
        """
        evaluator = Evaluator(new, self.statistics)
        values = {label: self._value(label, evaluator) for label in self._variables()}
        unknown = Factor(np.full(len(new), -1), ())
        groups = [term.clusters(evaluator) if random else unknown for term in self.random_terms]
        matrices = self.assemble(values, groups, len(new))
        for missing in map(is_missing, values.values()):
            for array in (matrices.columns, matrices.offset, *(r.columns for r in matrices.random)):
                array[missing] = np.nan
        return matrices

    def inestimable(self, new: pd.DataFrame) -> Bools:
        """The complete rows of `new` whose mean depends on which aliased column was dropped."""
        if self.unreduced is None:
            return np.zeros(len(new), bool)
        fixed = self.unreduced.matrices(new).columns[:, : self.unreduced.n_fixed]
        return np.any([relation.is_broken_by(fixed) for relation in self.relations], axis=0)

    def assemble(
        self, values: Mapping[str, Value], groups: Iterable[Factor], rows: int
    ) -> Matrices:
        """The matrices from evaluated variables, and a grouping factor for each random term."""
        columns = np.empty((rows, len(self.column_names)))
        columns[:, : self.n_parametric] = build_columns(self.terms, values, rows)[:, self.kept]
        for smooth in self.smooths:
            places = np.r_[smooth.fixed, smooth.penalised].astype(np.int64)
            x = np.asarray(values[smooth.variable])
            smooth.spline.write(x, smooth.multiplier(values), columns, places)
        offset = sum((np.asarray(values[label]) for label in self.offsets), np.zeros(rows))
        random = tuple(
            RandomColumns(group.codes, build_columns(term.terms, values, rows))
            for term, group in zip(self.random_terms, groups, strict=True)
        )
        return Matrices(columns, offset, random)

    def _variables(self) -> list[str]:
        slopes = [term for block in self.random_terms for term in block.terms]
        coded = [coding.variable for term in [*self.terms, *slopes] for coding in term]
        smoothed = [label for s in self.smooths for label in (s.variable, s.by) if label]
        return list(dict.fromkeys([*coded, *smoothed, *self.offsets]))

    def _value(self, label: str, evaluator: Evaluator) -> Value:
        node = _checked(label)
        if label not in self.factor_levels:
            value = evaluator.value(node)
            numbers = as_numbers(value, node) if isinstance(value, Factor) else value
            refuse_infinite(numbers, label, evaluator.data.index)
            return numbers
        levels = self.factor_levels[label]
        factor = evaluator.factor(node).without_unused_levels()
        if unseen := [level for level in factor.levels if level not in levels]:
            raise DataError(
                f"{label} has the level {unseen[0]!r}, which the fit never saw; "
                f"use one of {listing(levels)}."
            )
        return factor.with_levels(levels)

    def to_json(self) -> dict[str, Any]:
        """Plain data, which `json` can write and `from_json` restores exactly."""
        # The curves of a factor by= share one spline, which is stored once.
        splines = {id(smooth.spline): smooth.spline for smooth in self.smooths}
        smooths = [
            vars(smooth)
            | {
                "fixed": [smooth.fixed.start, smooth.fixed.stop],
                "penalised": [smooth.penalised.start, smooth.penalised.stop],
                "spline": list(splines).index(id(smooth.spline)),
            }
            for smooth in self.smooths
        ]
        stored = [spline.to_json() for spline in splines.values()]
        parts = {
            "smooths": smooths,
            "splines": stored,
            "unreduced": self.unreduced and self.unreduced.to_json(),
        }
        return asdict(replace(self, smooths=(), unreduced=None)) | parts

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Blueprint":
        splines = [Spline.from_json(spline) for spline in stored["splines"]]
        smooths = (
            smooth
            | {
                "range": tuple(smooth["range"]),
                "fixed": slice(*smooth["fixed"]),
                "penalised": slice(*smooth["penalised"]),
                "spline": splines[smooth["spline"]],
            }
            for smooth in stored["smooths"]
        )
        random_terms = (
            RandomTerm(
                term["label"],
                term["factor"],
                tuple(term["levels"]),
                tuple(term["grouping"]),
                _restore_terms(term["terms"]),
            )
            for term in stored["random_terms"]
        )
        return cls(
            formula=stored["formula"],
            response_name=stored["response_name"],
            response_levels=stored["response_levels"] and tuple(stored["response_levels"]),
            column_names=tuple(stored["column_names"]),
            n_fixed=stored["n_fixed"],
            factor_levels={name: tuple(found) for name, found in stored["factor_levels"].items()},
            terms=_restore_terms(stored["terms"]),
            kept=tuple(stored["kept"]),
            smooths=tuple(Smooth(**smooth) for smooth in smooths),
            random_terms=tuple(random_terms),
            offsets=tuple(stored["offsets"]),
            statistics=dict(stored["statistics"]),
            unreduced=stored["unreduced"] and cls.from_json(stored["unreduced"]),
            relations=tuple(Relation(tuple(r["weights"]), r["slack"]) for r in stored["relations"]),
        )


def _restore_terms(stored: Any) -> tuple[CodedTerm, ...]:
    return tuple(
        tuple(Coding(part["variable"], part["scheme"], tuple(part["suffixes"])) for part in term)
        for term in stored
    )


def _checked(label: str) -> Node:
    """A variable's tree. It may come from a saved file, so its calls are checked again."""
    node = parse(label)
    check_expression(node, columns_in(node))
    return node
