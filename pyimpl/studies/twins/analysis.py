"""The twin study from end to end: build the cohort, fit each stratum, lay out the results."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.arguments import checked_choices, checked_count
from pyimpl.errors import DataError, InputError
from pyimpl.gamm.bayes.priors import NAMED
from pyimpl.studies.runner import Runner
from pyimpl.studies.study import Study

from . import exhibits
from .adjusted import Model, adjusted_analysis
from .cohort import Cohort, build_cohort
from .findings import CONDITIONAL, DEFAULT, ESTIMATES, WITHIN_BETWEEN, Findings, bayes_name
from .matched import conditional_logistic, count_pairs
from .paper import PAIRS, STRATA
from .simulated import simulate_cohort

METHODS = (DEFAULT, "pql", "laplace", "bayes")


def twin_study(
    data: pd.DataFrame | None = None,
    columns: Mapping[str, str] | None = None,
    *,
    methods: Iterable[str] = (),
    priors: bool = False,
    within_between: bool = False,
    pairs: int | None = None,
    seed: int = 0,
    runner: Runner | None = None,
) -> Study:
    """Odds ratios of death, second-born over first-born, in seven strata of weight difference.

    Args:
        data: A row for each birth. Without it, a cohort is simulated.
        columns: For a role, such as "died", its column or an expression in R's syntax. A role
            that is left out takes the column of its own name, if there is one.
        methods: The paper's methods to fit beside quadrature: "pql", "laplace" or "bayes".
        priors: Also fit the Bayesian model under each of the paper's three priors.
        within_between: Also fit separate effects of weight within and between pairs.
        pairs: The size of the simulated cohort, by default the paper's.
        seed: For the simulated cohort and the sampler.

    Raises:
        InputError: If no cohort can be built. A fit that fails is only listed in `failures`.
    """
    seed = checked_count(seed, "seed", least=0)
    models = _models(methods, priors, within_between, seed)
    simulated = data is None
    if data is None:
        if columns:
            raise InputError("A column map was given without data; give the data too.")
        data = simulate_cohort(PAIRS if pairs is None else pairs, seed)
    elif pairs is not None:
        raise InputError(f"pairs={pairs} sizes the simulated cohort; with data, leave it out.")
    elif not isinstance(data, pd.DataFrame):
        raise DataError(f"The data are a {type(data).__name__}; give a pandas DataFrame.")
    cohort = build_cohort(data, columns or {})
    findings = _analyse(cohort, models, seed, simulated, runner or Runner())
    return exhibits.lay_out(findings, priors)


def _models(methods: Iterable[str], priors: bool, within_between: bool, seed: int) -> list[Model]:
    asked = [methods] if isinstance(methods, str) else methods
    chosen = checked_choices([DEFAULT, *asked], METHODS, "method")
    models = [Model(method, {"method": method}) for method in chosen if method != "bayes"]
    for prior in NAMED if priors else ["half-cauchy"] * ("bayes" in chosen):
        sampler = {"method": "bayes", "prior": prior, "seed": seed, "workers": 1}
        models.append(Model(bayes_name(prior), sampler))
    if within_between:
        models.append(Model(WITHIN_BETWEEN, {"method": DEFAULT}, splits_weight=True))
    return models


def _analyse(
    cohort: Cohort, models: list[Model], seed: int, simulated: bool, runner: Runner
) -> Findings:
    strata = {name: cohort.stratum(name) for name in STRATA}
    by_name: dict[str, Model | None] = {CONDITIONAL: None} | {one.name: one for one in models}
    largest_first = sorted(STRATA, key=lambda name: -len(strata[name]))
    tasks = {
        f"{stratum}, {name}": partial(_fit_stratum, strata[stratum], model)
        for name, model in reversed(by_name.items())
        for stratum in largest_first
    }
    results = runner.run("twins", {"cohort": _digest(cohort.births), "seed": seed}, tasks)

    rows, curves = [], []
    for stratum in STRATA:
        for name in by_name:
            result, key = results[f"{stratum}, {name}"], {"stratum": stratum, "model": name}
            rows.append(key | result["row"])
            curves += [key | point for point in result["curves"]]
    counts = [{"stratum": name} | count_pairs(births) for name, births in strata.items()]
    return Findings(
        cohort,
        pd.DataFrame(counts).set_index("stratum"),
        pd.DataFrame(rows, columns=ESTIMATES),
        pd.DataFrame(
            curves, columns=["stratum", "model", "covariate", "x", "estimate", "lower", "upper"]
        ),
        simulated,
    )


def _fit_stratum(births: pd.DataFrame, model: Model | None) -> dict[str, Any]:
    """Without a `model`, the conditional analysis. A failure is a result like any other."""
    try:
        if births.empty:
            raise DataError("The stratum has no pairs.")
        row, curves = (
            adjusted_analysis(births, model) if model else (conditional_logistic(births), [])
        )
    except (InputError, np.linalg.LinAlgError) as error:
        return {"row": {"status": "failed", "note": str(error)}, "curves": []}
    return {"row": row | {"status": "fitted"}, "curves": curves}


def _digest(births: pd.DataFrame) -> str:
    values = births.drop(columns="stratum")
    content = " ".join(values.columns).encode() + values.to_numpy(float).tobytes()
    return hashlib.sha256(content).hexdigest()[:12]
