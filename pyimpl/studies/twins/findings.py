"""The study's numbers, before they are laid out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .cohort import Cohort

DEFAULT = "quadrature"
CONDITIONAL = "conditional"
WITHIN_BETWEEN = "within-between"
ESTIMATES = (
    *("stratum", "model", "status", "odds_ratio", "lower", "upper"),
    *("pair_variance", "variance_lower", "variance_upper"),
    *("heavier_odds_ratio", "heavier_lower", "heavier_upper", "formula", "note"),
)
# Beyond this, under a fifth of the variance of birth order is its own.
COLLINEAR = 0.9


def bayes_name(prior: str) -> str:
    return f"bayes {prior}"


@dataclass(frozen=True, eq=False)
class Findings:
    """`counts` has a row for each stratum, and `estimates` one for each stratum and model."""

    cohort: Cohort
    counts: pd.DataFrame
    estimates: pd.DataFrame
    curves: pd.DataFrame
    simulated: bool

    @property
    def methods(self) -> list[str]:
        """The estimators by which the paper's own model was fitted."""
        names = self.estimates["model"].unique()
        return [name for name in names if name not in (CONDITIONAL, WITHIN_BETWEEN)]

    def of(self, model: str) -> pd.DataFrame:
        return self.estimates[self.estimates["model"] == model].set_index("stratum")

    @property
    def matched(self) -> pd.DataFrame:
        """The matched odds ratios, in the same columns as a model's."""
        return self.counts.filter(like="matched_").rename(
            columns=lambda name: name.removeprefix("matched_")
        )

    @property
    def collinear(self) -> pd.Series:
        return self.counts["collinearity"].abs() > COLLINEAR

    @property
    def reversed(self) -> pd.Series:
        """Where adjustment carries the odds ratio across 1, and either interval excludes 1."""
        matched, adjusted = self.matched, self.of(DEFAULT)
        crosses = np.sign(matched["odds_ratio"] - 1) * np.sign(adjusted["odds_ratio"] - 1) < 0
        clear = [(one["lower"] > 1) | (one["upper"] < 1) for one in (matched, adjusted)]
        return crosses & (clear[0] | clear[1])
