"""From each s() to its curves: one, or one for each level of a factor by=."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pyimpl.arrays import Bools, Floats
from pyimpl.errors import DataError, InputError
from pyimpl.smooths import mixed_model_basis

from .blueprint import Smooth
from .calls import listing
from .evaluate import Value, as_numbers
from .factors import Factor
from .limits import MAX_KNOTS, MAX_MAGNITUDE
from .nodes import render
from .terms import SmoothSpec


def read_knots(
    knots: Mapping[str, ArrayLike] | None, specs: Sequence[SmoothSpec]
) -> dict[str, Floats]:
    """Each covariate's knots, sorted and distinct."""
    if knots is None:
        return {}
    if not isinstance(knots, Mapping):
        raise InputError("knots= must map a covariate's name to its knots, as in {'x': [0, 1, 2]}.")
    names = [spec.name for spec in specs]
    checked = {}
    for name, given in knots.items():
        if name not in names:
            raise InputError(
                f"knots= names {name!r}, which has no smooth; the formula smooths "
                f"{listing(names) or 'nothing'}."
            )
        try:
            points = np.asarray(given, dtype=np.float64)
        except (TypeError, ValueError):
            points = np.array([np.nan])
        if (
            points.ndim != 1
            or len(points) > MAX_KNOTS
            or not (np.abs(points) < MAX_MAGNITUDE).all()
        ):
            raise InputError(
                f"The knots of {name!r} must be a list of at most {MAX_KNOTS:,} finite numbers."
            )
        checked[name] = np.unique(points)
    return checked


def curve_levels(spec: SmoothSpec, values: Mapping[str, Value]) -> Sequence[str | None]:
    """The level of by= that each curve belongs to. An ordered factor's first level has none."""
    by = None if spec.by is None else values[render(spec.by)]
    if isinstance(by, Factor):
        return by.levels[1:] if by.ordered else by.levels
    if spec.by is not None and by is not None:
        as_numbers(by, spec.by)
    return [None]


def build_curves(
    spec: SmoothSpec, values: Mapping[str, Value], knots: Floats | None
) -> list[Smooth]:
    """The curves of one s(). Their slices count from 0 until `place_curves` moves them."""
    variable = render(spec.covariate)
    by = None if spec.by is None else render(spec.by)
    levels = curve_levels(spec, values)
    x = np.asarray(values[variable])
    if knots is not None and knots.size and (knots[0] >= x.max() or knots[-1] <= x.min()):
        raise DataError(
            f"The knots of {spec.label} run from {knots[0]:g} to {knots[-1]:g}, and its values "
            f"from {x.min():g} to {x.max():g}; give knots among the values, in their units."
        )
    try:
        # A curve that multiplies a number carries that number's own effect, so is not centred.
        centred = by is None or levels != [None]
        spline, unpenalised = mixed_model_basis(
            x, spec.basis, spec.k, knots, centred=centred, penalised=not spec.fixed_df
        )
    except DataError as error:
        raise DataError(f"{spec.label} {error}") from None
    return [
        Smooth(
            label=spec.label if by is None else f"{spec.label}:{by}{level or ''}",
            covariate=spec.name,
            variable=variable,
            basis=spec.basis,
            by=by,
            level=level,
            range=(float(x.min()), float(x.max())),
            fixed=slice(0, unpenalised),
            penalised=slice(0, spline.size - unpenalised),
            spline=spline,
        )
        for level in levels
    ]


def place_curves(curves: Sequence[Smooth], n_parametric: int) -> tuple[Smooth, ...]:
    """Lay out all unpenalised columns after the parametric ones, and all penalised ones last."""
    fixed = n_parametric
    penalised = fixed + sum(_width(curve.fixed) for curve in curves)
    placed = []
    for curve in curves:
        placed.append(
            replace(
                curve,
                fixed=slice(fixed, fixed := fixed + _width(curve.fixed)),
                penalised=slice(penalised, penalised := penalised + _width(curve.penalised)),
            )
        )
    return tuple(placed)


def without_aliased(curve: Smooth, independent: Bools) -> Smooth:
    """`curve` without those of its unpenalised columns that the model's others already span."""
    kept = independent[curve.fixed]
    if kept.all():
        return curve
    selection = np.eye(curve.spline.size)[:, np.r_[kept, np.ones(_width(curve.penalised), bool)]]
    return replace(curve, fixed=slice(0, int(kept.sum())), spline=curve.spline.combine(selection))


def name_curve_columns(curves: Sequence[Smooth]) -> tuple[str, ...]:
    """gamm4's names for unpenalised columns, s(x)Fx1, and mgcv's for the others, s(x).1."""
    fixed = [f"{c.label}Fx{j + 1}" for c in curves for j in range(_width(c.fixed))]
    penalised = [f"{c.label}.{j + 1}" for c in curves for j in range(_width(c.penalised))]
    return (*fixed, *penalised)


def _width(places: slice) -> int:
    return places.stop - places.start
