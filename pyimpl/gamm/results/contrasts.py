"""The ways in which a user may write weighted sums of coefficients."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.errors import InputError

Contrasts: TypeAlias = "Mapping[str, float] | pd.Series | pd.DataFrame | ArrayLike"


def contrast_rows(weights: Contrasts, names: pd.Index) -> pd.DataFrame:
    """A row for each contrast, and a column for each of the coefficients `names`."""
    try:
        if isinstance(weights, Mapping | pd.Series):
            label = " ".join(f"{weight:+g} {name}" for name, weight in weights.items())
            weights = pd.DataFrame([dict(weights)], [label])
        elif not isinstance(weights, pd.DataFrame):
            weights = pd.DataFrame(np.atleast_2d(weights), columns=names)
        rows = weights.astype(float).fillna(0)
    except (TypeError, ValueError):
        raise InputError(
            f"The contrast {weights!r} cannot be read; give numbers by coefficient's name, or "
            f"{len(names)} numbers in the order of params."
        ) from None
    if unknown := [name for name in rows if name not in names]:
        raise InputError(
            f"The model has no coefficient {unknown[0]!r}; use {', '.join(map(repr, names))}."
        )
    return rows.reindex(columns=names, fill_value=0.0)
