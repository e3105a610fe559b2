"""Hypothesis strategies for random GAMMs and their data. These need the `test` extra."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from hypothesis import strategies as st

from pyimpl.files import write_files
from pyimpl.gamm.families import Family

from .cases import VERSION, Case

_RESPONSES = {"gaussian": "level", "poisson": "count", "binomial": "cbind(yes, no)"}
_FAMILIES = ("binomial", "binomial(link=probit)", "binomial(link=cloglog)", "poisson")
_PARAMETRIC = ("z", "f", "z * f", "log(size)", "poly(z, 2)", "f + I(z > 0)", "1")
_RANDOM = ("(1 | g)", "(z | g)", "(z || g)", "(1 | site/g)", "(1 | g) + (1 | h)")


@dataclass(frozen=True)
class Sample:
    """How to simulate a table. It prints as a short recipe when a test fails."""

    seed: int
    rows: int
    cluster_size: int
    cluster_sd: float
    wiggle: float
    units: float
    most_trials: int
    missing: bool

    def table(self, family: Family) -> pd.DataFrame:
        """Unsorted, unbalanced clusters `g`, nested in `site` and crossed with `h`."""
        random, n = np.random.default_rng(self.seed), self.rows
        clusters = n // self.cluster_size
        g, h, f = (random.integers(levels, size=n) for levels in (clusters, 7, 3))
        x, w, z = random.uniform(size=n), random.beta(2, 3, n), random.normal(size=n)
        size, precision = random.uniform(0.5, 3, (2, n))
        intercept, slope, site, crossed = random.normal(0, self.cluster_sd, (4, max(clusters, 7)))
        curves = self.wiggle * (np.sin(2 * np.pi * x) + np.cos(5 * w))
        effects = intercept[g] + (slope[g] * z + site[g // 3] + crossed[h]) / 2
        predictor = curves + effects + 0.3 * z + 0.2 * f - 0.5
        # Probit and cloglog reach 0 and 1 at about half the logit's distance.
        mean = family.mean(predictor if family.link in ("logit", "identity") else 0.6 * predictor)
        columns = {"g": g, "site": g // 3, "h": h, "f": np.array(["a", "B", "c"])[f], "z": z}
        columns |= {"x": self.units * (x + 2), "w": w, "size": size, "precision": precision}
        columns["copies"] = random.integers(1, 4, n)
        if family.distribution == "binomial":
            trials = random.integers(1, self.most_trials + 1, n)
            columns["yes"] = random.binomial(trials, mean)
            columns["no"] = trials - columns["yes"]
        elif family.distribution == "poisson":
            columns["count"] = random.poisson(size * mean)
        else:
            columns["level"] = self.units * random.normal(mean, 1 / np.sqrt(precision))
        table = pd.DataFrame(columns)
        if self.missing:
            table[["size", "x"]] = table[["size", "x"]].mask(random.random((n, 2)) < 0.03)
        return table


@dataclass(frozen=True)
class Recipe:
    """A model, an estimator and data to try them on."""

    terms: str
    family: str
    method: str
    reml: bool
    dispersion: float | None
    weighted: bool
    sample: Sample

    def case(self, name: str = "random") -> Case:
        family = Family.parse(self.family)
        model = {
            "formula": f"{_RESPONSES[family.distribution]} ~ {self.terms}",
            "family": self.family,
        }
        if self.weighted:
            model["weights"] = "precision" if family.name == "gaussian" else "copies"
        estimator = {"method": self.method, "reml": self.reml}
        if self.dispersion:
            estimator["dispersion"] = self.dispersion
        return Case(name, "gamm", self.sample.table(family), model, estimator, title=repr(self))


def samples(max_rows: int = 400) -> st.SearchStrategy[Sample]:
    return st.builds(
        Sample,
        seed=st.integers(0, 2**32 - 1),
        rows=st.sampled_from([int(max_rows * share) for share in (0.3, 0.5, 0.75, 1)]),
        cluster_size=st.sampled_from([6, 10, 3]),
        cluster_sd=st.sampled_from([0.6, 1.0, 0.0]),
        wiggle=st.sampled_from([0.8, 0.3, 0.0]),
        units=st.sampled_from([1.0, 1000.0, 0.01]),
        most_trials=st.sampled_from([6, 1]),
        missing=st.booleans(),
    )


@st.composite
def smooth_terms(draw: st.DrawFn) -> list[str]:
    """Up to two smooths, of which the second may vary with a factor or multiply a number."""
    terms = []
    if draw(st.sampled_from([False, True, True])):
        basis, k = draw(st.sampled_from(["tp", "cr", "cc"])), draw(st.integers(5, 12))
        terms.append(f's(x, bs="{basis}", k={k})')
        others = ["s(w, k=6)", "f + s(w, by=f, k=5)", 's(w, by=precision, bs="cr", k=5)']
        terms += draw(st.sampled_from([[], [], *([term] for term in others)]))
    return terms


@st.composite
def recipes(draw: st.DrawFn, max_rows: int = 400) -> Recipe:
    """Any family, estimator, basis and random structure for which R has a quick reference."""
    method = draw(st.sampled_from(["exact", "laplace", "pql", "quadrature"]))
    families = [*_FAMILIES, "quasibinomial", "quasipoisson"] if method == "pql" else _FAMILIES
    family = "gaussian" if method == "exact" else draw(st.sampled_from(families))
    terms = [draw(st.sampled_from(_PARAMETRIC))]
    if "poisson" in family and draw(st.booleans()):
        terms.append("offset(log(size))")
    if method == "quadrature":
        terms += [*draw(st.sampled_from([[], [], ["s(x, k=6)"]])), "(1 | g)"]
    else:
        terms += [*draw(smooth_terms()), *draw(st.sampled_from([*([r] for r in _RANDOM), []]))]
    can_fix_dispersion = method == "pql" and not family.startswith("quasi")
    return Recipe(
        terms=" + ".join(terms),
        family=family,
        method="laplace" if method == "exact" else method,
        reml=method in ("exact", "pql") and draw(st.booleans()),
        dispersion=draw(st.sampled_from([None, 1.0])) if can_fix_dispersion else None,
        weighted=draw(st.sampled_from([False, False, True])),
        sample=draw(samples(max_rows)),
    )


def save_case(case: Case, folder: Path) -> Path:
    """Write a case and its data into `folder`, ready for `rparity record` and `rparity audit`."""
    path, data = folder / f"{case.name}.toml", folder / f"{case.name}.csv"
    document = {
        "version": VERSION,
        "title": case.title,
        **case.settings,
        "data": {"file": data.name},
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_files({path: tomli_w.dumps(document), data: case.table.to_csv(index=False)})
    return path
