"""What a kind of comparison provides, and the plain data in which it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, Protocol

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from rbridge import Session

    from .cases import Case


class Layer(IntEnum):
    """The stages of a fit, in order, so that a difference is traced to where it begins."""

    DATA = 1
    DESIGN = 2
    OBJECTIVE = 3
    OPTIMUM = 4
    INFERENCE = 5

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Quantity:
    """One thing that both sides computed: scalars or arrays of one shape, or labels.

    `tolerance` is a name in tolerances.toml. `scale` is the standard error or Monte Carlo error
    that a `scaled` tolerance multiplies. `labels` names the elements.
    """

    layer: Layer
    name: str
    python: Any
    r: Any
    tolerance: str
    scale: ArrayLike | None = None
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class Evidence:
    """Whether this very run shows the cause of an entry in differences.toml."""

    difference: str
    holds: bool
    detail: str


@dataclass(frozen=True)
class Line:
    """A curve with an optional band, or a histogram's bars by their centres."""

    label: str
    x: ArrayLike
    y: ArrayLike
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    style: Literal["line", "bars"] = "line"


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]


@dataclass(frozen=True)
class Comparison:
    quantities: Sequence[Quantity]
    evidence: Sequence[Evidence] = ()
    plots: Sequence[Plot] = ()
    notes: Sequence[str] = ()
    seeds: Mapping[str, int] = field(default_factory=dict)  # Those in force, by "Python" or "R".


class Kind(Protocol):
    """A kind of comparison. Each module of `rparity.comparisons` is one."""

    def record(self, case: "Case", r: "Session", /) -> dict[str, Any]:
        """R's answer as plain data, free of rows and of anything that Python computed."""

    def fit(self, case: "Case", /) -> Any:
        """Python's fit."""

    def compare(self, case: "Case", fit: Any, record: dict[str, Any], /) -> Comparison:
        """The fit beside the record. R is not at hand."""
