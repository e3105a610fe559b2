"""A design and a family, checked against each other and laid out for the solver."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import gammaln

from pyimpl.arrays import Bools, Floats
from pyimpl.errors import DataError, Diagnosis
from pyimpl.formula import Design, build_design
from pyimpl.gamm.families import Family
from pyimpl.gamm.layout import Layout, lay_out

_FRACTIONAL_WEIGHTS = Diagnosis(
    "fractional-weights",
    "The weights are not whole numbers, yet each counts as that many trials of its row.",
    "If they are survey weights, leave them out: they bias the variances and standard errors.",
)


@dataclass(frozen=True)
class Model:
    """`response` (n,) is a proportion if binomial; `weights` (n,) then includes the trials."""

    design: Design
    family: Family
    response: Floats
    weights: Floats

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.design, self.response, self.weights)

    @cached_property
    def log_constant(self) -> float:
        """The part of a binomial or Poisson log-likelihood that no parameter touches."""
        if self.family.distribution == "poisson":
            return -float(self.weights @ gammaln(self.response + 1))
        mixed = (self.response > 0) & (self.response < 1)
        counted = self.design.response.ndim == 2
        repeats = self.design.weights[mixed] if counted else np.ones(mixed.sum())
        trials = self.weights[mixed] / repeats
        events = trials * self.response[mixed]
        ways = gammaln(trials + 1) - gammaln(events + 1) - gammaln(trials - events + 1)
        return float(repeats @ ways)

    @cached_property
    def cluster_events(self) -> Floats:
        """In each cluster of the factor with most levels: the counts, or the rarer outcome's."""
        layout = self.layout
        columns = np.column_stack([layout.response, 1 - layout.response])
        events, others = layout.nested[0].sums(columns, layout.weights).T
        if self.family.distribution != "binomial":
            return events
        return np.minimum(events, others)

    @cached_property
    def typical_weights(self) -> Floats:
        """Working weights at the mean response, (n,) in the layout's order."""
        mean = np.average(self.response, weights=self.weights, keepdims=True)
        slope = self.family.mean_slope(self.family.linear_predictor(mean))
        return self.layout.weights * (slope**2 / self.family.variance(mean))


def build_model(
    formula: str,
    data: pd.DataFrame,
    *,
    family: str = "gaussian",
    weights: str | ArrayLike | None = None,
    knots: Mapping[str, ArrayLike] | None = None,
) -> Model:
    """Build the design, and refuse a response that the family cannot have."""
    parsed = Family.parse(family)
    design = build_design(formula, data, weights=weights, knots=knots)
    name, labels = design.blueprint.response_name, design.blueprint.response_levels
    response, prior_weights = design.response, design.weights
    if parsed.distribution == "binomial":
        response, prior_weights = _proportions(design, parsed)
    elif response.ndim == 2 or labels not in (None, ("FALSE", "TRUE")):
        raise DataError(
            f"The response {name} holds two outcomes, which the {parsed.name} family cannot "
            "model; use the binomial family."
        )
    elif parsed.distribution == "poisson":
        _refuse(design, response < 0, "counts cannot be negative")
        if not parsed.is_quasi:
            _refuse(
                design,
                _fractional(response),
                "Poisson counts are whole numbers; model a rate with offset(log(exposure)), or "
                "use the quasipoisson family",
            )
    seen = response[prior_weights > 0]
    if seen.size == 0 or seen.min() == seen.max():
        raise DataError(
            f"The response {name} is the same in every row, so there is nothing to model; "
            "check its coding and any row filter."
        )
    if parsed.distribution == "binomial" and np.isin(response, (0, 1)).all():
        _refuse_single_trials(design, prior_weights)
        if not parsed.is_quasi and _fractional(prior_weights).any():
            design = replace(design, diagnoses=(*design.diagnoses, _FRACTIONAL_WEIGHTS))
    return Model(design, parsed, response, prior_weights)


def _refuse_single_trials(design: Design, trials: Floats) -> None:
    for term, random in zip(design.blueprint.random_terms, design.matrices.random, strict=True):
        counted = trials if design.response.ndim == 2 else None
        if np.bincount(random.codes, counted).max() <= 1:
            raise DataError(
                f"Every cluster of {term.factor} has a single 0/1 outcome, which says nothing of "
                "its variance; drop that term, or check that the column names clusters, not rows."
            )


def _proportions(design: Design, family: Family) -> tuple[Floats, Floats]:
    response = design.response
    if response.ndim == 2:
        _refuse(
            design,
            response < 0,
            "counts cannot be negative; write cbind(events, trials - events)",
        )
        if not family.is_quasi:
            remedy = "binomial counts are whole numbers; otherwise use the quasibinomial family"
            _refuse(design, _fractional(response), remedy)
        trials = response.sum(axis=1)
        return response[:, 0] / np.where(trials > 0, trials, 1), design.weights * trials
    outside = (response < 0) | (response > 1)
    if outside.any():
        name, codes = design.blueprint.response_name, np.unique(response)
        recode = f"I({name} == {codes[1]:g})" if codes.size == 2 else "cbind(events, non-events)"
        _refuse(design, outside, f"a binomial response is 0 or 1; write it as {recode}")
    if not family.is_quasi:
        _refuse(
            design,
            (response < 1) & _fractional(response * design.weights),
            "a binomial proportion needs its number of trials; give that as the weights, or use "
            "the quasibinomial family",
        )
    return response, design.weights


def _fractional(counts: Floats) -> Bools:
    """Loose enough for a proportion that was saved with six digits."""
    return np.abs(counts - np.round(counts)) > 1e-3


def _refuse(design: Design, faulty: Bools, reason: str) -> None:
    if faulty.any():
        row = int(faulty.nonzero()[0][0])
        value = " and ".join(f"{part:g}" for part in np.atleast_1d(design.response[row]))
        raise DataError(
            f"The response {design.blueprint.response_name} is {value} in row "
            f"{design.index[row]}, but {reason}."
        )
