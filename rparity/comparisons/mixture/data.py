"""Reading a case's values and R's record, for mixtures and the contaminated normal alike."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.arrays import Floats
from pyimpl.errors import InputError
from pyimpl.formula.calls import unknown_column
from pyimpl.mixture.distribution import NormalMixture
from pyimpl.mixture.histogram import Histogram
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.sample import Sample, build_sample
from rparity.cases import Case
from rparity.comparison import Layer, Line, Plot, Quantity

MODEL_KEYS = ("column", "weights", "bounds", "missing", "keep_outliers")
HIGHER = 1e-5  # a gain in log-likelihood that is more than the tolerance
Record = Mapping[str, Any]
Density = Callable[[Floats], Floats]


def check_keys(case: Case, **allowed: Collection[str]) -> None:
    for part, keys in allowed.items():
        for key in getattr(case, part):
            if key not in keys:
                remedy = f"use {', '.join(keys)}" if keys else "remove it"
                raise InputError(
                    f"[{part}] of '{case.name}' has the unknown key '{key}'; {remedy}."
                )


def columns_of(case: Case) -> pd.DataFrame:
    if "column" not in case.model:
        raise InputError(f"[model] of '{case.name}' lacks 'column'; name the column of values.")
    names = [case.model[key] for key in ("column", "weights") if key in case.model]
    for name in names:
        if name not in case.table:
            raise InputError(unknown_column(name, list(case.table)))
    return case.table[list(dict.fromkeys(names))]


def sample_of(case: Case) -> Sample:
    table, model = columns_of(case), case.model
    return build_sample(
        table[model["column"]],
        weights=table[model["weights"]] if "weights" in model else None,
        **{key: model[key] for key in ("bounds", "missing", "keep_outliers") if key in model},
    )


def data_quantities(sample: Sample, record: Record) -> list[Quantity]:
    theirs = record["sample"]
    counts = {
        "n": sample.n,
        "dropped": sum(sample.dropped.values()),
        "distinct": len(sample.values),
    }
    r_counts = [theirs[name] for name in counts]
    moments, r_moments = [sample.mean, sample.sd], [theirs["mean"], theirs["sd"]]
    size = np.hypot(*r_moments)
    return [
        Quantity(
            Layer.DATA, "values", list(counts.values()), r_counts, "exact", labels=list(counts)
        ),
        Quantity(Layer.DATA, "moments", moments, r_moments, "columns", size, ["mean", "sd"]),
    ]


def mixture_of(table: Any, likelihood: Likelihood) -> NormalMixture:
    proportions, means, sds = np.array(table).T
    return NormalMixture(proportions, means, sds, likelihood.sample.bounds)


def by_order(layer: Layer, name: str, pairs: Mapping[int, Any], tolerance: str) -> list[Quantity]:
    """A quantity with one element for each order, from (Python, R) pairs."""
    if not pairs:
        return []
    python, r = zip(*pairs.values(), strict=True)
    return [Quantity(layer, name, python, r, tolerance, labels=[f"k = {k}" for k in pairs])]


def density_plot(histogram: Histogram, ours: Density, theirs: Density) -> Plot:
    x = np.linspace(histogram.edges[0], histogram.edges[-1], 400)
    lines = [
        Line("Data", histogram.centres, histogram.density, style="bars"),
        Line("Python", x, ours(x)),
        Line("R", x, theirs(x)),
    ]
    return Plot("Each side's chosen fit", histogram.name, "Density", lines)
