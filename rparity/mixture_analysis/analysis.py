"""The parts of a mixture analysis, as text, JSON and a report's sections."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.errors import Diagnosis
from pyimpl.mixture.bootstrap import OrderTest
from pyimpl.mixture.contaminated import ContaminatedNormal
from pyimpl.mixture.criteria import FLIC_NOTE
from pyimpl.mixture.pooling import PooledMixture
from pyimpl.mixture.resampling import Resampling
from pyimpl.mixture.results import MixtureFit, MixtureSelection
from rparity.keywords import as_options
from rparity.report import Section, Verbatim
from rparity.tables import csv_text

CSV_FILES = ("criteria.csv", "components.csv", "bootstrap.csv", "votes.csv", "pooled.csv")


@dataclass(frozen=True)
class Analysis:
    """`fit` is the one reported: the chosen order's, unless the user named another."""

    selection: MixtureSelection
    fit: MixtureFit
    test: OrderTest | None
    resampling: Resampling | None
    pooled: tuple[PooledMixture, ...]
    contaminated: ContaminatedNormal | None

    @property
    def converged(self) -> bool:
        return self.fit.converged and (self.contaminated is None or self.contaminated.converged)

    @property
    def diagnoses(self) -> list[Diagnosis]:
        pooled = (found for one in self.pooled for found in one.diagnoses)
        distinct = dict.fromkeys((*self.selection.diagnoses, *self.fit.diagnoses, *pooled))
        return [replace(found, remedy=as_options(found.remedy)) for found in distinct]

    def texts(self) -> dict[str, str]:
        """Each part's summary, by its title."""
        selection = self.selection
        parts: dict[str, list[Any]] = {
            "The chosen mixture": [selection],
            "The order asked for": [self.fit] if self.fit is not selection.best else [],
            "Bootstrap test": [self.test] if self.test else [],
            "Repeated samples": [self.resampling, *self.pooled] if self.resampling else [],
            "Competitors": [self.contaminated] if self.contaminated else [],
        }
        if self.contaminated and self.fit.k != 2 and selection.k != 2 and 2 in selection.fits:
            parts["Competitors"].append(selection.fits[2])
        return {
            title: "\n\n".join(as_options(result.summary()) for result in results)
            for title, results in parts.items()
            if results
        }

    def sections(self) -> list[Section]:
        figures = {"The chosen mixture": self.selection.plot, "The order asked for": self.fit.plot}
        if contaminated := self.contaminated:
            figures["Competitors"] = lambda: contaminated.plot_against(self.selection)
        sections = [
            Section(title, [Verbatim(text), *([figures[title]()] if title in figures else [])])
            for title, text in self.texts().items()
        ]
        if truncated := self.selection.truncated:
            blocks: list[Any] = [Verbatim(as_options(truncated.summary())), truncated.plot()]
            sections.insert(1, Section("If the data were cut off", blocks))
        return sections

    def tables(self) -> dict[str, pd.DataFrame]:
        errors = self.fit.standard_errors.add_suffix("_se")
        tables = {"criteria": self.selection.table, "components": self.fit.components.join(errors)}
        if self.test:
            tables["bootstrap"] = self.test.table
        if self.resampling:
            tables["votes"] = self.resampling.votes
            pooled = {
                one.k: one.table.assign(samples=len(one.estimates), left_out=one.left_out)
                for one in self.pooled
            }
            tables["pooled"] = pd.concat(pooled, names=["k"])
        return {name: table.reset_index() for name, table in tables.items()}

    def csv_files(self) -> dict[str, str]:
        return {f"{name}.csv": csv_text(table) for name, table in self.tables().items()}

    def to_json(self, extra: dict[str, Any]) -> str:
        fit, selection, contaminated = self.fit, self.selection, self.contaminated
        document = {
            "k": fit.k,
            "criterion": selection.criterion,
            "orders": selection.orders,
            "flic_note": FLIC_NOTE,
            "k_if_truncated": selection.truncated and selection.truncated.k,
            "n": fit.nobs,
            "dropped": dict(fit.dropped),
            "loglik": fit.llf,
            "converged": self.converged,
            "bounds": [bound if np.isfinite(bound) else None for bound in fit.bounds],
            "proportions_are": "before truncation" if fit.is_truncated else "of all the values",
            "diagnoses": [asdict(diagnosis) for diagnosis in self.diagnoses],
        }
        for name, table in self.tables().items():
            document[name] = table.astype(object).where(table.notna(), None).to_dict("records")
        if self.test:
            document["k_by_bootstrap"] = self.test.k
        if contaminated:
            names = ("mean", "sd", "bin_width", "lower_bins", "upper_bins", "thresholds", "bic")
            document["contaminated"] = {name: getattr(contaminated, name) for name in names} | {
                "proportions": contaminated.proportions.to_dict()
            }
        return json.dumps(document | extra)
