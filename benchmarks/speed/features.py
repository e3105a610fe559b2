"""The features whose growth is measured. Only the work that a preparation returns is timed."""

import io
import itertools
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pyimpl
from pyimpl import GammFit
from pyimpl.studies.mixture_designs import draw_design
from rparity import cli
from rparity.status import Status

from . import data

Work = Callable[[], object]
SMOOTH = "event ~ z + s(x) + (1 | patient)"


@dataclass(frozen=True)
class Feature:
    prepare: Callable[[int], Work]
    rows: int = 4_000


def _visits(rows: int) -> pd.DataFrame:
    """`data.visits`, with a count, another covariate, three arms and eight large regions."""
    table, generator = data.visits(rows), np.random.default_rng(data.SEED + 1)
    region = generator.integers(8, size=rows)
    return table.assign(
        z=generator.uniform(size=rows),
        arm=generator.choice(["a", "b", "c"], rows),
        region=region,
        count=generator.poisson(np.exp(table["score"] / 3 + region / 8)),
    )


def _fitting(formula: str, family: str = "binomial", **options: Any) -> Feature:
    return Feature(lambda rows: partial(pyimpl.fit_gamm, formula, _visits(rows), family, **options))


def _using(
    use: Callable[[GammFit, pd.DataFrame], object], formula: str = SMOOTH, **options: Any
) -> Feature:
    def prepare(rows: int) -> Work:
        table = _visits(rows)
        return partial(use, pyimpl.fit_gamm(formula, table, "binomial", **options), table)

    return Feature(prepare)


def _save_and_load(fit: GammFit, _: pd.DataFrame) -> GammFit:
    fit.save("fit.zip")
    return pyimpl.load("fit.zip")


def _on_weights(work: Callable[..., object], ties: bool = True, **options: Any) -> Feature:
    def prepare(rows: int) -> Work:
        grams = draw_design("C", rows, seed=data.SEED + 1)
        return partial(work, grams.round() if ties else grams, **options)

    return Feature(prepare, 20_000)


def _command(line: str, table: Callable[[int], pd.DataFrame] | None, rows: int) -> Feature:
    def prepare(rows: int) -> Work:
        if table:
            table(rows).to_csv("data.csv", index=False)
        return partial(_run, line.format(pairs=rows // 2, out=f"out-{next(_FOLDERS)}"))

    return Feature(prepare, rows)


def _run(line: str) -> None:
    if (status := cli.main(shlex.split(line))) != Status.FINE:
        raise RuntimeError(f"`rparity {line}` ended with status {status}")


_FOLDERS = itertools.count()  # A study would resume from an earlier run's folder.
_BAYES = {"method": "bayes", "chains": 1, "burn_in": 100, "iterations": 200}
_CROSSED = "event ~ x + (1 | patient) + (1 | rater)"
_GAMM = f"gamm data.csv '{SMOOTH}' --family binomial"
_MIXTURE = "mixture data.csv --column grams"

FEATURES = {
    "Default fit": _fitting(SMOOTH),
    "Laplace": _fitting(SMOOTH, method="laplace"),
    "PQL": _fitting(SMOOTH, method="pql"),
    "Gaussian, by REML": _fitting("score ~ z + s(x) + (1 | patient)", "gaussian"),
    "Poisson": _fitting("count ~ z + s(x) + (1 | patient)", "poisson"),
    "Eight large clusters": _fitting("count ~ z + s(x) + (1 | region)", "poisson"),
    "Random slopes": _fitting("event ~ x + (x | patient)"),
    "Nested factors": _fitting("event ~ x + (1 | clinic/patient)"),
    "A crossed factor, with a level for 100 rows": _fitting(_CROSSED),
    "`by=` smooths": _fitting("event ~ arm + s(x, by=arm) + (1 | patient)"),
    "Cubic splines": _fitting("event ~ s(x, bs='cr') + s(z, bs='cr') + (1 | patient)"),
    "Bayesian fit, 300 iterations": _fitting(SMOOTH, **_BAYES),
    "Summary, with profile limits": _using(lambda fit, _: fit.summary()),
    "Prediction": _using(lambda fit, new: fit.predict(new)),
    "Prediction with intervals": _using(lambda fit, new: fit.get_prediction(new)),
    "The same, crossed": _using(lambda fit, new: fit.get_prediction(new), _CROSSED),
    "The same, over the population": _using(lambda fit, new: fit.get_prediction(new, "population")),
    "The same, Bayesian": _using(lambda fit, new: fit.get_prediction(new), **_BAYES),
    "Simultaneous band": _using(lambda fit, _: fit.smooth("s(x)", simultaneous=True)),
    "Residuals and random effects": _using(
        lambda fit, _: (fit.residuals(), fit.random_effects_se())
    ),
    "Plot": _using(lambda fit, _: fit.plot().savefig(io.BytesIO())),
    "Saving and loading": _using(_save_and_load),
    "Mixtures, whole grams": _on_weights(pyimpl.select_mixture),
    "Mixtures, no ties": _on_weights(pyimpl.select_mixture, ties=False),
    "Mixtures, truncated": _on_weights(pyimpl.select_mixture, bounds=(500, 5500)),
    "Bootstrap of the order, 19 replicates": _on_weights(
        pyimpl.bootstrap_mixture_order, max_components=3, replicates=19
    ),
    "Five pooled samples": _on_weights(pyimpl.resample_mixture, samples=5),
    "Contaminated normal": _on_weights(pyimpl.fit_contaminated_normal),
    "`rparity gamm`": _command(_GAMM, _visits, 4_000),
    "`rparity gamm --out`": _command(_GAMM + " --out {out}", _visits, 4_000),
    "`rparity mixture`": _command(_MIXTURE, data.weights, 20_000),
    "`rparity mixture --out`": _command(_MIXTURE + " --out {out}", data.weights, 20_000),
    "`rparity study twins`": _command(
        "study twins --pairs {pairs} --jobs 1 --out {out}", None, 20_000
    ),
}
