"""The twin paper's sensitivity analysis: one model under each of three priors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.errors import InputError
from pyimpl.gamm.bayes.priors import NAMED, PriorLike
from pyimpl.gamm.fit import fit_gamm
from pyimpl.gamm.results import GammFit

_CURVE_POINTS = 21


def prior_sensitivity(
    formula: str,
    data: pd.DataFrame,
    *,
    priors: Sequence[PriorLike] | Mapping[str, PriorLike] = tuple(NAMED),
    **options: Any,
) -> pd.DataFrame:
    """Fit under each of `priors`, by default the paper's three, and `compare_priors`.

    The keys of a mapping label its priors.
    `options` are those of `fit_gamm`, but for `method` and `prior`.
    """
    if taken := sorted({"method", "prior"} & options.keys()):
        raise InputError(f"prior_sensitivity sets {taken[0]}= itself; leave it out.")
    if not isinstance(priors, Mapping | list | tuple) or len(priors) < 2:
        raise InputError(f"priors cannot be {priors!r}; give a list of two or more.")
    chosen = priors if isinstance(priors, Mapping) else {str(prior): prior for prior in priors}
    return compare_priors(
        {
            name: fit_gamm(formula, data, method="bayes", prior=prior, **options)
            for name, prior in chosen.items()
        }
    )


def compare_priors(fits: Mapping[str, GammFit]) -> pd.DataFrame:
    """A row for each quantity and prior: median, lower, upper, shift and converged.

    `shift` is the median's distance from the first prior's, in that prior's posterior SDs.
    A curve has only a shift: the largest along it.
    """
    first = next(iter(fits.values())).posterior
    quantities = list(first.parameters)
    baseline = first.reported(_CURVE_POINTS)
    centre, spread = np.median(baseline, axis=(0, 1)), baseline.std(axis=(0, 1))
    rows = {}
    for name, fit in fits.items():
        draws = fit.posterior.reported(_CURVE_POINTS)
        points = np.quantile(draws, [0.5, 0.025, 0.975], axis=(0, 1))
        shifts = (points[0] - centre) / spread
        for j, quantity in enumerate(quantities):
            rows[quantity, name] = (*points[:, j], shifts[j], fit.converged)
        curves = shifts[len(quantities) :].reshape(-1, _CURVE_POINTS)
        for smooth, along in zip(fit.blueprint.smooths, curves, strict=True):
            rows[smooth.label, name] = (*[np.nan] * 3, max(along, key=abs), fit.converged)
    order = [*quantities, *(smooth.label for smooth in first.blueprint.smooths)]
    index = pd.MultiIndex.from_product([order, fits], names=["quantity", "prior"])
    columns = ["median", "lower", "upper", "shift", "converged"]
    return pd.DataFrame([rows[key] for key in index], index, columns)
