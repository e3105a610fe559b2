"""Normal mixtures by mixtools, and by optim where mixtools has no such model.

A `model` holds the `column`, and any of `weights` (a column of counts), `missing` (codes) and
`bounds`.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .session import Session

_LIKELIHOOD = "mixture_likelihood.R"


def fit_mixtures(
    r: Session,
    data: pd.DataFrame,
    model: Mapping[str, Any],
    max_components: int,
    *,
    starts: int,
    iterations: int,
    seed: int,
) -> dict[str, Any]:
    """The best admissible optimum of each order over many starts.

    There are `starts` of mixtools' random ones, and as many that add a component to the order
    below. The winning start is run again for up to `iterations` of mixtools' EM. Under `bounds`,
    mixtools only supplies the starts and optim maximises the truncated likelihood.
    """
    return r.call(
        [_LIKELIHOOD, "mixtools.R"],
        "fit_mixtures",
        data=data,
        model=dict(model),
        max_components=max_components,
        starts=starts,
        iterations=iterations,
        seed=seed,
    )


def fit_contaminated(r: Session, data: pd.DataFrame, model: Mapping[str, Any]) -> dict[str, Any]:
    """The contaminated normal for every number of contaminated bins of `model["bin_width"]`."""
    return r.call([_LIKELIHOOD, "contaminated.R"], "fit_contaminated", data=data, model=dict(model))


def default_runs(r: Session, values: pd.Series, k: int, starts: int, seed: int) -> dict[str, Any]:
    """normalmixEM as an analyst calls it: the `runs` that did not fail, and their CPU `seconds`."""
    data = values.to_frame("value")
    return r.call(
        ["mixtools.R"], "default_runs", data=data, column="value", k=k, starts=starts, seed=seed
    )
