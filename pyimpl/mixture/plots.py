"""Mixtures over their histograms."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyimpl.arrays import Floats
from pyimpl.colours import COLOURS
from pyimpl.mixture.contaminated import ContaminatedNormal
from pyimpl.mixture.criteria import FLIC_NOTE
from pyimpl.mixture.distribution import NormalMixture
from pyimpl.mixture.histogram import Histogram
from pyimpl.mixture.results import MixtureSelection
from pyimpl.mixture.summaries import components_in_words

TAIL = 0.015  # the share of the fitted distribution that each close-up shows


def plot_mixture(mixture: NormalMixture, histogram: Histogram) -> Figure:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    _draw_mixture(figure.subplots(), mixture, histogram)
    return figure


def plot_selection(selection: MixtureSelection) -> Figure:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    density, criteria = figure.subplots(1, 2, width_ratios=(7, 4))
    _draw_mixture(density, selection.best, selection.best.histogram)
    table = selection.table
    for name, colour, style in zip(selection.orders, COLOURS, ("o-", "x--", "^:"), strict=False):
        excess = table[name] - table[name].min()
        criteria.plot(excess, style, color=colour, fillstyle="none", label=name.upper())
    criteria.set_yscale("symlog", linthresh=10)
    criteria.set(xticks=table.index, ylabel="Criterion above its smallest value", ylim=(-1, None))
    criteria.set_xlabel("Components")
    criteria.set_title(FLIC_NOTE, fontsize="small")
    criteria.spines[["top", "right"]].set_visible(False)
    criteria.legend(frameon=False)
    return figure


def plot_competitors(selection: MixtureSelection, contaminated: ContaminatedNormal) -> Figure:
    """The whole range, then close-ups of the lower tail, the centre and the upper tail."""
    best, histogram = selection.best, selection.best.histogram
    x = _grid(best, histogram)
    curves = [("Contaminated normal", contaminated.pdf(x), COLOURS[1], "-")]
    if best.k != 2 and 2 in selection.fits:
        curves.append((components_in_words(2), selection.fits[2].pdf(x), COLOURS[0], "--"))
    curves.append((f"{components_in_words(best.k)} (chosen)", best.pdf(x), "black", "-"))
    tail = min(max(TAIL, 30 / histogram.n), 0.2)
    low, left, right, high = best.ppf([tail, 0.1, 0.9, 1 - tail / 2])
    panels = {
        "All values": (x[0], x[-1]),
        "Centre": (left, right),
        "Lower tail": (x[0], max(low, histogram.edges[2])),
        "Upper tail": (min(high, histogram.edges[-3]), x[-1]),
    }
    figure = Figure(figsize=(11, 7), layout="constrained")
    for axes, (title, limits) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        _draw_histogram(axes, histogram)
        for label, density, colour, style in curves:
            axes.plot(x, density, style, color=colour, linewidth=1.4, label=label)
        bars = np.interp(x, histogram.centres, histogram.density)
        highest = np.max([bars, *(curve[1] for curve in curves)], axis=0)
        top = 1.08 * highest[(x >= limits[0]) & (x <= limits[1])].max()
        axes.set(title=title, xlim=limits, ylim=(0, top))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _grid(mixture: NormalMixture, histogram: Histogram) -> Floats:
    """Even steps, and finer ones within each component, however narrow."""
    lower, upper = histogram.edges[[0, -1]]
    within = mixture.means + np.outer(np.linspace(-4, 4, 81), mixture.sds)
    return np.union1d(np.linspace(lower, upper, 1000), np.clip(within, lower, upper))


def _draw_histogram(axes: Axes, histogram: Histogram) -> None:
    axes.stairs(histogram.density, histogram.edges, fill=True, color="0.86")
    axes.set_xlabel(histogram.name, parse_math=False)
    axes.set_ylabel("Density")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_mixture(axes: Axes, mixture: NormalMixture, histogram: Histogram) -> None:
    _draw_histogram(axes, histogram)
    x = _grid(mixture, histogram)
    axes.set_prop_cycle(color=COLOURS)
    parts = zip(mixture.component_pdf(x).T, mixture.proportions_within, mixture.means, strict=True)
    for density, share, mean in parts:
        axes.plot(x, density, linewidth=1.2, label=f"{share:.1%} at {mean:.4g}")
    axes.plot(x, mixture.pdf(x), color="black", linewidth=1.6, label="Mixture")
    axes.set_title(f"{components_in_words(mixture.k)}, {histogram.n:,} values")
    shares = "Shares after truncation" if mixture.is_truncated else None
    axes.legend(frameon=False, fontsize="small", title=shares, title_fontsize="small")
