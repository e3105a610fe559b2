"""The twin study's figures."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyimpl.colours import COLOURS

from .columns import in_weeks
from .findings import CONDITIONAL, DEFAULT, WITHIN_BETWEEN, Findings
from .paper import SIMILAR, STRATA, TABLE_2
from .simulated import CURVES

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDEST_RATIO = 30
_DASHES = ("-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1)))


def plot_odds_ratios(findings: Findings) -> "Figure":
    from matplotlib.ticker import FixedLocator, NullLocator

    analyses = {
        "matched": findings.matched,
        CONDITIONAL: findings.of(CONDITIONAL),
        "adjusted": findings.of(DEFAULT),
    }
    if not (split := findings.of(WITHIN_BETWEEN)).empty:
        analyses[WITHIN_BETWEEN] = split
    figure = _new_figure(findings, "Odds ratio of death, second-born over first-born", 5.8)
    axes = figure.add_subplot(xscale="log")
    axes.axvline(1, color="0.7", linewidth=0.8)
    rows = np.arange(len(STRATA))
    shifts = np.linspace(-0.25, 0.25, len(analyses))
    styles = zip(("0.45", COLOURS[1], COLOURS[0], COLOURS[2]), "s^oD", strict=True)
    for (name, table), shift, (colour, marker) in zip(
        analyses.items(), shifts, styles, strict=False
    ):
        limits = table[["lower", "upper"]].clip(1 / _WIDEST_RATIO, _WIDEST_RATIO)
        axes.hlines(rows + shift, limits["lower"], limits["upper"], color=colour)
        axes.plot(table["odds_ratio"], rows + shift, marker, color=colour, markersize=5, label=name)
    if findings.simulated:
        axes.vlines(TABLE_2["odds_ratio"], rows - 0.4, rows + 0.4, "k", label="planted (adjusted)")

    limits = pd.concat(analyses.values())[["lower", "upper"]]
    reach = np.fmin(1.1 * np.nanmax([2, *limits["upper"], *1 / limits["lower"]]), _WIDEST_RATIO)
    axes.set(xlim=(1 / reach, reach), ylim=(len(STRATA) - 0.5, -0.5))
    axes.xaxis.set(
        major_locator=FixedLocator([0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20]),
        major_formatter="{x:g}",
        minor_locator=NullLocator(),
    )
    axes.set_yticks(rows, [_stratum_label(findings, name) for name in STRATA])
    axes.set_xlabel("Odds ratio, with its 95% interval")
    return _finished(figure)


def plot_curves(findings: Findings) -> "Figure":
    births = findings.cohort.stratum(SIMILAR)
    labels = {"birthweight": "Birthweight (g)"}
    if "gestation" in births:
        weeks = in_weeks(findings.cohort.births["gestation"])
        labels["gestation"] = "Gestation (weeks)" if weeks else "Gestation (class)"
    figure = _new_figure(findings, f"Twins whose weights are {SIMILAR}", 4)
    for place, (covariate, label) in enumerate(labels.items(), start=1):
        axes = figure.add_subplot(1, len(labels), place)
        axes.set(xlabel=label, ylabel="Effect on log odds of death")
        axes.locator_params("x", integer=True)
        _draw_curves(axes, findings, covariate, births[covariate])
    return _finished(figure)


def _draw_curves(axes: "Axes", findings: Findings, covariate: str, values: pd.Series) -> None:
    curves = findings.curves
    curves = curves[(curves["stratum"] == SIMILAR) & (curves["covariate"] == covariate)]
    axes.axhline(0, color="0.8", linewidth=0.8)
    for method, colour, dashes in zip(findings.methods, COLOURS, _DASHES, strict=False):
        curve = curves[curves["model"] == method]
        if curve.empty:
            axes.plot([], [], " ", label=f"{method}: no curve")
            continue
        axes.plot(curve["x"], curve["estimate"], color=colour, linestyle=dashes, label=method)
        if method == DEFAULT:
            axes.fill_between(curve["x"], curve["lower"], curve["upper"], alpha=0.2, linewidth=0)
    if findings.simulated:
        truth, x = CURVES[covariate], np.linspace(values.min(), values.max(), 200)
        axes.plot(x, truth(x) - truth(values).mean(), "k:", label="planted")


def _stratum_label(findings: Findings, stratum: str) -> str:
    if findings.of(DEFAULT).loc[stratum, "status"] == "failed":
        return f"{stratum}\n(adjusted fit failed)"
    return f"{stratum}\n(collinearity {findings.counts.loc[stratum, 'collinearity']:.2f})"


def _new_figure(findings: Findings, title: str, height: float) -> "Figure":
    from pyimpl.gamm.results.plots import new_figure

    figure = new_figure(9, height)
    figure.suptitle(f"Simulated data. {title}" if findings.simulated else title, fontsize="medium")
    return figure


def _finished(figure: "Figure") -> "Figure":
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        entries |= {str(one.get_label()): one for one in axes.get_legend_handles_labels()[0]}
    figure.legend(
        handles=list(entries.values()), loc="outside lower center", ncols=5, frameon=False
    )
    return figure
