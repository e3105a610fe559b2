import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import chi2

import pyimpl
from pyimpl.studies.runner import Runner
from pyimpl.studies.twin_design import quantile_knots
from pyimpl.studies.twins import simulate_cohort
from pyimpl.studies.twins.adjusted import Model, fit_adjusted
from pyimpl.studies.twins.cohort import build_cohort
from pyimpl.studies.twins.paper import SIMILAR, STRATA, TABLE_2

ALONE = Runner(jobs=1)


@pytest.fixture(scope="module")
def simulated():
    return pyimpl.twin_study(pairs=12_000, runner=ALONE)


def estimates_of(study, model):
    return study.tables["estimates"].query("model == @model").set_index("stratum")


def assert_recovered(study):
    found = np.log(estimates_of(study, "quadrature")[["odds_ratio", "lower", "upper"]])
    errors = found["odds_ratio"] - np.log(TABLE_2["odds_ratio"])
    z = errors / ((found["upper"] - found["lower"]) / (2 * 1.96))
    assert (z**2).sum(skipna=False) < chi2.isf(0.01, len(STRATA))


def lopsided_pairs(pairs, within, between):
    """The second twin is lighter by 25 to 90%, and birth order itself has no effect."""
    generator = np.random.default_rng(0)
    size = np.repeat(generator.normal(0, 0.25, pairs), 2)
    gap = np.outer(np.log(generator.uniform(1.26, 1.9, pairs)), [0.5, -0.5]).ravel()
    risk = expit(-2 + within * gap + between * size + np.repeat(generator.normal(size=pairs), 2))
    return pd.DataFrame(
        {
            "pair": np.repeat(range(pairs), 2),
            "second": [0, 1] * pairs,
            "birthweight": np.round(2000 * np.exp(size + gap)),
            "died": generator.random(2 * pairs) < risk,
        }
    )


def test_the_planted_odds_ratios_are_recovered(simulated):
    assert_recovered(simulated)


@pytest.mark.release
def test_the_planted_odds_ratios_are_recovered_at_the_paper_s_size():
    study = pyimpl.twin_study()
    assert study.tables["deaths"]["pairs"].sum() == 188_480
    assert not study.failures
    assert_recovered(study)


def test_a_stratum_gets_the_paper_s_model(simulated):
    births = build_cohort(simulate_cohort(12_000), {}).stratum(SIMILAR)
    fit = pyimpl.fit_gamm(
        "died ~ second + male + breech + caesarean + s(birthweight, k=20) + s(gestation, k=20)"
        " + (1 | pair)",
        births,
        family="binomial",
        knots={"birthweight": quantile_knots(births["birthweight"])},
    )
    found = estimates_of(simulated, "quadrature").loc[SIMILAR]
    assert found["odds_ratio"] == pytest.approx(np.exp(fit.params["second"]), rel=1e-4)
    assert found["pair_variance"] == pytest.approx(fit.variances["pair"], rel=1e-3)


def test_every_table_and_figure_is_labelled_as_simulated(simulated):
    assert all("simulated" in exhibit.title for exhibit in simulated.exhibits)
    assert all((table["data"] == "simulated").all() for table in simulated.tables.values())
    assert [one.get_suptitle()[:9] for one in simulated.figures.values()] == ["Simulated"] * 2


def test_a_reversal_is_named_and_the_within_between_model_undoes_it():
    data = lopsided_pairs(3000, within=-1.5, between=-4)
    study = pyimpl.twin_study(data, within_between=True, runner=ALONE)
    assert estimates_of(study, "matched").loc[STRATA[0], "lower"] > 1
    assert estimates_of(study, "quadrature").loc[STRATA[0], "upper"] < 1
    assert study.tables["odds_ratios"].loc[0, "caution"] == "collinear, reversed"
    assert f"reverses the matched odds ratio in: {STRATA[0]}." in study.summary()
    split = estimates_of(study, "within-between").loc[STRATA[0]]
    assert split["lower"] < 1 < split["upper"]
    assert split["heavier_lower"] < 1.1**-1.5 < split["heavier_upper"]


def test_strata_that_fail_are_shown_as_failed_and_stop_no_other():
    spared = lopsided_pairs(50, 0, 0).assign(birthweight=2000, died=False)
    data = pd.concat([lopsided_pairs(400, -1, -1), spared.assign(pair=spared["pair"] + 400)])
    study = pyimpl.twin_study(data, runner=ALONE)
    assert estimates_of(study, "quadrature")["status"].tolist() == ["fitted"] + ["failed"] * 6
    assert study.tables["odds_ratios"]["adjusted"].tolist()[1:] == ["failed"] * 6
    assert f"Failed: {SIMILAR}, quadrature. It needs deaths" in study.summary()
    assert f"Failed: {STRATA[1]}, quadrature. The stratum has no pairs." in study.failures
    assert len(study.figures) == 2
    assert "simulated" not in study.summary()


def test_a_fit_that_did_not_converge_gives_no_estimate():
    births = build_cohort(simulate_cohort(2000), {}).stratum(SIMILAR).assign(gestation=37)
    sampler = {"method": "bayes", "iterations": 20, "burn_in": 20, "workers": 1}
    with pytest.raises(pyimpl.DataError, match="chains"):
        fit_adjusted(births, Model("short", sampler))


def test_the_paper_s_methods_and_priors_are_fitted_on_request():
    data = lopsided_pairs(300, -1, -1)
    study = pyimpl.twin_study(data, methods=["pql", "laplace"], priors=True, runner=ALONE)
    methods, priors = (
        study.tables[name].query("stratum == @STRATA[0]") for name in ("methods", "priors")
    )
    assert methods["model"].tolist() == ["quadrature", "pql", "laplace", "bayes half-cauchy"]
    assert priors["model"].tolist() == ["bayes half-cauchy", "bayes uniform", "bayes inverse-gamma"]
    found = study.tables["estimates"].query("pair_variance >= 0").set_index("model")
    assert found["pair_variance"].nunique() == 6
    assert found.loc[priors["model"], "odds_ratio"].tolist() == pytest.approx(
        [found.loc["quadrature", "odds_ratio"]] * 3, rel=0.1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["dpql"]}, "no method 'dpql'"),
        ({"pairs": 5}, "pairs=5; give a whole number of 100"),
        ({"seed": -1}, "seed=-1"),
        ({"columns": {"died": "y"}}, "without data"),
        ({"data": pd.DataFrame(), "pairs": 500}, "leave it out"),
        ({"data": "twins.csv"}, "give a pandas DataFrame"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(pyimpl.InputError, match=message):
        pyimpl.twin_study(**options)
