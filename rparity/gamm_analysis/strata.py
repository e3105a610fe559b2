"""Splitting a table into strata, each to be fitted alone."""

from collections.abc import Sequence

import pandas as pd

from pyimpl.errors import DataError
from pyimpl.formula import as_factor
from pyimpl.formula.nodes import columns_in
from pyimpl.formula.syntax import parse

from .runs import Stratum

MAX_STRATA = 200


def split(
    table: pd.DataFrame, by: str | None, formula: str, weights: str | None
) -> tuple[dict[str, pd.DataFrame], dict[str, int]]:
    """Each stratum's rows by its name, and a count of the rows that belong to none."""
    if by is None:
        return {"": table}, {}
    factor = as_factor(table[by]).without_unused_levels()
    if not 0 < len(factor.levels) <= MAX_STRATA:
        raise DataError(
            f"--by {by!r} gives {len(factor.levels):,} strata; name a column that has from 1 to "
            f"{MAX_STRATA} values."
        )
    if by not in (*columns_in(parse(formula)), weights):
        table = table.drop(columns=by)  # Or `y ~ .` would take it in.
    tables = {f"{by}={level}": table[factor.codes == i] for i, level in enumerate(factor.levels)}
    unplaced = int((factor.codes < 0).sum())
    return tables, {f"missing value in {by}": unplaced} if unplaced else {}


def shifted_references(strata: Sequence[Stratum]) -> list[str]:
    """A sentence for each factor whose coefficients do not mean the same in every stratum."""
    references: dict[str, dict[str, str]] = {}
    for stratum in strata:
        for fit in stratum.fits.values():
            for factor, levels in fit.blueprint.factor_levels.items():
                references.setdefault(factor, {})[stratum.name] = levels[0]
    return [
        f"Not every stratum has the same first level of {factor}, so its coefficients are against "
        + ", ".join(f"{level!r} in {name}" for name, level in found.items())
        + ". Give --reference a level that all strata have."
        for factor, found in references.items()
        if len(set(found.values())) > 1
    ]
