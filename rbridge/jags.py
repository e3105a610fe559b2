"""JAGS through rjags, on bases that mgcv builds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .session import Session

SEED = 1
_FILES = ["design.R", "jags_model.R", "jags.R"]


def sample(
    r: Session,
    data: pd.DataFrame,
    model: Mapping[str, Any],
    prior: Mapping[str, Any],
    *,
    seed: int = SEED,
    effective_draws: int = 1000,
    max_iterations: int = 500_000,
) -> dict[str, Any]:
    """Run four chains until coda finds `effective_draws`, or each has run `max_iterations`.

    `prior` holds a `name`, and any of `on`, `scale`, `upper` and `shape` that are not the twin
    paper's. The answer's `draws` is (chains, draws, quantities): the parametric coefficients,
    the SDs, the correlations, then each curve on its grid.
    """
    answer = r.call(
        _FILES,
        "sample_jags",
        data=data,
        model=dict(model),
        prior=dict(prior),
        seed=seed,
        effective_draws=effective_draws,
        max_iterations=max_iterations,
    )
    return answer | {"draws": np.array(answer["draws"])}


def cpu_seconds(
    r: Session,
    data: pd.DataFrame,
    model: Mapping[str, Any],
    prior: Mapping[str, Any],
    iterations: int,
) -> float:
    """What `iterations` of one chain cost, once it has been compiled and has adapted."""
    return r.call(
        _FILES, "time_jags", data=data, model=dict(model), prior=dict(prior), iterations=iterations
    )
