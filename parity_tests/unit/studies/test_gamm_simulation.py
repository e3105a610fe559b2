import numpy as np
import pandas as pd
import pytest

import pyimpl
from pyimpl.studies import gamm_exhibits, gamm_performance
from pyimpl.studies.gamm_replicate import GRID, METHODS, Setting, run_replicate
from pyimpl.studies.gamm_simulation import gamm_simulation
from pyimpl.studies.runner import Runner
from pyimpl.studies.twin_design import FORMULA

pytestmark = pytest.mark.filterwarnings("ignore::pyimpl.FitWarning")

SETTING = Setting(pairs=150, prevalence=0.5, variance=0.75, seed=3)
SMALL = {**vars(SETTING), "runner": Runner(1)}


def fit_by_hand(replicate, **options):
    sample = SETTING.sample(replicate)
    return sample, pyimpl.fit_gamm(FORMULA, sample.data, "binomial", knots=sample.knots, **options)


def test_scores_follow_the_papers_definitions_at_the_rows():
    sample, fit = fit_by_hand(1)
    scores = run_replicate(SETTING, 1, "default", profile=True)
    limits = fit.conf_int().loc["d"].tolist(), fit.variance_table().loc["pair"].tolist()[1:3]
    assert [scores["coefficient_lower"], scores["coefficient_upper"]] == pytest.approx(limits[0])
    assert [scores["variance_lower"], scores["variance_upper"]] == pytest.approx(limits[1])
    for name, covariate in (("f1", "x1"), ("f2", "x2")):
        band = fit.smooth(f"s({covariate})", sample.data[covariate])
        truth = sample.curve(covariate, sample.data[covariate])
        ase, acl = ((band.estimate - truth) ** 2).mean(), (band.upper - band.lower).mean()
        acp = ((band.lower < truth) & (truth < band.upper)).mean()
        assert scores[f"{name}_ase"] == pytest.approx(ase, rel=2e-3)
        assert scores[f"{name}_acl"] == pytest.approx(acl, rel=2e-3)
        assert scores[f"{name}_acp"] == pytest.approx(acp, abs=1.5 / len(truth))
        on_grid = fit.smooth(f"s({covariate})", GRID).estimate
        np.testing.assert_allclose(scores["grid"][name]["estimate"], on_grid, atol=1e-8)


def test_every_method_runs_its_own_estimator_on_the_same_data():
    fits = gamm_simulation(**SMALL, replicates=1).tables["replicates"].droplevel([0, 2])
    assert fits.index.tolist() == list(METHODS)
    assert fits["failure"].isna().all()
    assert fits["variance"].is_unique
    assert fits.index[fits["dispersion"] != 1].tolist() == ["dpql-ml", "dpql-reml"]
    for name, options in {
        "laplace": {"method": "laplace"},
        "dpql-ml": {"method": "pql"},
        "bayes-unif": {"method": "bayes", "prior": "uniform", "seed": SETTING.sampler_seed(1)},
    }.items():
        fit = fit_by_hand(1, **options)[1]
        assert fits.loc[name, "variance"] == pytest.approx(fit.variances["pair"])


def test_a_fit_does_not_depend_on_what_else_is_run():
    alone = gamm_simulation(**SMALL, methods="laplace", replicates=2).tables["replicates"]
    more = SMALL | {"prevalence": [0.5, 0.3], "methods": {"laplace": 3, "default": 1}}
    together = gamm_simulation(**more).tables
    pd.testing.assert_frame_equal(together["replicates"].loc[alone.index], alone)
    assert together["fits"]["replicates"].tolist() == [1, 3, 1, 3]
    assert alone["coefficient"].is_unique


def test_profile_intervals_can_be_kept_to_the_default():
    study = gamm_simulation(**SMALL, methods={"default": 1, "laplace": 1}, profile_all=False)
    assert study.tables["variance"]["coverage"].notna().tolist() == [True, False]


def test_data_without_events_are_counted_failures():
    study = gamm_simulation(**SMALL | {"prevalence": 1e-9}, methods=["default"], replicates=2)
    assert study.tables["fits"]["failed"].tolist() == [2]
    assert study.tables["coefficient"]["mean"].isna().all()
    assert not study.figures


def test_measures_against_hand_arithmetic_with_a_failure_left_out():
    def scored(value, reach):
        grid = {"f1": {"estimate": np.full(GRID.size, value), "covered": value > GRID}}
        limits = {"variance_lower": value - reach, "variance_upper": value + reach}
        return {"failure": None, "variance": value, "f1_acl": 2 * reach, "grid": grid, **limits}

    fits = [scored(0.0, 1), {"failure": "not-converged"}, scored(3.0, 2), scored(27.0, 3)]
    exhibits = gamm_exhibits.of({(0.05, "laplace", i): fit for i, fit in enumerate(fits)}, 2.0)
    tables = {one.name: one.frame for one in exhibits if hasattr(one, "frame")}
    expected = {
        "mean": 10,
        "mean_mcse": np.sqrt((100 + 49 + 289) / 2 / 3),
        "median": 3,
        "relative_bias": 400,
        "mse": (4 + 1 + 625) / 3,
        "coverage": 1 / 3,
        "coverage_mcse": 1 / 3,
    }
    assert tables["variance"].iloc[0][list(expected)].to_dict() == pytest.approx(expected)
    glance = tables["accuracy"].loc[0.05, "laplace"]
    assert glance[["Replicates", "Failed", "Variance over 20"]].tolist() == [4, 1, 1]
    assert glance["Mean half-width of f1"] == 2
    np.testing.assert_allclose(tables["pointwise"][["mean", "coverage"]], [[10, 2 / 3]] * GRID.size)


def test_the_medians_error_is_the_normal_theory_one_and_zero_has_no_relative_bias():
    values = np.random.default_rng(0).standard_normal(100_000)
    scores = pd.DataFrame({"v": values, "v_lower": 0.0, "v_upper": np.inf})
    measures = gamm_performance.of_parameter(scores, "v", 0.0)
    assert measures["median_mcse"] == pytest.approx(np.sqrt(np.pi / 2 / len(values)), rel=0.1)
    assert np.isnan(measures["relative_bias"])
    assert measures["coverage"] == 1
