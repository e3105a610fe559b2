"""The fits' numbers: side by side to read, and in long form for programs."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.gamm.results import GammFit
from pyimpl.gamm.results.labels import effect_labels
from pyimpl.gamm.results.summary import number
from rparity.tables import csv_text

from .advice import advise, agreement
from .runs import Stratum

VERSION = 1
CSV_FILES = ("coefficients.csv", "variances.csv", "smooths.csv", "curves.csv")


def side_by_side(fits: Mapping[str, GammFit]) -> pd.DataFrame:
    """A column for each fit, as text.

    Log-likelihoods are left out: a worse approximation often gives a higher one.
    """
    return pd.DataFrame({label: _digest(fit) for label, fit in fits.items()}).fillna("")


def csv_files(strata: Sequence[Stratum]) -> dict[str, str]:
    """The text of each of `CSV_FILES`, whose rows are named by stratum, method and term."""
    makers: list[Callable[[GammFit], pd.DataFrame]]
    makers = [GammFit.coef_table, GammFit.variance_table, GammFit.smooth_table, _curves]
    fits = {(s.name, label): fit for s in strata for label, fit in s.fits.items()}
    files = {}
    for name, make in zip(CSV_FILES, makers, strict=True):
        parts = {key: make(fit).assign(converged=fit.converged) for key, fit in fits.items()}
        table = pd.concat(parts, names=["stratum", "method", "term"]).reset_index()
        files[name] = csv_text(table if strata[0].name else table.drop(columns="stratum"))
    return files


def to_json(strata: Sequence[Stratum], extra: Mapping[str, Any]) -> str:
    """`params` and `bse` are the trusted fit's, or the first's if none is trusted."""
    leading = {
        stratum: stratum.fits[advise(stratum.fits).trusted or next(iter(stratum.fits))]
        for stratum in strata
        if stratum.fits
    }
    document = {
        "version": VERSION,
        **{
            part: {
                stratum.qualified(name): value
                for stratum, fit in leading.items()
                for name, value in getattr(fit, part).items()
            }
            for part in ("params", "bse")
        },
        "converged": all(fit.converged for s in strata for fit in s.fits.values()),
        "strata": [_stratum_json(stratum) for stratum in strata],
        **extra,
    }
    # JSON has no NaN and no infinity, so they go round once more and become null.
    return json.dumps(json.loads(json.dumps(document), parse_constant=lambda _: None), indent=2)


def _stratum_json(stratum: Stratum) -> dict[str, Any]:
    advice = advise(stratum.fits)
    gaps = agreement(stratum.fits, advice.trusted).to_dict("index") if advice.trusted else {}
    return {
        "name": stratum.name or None,
        **asdict(advice),
        "agreement": gaps,
        "notes": stratum.notes,
        "fits": {label: _fit_json(fit) for label, fit in stratum.fits.items()},
        "failures": {label: str(error) for label, error in stratum.failures.items()},
    }


def _fit_json(fit: GammFit) -> dict[str, Any]:
    plain = ("method", "reml", "criterion", "llf", "aic", "converged", "nobs")
    series = ("params", "bse", "pvalues", "variances", "correlations", "edf")
    return {
        "formula": fit.blueprint.formula,
        "family": str(fit.family),
        **{name: getattr(fit, name) for name in plain},
        "dropped": dict(fit.dropped),
        "diagnoses": [asdict(diagnosis) for diagnosis in fit.diagnoses],
        **{name: getattr(fit, name).to_dict() for name in series},
        "conf_int": fit.conf_int().to_dict("index"),
    }


def _digest(fit: GammFit) -> pd.Series:
    def with_limits(prefix: str, table: pd.DataFrame) -> dict[str, str]:
        limits = zip(table.index, table.iloc[:, 0], table["lower"], table["upper"], strict=True)
        return {
            f"{prefix}{name}": f"{number(value, 3)} ({number(lower, 3)}, {number(upper, 3)})"
            for name, value, lower, upper in limits
        }

    cells = with_limits("", fit.coef_table())
    if fit.ratio_name:
        cells |= with_limits(f"{fit.ratio_name.replace('_', ' ')}: ", fit.ratio_table())
    cells |= with_limits("variance: ", fit.variance_table()[: len(effect_labels(fit.blueprint))])
    cells |= {f"edf: {label}": f"{edf:.2f}" for label, edf in fit.edf.items()}
    cells |= {
        "scale": number(fit.scale, 3),
        "criterion": "posterior" if fit.method == "bayes" else "REML" if fit.reml else "ML",
        "converged": "yes" if fit.converged else "NO",
    }
    return pd.Series(cells)


def _curves(fit: GammFit) -> pd.DataFrame:
    columns = ["x", "estimate", "se", "lower", "upper"]
    curves = [fit.smooth(label).to_numpy() for label in fit.edf.index]
    terms = np.repeat(fit.edf.index, [len(curve) for curve in curves])
    return pd.DataFrame(np.vstack([np.empty((0, len(columns))), *curves]), terms, columns)
