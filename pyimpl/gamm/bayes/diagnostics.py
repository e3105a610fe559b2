"""Have the chains mixed, and how large is the Monte Carlo error? The estimates are ArviZ's."""

import math

import numpy as np
import pandas as pd
from scipy import special

from pyimpl.arrays import Floats

MAX_R_HAT = 1.01
MIN_EFFECTIVE_DRAWS = 400
QUANTILES = {"median": 0.5, "2.5%": 0.025, "97.5%": 0.975}
# The standard normal's 97.5% point, and that point's error from one effective draw.
_LIMIT = 1.96
_LIMIT_ERROR = math.sqrt(0.025 * 0.975 * 2 * math.pi * math.exp(_LIMIT**2))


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

    It is ArviZ's, but for a floor under a credible limit's. ArviZ takes that from the spacing of
    a dozen effective draws: right on average, but so often too small that two runs differ by four
    errors several times as often as they should. The floor is the error that the limit would have
    in a shifted log-normal with the same three quantiles.
    """
    error = summary[f"mcse {name}"].to_numpy()
    if name in ("median", "sd"):
        return error
    sides = summary[["2.5%", "97.5%"]].sub(summary["median"], axis=0).abs()
    own = sides.pop(name)
    spread = own / _LIMIT / special.exprel(np.log(sides.squeeze(axis=1) / own))
    return np.fmax(error, (spread * _LIMIT_ERROR / np.sqrt(summary["ess_tail"])).to_numpy())
