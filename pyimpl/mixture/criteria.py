"""AIC, BIC and the flexible information criterion (FLIC)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pyimpl.errors import InputError
from pyimpl.mixture.distribution import NormalMixture

CRITERIA = ("flic", "bic", "aic")
FLIC_NOTE = "FLIC's penalty is our reconstruction of the published one."


def checked_criterion(criterion: str) -> str:
    if str(criterion).lower() not in CRITERIA:
        raise InputError(f"There is no criterion {criterion!r}; choose {', '.join(CRITERIA)}.")
    return criterion.lower()


def flic_penalty(n: int, within_share: float) -> float:
    """The penalty for each parameter: 2 (log √n)^B, between AIC's 2 and BIC's log n.

    B = [Φ((log √n)^δ) − Φ(1)] / [1 − Φ(1)], where δ is `within_share`. This is reconstructed
    from the text of Charnigo et al. (2010), and has not been checked against their equation.
    """
    base = np.log(n) / 2
    return float(2 * base ** ((ndtr(base**within_share) - ndtr(1)) / ndtr(-1)))


def within_share(mixture: NormalMixture) -> float:
    """The fraction of the variance that lies within components."""
    p = mixture.proportions_within
    within, between = p @ mixture.sds**2, p @ (mixture.means - p @ mixture.means) ** 2
    return float(within / (within + between))


def criteria_table(
    mixtures: Sequence[NormalMixture], log_likelihoods: Sequence[float], n: int
) -> pd.DataFrame:
    """Log-likelihood, parameters and criteria by k. FLIC's penalty depends on all the fits."""
    orders = np.array([mixture.k for mixture in mixtures])
    loglik, df = np.array(log_likelihoods), 3 * orders - 1
    share = float(np.mean([within_share(mixture) for mixture in mixtures]))
    penalties = {"aic": 2.0, "bic": np.log(n), "flic": flic_penalty(n, share)}
    criteria = {name: penalty * df - 2 * loglik for name, penalty in penalties.items()}
    return pd.DataFrame({"loglik": loglik, "df": df, **criteria}, pd.Index(orders, name="k"))


def preferred_orders(table: pd.DataFrame) -> dict[str, int]:
    return {criterion: int(table[criterion].idxmin()) for criterion in CRITERIA}
