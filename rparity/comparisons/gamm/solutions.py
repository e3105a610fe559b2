"""Layers 4 and 5: a fit's estimates and their uncertainty, beside one of R's solutions.

Python's side is read from the result that users hold, not from the estimator's inner workings.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from pyimpl.arrays import Floats, Ints
from pyimpl.gamm.results import GammFit
from rparity.comparison import Layer, Line, Plot, Quantity

from .design_layers import Record, curve_grid, sketch


def compare_solution(
    fit: GammFit, solution: Record, rows: Ints, sd_ratios: Floats
) -> Iterator[Quantity]:
    """`solution` is the result of R's `record_solution`; `rows` are those used, counted from 1."""
    names = list(fit.params.index)
    if names:
        se = solution["se"]
        conditional_se = fit.coef_table(conditional=True)["se"]
        estimates = (fit.params, solution["coefficients"])
        yield Quantity(Layer.OPTIMUM, "coefficients", *estimates, "estimate", se, names)
        yield _errors("standard errors", conditional_se, se, names)
    yield from _variances(fit, solution, sd_ratios)
    for smooth, theirs in zip(fit.blueprint.smooths, solution["curves"], strict=True):
        ours = fit.smooth(smooth.label, curve_grid(smooth), conditional=True)
        # Where a curve is pinned to zero, as a straight line is at its centre, so is its error.
        spread = np.maximum(theirs["se"], _typical_error(fit, theirs["se"]))
        curves = (ours["estimate"], theirs["estimate"])
        yield Quantity(Layer.OPTIMUM, f"curve {smooth.label}", *curves, "estimate", spread)
        name = f"standard errors of {smooth.label}"
        yield Quantity(Layer.INFERENCE, name, ours["se"], theirs["se"], "curve-error", spread)
    if fit.blueprint.smooths:
        labels = list(fit.edf.index)
        yield Quantity(Layer.INFERENCE, "edf", fit.edf, solution["edf"], "edf", labels=labels)
    yield from _predictions(fit, solution["predictions"], rows)


def compare_tests(fit: GammFit, record: Record) -> Iterator[Quantity]:
    """What only some references give: p-values, and errors that allow for the variances'."""
    names = list(fit.params.index)
    if record.get("total_se") and names and not fit.blueprint.smooths:
        total = fit.coef_table(conditional=False)["se"]
        yield _errors("unconditional standard errors", total, record["total_se"], names)
    if record.get("p_values"):
        scores = (_normal_scores(fit.pvalues), _normal_scores(record["p_values"]))
        yield Quantity(Layer.INFERENCE, "p-values, as z", *scores, "p-value", labels=names)
    if record.get("smooth_p_values"):
        # gamm4 tests a smooth with no unpenalised part as a random effect. That result changes
        # with the response's units, and is arbitrary at a variance of zero, so it is no reference.
        tested = np.array([len(np.r_[smooth.fixed]) > 0 for smooth in fit.blueprint.smooths])
        if len(ours := fit.smooth_table()["p_value"][tested]):
            pair = (ours, np.array(record["smooth_p_values"])[tested])
            name = "p-values of smooths"
            yield Quantity(Layer.INFERENCE, name, *pair, "smooth-p-value", labels=list(ours.index))


def curve_plots(fit: GammFit, solution: Record) -> Iterator[Plot]:
    for smooth, theirs in zip(fit.blueprint.smooths, solution["curves"], strict=True):
        x = curve_grid(smooth)
        ours = fit.smooth(smooth.label, x, conditional=True)
        lines = [_banded("Python", x, ours), _banded("R", x, theirs)]
        yield Plot(smooth.label, smooth.covariate, "Linear predictor", lines)


def _banded(label: str, x: Floats, curve: Record) -> Line:
    y, reach = np.asarray(curve["estimate"]), ndtri(0.975) * np.asarray(curve["se"])
    return Line(label, x, y, y - reach, y + reach)


def _errors(name: str, ours: Floats, theirs: Floats, labels: list[str]) -> Quantity:
    return Quantity(Layer.INFERENCE, name, ours, theirs, "standard-error", labels=labels)


def _typical_error(fit: GammFit, errors: Floats) -> float:
    """A curve's median error or, if it is shrunk away whole, the least that the rows allow."""
    return max(float(np.median(errors)), np.sqrt(fit.scale / fit.fitted_model().weights.sum()))


def _normal_scores(p_values: Floats) -> Floats:
    return -ndtri(np.maximum(p_values, 1e-300) / 2)


def _variances(fit: GammFit, solution: Record, sd_ratios: Floats) -> Iterator[Quantity]:
    theirs = [np.array(block) for block in solution["variances"]]
    ratios = [1.0] * len(fit.blueprint.random_terms) + list(sd_ratios)
    sds = [ratio * np.sqrt(np.diag(block)) for ratio, block in zip(ratios, theirs, strict=True)]
    units = np.sqrt(solution["scale"]) * _sd_units(fit)
    if fit.scale_estimated:
        sds.append(np.sqrt([solution["scale"]]))
        units = np.append(units, 0)
    if sds:
        pair = (np.sqrt(fit.variances), np.concatenate(sds))
        labels = list(fit.variances.index)
        yield Quantity(Layer.OPTIMUM, "SDs", *pair, "random-sd", units, labels)
    if len(fit.correlations):
        yield _covariances(fit, theirs, units)


def _covariances(fit: GammFit, blocks: list[Floats], units: Floats) -> Quantity:
    """Rather than correlations, which mean nothing beside a variance of zero."""
    assert fit.estimate is not None
    ours, theirs, scale = [], [], []
    for own, block in zip(fit.estimate.term_covariances, blocks, strict=False):
        sds = np.maximum(np.sqrt(np.diag(block)), 0.1 * units[: len(block)])
        units = units[len(block) :]
        for i, j in combinations(range(len(block)), 2):
            ours.append(own[i, j])
            theirs.append(block[i, j])
            scale.append(sds[i] * sds[j])
    labels = list(fit.correlations.index)
    return Quantity(Layer.OPTIMUM, "covariances", ours, theirs, "random-covariance", scale, labels)


def _sd_units(fit: GammFit) -> Floats:
    """For each variance, the relative SD at which it moves the linear predictor by about 1."""
    matrices = fit.fitted_model().design.matrices
    squares = [np.mean(term.columns**2, axis=0) for term in matrices.random]
    for smooth in fit.blueprint.smooths:
        if (penalised := matrices.columns[:, smooth.penalised]).size:
            squares.append([np.mean(np.sum(penalised**2, axis=1))])
    return 1 / np.sqrt(np.concatenate([[], *squares]))


def _predictions(fit: GammFit, theirs: Record, rows: Ints) -> Iterator[Quantity]:
    """Random combinations of all predictions, whose gap is about the rows' root mean square."""
    typical = fit.get_prediction(kind="typical", scale="link", conditional=True)
    ours = {"typical": typical["estimate"]}
    if theirs.get("cluster") and fit.blueprint.random_terms:
        ours["cluster"] = fit.predict(kind="cluster", scale="link")
    for kind, values in ours.items():
        combined = sketch(values.to_numpy(), rows, len(theirs[kind])) / np.sqrt(len(rows))
        name = f"predictions, {kind}"
        yield Quantity(Layer.INFERENCE, name, combined, theirs[kind], "estimate", theirs["se"])
    error = np.sqrt(np.mean(typical["se"] ** 2))
    yield _errors("standard error of predictions", error, theirs["se"], [])
