"""What is kept of a JAGS run."""

from typing import Any

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.bayes import diagnostics
from rbridge import RError, Session, jags
from rparity.cases import Case
from rparity.comparisons.gamm.description import describe
from rparity.comparisons.gamm.design_layers import CURVE_POINTS

from .settings import prior_table, reference_options

_BINS = 30


def record(case: Case, r: Session) -> dict[str, Any]:
    """Summaries of JAGS's draws with their Monte Carlo errors, provided that it has mixed."""
    description = describe(case.table, case.model)
    run = jags.sample(
        r, description.data, description.model, prior_table(case), **reference_options(case)
    )
    draws = run.pop("draws")
    summary = diagnostics.summarise(draws)
    if not diagnostics.has_mixed(summary):
        raise RError(
            f"JAGS had not mixed after {run['iterations']:,.0f} iterations a chain: its largest "
            f"R-hat was {summary['r_hat'].max():.3f} and its least effective size "
            f"{diagnostics.least_effective_draws(summary):.0f}; raise max_iterations and "
            "effective_draws under [reference]."
        )
    n_parameters = draws.shape[-1] - CURVE_POINTS * len(run["design"]["smooths"])
    return run | {
        "chains": len(draws),
        "summary": summary.to_dict("list"),
        "histograms": [_histogram(draws[..., j]) for j in range(n_parameters)],
    }


def density(draws: Floats, edges: Floats) -> Floats:
    """The density between `edges`, of which the draws outside them keep their share."""
    return np.histogram(draws, edges)[0] / (draws.size * np.diff(edges))


def _histogram(draws: Floats) -> dict[str, Floats]:
    low, high = np.quantile(draws, [0.002, 0.998])
    edges = np.linspace(low, high, _BINS + 1)
    return {"edges": edges, "density": density(draws, edges)}
