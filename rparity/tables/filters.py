"""Row filters in R's syntax, which are parsed and never run as code."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from pyimpl.errors import DataError
from pyimpl.formula.calls import check_expression
from pyimpl.formula.evaluate import Evaluator
from pyimpl.formula.factors import Factor
from pyimpl.formula.nodes import Infix, Node, Parentheses, columns_in, render, walk
from pyimpl.formula.syntax import Mistake, parse, pointing_into

from .columns import MAX_QUOTABLE


def filter_rows(
    data: pd.DataFrame, where: Sequence[str], private: Collection[str] = ()
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The rows for which every filter is true, and how many were dropped for each reason.

    A row is counted once, under the first of the conditions joined by & that it does not meet.
    A reason does not quote a condition that could name a cluster or a person: one on a `private`
    column, or one that picks values from a column of very many.
    """
    evaluator = Evaluator(data, labels_must_occur=True)
    keep = np.ones(len(data), dtype=bool)
    dropped: dict[str, int] = {}
    for text in where:
        with pointing_into(text):
            for condition in _conditions(parse(text)):
                check_expression(condition, list(data.columns))
                truth, label = evaluator.value(condition), render(condition)
                if not (isinstance(truth, Factor) and truth.logical):
                    raise Mistake(
                        f"The filter {label} is not a condition; compare it, as in x == 1.",
                        condition.position,
                    )
                for code, reason in zip((0, -1), _reasons(condition, data, private), strict=True):
                    if count := int(np.count_nonzero(keep & (truth.codes == code))):
                        dropped[reason] = dropped.get(reason, 0) + count
                keep &= truth.codes == 1
                if not keep.any():
                    raise DataError(f"No rows are left after the filter {label}; loosen it.")
    return data[keep] if dropped else data, dropped


def _reasons(condition: Node, data: pd.DataFrame, private: Collection[str]) -> tuple[str, str]:
    """Why a row is dropped where the condition is false, and where it is missing."""
    operators = {o for part in walk(condition) if isinstance(part, Infix) for o in part.operators}
    picks = operators & {"==", "!=", "%in%"}
    for name in columns_in(condition):
        if name in private or (picks and data[name].nunique() > MAX_QUOTABLE):
            return f"excluded by a filter on {name}", f"missing value in a filter on {name}"
    return f"not {render(condition)}", f"missing value in {render(condition)}"


def _conditions(node: Node) -> Iterator[Node]:
    if isinstance(node, Parentheses) or (isinstance(node, Infix) and "&" in node.operators[0]):
        for child in node.children:
            yield from _conditions(child)
    else:
        yield node
