"""Hypothesis strategies for random GAMMs and their data. These need the `test` extra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from hypothesis import strategies as st

from pyimpl.files import write_files
from pyimpl.gamm.families import Family

from .cases import VERSION, Case

# Chooses one of some options, which come simplest first.
Pick = Callable[[Sequence[Any]], Any]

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


def recipes(max_rows: int = 400) -> st.SearchStrategy[Recipe]:
    """Any family, estimator, basis and random structure for which R has a quick reference."""

    @st.composite
    def drawn(draw: st.DrawFn) -> Recipe:
        return _recipe(lambda options: draw(st.sampled_from(options)), max_rows)

    return drawn()


def seeded_recipes(count: int, seed: int, max_rows: int = 400) -> list[Recipe]:
    """Independent draws of the same models, which nothing but the arguments can change.

    Hypothesis's own draws favour simple models, and move with its version.
    """
    random = Random(seed)

    def pick(options: Sequence[Any]) -> Any:
        return options[int(random.random() * len(options))]  # Python keeps only random() stable.

    return [_recipe(pick, max_rows) for _ in range(count)]


def _recipe(pick: Pick, max_rows: int) -> Recipe:
    method = pick(["exact", "laplace", "pql", "quadrature"])
    families = [*_FAMILIES, "quasibinomial", "quasipoisson"] if method == "pql" else _FAMILIES
    family = "gaussian" if method == "exact" else pick(families)
    terms = [pick(_PARAMETRIC)]
    if "poisson" in family:
        terms += pick([[], ["offset(log(size))"]])
    if method == "quadrature":
        terms += [*pick([[], [], ["s(x, k=6)"]]), "(1 | g)"]
    else:
        terms += [*_smooth_terms(pick), *pick([*([term] for term in _RANDOM), []])]
    can_fix_dispersion = method == "pql" and not family.startswith("quasi")
    return Recipe(
        terms=" + ".join(terms),
        family=family,
        method="laplace" if method == "exact" else method,
        reml=method in ("exact", "pql") and pick([False, True]),
        dispersion=pick([None, 1.0]) if can_fix_dispersion else None,
        weighted=pick([False, False, True]),
        sample=_sample(pick, max_rows),
    )


def _smooth_terms(pick: Pick) -> list[str]:
    """Up to two smooths, of which the second may vary with a factor or multiply a number."""
    if not pick([False, True, True]):
        return []
    basis, k = pick(["tp", "cr", "cc"]), pick(range(5, 13))
    others = ["s(w, k=6)", "f + s(w, by=f, k=5)", 's(w, by=precision, bs="cr", k=5)']
    return [f's(x, bs="{basis}", k={k})', *pick([[], [], *([term] for term in others)])]


def _sample(pick: Pick, max_rows: int) -> Sample:
    return Sample(
        seed=pick(range(2**31)),
        rows=int(max_rows * pick([0.3, 0.5, 0.75, 1])),
        cluster_size=pick([6, 10, 3]),
        cluster_sd=pick([0.6, 1.0, 0.0]),
        wiggle=pick([0.8, 0.3, 0.0]),
        units=pick([1.0, 1000.0, 0.01]),
        most_trials=pick([6, 1]),
        missing=pick([False, True]),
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
    write_files({path: tomli_w.dumps(document), data: case.rows_as_csv()})
    return path
