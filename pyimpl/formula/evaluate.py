"""Expressions evaluated on a table, with R's rules for missing values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.arrays import Bools, Floats
from pyimpl.errors import DataError

from . import calls
from .factors import NUMERIC_KINDS, Factor, as_factor, level_label, logical
from .limits import MAX_DEGREE, MAX_MAGNITUDE
from .matching import check_presence, check_spelling
from .nodes import Call, Infix, Name, Node, Number, Prefix, Text, Truth, columns_in, render
from .polynomials import fit_recurrence, orthogonal_polynomials

Value = Floats | Factor

_ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_SUMMARIES: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda x: np.std(x, ddof=1) if len(x) > 1 else 0.0,
    "min": np.min,
    "max": np.max,
}


def is_missing(value: Value) -> Bools:
    if isinstance(value, Factor):
        return value.codes < 0
    return np.isnan(value if value.ndim == 1 else value[:, 0])  # poly() is missing across a row


def _is_text(value: Value) -> bool:
    return isinstance(value, Factor) and not value.logical


def as_numbers(value: Value, node: Node) -> Floats:
    """`value`, which came from `node`, as one number for each row."""
    if isinstance(value, Factor):
        if value.logical or not value.levels:
            return np.where(value.codes < 0, np.nan, value.codes)
        raise DataError(
            f"{render(node)} holds labels ({calls.listing(value.levels, 3)}) where numbers are "
            "needed; convert it to numbers."
        )
    if value.ndim > 1:
        raise DataError(f"{render(node)} has several columns; use it as a term of its own.")
    return value


class Evaluator:
    """Evaluates checked expressions on `data`.

    Functions such as scale() and poly() depend on the whole column. Without `statistics` they
    learn from `data`; given those of an earlier evaluator, they treat new rows as it would have.
    `labels_must_occur` suits a whole table, where a label that no row has is probably a slip.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        statistics: Mapping[str, list[float]] | None = None,
        *,
        labels_must_occur: bool = False,
    ) -> None:
        if not isinstance(data, pd.DataFrame):
            raise DataError(
                f"The data are a {type(data).__name__}; give a pandas DataFrame, after the formula."
            )
        self.data, self.labels_must_occur = data, labels_must_occur
        self.learning = statistics is None
        self.statistics = dict(statistics or {})

    def value(self, node: Node) -> Value:
        rows = len(self.data)
        with np.errstate(all="ignore"):
            match node:
                case Name(name):
                    return self._column_value(name)
                case Number(number):
                    return np.full(rows, number)
                case Truth(truth):
                    return logical(np.full(rows, float(truth)))
                case Text(text):
                    return Factor(np.zeros(rows, np.int64), (text,))
                case Prefix("!", operand):
                    return logical(1 - np.abs(np.sign(self.numbers(operand))))
                case Prefix(sign, operand):
                    return self.numbers(operand) * (-1 if sign == "-" else 1)
                case Infix():
                    return self._infix(node)
                case Call():
                    return self._call(node)
            return self.value(node.children[0])

    def numbers(self, node: Node) -> Floats:
        return as_numbers(self.value(node), node)

    def factor(self, node: Node, value: Value | None = None) -> Factor:
        """`node` as labels; `value` spares a second evaluation."""
        if isinstance(value, Factor):
            return value
        if isinstance(node, Name):  # straight from the column, as floats would merge long integers
            return as_factor(self.column(node.name))
        value = self.value(node) if value is None else value
        return value if isinstance(value, Factor) else as_factor(as_numbers(value, node))

    def column(self, name: str) -> pd.Series:
        if name not in self.data.columns:
            raise DataError(calls.unknown_column(name, [str(other) for other in self.data.columns]))
        column = self.data[name]
        if isinstance(column, pd.DataFrame):
            raise DataError(f"Several columns are named {name!r}; rename or drop all but one.")
        if column.dtype == object and not all(map(pd.api.types.is_hashable, column)):
            raise DataError(f"Column {name!r} holds lists or the like; give one value in each row.")
        return column.infer_objects() if column.dtype == object else column

    def _column_value(self, name: str) -> Value:
        column = self.column(name)
        kind = pd.api.types.infer_dtype(column)
        if kind in NUMERIC_KINDS:
            numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
            return logical(numbers) if kind == "boolean" else numbers
        if kind.startswith(("date", "time", "period", "complex")):
            raise DataError(
                f"Column {name!r} holds {kind} values; convert it to numbers, such as days since "
                "a start, or wrap it in factor()."
            )
        return as_factor(column)

    def _infix(self, node: Infix) -> Value:
        first = node.operands[0]
        left = self.value(first)
        for operator, operand in node.steps():
            if operator == "%in%":
                labels, wanted = self.factor(first, left), calls.constants(operand)
                if _is_text(left) or str in map(type, wanted):
                    self._check_labels(first, labels, wanted)
                matched = labels.with_levels(list(dict.fromkeys(map(level_label, wanted))))
                left = logical((matched.codes >= 0).astype(float))
            elif operator in _COMPARISONS:
                left = self._compare(operator, (left, self.value(operand)), (first, operand))
            elif operator in _ARITHMETIC:
                left = _ARITHMETIC[operator](as_numbers(left, first), self.numbers(operand))
            else:
                if not (columns_in(operand) or isinstance(operand, Truth)):
                    raise DataError(
                        f"{render(operand)} after {operator} is the same in every row; compare "
                        "each time, as in x == 1 | x == 2, or write x %in% c(1, 2)."
                    )
                truths = np.abs(np.sign([as_numbers(left, first), self.numbers(operand)]))
                # One true operand settles "or", and one false "and", even beside a missing one.
                settling = float(operator.startswith("|"))
                left = logical(np.where((truths == settling).any(axis=0), settling, truths.min(0)))
            first = node
        return left

    def _compare(
        self, operator: str, values: tuple[Value, Value], nodes: tuple[Node, Node]
    ) -> Factor:
        sides = list(zip(values, nodes, strict=True))
        if not any(map(_is_text, values)):
            left, right = (as_numbers(value, node) for value, node in sides)
        else:
            factors = [self.factor(node, value) for value, node in sides]
            for own, other in ((0, 1), (1, 0)):
                if isinstance(constant := nodes[other], Number | Text | Truth):
                    self._check_labels(nodes[own], factors[own], [constant.value])
                elif not columns_in(constant):  # such as -9, or a date without its quotes
                    self._check_labels(nodes[own], factors[own], factors[other].levels)
            scale = next((factor.levels for factor in factors if factor.ordered), None)
            levels = tuple(dict.fromkeys([*(scale or ()), *factors[0].levels, *factors[1].levels]))
            if operator not in ("==", "!=") and levels != scale:
                raise DataError(
                    f"{render(nodes[0])} {operator} {render(nodes[1])} compares labels that have "
                    "no order; use == or %in%, or convert them to numbers."
                )
            left, right = (factor.with_levels(levels).codes.astype(float) for factor in factors)
        missing = is_missing(values[0]) | is_missing(values[1])
        return logical(np.where(missing, np.nan, _COMPARISONS[operator](left, right)))

    def _check_labels(self, node: Node, factor: Factor, wanted: Sequence[float | str]) -> None:
        if self.learning and factor.levels:
            check_spelling(render(node), factor, wanted)
            if self.labels_must_occur:
                check_presence(render(node), factor, wanted)

    def _call(self, call: Call) -> Value:
        given = calls.bind(call)
        if call.function == "ifelse":
            return self._choose(given["test"], given["yes"], given["no"])
        if call.function in calls.FACTOR_MAKERS:
            return self._make_factor(call, given)
        value = self.value(given["x"])
        match call.function:
            case "I":
                return value
            case "is.na":
                return logical(is_missing(value).astype(float))
        x = as_numbers(value, given["x"])
        match call.function:
            case "as.numeric":
                return x
            case "log":
                return np.log(x) / (np.log(self.numbers(given["base"])) if "base" in given else 1)
            case "pmin" | "pmax":
                extreme = np.minimum if call.function == "pmin" else np.maximum
                return extreme(x, self.numbers(given["y"]))
            case "round":
                digits = calls.whole_number(given["digits"]) if "digits" in given else 0
                return np.round(x, min(max(digits, -300), 15))
            case "scale":
                return self._scale(call, x, given)
            case "poly":
                return self._poly(call, x, given)
            case function if function in calls.SUMMARIES:
                (summary,) = self._remember(call, x, lambda seen: [_SUMMARIES[function](seen)])
                return np.full(len(x), summary)
        return calls.ELEMENTWISE[call.function](x)

    def _choose(self, test: Node, yes: Node, no: Node) -> Value:
        truth = self.numbers(test)
        values = self.value(yes), self.value(no)
        if not any(map(_is_text, values)):
            chosen = np.where(truth != 0, as_numbers(values[0], yes), as_numbers(values[1], no))
            chosen = np.where(np.isnan(truth), np.nan, chosen)
            return logical(chosen) if all(isinstance(v, Factor) for v in values) else chosen
        factors = self.factor(yes, values[0]), self.factor(no, values[1])
        first, second = (np.array([*f.levels, None], dtype=object)[f.codes] for f in factors)
        return as_factor(pd.Series(np.where(truth != 0, first, second)).mask(np.isnan(truth)))

    def _make_factor(self, call: Call, given: dict[str, Node]) -> Factor:
        source = self.factor(given["x"])
        factor = Factor(source.codes, source.levels, source.ordered or call.function == "ordered")
        if "levels" in given:
            levels = list(map(level_label, calls.constants(given["levels"])))
            self._check_labels(given["x"], factor, levels)
            factor = factor.with_levels(list(dict.fromkeys(levels)))
        if "labels" in given:
            labels = [level_label(label) for label in calls.constants(given["labels"])]
            if "levels" not in given or len(labels) != len(factor.levels):
                raise DataError(f"{render(call)} needs levels=, with one level for each label.")
            factor = factor.relabelled(labels)
        if "ref" in given and self.learning:
            factor = _relevel(factor, call, calls.constant(given["ref"]))
        return factor

    def _scale(self, call: Call, x: Floats, given: dict[str, Node]) -> Floats:
        centred, scaled = (
            key not in given or calls.flag(given[key]) for key in ("center", "scale")
        )

        def learn(seen: Floats) -> list[float]:
            centre = seen.mean() if centred else 0.0
            spread = np.sqrt(np.sum((seen - centre) ** 2) / max(len(seen) - 1, 1))
            return [centre, spread if scaled and spread > 0 else 1.0]

        centre, spread = self._remember(call, x, learn)
        return (x - centre) / spread

    def _poly(self, call: Call, x: Floats, given: dict[str, Node]) -> Floats:
        degree = calls.whole_number(given["degree"])
        if not 1 <= degree <= MAX_DEGREE:
            raise DataError(f"{render(call)} needs a degree from 1 to {MAX_DEGREE}; change it.")
        if "raw" in given and calls.flag(given["raw"]):
            powers = x[:, None] ** np.arange(1, degree + 1)
            return powers if degree > 1 else x

        def learn(seen: Floats) -> list[float]:
            if (distinct := len(np.unique(seen))) <= degree:
                raise DataError(
                    f"{render(call)} has only {distinct} distinct values; lower its degree."
                )
            return fit_recurrence(seen, degree)

        columns = orthogonal_polynomials(x, self._remember(call, x, learn))
        return columns if degree > 1 else columns[:, 0]

    def _remember(
        self, call: Call, x: Floats, learn: Callable[[Floats], list[float]]
    ) -> list[float]:
        label = render(call)
        if label not in self.statistics:
            seen = np.sort(x[~np.isnan(x)])  # sorted, so that rounding ignores the rows' order
            if not len(seen) or np.abs(seen).max() > MAX_MAGNITUDE:
                fault = "infinite values" if len(seen) else "no values"
                raise DataError(f"{label} has {fault} to work on; correct the data.")
            self.statistics[label] = [float(statistic) for statistic in learn(seen)]
        return self.statistics[label]


def _relevel(factor: Factor, call: Call, reference: float | str) -> Factor:
    """Put the reference level first. As in R, a number is a position and a string is a label."""
    if factor.ordered:
        raise DataError(f"{render(call)} is on an ordered factor, which has no reference level.")
    levels = factor.levels
    if isinstance(reference, float) and reference in range(1, len(levels) + 1):
        reference = levels[int(reference) - 1]
    if isinstance(reference, bool) or reference not in levels:
        raise DataError(
            f"{render(call)} names no level; give one of {calls.listing(levels)}, in quotes."
        )
    return factor.with_reference(str(reference))
