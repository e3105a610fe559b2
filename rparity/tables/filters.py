"""Row filters in R's syntax, which are parsed and never run as code."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pyimpl.errors import DataError
from pyimpl.formula.calls import check_expression
from pyimpl.formula.evaluate import Evaluator
from pyimpl.formula.factors import Factor
from pyimpl.formula.nodes import Infix, Node, Parentheses, render
from pyimpl.formula.syntax import Mistake, parse, pointing_into


def filter_rows(data: pd.DataFrame, where: Sequence[str]) -> tuple[pd.DataFrame, dict[str, int]]:
    """The rows for which every filter is true, and how many were dropped for each reason.

    A row is counted once, under the first of the conditions joined by & that it does not meet.
    """
    evaluator = Evaluator(data)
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
                for code, reason in ((0, f"not {label}"), (-1, f"missing value in {label}")):
                    if count := int(np.count_nonzero(keep & (truth.codes == code))):
                        dropped[reason] = count
                keep &= truth.codes == 1
                if not keep.any():
                    raise DataError(f"No rows are left after the filter {label}; loosen it.")
    return data[keep] if dropped else data, dropped


def _conditions(node: Node) -> Iterator[Node]:
    if isinstance(node, Parentheses) or (isinstance(node, Infix) and "&" in node.operators[0]):
        for child in node.children:
            yield from _conditions(child)
    else:
        yield node
