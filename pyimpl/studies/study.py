"""What every study returns: tables and figures, each with a name and a caption."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Table:
    """`name` is its key and the stem of its CSV file. Only a named index is written."""

    name: str
    title: str
    caption: str
    frame: pd.DataFrame
    printed: bool = False  # also shown at the terminal
    in_report: bool = True  # false for a table too long to read


@dataclass(frozen=True, eq=False)
class Drawing:
    """A figure, drawn only on request. `name` is its key and the stem of its PNG file."""

    name: str
    title: str
    caption: str
    draw: Callable[[], "Figure"]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A finished study. `failures` are the parts of it that gave no answer, a sentence each."""

    title: str
    notes: tuple[str, ...]
    exhibits: tuple[Table | Drawing, ...]
    failures: tuple[str, ...] = ()

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {one.name: one.frame.copy() for one in self.exhibits if isinstance(one, Table)}

    @property
    def figures(self) -> dict[str, "Figure"]:
        return {one.name: one.draw() for one in self.exhibits if isinstance(one, Drawing)}

    def summary(self) -> str:
        tables = [
            f"{one.title}\n"
            + one.frame.to_string(
                index=any(one.frame.index.names), na_rep="", float_format="{:.4g}".format
            )
            for one in self.exhibits
            if isinstance(one, Table) and one.printed
        ]
        return "\n\n".join([self.title, *self.notes, *tables, *self.failures])

    def __repr__(self) -> str:
        return f"<Study: {self.title}; {', '.join(one.name for one in self.exhibits)}>"
