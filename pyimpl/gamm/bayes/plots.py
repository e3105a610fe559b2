"""The three plots by which the twin paper judges its chains, with a line for each chain."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyimpl.arrays import Floats
from pyimpl.gamm.results.plots import literal, new_figure

_PANELS_ACROSS = 3
_LAGS = 40


def panels(parameters: Mapping[str, Floats], draw: Callable[[Axes, Floats], None]) -> Figure:
    across = min(len(parameters), _PANELS_ACROSS)
    down = math.ceil(len(parameters) / across)
    figure = new_figure(0.4 + 3.4 * across, 0.2 + 2.3 * down)
    for place, (name, chains) in enumerate(parameters.items(), start=1):
        axes = figure.add_subplot(down, across, place)
        draw(axes, chains)
        axes.set_title(literal(name), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def trace(axes: Axes, chains: Floats) -> None:
    axes.plot(chains.T, linewidth=0.5, alpha=0.7)
    axes.set_xlabel("Draw")


def density(axes: Axes, chains: Floats) -> None:
    for chain in chains:
        grid, height, _ = array_stats.kde(chain)
        axes.plot(grid, height, linewidth=1)
    axes.set(ylabel="Density", ylim=(0, None))


def autocorrelation(axes: Axes, chains: Floats) -> None:
    correlations = array_stats.autocorr(chains)[:, : _LAGS + 1]
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.plot(np.transpose(correlations), linewidth=1)
    axes.set(xlabel="Lag", ylabel="Autocorrelation", ylim=(-0.3, 1))
