"""Figures and tables as the docs show them."""

from collections.abc import Mapping, Sequence

import numpy as np


def figure(value: float, digits: int = 3) -> str:
    """To `digits` significant figures, without an exponent: 0.0123, 45.7, 2,870."""
    rounded = float(f"{value:.{digits}g}")
    if abs(rounded) >= 1000:
        return f"{rounded:,.0f}"
    return np.format_float_positional(rounded, trim="-")


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """A column for each key of any row."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    lines = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"
