"""Fitting one table by each method, and holding those fits to R."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

import pyimpl
from pyimpl.errors import FitWarning, InputError
from pyimpl.gamm.families import Family
from pyimpl.gamm.results import GammFit
from rparity.cases import Case
from rparity.keywords import as_options

_SAMPLING = ("prior", "sampler", "seed", "chains", "iterations", "burn_in", "thin")


@dataclass(frozen=True)
class Run:
    """One method's fit, or why there is none. `estimator` holds keywords of `fit_gamm`."""

    label: str
    estimator: Mapping[str, Any]
    outcome: GammFit | InputError


@dataclass(frozen=True, eq=False)
class Stratum:
    """The runs on one set of rows. The whole table is the stratum named "".

    Attributes:
        model: The formula, family, weights and knots, as keywords of `fit_gamm`.
        cases: The comparisons with R, by the label of the run that each one audits.
        notes: What the reader must know about those comparisons.
    """

    name: str
    table: pd.DataFrame
    model: Mapping[str, Any]
    runs: tuple[Run, ...]
    cases: tuple[tuple[str, Case], ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def fits(self) -> dict[str, GammFit]:
        return {run.label: run.outcome for run in self.runs if isinstance(run.outcome, GammFit)}

    @property
    def failures(self) -> dict[str, InputError]:
        return {run.label: run.outcome for run in self.runs if isinstance(run.outcome, InputError)}

    def qualified(self, name: str) -> str:
        return f"{self.name}: {name}" if self.name else name


def plan_estimators(
    methods: Sequence[str], priors: Sequence[object], family: Family, options: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """Each run's keywords: one for each method, and under `bayes` one for each prior.

    An option goes to the methods that take it. If none does it goes to all, and is refused there
    rather than ignored here.
    """

    def takes(method: str, option: str) -> bool:
        if option in _SAMPLING:
            return method == "bayes"
        if option == "reml":
            return method != "bayes"
        return method == "pql" or (method == "auto" and family.is_quasi)

    def wanted(method: str, option: str) -> bool:
        return takes(method, option) or not any(takes(other, option) for other in methods)

    given = {option: value for option, value in options.items() if value is not None}
    estimators: list[dict[str, Any]] = []
    for method in dict.fromkeys(methods):
        shared = {"method": method} | {key: given[key] for key in given if wanted(method, key)}
        own = [shared | {"prior": prior} for prior in dict.fromkeys(priors)]
        estimators += own if own and wanted(method, "prior") else [shared]
    return estimators


def fit_stratum(
    name: str,
    table: pd.DataFrame,
    model: Mapping[str, Any],
    estimators: Sequence[Mapping[str, Any]],
) -> Stratum:
    """A method that fails does not stop the others. `auto` is shown as the method that ran."""
    runs = (_run(table, model, estimator) for estimator in estimators)
    return Stratum(name, table, model, tuple({run.label: run for run in runs}.values()))


def with_cases(stratum: Stratum, time_limit: float | None) -> Stratum:
    """Add each fit's comparison with R, and the fit that stands in where R has no equal."""
    runs = {run.label: run for run in stratum.runs}
    cases, notes = {}, []
    for label, fit in stratum.fits.items():
        case = _case(stratum, runs[label], fit)
        if fit.method == "quadrature" and case.estimator["method"] == "laplace":
            notes.append(
                "R has no equal of quadrature for this model, so the verdict belongs to laplace "
                "on the same model. It checks the data, the bases and the solver that both share."
            )
            label = "laplace"
            if label not in runs:
                runs[label] = _run(stratum.table, stratum.model, case.estimator)
        limit = time_limit or case.time_limit
        cases[label] = replace(case, name=stratum.qualified(label), time_limit=limit)
    return replace(
        stratum, runs=tuple(runs.values()), cases=tuple(cases.items()), notes=tuple(notes)
    )


def _run(table: pd.DataFrame, model: Mapping[str, Any], estimator: Mapping[str, Any]) -> Run:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FitWarning)  # The output shows each diagnosis.
            fit = pyimpl.fit_gamm(data=table, **model, **estimator)
    except InputError as error:
        return Run(estimator["method"], estimator, InputError(as_options(str(error))))
    diagnoses = tuple(replace(each, remedy=as_options(each.remedy)) for each in fit.diagnoses)
    label = f"{fit.method} {estimator['prior']}" if "prior" in estimator else fit.method
    return Run(label, estimator, replace(fit, diagnoses=diagnoses))


def _case(stratum: Stratum, run: Run, fit: GammFit) -> Case:
    from rparity.comparisons import bayes, gamm

    options = {key: value for key, value in run.estimator.items() if key != "method"}
    if fit.method == "bayes":
        prior, seed = options.get("prior"), options.get("seed")
        return bayes.case_for(stratum.table, **stratum.model, prior=prior, seed=seed)
    return gamm.case_for(stratum.table, **stratum.model, **options, method=fit.method)
