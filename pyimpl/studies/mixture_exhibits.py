"""The mixture simulation's tables and figures, from one row a sample or an interval."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyimpl.colours import COLOURS
from pyimpl.mixture.criteria import CRITERIA
from pyimpl.mixture.pooling import BASE_MULTIPLIER, pooled_interval
from pyimpl.studies.mixture_designs import BOUNDS, DESIGNS
from pyimpl.studies.study import Drawing, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MULTIPLIERS = (2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0)
_CELL = ["scenario", "design", "size"]
_POOLING = ["scenario", "population", "procedure"]
_PANELS = {
    "All birthweights": BOUNDS,
    "Lower tail": (BOUNDS[0], 2000),
    "Centre": (2500, 3900),
    "Upper tail": (4300, BOUNDS[1]),
}


def of_orders(orders: pd.DataFrame) -> list[Table | Drawing]:
    votes = count_votes(orders)
    correct = votes.pivot_table("correct", _CELL, "criterion", "sum", sort=False)
    flags = orders.assign(not_converged=~orders["converged"]).groupby(_CELL, sort=False)
    correct = correct.join(flags[["looks_cut_off", "not_converged"]].sum())
    return [
        Drawing("designs", "The designs (Figure 3)", "Their densities.", plot_designs),
        Table(
            "correct-orders",
            "Samples whose true order was chosen",
            "By each criterion. The last two columns count the samples that were diagnosed as cut "
            "off, and those in which the fit of any order stopped short of a maximum.",
            correct.rename_axis(columns=None),
            printed=True,
        ),
        Drawing(
            "orders",
            "The order chosen",
            "Its mean over the samples. The grey line is the truth.",
            partial(plot_orders, orders),
        ),
        Table(
            "votes",
            "Preferences of the criteria (Table 4)",
            "The number of samples in which each order k was chosen.",
            votes,
        ),
        Table(
            "samples",
            "Each sample",
            "The orders chosen, and the log-likelihood of every order.",
            orders,
            in_report=False,
        ),
    ]


def of_intervals(intervals: pd.DataFrame, samples: int, size: int) -> list[Table | Drawing]:
    own = intervals.assign(
        error=intervals["estimate"] - intervals["truth"],
        half_width=(intervals["upper"] - intervals["lower"]) / 2,
        coverage=intervals["truth"].between(intervals["lower"], intervals["upper"]),
    )
    by_repetition = own.groupby([*_POOLING, "repetition"], sort=False)["coverage"].mean()
    reported = own.groupby(_POOLING, sort=False)[["left_out", "coverage"]].mean()
    reported["coverage_mcse"] = by_repetition.groupby(_POOLING).sem()
    by_parameter = own.groupby(["scenario", "procedure", "parameter"], sort=False)
    return [
        Table(
            "calibration",
            "Calibration of the intervals (Table 5)",
            f"Each repetition pools {samples} samples of {size:,} from design C. The counts are of "
            "intervals that hold their parameter, with the bias term (equation 7) and without it "
            "(equation 6). Monte Carlo errors come from the spread between repetitions. "
            "'rising-mean' is the paper's procedure, which averages all the samples by the rank of "
            "each component's mean.",
            calibration(intervals, samples),
        ),
        Table(
            "coverage",
            "Coverage of the intervals, allowing for overlap",
            f"Equations 7 and 8 with C₀ = {BASE_MULTIPLIER}, as resample_mixture reports them. "
            "'left_out' is the mean number of samples that reached another optimum, and count in "
            "the intervals but not in the estimate.",
            reported,
            printed=True,
        ),
        Table(
            "coverage-by-parameter",
            "The same intervals, by parameter",
            "Means over populations and repetitions. 'bias' is the allowance in equation 7, and "
            "'error' is the pooled estimate less the truth.",
            by_parameter[["truth", "error", "bias", "half_width", "coverage"]].mean(),
        ),
        Table("intervals", "Each interval", "With its parts.", intervals, in_report=False),
    ]


def count_votes(orders: pd.DataFrame) -> pd.DataFrame:
    fitted = range(1, orders.columns.str.startswith("loglik").sum() + 1)
    rows = [
        {
            **dict(zip(_CELL, (scenario, design, size), strict=True)),
            "true_k": DESIGNS[design].k,
            "criterion": criterion,
            **{f"k{k}": (cell[criterion] == k).sum() for k in fitted},
            "correct": (cell[criterion] == DESIGNS[design].k).sum(),
        }
        for (scenario, design, size), cell in orders.groupby(_CELL, sort=False)
        for criterion in CRITERIA
    ]
    return pd.DataFrame(rows)


def calibration(intervals: pd.DataFrame, samples: int) -> pd.DataFrame:
    """As in the paper, C is used as it stands, with no allowance for overlap."""
    rows = []
    for key, part in intervals.groupby(_POOLING, sort=False):
        centres = part[["estimate", "mean_of_all"]].to_numpy().T
        for multiplier in MULTIPLIERS:
            row = dict(zip(_POOLING, key, strict=True), C=multiplier, intervals=len(part))
            for name, bias in (("with_bias", part["bias"]), ("without_bias", 0.0)):
                limits = pooled_interval(centres, part["sd"], bias, samples, 0, multiplier)
                held = part["truth"].between(*limits)
                row[name], row[f"{name}_percent"] = held.sum(), 100 * held.mean()
                row[f"{name}_mcse"] = 100 * held.groupby(part["repetition"]).mean().sem()
            rows.append(row)
    return pd.DataFrame(rows)


def plot_designs() -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 6), layout="constrained")
    for axes, (title, limits) in zip(figure.subplots(2, 2).flat, _PANELS.items(), strict=True):
        grams = np.linspace(*limits, 300)
        for (name, design), colour in zip(DESIGNS.items(), COLOURS, strict=False):
            label = f"{name}: k = {design.k}"
            axes.plot(grams, 1000 * design.pdf(grams), color=colour, linewidth=1.2, label=label)
        axes.set(title=title, xlabel="Birthweight (g)", ylabel="Density per kg", xlim=limits)
        axes.spines[["top", "right"]].set_visible(False)
    legend = axes.get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=len(DESIGNS), frameon=False)
    return figure


def plot_orders(orders: pd.DataFrame) -> "Figure":
    from matplotlib.figure import Figure

    means = orders.groupby(_CELL)[list(CRITERIA)].mean()
    scenarios, designs, sizes = (orders[column].unique() for column in _CELL)
    shape = len(scenarios), len(designs)
    figure = Figure(figsize=(2 + 1.8 * shape[1], 1 + 2 * shape[0]), layout="constrained")
    panels = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    for (row, column), axes in np.ndenumerate(panels):
        scenario, design = scenarios[row], designs[column]
        axes.axhline(DESIGNS[design].k, color="0.85", linewidth=5)
        for name, colour, style in zip(CRITERIA, COLOURS, ("o-", "x--", "^:"), strict=False):
            chosen = means.loc[(scenario, design), name]
            axes.plot(chosen, style, color=colour, fillstyle="none", label=name.upper())
        axes.set(title=f"{design}, {scenario}", xscale="log", ylim=(0.7, 7.3))
        axes.set_xticks(sizes, [f"{size / 1000:g}" for size in sizes])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Sample size, thousands", fontsize="medium")
    figure.supylabel("Mean number of components", fontsize="medium")
    legend = axes.get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=len(CRITERIA), frameon=False)
    return figure
