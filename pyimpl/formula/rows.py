"""Which rows a fit uses, and the checks that each value in them must pass."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Bools, Floats
from pyimpl.errors import DataError

from .evaluate import Evaluator, Value, is_missing
from .factors import Factor
from .limits import MAX_MAGNITUDE
from .nodes import Name, Node, columns_in, plain_name


def read_weights(weights: str | ArrayLike | None, evaluator: Evaluator) -> Floats:
    """Prior weights from a column's name or an array; NaN where they are missing."""
    index = evaluator.data.index
    if weights is None:
        return np.ones(len(index))
    if isinstance(weights, str):
        values = evaluator.numbers(Name(weights))
    else:
        if isinstance(weights, pd.Series) and not weights.index.equals(index):
            raise DataError(
                "The weights are a Series whose index is not the data's; "
                "align them, or name a column."
            )
        try:
            values = np.asarray(weights, dtype=np.float64)
        except (TypeError, ValueError):
            raise DataError(
                "The weights are not numbers; give numbers or a column's name."
            ) from None
    if values.shape != (len(index),):
        raise DataError(
            f"The weights have shape {values.shape}; give one for each of the {len(index):,} rows."
        )
    if (faulty := (values < 0) | (values > MAX_MAGNITUDE)).any():
        row = faulty.argmax()
        raise DataError(
            f"The weight in row {index[row]} is {values[row]:g}; weights must be finite and not "
            "negative."
        )
    return values


def usable_rows(
    values: Mapping[Node, Value], weights: Floats, data: pd.DataFrame
) -> tuple[Bools, dict[str, int]]:
    """The rows to keep, and how many others were dropped for each reason (the first that held)."""
    reasons: dict[str, Bools] = {}
    undefined: dict[Node, Bools] = {}

    def note(reason: str, rows: Bools) -> None:
        reasons[reason] = reasons.get(reason, False) | rows

    for node, value in values.items():
        missing = is_missing(value)
        if not missing.any():
            continue
        for name in columns_in(node):
            absent = missing & data[name].isna().to_numpy()
            note(f"missing value in {name}", absent)
            missing = missing & ~absent
        if isinstance(value, Factor) and not value.logical:  # a label left out of levels=
            note(f"missing value in {plain_name(node)}", missing)
        else:
            undefined[node] = missing
    note("missing weight", np.isnan(weights))
    note("zero weight", weights == 0)

    keep = np.ones(len(data), dtype=bool)
    dropped = {}
    for reason, rows in reasons.items():
        if count := int(np.count_nonzero(rows & keep)):
            dropped[reason] = count
            keep &= ~rows
    if not keep.any():
        causes = "; ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
        raise DataError(
            f"No rows are left to fit ({causes or 'the data are empty'}); check the data."
        )
    for node, rows in undefined.items():
        if (rows & keep).any():
            raise DataError(
                f"{plain_name(node)} is undefined in row {data.index[(rows & keep).argmax()]}; "
                "change the transformation, or leave such rows out."
            )
    return keep, dropped


def refuse_infinite(values: Floats, label: str, index: pd.Index) -> None:
    if (infinite := np.abs(values) > MAX_MAGNITUDE).any():
        place = tuple(np.argwhere(infinite)[0])
        raise DataError(
            f"{label} is {values[place]} in row {index[place[0]]}; correct the value or the "
            "transformation, or leave such rows out."
        )
