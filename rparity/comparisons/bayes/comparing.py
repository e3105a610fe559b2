"""Python's posterior beside JAGS's, in units of their Monte Carlo errors."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import pyimpl
from pyimpl.gamm.bayes import diagnostics
from pyimpl.gamm.results import GammFit
from rbridge import jags
from rparity.cases import Case
from rparity.comparison import Comparison, Layer, Line, Plot, Quantity
from rparity.comparisons.gamm.description import model_arguments
from rparity.comparisons.gamm.design_layers import CURVE_POINTS, compare_design, curve_grid
from rparity.tolerances import tolerances

from . import default_fit, settings
from .recording import density

_LAYERS = {
    "median": Layer.OPTIMUM,
    "sd": Layer.INFERENCE,
    "2.5%": Layer.INFERENCE,
    "97.5%": Layer.INFERENCE,
}
_FALSE_ALARMS = 0.01
# As many as JAGS is asked for, so that neither side's error swamps the comparison.
_EFFECTIVE_DRAWS = 1000


def fit(case: Case) -> GammFit:
    with warnings.catch_warnings(action="ignore", category=pyimpl.FitWarning):
        return pyimpl.fit_gamm(
            data=case.table,
            **model_arguments(case.model),
            method="bayes",
            prior=settings.prior(case),
            sampler=case.estimator.get("sampler"),
            seed=case.estimator.get("seed", 0),
            effective_draws=_EFFECTIVE_DRAWS,
        )


def compare(case: Case, fit: GammFit, record: dict[str, Any]) -> Comparison:
    design = fit.fitted_model().design
    shared = compare_design(case.table, design, record["design"])
    draws = fit.posterior.reported(CURVE_POINTS)
    ours, theirs = diagnostics.summarise(draws), pd.DataFrame(record["summary"])
    if shared.to_python is None or len(ours) != len(theirs):
        counts = Quantity(Layer.DESIGN, "number of quantities", len(ours), len(theirs), "exact")
        return Comparison([*shared.quantities, counts])
    assert fit.diagnostics is not None
    mixed = Quantity(
        Layer.OPTIMUM, "chains have mixed", diagnostics.has_mixed(fit.diagnostics), True, "exact"
    )
    beside = default_fit.beside(case, fit, theirs)
    return Comparison(
        [*shared.quantities, mixed, *posterior_quantities(fit, ours, theirs)],
        plots=[*_curves(fit, ours, theirs, beside.curves), *_densities(fit, record)],
        notes=[*fit.notes, _describe_run(record, theirs), *beside.notes],
        seeds={"Python": case.estimator.get("seed", 0), "R": case.reference.get("seed", jags.SEED)},
    )


def posterior_quantities(
    fit: GammFit, ours: pd.DataFrame, theirs: pd.DataFrame
) -> Iterator[Quantity]:
    """Compare two tables of `diagnostics.summarise`, over the quantities that `fit` reports."""
    allowance = _allowance(len(ours) * len(_LAYERS))
    for name, (rows, labels) in _groups(fit).items():
        for summary, layer in _LAYERS.items():
            error = np.hypot(
                *(diagnostics.monte_carlo_error(side, summary) for side in (ours, theirs))
            )
            yield Quantity(
                layer,
                f"posterior {summary} of {name}",
                ours[summary].to_numpy()[rows],
                theirs[summary].to_numpy()[rows],
                "posterior",
                scale=allowance * error[rows],
                labels=labels,
            )


def _allowance(comparisons: int) -> float:
    """By how much Bonferroni's limit passes the tolerance, which suffices for 158 comparisons."""
    limit = -special.ndtri(_FALSE_ALARMS / 2 / comparisons)
    return max(1.0, limit / tolerances()["posterior"].scaled)


def _groups(fit: GammFit) -> dict[str, tuple[slice, list[str]]]:
    """The rows of a summary that belong together, with their labels."""
    names, fixed = list(fit.posterior.parameters), fit.blueprint.n_parametric
    groups = {"coefficients": names[:fixed], "variance components": names[fixed:]}
    for smooth in fit.blueprint.smooths:
        groups[smooth.label] = [f"{smooth.covariate} = {x:.4g}" for x in curve_grid(smooth)]
    ends = np.cumsum([len(labels) for labels in groups.values()])
    return {
        name: (slice(end - len(labels), end), labels)
        for (name, labels), end in zip(groups.items(), ends, strict=True)
        if labels
    }


def _curves(
    fit: GammFit, ours: pd.DataFrame, theirs: pd.DataFrame, default: dict[str, Line]
) -> Iterator[Plot]:
    groups = _groups(fit)
    for smooth in fit.blueprint.smooths:
        rows, _ = groups[smooth.label]
        lines = [
            Line(side, curve_grid(smooth), *summary[["median", "2.5%", "97.5%"]].to_numpy()[rows].T)
            for side, summary in (("Python", ours), ("R", theirs))
        ]
        lines += [default[smooth.label]] if smooth.label in default else []
        yield Plot(f"{smooth.label}: median and 95% band", smooth.covariate, smooth.label, lines)


def _densities(fit: GammFit, record: dict[str, Any]) -> Iterator[Plot]:
    pairs = zip(fit.posterior.parameters.items(), record["histograms"], strict=True)
    for (name, draws), histogram in pairs:
        edges = np.array(histogram["edges"])
        centres = (edges[1:] + edges[:-1]) / 2
        ours = Line("Python", centres, density(draws, edges))
        yield Plot(
            name, name, "Posterior density", [ours, Line("R", centres, histogram["density"])]
        )


def _describe_run(record: dict[str, Any], summary: pd.DataFrame) -> str:
    return (
        f"JAGS ran {record['chains']} chains of {record['iterations']:,.0f} iterations after "
        f"{record['burn_in']:,.0f} of burn-in. Its largest R-hat is {summary['r_hat'].max():.3f} "
        f"and its least effective size {diagnostics.least_effective_draws(summary):,.0f}."
    )
