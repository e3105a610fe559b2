"""The GAMM simulation's tables and figures, from the scores of each fit."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyimpl.colours import COLOURS
from pyimpl.studies import gamm_performance as performance
from pyimpl.studies.gamm_performance import CURVE_NAMES, RUNAWAY_VARIANCE, Measures
from pyimpl.studies.gamm_replicate import GRID, METHODS
from pyimpl.studies.study import Drawing, Table
from pyimpl.studies.twin_design import COEFFICIENT, CURVES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# By prevalence, method and replicate.
Results = Mapping[tuple[float, str, int], Mapping[str, Any]]

_GROUP = ["prevalence", "method"]
_SCORES = [
    *(name + end for name in ("coefficient", "variance") for end in ("", "_lower", "_upper")),
    "dispersion",
    *(f"{name}_{measure}" for name in CURVE_NAMES for measure in ("ase", "acp", "acl")),
]
_TRUE_CURVES = dict(zip(CURVE_NAMES, CURVES.values(), strict=True))


def of(results: Results, variance: float) -> list[Table | Drawing]:
    index = pd.MultiIndex.from_tuples(list(results), names=[*_GROUP, "replicate"])
    scores = pd.DataFrame(list(results.values()), index, [*_SCORES, "diagnoses", "failure"])
    scores = scores.astype(dict.fromkeys(_SCORES, float))

    def tabulate(measure: Callable[..., Measures], *arguments: Any) -> pd.DataFrame:
        rows = {key: measure(part, *arguments) for key, part in scores.groupby(_GROUP, sort=False)}
        return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=_GROUP))

    fits = tabulate(performance.of_fits)
    coefficient = tabulate(performance.of_parameter, "coefficient", COEFFICIENT)
    pair = tabulate(performance.of_parameter, "variance", variance)
    curves = {name: tabulate(performance.of_curve, name) for name in CURVE_NAMES}
    points = pointwise(results)
    about_parameter = (
        "The relative bias is a percentage. median_lower and median_upper are the medians of the "
        "interval's limits."
    )
    return [
        Table(
            "accuracy",
            "Accuracy at a glance",
            "The tables below give these figures with their Monte Carlo errors.",
            _at_a_glance(fits, coefficient, pair, curves),
            printed=True,
        ),
        *(
            Drawing(
                f"curves-{share:g}",
                f"Mean curves and pointwise coverage, {100 * share:g}% events (Figure 2)",
                "Over the fits that did not fail. Coverage is not smoothed.",
                partial(plot_curves, part),
            )
            for share, part in points.groupby("prevalence")
        ),
        Table(
            "fits",
            "Failures",
            "A fit fails if it does not converge or cannot be computed. Variances over "
            f"{RUNAWAY_VARIANCE} are counted among the rest. Only DPQL estimates a dispersion.",
            fits,
        ),
        Table("coefficient", "The coefficient (Table 3)", about_parameter, coefficient),
        Table(
            "variance",
            "The pair variance (Table 3)",
            f"{about_parameter} A likelihood fit's interval is a profile interval.",
            pair,
        ),
        Table(
            "curves",
            "The curves (Table 3)",
            "Means over replicates of the average, over the rows, of the squared error (MASE), "
            "the coverage (MACP) and the interval's length (MACL).",
            pd.concat(curves, names=["curve"]),
        ),
        Table("pointwise", "The curves by point", "Figure 2's numbers.", points, in_report=False),
        Table("replicates", "Each fit", "Its estimates and scores.", scores, in_report=False),
    ]


def pointwise(results: Results) -> pd.DataFrame:
    """The mean curve and the coverage at each point of the grid."""
    grids = defaultdict(list)
    for (share, method, _), result in results.items():
        for name, grid in result.get("grid", {}).items():
            grids[share, method, name].append(grid)
    keys = [*_GROUP, "curve"]
    columns = [*keys, "x", "truth", "mean", "mean_mcse", "coverage", "coverage_mcse"]
    parts = []
    for key, fits in grids.items():
        estimates = pd.DataFrame([fit["estimate"] for fit in fits])
        covered = pd.DataFrame([fit["covered"] for fit in fits])
        measures = estimates.mean(), estimates.sem(), covered.mean(), covered.sem()
        values = (*key, GRID, _TRUE_CURVES[key[-1]](GRID), *measures)
        parts.append(pd.DataFrame(dict(zip(columns, values, strict=True))))
    if not parts:
        return pd.DataFrame(columns=columns)
    table = pd.concat(parts).astype({"method": pd.CategoricalDtype(list(METHODS))})
    return table.sort_values(keys, kind="stable", ignore_index=True).astype({"method": str})


def plot_curves(points: pd.DataFrame) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 7), layout="constrained")
    panels = figure.subplots(2, len(CURVE_NAMES), sharex=True, sharey="row")
    colours, fine = dict(zip(METHODS, COLOURS, strict=True)), np.linspace(0, 1, 200)
    for (upper, lower), name, covariate in zip(panels.T, CURVE_NAMES, CURVES, strict=True):
        upper.plot(fine, _TRUE_CURVES[name](fine), color="0.8", linewidth=5, label="Truth")
        lower.axhline(0.95, color="0.8", linewidth=5)
        for method, part in points[points["curve"] == name].groupby("method", sort=False):
            style: dict[str, Any] = {"color": colours[method], "linewidth": 1.3}
            style["linestyle"] = "--" if "prior" in METHODS[method].options else "-"
            upper.plot(part["x"], part["mean"], label=METHODS[method].label, **style)
            lower.plot(part["x"], part["coverage"], **style)
        upper.set(title=f"{name}({covariate})")
        lower.set(xlabel=covariate, xlim=(0, 1), ylim=(0, 1.02))
    panels[0, 0].set_ylabel("Mean estimate, log odds")
    panels[1, 0].set_ylabel("Coverage of the 95% band")
    for axes in panels.flat:
        axes.spines[["top", "right"]].set_visible(False)
    legend = panels[0, 0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=4, frameon=False)
    return figure


def _at_a_glance(
    fits: pd.DataFrame,
    coefficient: pd.DataFrame,
    variance: pd.DataFrame,
    curves: Mapping[str, pd.DataFrame],
) -> pd.DataFrame:
    """A row a measure and a column a method, which fits a terminal."""
    measures = {
        "Replicates": fits["replicates"],
        "Failed": fits["failed"],
        f"Variance over {RUNAWAY_VARIANCE}": fits[f"variance_over_{RUNAWAY_VARIANCE}"],
        "Mean coefficient": coefficient["mean"],
        "Coverage of the coefficient": coefficient["coverage"],
        "Median variance": variance["median"],
        "Coverage of the variance": variance["coverage"],
        **{f"Mean coverage of {name}": curve["macp"] for name, curve in curves.items()},
        **{f"Mean half-width of {name}": curve["macl"] / 2 for name, curve in curves.items()},
    }
    by_prevalence = pd.DataFrame(measures).groupby("prevalence")
    blocks = {share: part.droplevel("prevalence").T for share, part in by_prevalence}
    return pd.concat(blocks, names=["prevalence", "measure"]).rename_axis(columns=None)
