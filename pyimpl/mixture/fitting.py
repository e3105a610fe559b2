"""Fit a mixture of a given order, or choose the order."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyimpl.arguments import checked_count
from pyimpl.errors import DataError, Diagnosis, FitWarning, InputError
from pyimpl.mixture.criteria import checked_criterion
from pyimpl.mixture.distribution import UNBOUNDED, NormalMixture, Seed
from pyimpl.mixture.histogram import Histogram, histogram_of
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.results import MixtureFit, MixtureSelection
from pyimpl.mixture.sample import Sample, build_sample
from pyimpl.mixture.search import Found, follow, search

MOST_COMPONENTS = 30
EXPECTED_BEYOND = 7  # a fit that expects more values beyond an extreme suggests a cut
CUT_OFF = "looks-cut-off"


def fit_mixture(
    values: ArrayLike,
    k: int,
    *,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    missing: ArrayLike = (),
    keep_outliers: bool = False,
    start: NormalMixture | None = None,
    seed: Seed = 0,
) -> MixtureFit:
    """Fit k normal components by maximum likelihood.

    The result is the best admissible optimum that the search finds, the same as
    `select_mixture(values).fits[k]`, or with `start` the optimum that EM leads to from there.
    The other arguments are as in `select_mixture`.
    """
    k = checked_order(k, "k")
    sample = build_sample(
        values, weights=weights, bounds=bounds, missing=missing, keep_outliers=keep_outliers
    )
    if 3 * k > sample.n:
        raise DataError(
            f"{sample.n} values are too few for {k} components; ask for at most {sample.n // 3}."
        )
    likelihood = Likelihood(sample)
    if start is None:
        found = search(likelihood, k, seed)[-1]
    elif isinstance(start, NormalMixture) and start.k == k:
        found = follow(likelihood, likelihood.theta_of(start))
    else:
        raise InputError(f"The start {start!r} is not a NormalMixture of {k} components; give one.")
    fit = _assemble(likelihood, found, histogram_of(sample))
    warn_of(fit.diagnoses)
    return fit


def select_mixture(
    values: ArrayLike,
    max_components: int = 7,
    criterion: str = "flic",
    *,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    missing: ArrayLike = (),
    keep_outliers: bool = False,
    seed: Seed = 0,
) -> MixtureSelection:
    """Fit 1 to `max_components` normal components and choose by "flic", "bic" or "aic".

    `weights` are counts. `bounds` say where the data were cut off, and give the truncated
    likelihood. NaN and the codes in `missing` are dropped and counted. An extreme outlier or a
    lone spike is an error unless `keep_outliers`. The same input and `seed` give the same result.
    """
    sample = build_sample(
        values, weights=weights, bounds=bounds, missing=missing, keep_outliers=keep_outliers
    )
    selection = select_for(sample, max_components, criterion, seed)
    warn_of(d for d in selection.diagnoses if d.name == CUT_OFF)
    warn_of(selection.best.diagnoses)
    return selection


def select_for(sample: Sample, max_components: int, criterion: str, seed: Seed) -> MixtureSelection:
    """`select_mixture` for checked data, without its warnings."""
    criterion, histogram = checked_criterion(criterion), histogram_of(sample)
    max_components = checked_order(max_components, "max_components")

    def select(sample: Sample) -> MixtureSelection:
        likelihood = Likelihood(sample)
        found = search(likelihood, max_components, seed)
        fits = tuple(_assemble(likelihood, one, histogram) for one in found)
        orders = MixtureSelection(fits, criterion).orders
        return MixtureSelection(fits, criterion, _doubts_about(orders, criterion, len(fits)))

    selection = select(sample)
    best, (lowest, highest) = selection.best, sample.extent
    beyond = sample.n * np.array([best.cdf(lowest), best.sf(highest)])
    if sample.bounds != UNBOUNDED or beyond.max() <= EXPECTED_BEYOND:
        return selection
    truncated = select(replace(sample, bounds=sample.extent))
    cause = (
        f"The data look cut off: the fit expects {beyond[0]:.0f} values below "
        f"{sample.values[0]:g} and {beyond[1]:.0f} above {sample.values[-1]:g}, and there are "
        f"none. Allowing for truncation there gives k = {truncated.k}, "
        + ("as before." if truncated.k == best.k else f"against {best.k}.")
    )
    remedy = "If they were cut off, give the limits with bounds=."
    diagnoses = (Diagnosis(CUT_OFF, cause, remedy), *selection.diagnoses)
    return replace(selection, diagnoses=diagnoses, truncated=truncated)


def checked_order(k: Any, name: str) -> int:
    if checked_count(k, name) > MOST_COMPONENTS:
        raise InputError(f"Cannot use {name}={k}; ask for at most {MOST_COMPONENTS} components.")
    return int(k)


def _doubts_about(orders: dict[str, int], criterion: str, limit: int) -> tuple[Diagnosis, ...]:
    doubts = []
    if orders["flic"] != orders["bic"]:
        cause = (
            f"FLIC prefers k = {orders['flic']} and BIC k = {orders['bic']}. FLIC's penalty falls "
            "toward AIC's when components are well apart, and it then often chooses too many."
        )
        remedy = "Prefer BIC's order unless the bootstrap test supports more."
        doubts.append(Diagnosis("criteria-disagree", cause, remedy))
    if orders[criterion] == limit > 1:
        cause = f"The chosen order, {limit}, is the largest that was tried."
        remedy = "Raise max_components= to see whether more fit better."
        doubts.append(Diagnosis("order-at-limit", cause, remedy))
    return tuple(doubts)


def _doubts_about_bounds(sample: Sample) -> Iterator[Diagnosis]:
    """A bound on a rounded value hides half of that value's cell, unless the cut came first."""
    for bound, edge, end in zip(sample.bounds, sample.extent, (0, -1), strict=True):
        cells = abs(bound - edge) / sample.gap
        # Misplacing the root of n values moves an estimate by about its standard error.
        if cells < 1 and 2 * cells * sample.counts[end] > sample.n**0.5 and sample.is_rounded:
            yield Diagnosis(
                "bound-on-rounded-value",
                f"The values are rounded to {sample.gap:g}, so the {sample.counts[end]:,.0f} at "
                f"{sample.values[end]:g} stand for values as far as {edge:g}, not {bound:g}.",
                f"Unless the data were cut before they were rounded, give that bound as {edge:g}.",
            )


