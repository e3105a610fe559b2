"""The one tolerance file, and the measuring of a quantity against it."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyimpl.arrays import Floats

from .comparison import Layer, Quantity


@dataclass(frozen=True)
class Tolerance:
    reason: str
    absolute: float = 0.0
    relative: float = 0.0
    scaled: float = 0.0
    unit: str = "standard errors"
    one_sided: bool = False

    def allowed(self, r: Floats, scale: ArrayLike | None) -> Floats:
        """The gap allowed at each element. A scale that is not finite allows nothing."""
        if self.scaled and scale is None:
            raise ValueError("A scaled tolerance needs the quantity's scale.")
        spread = np.broadcast_to(np.asarray(0.0 if scale is None else scale, float), r.shape)
        size, spread = np.nan_to_num(np.abs([r, spread]), posinf=0.0)
        return np.maximum(self.absolute, np.maximum(self.relative * size, self.scaled * spread))

    def __str__(self) -> str:
        parts = [
            self.scaled and f"{self.scaled:g} {self.unit}",
            self.relative and f"{100 * self.relative:g}%",
            self.absolute and f"{self.absolute:g} absolute",
        ]
        limit = " or ".join(part for part in parts if part) or "equal"
        return f"{limit} below R" if self.one_sided else limit


@cache
def tolerances() -> dict[str, Tolerance]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: Tolerance(**entry) for name, entry in entries.items()}


@dataclass(frozen=True)
class Check:
    """A measured quantity, flattened. `share` is the worst gap over the gap allowed there."""

    layer: Layer
    name: str
    tolerance: str
    labels: list[str]
    python: list[Any]
    r: list[Any]
    allowed: list[float]
    share: float
    worst: int | None
    excused_by: str | None = None

    @property
    def passes(self) -> bool:
        return self.share <= 1

    @property
    def worst_label(self) -> str:
        if self.worst is None or len(self.r) == 1:
            return ""
        return element_label(self.labels, self.worst, len(self.r))

    @property
    def worst_values(self) -> tuple[str, str]:
        """Python's and R's values where the gap is widest, or their sizes if those differ."""
        if self.worst is None:
            return f"{len(self.python)} values", f"{len(self.r)} values"
        return show(self.python[self.worst]), show(self.r[self.worst])

    def __str__(self) -> str:
        python, r = self.worst_values
        where = f" [{self.worst_label}]" if self.worst_label else ""
        size = f", {self.share:,.1f} times its tolerance" if np.isfinite(self.share) else ""
        return f"{self.name}{where}: Python {python}, R {r}{size}"


def show(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def element_label(labels: list[str], index: int, size: int) -> str:
    return labels[index] if len(labels) == size else f"{index + 1} of {size}"


def measure(quantity: Quantity) -> Check:
    tolerance = tolerances()[quantity.tolerance]
    python, r = _as_array(quantity.python), _as_array(quantity.r)
    allowed = np.zeros(r.shape)
    if python.shape != r.shape:
        shares = np.array([np.inf])
    elif python.dtype == r.dtype == float:
        allowed = tolerance.allowed(r, quantity.scale)
        shares = shares_of_tolerance(python, r, allowed, one_sided=tolerance.one_sided)
    else:
        shares = np.where(python.astype(str) == r.astype(str), 0.0, np.inf)
    return Check(
        quantity.layer,
        quantity.name,
        quantity.tolerance,
        labels=[str(label) for label in quantity.labels],
        python=python.ravel().tolist(),
        r=r.ravel().tolist(),
        allowed=allowed.ravel().tolist(),
        share=float(shares.max(initial=0.0)),
        worst=int(shares.argmax()) if python.shape == r.shape and r.size else None,
    )


def shares_of_tolerance(
    values: Floats, targets: Floats, allowed: Floats, *, one_sided: bool = False
) -> Floats:
    """Each gap over the gap allowed. A value that is not finite matches only its like."""
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps = np.maximum(targets - values, 0.0) if one_sided else np.abs(targets - values)
        shares = np.where(gaps == 0, 0.0, gaps / allowed)
    alike = (values == targets) | (np.isnan(values) & np.isnan(targets))
    finite = np.isfinite(values) & np.isfinite(targets)
    return np.where(alike, 0.0, np.where(finite, shares, np.inf))


def _as_array(values: Any) -> np.ndarray:
    """Doubles, or text if there is any."""
    array = np.atleast_1d(values)
    is_text = array.dtype.kind in "UO" and any(isinstance(item, str) for item in array.flat)
    return array.astype(str if is_text else float)
