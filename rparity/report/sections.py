"""The parts that a command adds to report.html."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from rparity.comparison import Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Verbatim:
    """Text whose spaces and lines matter, such as a fit's summary."""

    text: str


@dataclass(frozen=True)
class Section:
    """A heading and its paragraphs, tables and figures, in order. All text is escaped."""

    title: str
    blocks: Sequence["str | Verbatim | pd.DataFrame | Plot | Figure"]
