"""A small kind of comparison, with which the harness is tested apart from any estimator."""

from pathlib import Path

import numpy as np

from rparity.comparison import Comparison, Evidence, Layer, Line, Plot, Quantity

LABELS = ("(Intercept)", "x")


def record(case, r):
    behaviour = case.reference.get("behaviour", "fine")
    return r.call(
        [Path(__file__).with_suffix(".R")], "fit_line", data=case.table, behaviour=behaviour
    )


def squares(table, coefficients):
    return ((table.y - coefficients[0] - coefficients[1] * table.x) ** 2).sum()


def fit(case):
    slope_first, covariance = np.polyfit(case.table.x, case.table.y, 1, cov=True)
    return {"coefficients": slope_first[::-1], "errors": np.sqrt(np.diag(covariance))[::-1]}


def compare(case, fit, record):
    ours, theirs, errors = fit["coefficients"], record["coefficients"], record["errors"]
    at_theirs = squares(case.table, theirs)
    gain = record["squares"] - squares(case.table, ours)
    grid = np.array([0.0, 10.0])
    lines = [Line(side, grid, a + b * grid) for side, (a, b) in (("Python", ours), ("R", theirs))]
    return Comparison(
        [
            Quantity(Layer.INFERENCE, "standard errors", fit["errors"], errors, "standard-error"),
            Quantity(Layer.DATA, "rows", len(case.table), record["rows"], "exact"),
            Quantity(Layer.OBJECTIVE, "squares at R's", at_theirs, record["squares"], "objective"),
            Quantity(Layer.OPTIMUM, "coefficients", ours, theirs, "estimate", errors, LABELS),
        ],
        evidence=[Evidence("short-of-the-line", gain > 1e-4, f"Python gains {gain:.3g}.")],
        seeds={"R": 7},
        plots=[Plot("The line", "x, in $ or $_", "y", lines)],
    )
