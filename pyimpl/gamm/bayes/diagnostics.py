"""Have the chains mixed, and how large is the Monte Carlo error? The estimates are ArviZ's."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from pyimpl.arrays import Floats

MAX_R_HAT = 1.01
MIN_EFFECTIVE_DRAWS = 400
QUANTILES = {"median": 0.5, "2.5%": 0.025, "97.5%": 0.975}
_NORMAL_LIMITS = np.array([[-1.96], [1.96]])


def mixing(draws: Floats) -> pd.DataFrame:
    """Rank-normalised split R-hat, and bulk and tail effective sizes, of (chains, draws, m)."""
    from arviz_stats.base import array_stats

    series = np.moveaxis(draws, -1, 0)
    # A lone chain is judged by its quarters.
    half = series.shape[-1] // 2
    several = series if len(draws) > 1 else series[..., : 2 * half].reshape(-1, 2, half)
    with np.errstate(invalid="ignore", divide="ignore"):
        return pd.DataFrame(
            {
                "r_hat": array_stats.rhat(several),
                "ess_bulk": array_stats.ess(series, method="bulk"),
                "ess_tail": array_stats.ess(series, method="tail", prob=0.05),
            }
        )


def least_effective_draws(table: pd.DataFrame) -> float:
    return float(table[["ess_bulk", "ess_tail"]].to_numpy().min())


def has_mixed(table: pd.DataFrame, effective_draws: float = MIN_EFFECTIVE_DRAWS) -> bool:
    """An R-hat that is not a number, as of chains that never moved, fails."""
    return bool(
        (table["r_hat"] < MAX_R_HAT).all() and least_effective_draws(table) > effective_draws
    )


def summarise(draws: Floats) -> pd.DataFrame:
    """The median, limits and SD of (chains, draws, m), each with its `mcse NAME`; and `mixing`."""
    from arviz_stats.base import array_stats

    series = np.moveaxis(draws, -1, 0)
    table = {}
    for name, level in QUANTILES.items():
        table[name] = np.quantile(series, level, axis=(1, 2))
        table[f"mcse {name}"] = array_stats.mcse(series, method="quantile", prob=level)
    table["sd"] = series.std(axis=(1, 2), ddof=1)
    table["mcse sd"] = array_stats.mcse(series, method="sd")
    return pd.DataFrame(table).join(mixing(draws))


def monte_carlo_error(summary: pd.DataFrame, name: str) -> Floats:
    """The error of a column of `summarise`, fit to divide a gap by.

    ArviZ takes a quantile's error from the spacing of a dozen effective draws. It is right on
    average, but so often far too small that a gap of five errors between two seeds is no rarity.
    So it is held to at least the error of a normal as wide as that side of the posterior. Its
    error of an SD counts the effective draws of the centre, where the tails' are what matter.
    """
    error, bulk, tail = summary[[f"mcse {name}", "ess_bulk", "ess_tail"]].to_numpy().T
    if name == "sd":
        return error * np.sqrt(np.maximum(bulk / tail, 1))
    level = QUANTILES[name]
    sides = (
        summary[["2.5%", "97.5%"]].to_numpy().T - summary["median"].to_numpy()
    ) / _NORMAL_LIMITS
    width = sides.min(axis=0) if name == "median" else sides[int(level > 0.5)]
    density = NormalDist().pdf(NormalDist().inv_cdf(level))
    draws = bulk if name == "median" else tail
    return np.maximum(error, width * np.sqrt(level * (1 - level) / draws) / density)
