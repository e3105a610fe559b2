"""The contaminated normal model against R's optim on its multinomial likelihood.

[model]  column, bin_width; weights, bounds, missing, keep_outliers
"""

from dataclasses import replace
from typing import Any

import numpy as np

from pyimpl.errors import InputError
from pyimpl.mixture.contaminated import BinnedLikelihood, ContaminatedNormal
from pyimpl.mixture.distribution import NormalMixture
from rbridge import Session, mixtools
from rparity.cases import Case
from rparity.comparison import Comparison, Layer, Quantity

from .mixture import data


def record(case: Case, r: Session) -> dict[str, Any]:
    _likelihood(case)  # bad input is the user's to mend, and no failure of R's
    return mixtools.fit_contaminated(r, data.columns_of(case), case.model)


def fit(case: Case) -> ContaminatedNormal:
    return _likelihood(case).best_fit()


def compare(case: Case, fit: ContaminatedNormal, record: data.Record) -> Comparison:
    likelihood, sample = _likelihood(case), data.sample_of(case)
    bins, best, probes = fit.histogram, record["best"], [record["best"], *record["probes"]]
    at_probes = [
        likelihood.log_likelihood(p["mean"], p["sd"], np.array(p["residual"])) for p in probes
    ]
    every = likelihood.fits()
    labels = [f"L = {one.lower_bins}, U = {one.upper_bins}" for one in every]
    # The errors if the normal's members and each bin's were known, which understates them.
    normal_errors = best["sd"] / np.sqrt([sample.n, 2 * sample.n])
    bin_errors = np.sqrt(np.maximum(record["counts"], 1)) / sample.n
    quantities = [
        *data.data_quantities(sample, record),
        Quantity(
            Layer.DESIGN,
            "bin edges",
            bins.edges,
            record["edges"],
            "columns",
            np.hypot(sample.mean, sample.sd),
        ),
        Quantity(Layer.DESIGN, "bin counts", bins.counts, record["counts"], "exact"),
        Quantity(
            Layer.OBJECTIVE,
            "log-likelihood at R's fits",
            at_probes,
            [p["loglik"] for p in probes],
            "objective",
        ),
        Quantity(
            Layer.OPTIMUM,
            "log-likelihood of every model",
            [one.llf for one in every],
            record["logliks"],
            "mixture-search",
            labels=labels,
        ),
        Quantity(
            Layer.OPTIMUM,
            "contaminated bins",
            [fit.lower_bins, fit.upper_bins],
            [best["lower"], best["upper"]],
            "exact",
            labels=["lower", "upper"],
        ),
        Quantity(
            Layer.OPTIMUM, "log-likelihood", fit.llf, best["loglik"], "mixture-log-likelihood"
        ),
        Quantity(
            Layer.OPTIMUM,
            "predominant normal",
            [fit.mean, fit.sd],
            [best["mean"], best["sd"]],
            "estimate",
            normal_errors,
            ["mean", "sd"],
        ),
        Quantity(
            Layer.OPTIMUM, "free masses", fit.residual, best["residual"], "estimate", bin_errors
        ),
        Quantity(Layer.INFERENCE, "BIC", fit.bic, best["bic"], "log-likelihood"),
    ]
    normal = NormalMixture([1], [best["mean"]], [best["sd"]], sample.bounds)
    theirs = replace(fit, predominant=normal, residual=np.array(best["residual"]))
    return Comparison(quantities, plots=[data.density_plot(bins, fit.pdf, theirs.pdf)])


def _likelihood(case: Case) -> BinnedLikelihood:
    data.check_keys(case, model=(*data.MODEL_KEYS, "bin_width"), estimator=(), reference=())
    if "bin_width" not in case.model:
        raise InputError(f"[model] of '{case.name}' lacks 'bin_width'; add it.")
    return BinnedLikelihood(data.sample_of(case), case.model["bin_width"])
