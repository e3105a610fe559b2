"""What each release stored must open in this one.

Running this file as a script stores the present version's files in `released/`. Never edit them.
"""

import json
import shutil
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

import pyimpl
from pyimpl.studies.gamm_simulation import gamm_simulation
from pyimpl.studies.mixture_simulation import mixture_simulation
from pyimpl.studies.runner import Runner
from pyimpl.studies.twins import twin_study
from rparity.auditing import audit_case
from rparity.cases import BUNDLED, load_case
from rparity.gate import read_baseline
from rparity.verdicts import Verdict

RELEASED = Path(__file__).with_name("released")
BASELINES = Path(__file__).parents[2] / "baselines"
CASES = ("bayes-gaussian", "contaminated-counts", "gaussian-unsorted-rows", "mixture-counts")
DATA = ("clinic.csv", "birthweight-counts.csv")
GAMMS = {
    "gaussian": ("score ~ arm * scale(age) + s(dose, by=sex, k=5) + (time | clinic)", {}),
    "quadrature": (
        "event ~ sex + s(hour, bs='cc', k=5) + (1 | clinic/patient) + (1 | rater)",
        {"family": "binomial"},
    ),
    "bayes": (
        "count ~ arm + s(dose, k=4) + offset(log(exposure)) + (1 | clinic)",
        {"family": "poisson", "method": "bayes", "iterations": 50},
    ),
}
STUDIES = {
    "gamm-simulation": partial(
        gamm_simulation, pairs=200, prevalence=0.5, replicates=2, methods=["default"]
    ),
    "mixture-simulation": partial(
        mixture_simulation,
        designs=["A"],
        sizes=[1000],
        scenarios=["uncut"],
        samples=3,
        repetitions=1,
        calibration_size=2000,
    ),
    "twins": partial(twin_study, pairs=8000),
}


def each(pattern):
    paths = sorted(RELEASED.glob(f"*/{pattern}"))
    return pytest.mark.parametrize("path", paths, ids=[str(p.relative_to(RELEASED)) for p in paths])


def fit_numbers(path):
    fit = pyimpl.load(path)
    assert fit.summary()
    if path.stem == "selection":
        return {"table": fit.table, "components": fit.best.components}
    if path.stem == "mixture":
        return {"components": fit.components}
    new = pd.read_csv(path.parent / "data" / "clinic.csv")[::40]
    tables = {"coefficients": fit.coef_table(), "variances": fit.variance_table()}
    return tables | {"predictions": fit.get_prediction(new)}


def study_numbers(path):
    return STUDIES[path.stem](runner=Runner(1, checkpoint=path)).tables


def as_lists(tables):
    return {
        f"{name} {column}": values.astype(float).tolist()
        for name, table in tables.items()
        for column, values in table.select_dtypes("number").items()
    }


def assert_as_released(tables, path):
    expected, found = json.loads(path.with_suffix(".json").read_text()), as_lists(tables)
    assert expected
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, rel=1e-6, nan_ok=True), name


def test_this_version_has_stored_its_files():
    assert (RELEASED / version("rparity")).is_dir()


@each("*.fit")
def test_a_saved_fit_gives_the_numbers_that_it_gave(path):
    assert_as_released(fit_numbers(path), path)


@pytest.mark.filterwarnings("ignore:Some results in")
@each("*.sqlite")
def test_a_checkpoint_gives_its_tables_without_computing(path, tmp_path, monkeypatch):
    monkeypatch.setattr(Runner, "_compute", lambda _, tasks: pytest.fail(f"{[*tasks]} are lost"))
    assert_as_released(study_numbers(Path(shutil.copy(path, tmp_path))), path)


@each("cases/*.toml")
def test_a_case_agrees_with_its_golden_file(path):
    outcome = audit_case(load_case(path))
    assert outcome.verdict in (Verdict.AGREE, Verdict.EXPLAINED), outcome.explain()


@pytest.mark.parametrize("path", sorted(BASELINES.glob("*.json")), ids=lambda path: path.name)
def test_an_audit_serves_as_a_baseline(path):
    assert len(read_baseline(path)["cases"]) >= 60


def store(folder):
    for part, names in {
        "cases": [f"{case}.toml" for case in CASES],
        "golden": [f"{case}.json" for case in CASES],
        "data": DATA,
    }.items():
        (folder / part).mkdir(parents=True)
        for name in names:
            shutil.copy(BUNDLED.with_name(part) / name, folder / part)
    clinic, births = (pd.read_csv(folder / "data" / name) for name in DATA)
    grams, counts = births.iloc[:, :2].to_numpy().T
    fits = {
        "mixture": pyimpl.fit_mixture(grams, 2, weights=counts),
        "selection": pyimpl.select_mixture(grams, max_components=3, weights=counts),
    }
    for name, (formula, options) in GAMMS.items():
        fits[name] = pyimpl.fit_gamm(formula, clinic, **options)
    for name, fit in fits.items():
        fit.save(folder / f"{name}.fit")
    numbers = {name: fit_numbers(folder / f"{name}.fit") for name in fits}
    numbers |= {name: study_numbers(folder / f"{name}.sqlite") for name in STUDIES}
    for name, tables in numbers.items():
        (folder / f"{name}.json").write_text(json.dumps(as_lists(tables)) + "\n")


if __name__ == "__main__":
    store(RELEASED / version("rparity"))
