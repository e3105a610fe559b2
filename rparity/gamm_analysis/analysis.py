"""A whole analysis: its fits, its audit, its exit status and its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from pyimpl import saving
from pyimpl.errors import InputError
from pyimpl.formula import parse_formula
from pyimpl.gamm.results.stored import contents
from rbridge.stack import Stack
from rparity.auditing import Audit, audit_cases
from rparity.status import Status

from .notations import place_knots
from .runs import Run, Stratum, fit_stratum


@dataclass(frozen=True)
class Analysis:
    strata: Sequence[Stratum]
    audit: Audit | None

    @property
    def status(self) -> Status:
        """A missing or unconverged fit outranks R's verdict on it."""
        if any(stratum.failures for stratum in self.strata):
            return Status.BAD_INPUT
        if not all(fit.converged for stratum in self.strata for fit in stratum.fits.values()):
            return Status.NOT_CONVERGED
        return self.audit.status if self.audit else Status.FINE

    @property
    def problems(self) -> list[str]:
        """A line for each failure and each diagnosis."""
        lines = []
        for stratum in self.strata:
            for label, error in stratum.failures.items():
                lines.append(f"Error: {stratum.qualified(label)}: {error}")
            for label, fit in stratum.fits.items():
                lines += [f"Warning: {stratum.qualified(label)}: {d}" for d in fit.diagnoses]
        return lines

    def saved_fits(self, path: Path) -> dict[Path, bytes]:
        """One fit goes to `path`. Several get their stratum and method added to its stem."""
        several = sum(len(stratum.runs) for stratum in self.strata) > 1
        files = {}
        for stratum in self.strata:
            for label, fit in stratum.fits.items():
                parts = [quote(part, safe="= ") for part in (stratum.name, label) if part]
                stem = "-".join([path.stem, *parts * several])
                files[path.with_stem(stem)] = saving.pack("gamm", contents(fit))
        return files


def fit_strata(
    tables: Mapping[str, pd.DataFrame],
    model: Mapping[str, Any],
    estimators: Sequence[Mapping[str, Any]],
) -> list[Stratum]:
    """Every stratum by every estimator. If none can be fitted, the first cause is raised."""
    strata = []
    for name, table in tables.items():
        try:
            formula = parse_formula(model["formula"], table.columns)
            placed = {**model, "knots": place_knots(model["knots"], formula, table) or None}
        except InputError as error:
            runs = tuple(Run(estimator["method"], estimator, error) for estimator in estimators)
            strata.append(Stratum(name, table, model, runs))
        else:
            strata.append(fit_stratum(name, table, placed, estimators))
    if not any(stratum.fits for stratum in strata):
        raise InputError(strata[0].qualified(str(next(iter(strata[0].failures.values())))))
    return strata


def audit_strata(strata: Sequence[Stratum], stack: Stack) -> Audit:
    cases = [case for stratum in strata for _, case in stratum.cases]
    fits = {case.name: s.fits.get(label) for s in strata for label, case in s.cases}
    return audit_cases(cases, live=True, stack=stack, fits=fits)
