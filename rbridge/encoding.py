"""Python values as typed JSON nodes, from which the worker builds R objects without parsing.

A node is None, or a dict with a `type` (one of R's storage types, "list", "factor" or
"data.frame"), its `values`, and `names`, `dim`, `levels` or `ordered` where they apply.
JSON carries doubles exactly, because Python writes the shortest digits that read back the same.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

Node = dict[str, Any] | None

_LARGEST_INTEGER = 2**31 - 1


def encode(value: Any) -> Node:
    if value is None:
        return None
    if isinstance(value, pd.DataFrame):
        return {
            "type": "data.frame",
            "names": [str(name) for name in value.columns],
            "values": [_column(column) for _, column in value.items()],
        }
    if isinstance(value, Mapping):
        names = [str(name) for name in value]
        return {"type": "list", "names": names, "values": [encode(v) for v in value.values()]}
    if isinstance(value, np.ndarray):
        return _array(value)
    if isinstance(value, list | tuple):
        return _vector(value) or {"type": "list", "values": [encode(item) for item in value]}
    if scalar := _vector([value]):
        return scalar
    raise TypeError(f"A {type(value).__name__} cannot be sent to R.")


def _vector(items: list[Any] | tuple[Any, ...]) -> Node:
    """The items as one atomic vector, or None unless they are scalars of one kind."""
    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    if not items:
        return None
    if all(isinstance(item, str) for item in items):
        return {"type": "character", "values": items}
    kinds = {type(item) for item in items}
    if kinds == {bool}:
        return {"type": "logical", "values": items}
    if kinds == {int} and max(map(abs, items)) <= _LARGEST_INTEGER:
        return {"type": "integer", "values": items}
    if kinds <= {int, float}:
        return {"type": "double", "values": [float(item) for item in items]}
    return None


def _array(array: np.ndarray) -> Node:
    node = encode(array.ravel(order="F").tolist()) if array.size else None
    node = node or {"type": "double", "values": []}
    return {**node, "dim": list(array.shape)} if array.ndim > 1 else node


def _column(column: pd.Series) -> Node:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _factor(column.array)
    held = infer_dtype(column)
    if held == "boolean":
        values = [None if pd.isna(item) else bool(item) for item in column]
        return {"type": "logical", "values": values}
    if held in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        return {"type": "double", "values": column.to_numpy(float, na_value=np.nan).tolist()}
    return _factor(pd.Categorical(column))


def _factor(labels: pd.Categorical) -> Node:
    # R sorts levels by locale and Python by code point, so the order is always sent.
    return {
        "type": "factor",
        "values": [None if code < 0 else code + 1 for code in labels.codes.tolist()],
        "levels": [str(level) for level in labels.categories],
        "ordered": bool(labels.ordered),
    }
