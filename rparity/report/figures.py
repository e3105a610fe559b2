"""Figures as images that live inside the page."""

import base64
import io
import warnings

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from rparity.comparison import Line, Plot

# R is dashed over Python's wider line, so both stay visible where they agree, and in grey print.
_SIDES = {
    "Python": {"color": "#56a0d3", "linewidth": 3.0},
    "R": {"color": "#7a2e00", "linewidth": 1.2, "linestyle": (0, (4, 3))},
}
_OTHER_COLOURS = ("#009e73", "#cc79a7", "#e69f00", "#0072b2", "#d55e00", "#555555")
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-6, 7),
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=_OTHER_COLOURS),
    "svg.fonttype": "none",
    "svg.hashsalt": "rparity",
    "text.parse_math": False,  # A dollar in a column's name is a dollar.
}


def image_address(drawing: Plot | Figure) -> str:
    """A data: URL of an SVG. As an image it can run no script, and clashes with no other."""
    svg = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, in fonts that have more letters than Matplotlib's.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = _draw(drawing) if isinstance(drawing, Plot) else drawing
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _draw(plot: Plot) -> Figure:
    # Fixed margins: a layout engine would draw everything twice.
    figure = Figure(figsize=(4.8, 3.0))
    axes = figure.add_axes((0.17, 0.16, 0.8, 0.74))
    for line in plot.lines:
        _draw_line(axes, line)
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
    axes.set_title(plot.title, y=1.0)
    axes.locator_params(nbins=5)
    if any(line.label for line in plot.lines):
        axes.legend(frameon=False)
    return figure


def _draw_line(axes: Axes, line: Line) -> None:
    x, y = np.asarray(line.x, float), np.asarray(line.y, float)
    if line.style == "bars":
        axes.fill_between(x, y, step="mid", color="#d9d9d9", linewidth=0, label=line.label)
        return
    style: dict = _SIDES.get(line.label, {})
    (curve,) = axes.plot(x, y, label=line.label, **style)
    if line.lower is None or line.upper is None:
        return
    if line.label == "R":
        axes.plot(x, np.column_stack([line.lower, line.upper]), **{**style, "linewidth": 0.7})
    else:
        axes.fill_between(x, line.lower, line.upper, color=curve.get_color(), alpha=0.18, lw=0)
