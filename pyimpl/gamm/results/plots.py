"""Curves and coefficients of one fit, or of several fits of one model laid over each other."""

import itertools
import math
import sys
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyimpl.colours import COLOURS
from pyimpl.formula import Smooth
from pyimpl.gamm.results.fit import GammFit
from pyimpl.gamm.results.labels import INTERCEPT

_DASHES = ("-", "--", "-.", ":")  # These tell the fits apart in grey too.
_PANELS_ACROSS = 3
_UNITS = {"logit": "log odds", "log": "log rate", "probit": "probits", "cloglog": "log hazard"}


def plot_fits(
    fits: Mapping[str, GammFit], *, alpha: float = 0.05, simultaneous: bool = False
) -> Figure:
    """A panel for each smooth, or the coefficients if there is none. Keys go in the legend.

    Only the first fit's bands are drawn, since one wild band would flatten every curve.
    """
    smooths = {smooth.label: smooth for fit in fits.values() for smooth in fit.blueprint.smooths}
    level = f"{100 * (1 - alpha):g}%"
    if not smooths:
        figure = new_figure(6.4, 1.6 + 0.3 * sum(len(fit.params) for fit in fits.values()))
        _draw_coefficients(figure.add_subplot(), fits, alpha)
        title = f"Coefficients with {level} intervals"
    else:
        across = min(len(smooths), _PANELS_ACROSS)
        down = math.ceil(len(smooths) / across)
        figure = new_figure(1 + 4.2 * across, 0.6 + 3.3 * down)
        for place, smooth in enumerate(smooths.values(), start=1):
            _draw_curves(figure.add_subplot(down, across, place), smooth, fits, alpha, simultaneous)
        title = f"Smooths with {level} {'simultaneous' if simultaneous else 'pointwise'} bands"
        title += f" for {next(iter(fits))}" * (len(fits) > 1)
    if failed := [name for name, fit in fits.items() if not fit.converged]:
        title += f"\nNot converged: {', '.join(failed)}"
    figure.suptitle(literal(title), fontsize="medium")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    if len(fits) > 1:
        keys = figure.axes[0].get_legend_handles_labels()
        figure.legend(*keys, loc="outside lower center", ncols=4, frameon=False)
    return figure


def new_figure(width: float, height: float) -> Figure:
    """Through pyplot only if the caller has imported it, so that `plt.show()` then works."""
    make = getattr(sys.modules.get("matplotlib.pyplot"), "figure", Figure)
    return make(figsize=(width, height), layout="constrained")


def _draw_curves(
    axes: Axes, smooth: Smooth, fits: Mapping[str, GammFit], alpha: float, simultaneous: bool
) -> None:
    axes.axhline(0, color="0.8", linewidth=0.8)
    styles = zip(itertools.cycle(COLOURS), itertools.cycle(_DASHES))
    for (name, fit), (colour, dashes) in zip(fits.items(), styles, strict=False):
        if smooth.label not in fit.edf:
            continue
        curve = fit.smooth(smooth.label, alpha=alpha, simultaneous=simultaneous)
        x = curve.iloc[:, 0]
        if name == next(iter(fits)):
            axes.fill_between(x, curve["lower"], curve["upper"], color=colour, alpha=0.2, lw=0)
        axes.plot(x, curve["estimate"], color=colour, linestyle=dashes, label=literal(name))
        edf = f", edf {fit.edf[smooth.label]:.1f}" if len(fits) == 1 else ""
        axes.set_title(literal(smooth.label + edf), fontsize="medium")
        axes.set(xlabel=literal(smooth.covariate), ylabel=_effect_label(fit))


def _draw_coefficients(axes: Axes, fits: Mapping[str, GammFit], alpha: float) -> None:
    names = list(dict.fromkeys(name for fit in fits.values() for name in fit.params.index))
    names = [name for name in names if name != INTERCEPT] or names
    shifts = (np.arange(len(fits)) - (len(fits) - 1) / 2) * 0.7 / len(fits)
    axes.axvline(0, color="0.8", linewidth=0.8)
    for (name, fit), shift, colour in zip(fits.items(), shifts, itertools.cycle(COLOURS)):
        table, places = fit.coef_table(alpha).reindex(names), np.arange(len(names)) + shift
        axes.hlines(places, table["lower"], table["upper"], color=colour)
        axes.plot(table["estimate"], places, "o", color=colour, label=literal(name))
        axes.set_xlabel(_effect_label(fit))
    axes.set_yticks(range(len(names)), [literal(name) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)


def _effect_label(fit: GammFit) -> str:
    return literal(f"Effect on {_UNITS.get(fit.family.link, fit.blueprint.response_name)}")


def literal(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")