def _assemble(likelihood: Likelihood, found: Found, histogram: Histogram) -> MixtureFit:
    optimum = found.optimum
    mixture = likelihood.mixture_of(optimum.theta)
    k, diagnoses = mixture.k, list(_doubts_about_bounds(likelihood.sample))
    if not found.is_new:
        cause = (
            f"No admissible fit of {k} components beats the fit of {k - 1}, so this is that fit "
            "with one component cut into identical halves."
        )
        diagnoses.append(Diagnosis("no-better-fit", cause, "Use fewer components."))
    elif not likelihood.admits(optimum.theta):
        cause = (
            f"The fit with k = {k} has a component that is too narrow, too small or almost wholly "
            "beyond the bounds to be real."
        )
        diagnoses.append(Diagnosis("inadmissible", cause, "Try another order, start or bounds."))
    if not optimum.converged:
        cause = f"The fit with k = {k} stopped after {optimum.steps} steps, short of a maximum."
        diagnoses.append(Diagnosis("not-converged", cause, "Try another order, start or seed."))
    identified = found.is_new and optimum.converged
    covariance = likelihood.covariance(mixture) if identified else np.full((3 * k, 3 * k), np.nan)
    covariance.flags.writeable = False
    return MixtureFit(
        **vars(mixture),
        llf=likelihood.in_data_units(optimum.value),
        covariance=covariance,
        converged=optimum.converged,
        starts=found.starts,
        steps=optimum.steps,
        diagnoses=tuple(diagnoses),
        histogram=histogram,
    )


def warn_of(diagnoses: Iterable[Diagnosis]) -> None:
    for diagnosis in diagnoses:
        warnings.warn(str(diagnosis), FitWarning, stacklevel=3)
