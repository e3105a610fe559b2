"""Layers 1 and 2: did both sides use the same rows, and build the same model on them?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl.arrays import Bools, Floats, Ints
from pyimpl.formula import Design
from pyimpl.formula.blueprint import Smooth
from rparity.comparison import Layer, Quantity

CURVE_POINTS = 21

Record = Mapping[str, Any]


@dataclass(frozen=True)
class DesignComparison:
    """`to_python` (d, d) takes R's coefficients to Python's; None if the shapes rule that out.

    `sd_ratios` takes R's SD of each penalised smooth to Python's. It is 1 but for `is_symmetric`.
    """

    quantities: list[Quantity]
    to_python: Floats | None
    sd_ratios: Floats


def curve_grid(smooth: Smooth) -> Floats:
    """The points at which R evaluates a curve."""
    return np.linspace(*smooth.range, CURVE_POINTS)


def positions(table: pd.DataFrame, design: Design) -> Ints:
    """Where the rows that were used stand in `table`, whose index must be unique."""
    return table.index.get_indexer(design.index)


def compare_design(table: pd.DataFrame, design: Design, record: Record) -> DesignComparison:
    """Compare `design`, built from `table`, with the result of R's `record_design`."""
    rows = positions(table, design) + 1
    quantities = [*_data(design, record, rows), *_columns(design, record, rows)]
    blueprint = design.blueprint
    theirs = [[s["n_fixed"], len(s["norms"]) - s["n_fixed"]] for s in record["smooths"]]
    ours = [[len(np.r_[s.fixed]), len(np.r_[s.penalised])] for s in blueprint.smooths]
    if ours or theirs:
        quantities.append(Quantity(Layer.DESIGN, "columns of each smooth", ours, theirs, "exact"))
    if ours != theirs or blueprint.n_parametric != len(record["parametric"]["names"]):
        return DesignComparison(quantities, None, np.empty(0))
    to_python = np.eye(len(blueprint.column_names))
    sd_ratios = []
    for smooth, recorded in zip(blueprint.smooths, record["smooths"], strict=True):
        places = np.r_[smooth.fixed, smooth.penalised].astype(np.int64)
        change, misfit = _change_of_basis(
            smooth, design.matrices.columns[:, places], recorded, rows
        )
        to_python[np.ix_(places, places)] = change
        penalised = np.arange(len(places)) >= recorded["n_fixed"]
        ratio = 1.0
        if penalised.any():
            if is_symmetric(smooth):
                ratio = np.linalg.norm(change[:, penalised]) / np.sqrt(penalised.sum())
            sd_ratios.append(ratio)
        gap = _penalty_gap(change / np.where(penalised, ratio, 1), penalised)
        quantities += [
            Quantity(Layer.DESIGN, f"space of {smooth.label}", misfit, 0.0, "basis"),
            Quantity(Layer.DESIGN, f"penalty of {smooth.label}", gap, 0.0, "basis"),
        ]
    return DesignComparison(quantities, to_python, np.array(sd_ratios))


def is_symmetric(smooth: Smooth) -> bool:
    """Whether this is a thin-plate smooth on symmetric knots, such as a run of whole numbers.

    There mgcv's scaling of the penalty turns on the sign of a rounding error, and moves by some
    percent if the covariate is merely multiplied by 3. Only the unit of the smooth's SD changes.
    """
    knots = smooth.spline.knots
    return smooth.basis == "tp" and bool(np.ptp(knots + knots[::-1]) < 1e-9 * np.ptp(knots))


def _data(design: Design, record: Record, rows: Ints) -> Iterator[Quantity]:
    blueprint = design.blueprint
    yield Quantity(Layer.DATA, "number of rows", len(rows), record["rows"], "exact")
    outcome = np.column_stack(
        [np.ones(len(rows)), design.response, design.weights, design.matrices.offset]
    )
    yield _sketched(Layer.DATA, "rows, response, weights, offset", outcome, record["outcome"], rows)
    ours = [blueprint.response_levels or (), *blueprint.factor_levels.values()]
    theirs = [record["response_levels"], *record["levels"]]
    yield Quantity(Layer.DATA, "factor levels", _listed(ours), _listed(theirs), "exact")
    for term, random, recorded in zip(
        blueprint.random_terms, design.matrices.random, record["random"], strict=True
    ):
        _, first, inverse = np.unique(random.codes, return_index=True, return_inverse=True)
        name = f"clusters of {term.label}"
        yield Quantity(Layer.DATA, f"number of {name}", len(first), recorded["clusters"], "exact")
        membership = np.cos(rows[first[inverse]])[:, None]
        yield _sketched(Layer.DATA, name, membership, recorded["membership"], rows)


def _listed(factors: list[Any]) -> str:
    return "; ".join(", ".join(levels) for levels in factors if levels)


def _columns(design: Design, record: Record, rows: Ints) -> Iterator[Quantity]:
    blueprint, matrices = design.blueprint, design.matrices
    parametric = slice(blueprint.n_parametric)
    blocks = [
        ("parametric", blueprint.column_names[parametric], matrices.columns[:, parametric]),
        *(
            (f"random ({term.label})", term.effects, random.columns)
            for term, random in zip(blueprint.random_terms, matrices.random, strict=True)
        ),
    ]
    theirs = [record["parametric"], *(term["effects"] for term in record["random"])]
    for (name, labels, columns), recorded in zip(blocks, theirs, strict=True):
        if labels or recorded["names"]:
            yield Quantity(Layer.DESIGN, f"{name} labels", list(labels), recorded["names"], "exact")
            yield _sketched(Layer.DESIGN, f"{name} columns", columns, recorded, rows)


def _change_of_basis(
    smooth: Smooth, columns: Floats, recorded: Record, rows: Ints
) -> tuple[Floats, float]:
    """The best T for R's columns = Python's columns @ T, and its misfit: 0 for equal spaces."""
    theirs = np.vstack([recorded["values"], recorded["curve"]])
    on_grid = smooth.evaluate(curve_grid(smooth))
    ours = np.vstack([sketch(columns, rows, len(recorded["values"])), on_grid])
    norms = np.linalg.norm(ours, axis=0)
    change = np.linalg.lstsq(ours / norms, theirs)[0] / norms[:, None]
    misfits = np.linalg.norm(ours @ change - theirs, axis=0) / np.linalg.norm(theirs, axis=0)
    return change, float(misfits.max())


def _penalty_gap(change: Floats, penalised: Bools) -> float:
    """0 if `change` only rotates the penalised columns among themselves, and the others too.

    The scale of the unpenalised ones matters too: REML and a Bayesian prior depend on it.
    """
    projections = np.array([np.diag(penalised), np.diag(~penalised)], dtype=float)
    return float(np.abs(change.T @ projections @ change - projections).max())


def _sketched(layer: Layer, name: str, columns: Floats, recorded: Record, rows: Ints) -> Quantity:
    theirs = np.array(recorded["values"])
    scale = np.broadcast_to(recorded["norms"], theirs.shape)
    return Quantity(layer, name, sketch(columns, rows, len(theirs)), theirs, "columns", scale)


def sketch(columns: ArrayLike, rows: Ints, size: int) -> Floats:
    """The same `size` pseudo-random combinations of the rows that R recorded."""
    mixing = np.cos(np.outer(rows.astype(float) ** 2, np.sqrt(np.arange(size) + 1.5)))
    return mixing.T @ columns
