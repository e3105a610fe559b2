"""Which estimator runs, what is refused, and that no bad fit passes as a good one."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.genmod.families import Poisson
from statsmodels.genmod.generalized_linear_model import GLM

from pyimpl import FitWarning, InputError, fit_gamm
from pyimpl.gamm import marginal
from pyimpl.gamm.families import Family
from pyimpl.studies import twin_design

METHODS = ["quadrature", "laplace", "pql"]
quiet = pytest.mark.filterwarnings("ignore::pyimpl.FitWarning")


def names(fit):
    return [diagnosis.name for diagnosis in fit.diagnoses]


@quiet
@pytest.mark.parametrize(
    ("formula", "family", "method", "reml"),
    [
        ("event ~ time + (1 | patient)", "binomial", "quadrature", False),
        ("count ~ time + (time | clinic)", "poisson", "quadrature", False),
        ("count ~ time + (time + marker | clinic)", "poisson", "laplace", False),
        ("event ~ s(dose)", 'binomial(link = "probit")', "laplace", False),
        ("count ~ time + (1 | patient)", "quasipoisson", "pql", False),
        ("score ~ time + (1 | patient)", "gaussian", "exact", True),
    ],
)
def test_the_default_method(clinic, formula, family, method, reml):
    fit = fit_gamm(formula, clinic, family)
    assert (fit.method, fit.reml, fit.converged) == (method, reml, True)
    assert (fit.llf is None) == (method == "pql")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("I(event + 1) ~ time", {"family": "binomial"}, r"is 2 in row .* == 2\)"),
        ("I(successes / trials) ~ time", {"family": "binomial"}, "number of trials"),
        ("cbind(successes, -failures) ~ time", {"family": "binomial"}, "negative"),
        ("cbind(successes, failures) ~ time", {}, "binomial family"),
        ("outcome ~ time", {}, "binomial family"),
        ("dose ~ time", {"family": "poisson"}, "whole numbers"),
        ("I(0 * event) ~ time", {"family": "binomial"}, "same in every row"),
        ("I(2 * time) ~ time + (1 | patient)", {}, "exactly"),
        ("score ~ (1 | patient:time)", {}, "cannot be told from the residual"),
        ("event ~ (1 | patient:time)", {"family": "binomial"}, "single 0/1 outcome"),
        ("score ~ time", {"offset": "exposure"}, r"offset\(log"),
        ("score ~ time", {"method": "pql", "dispersion": "1"}, "positive number"),
        ("score ~ time", {"family": "gamma"}, "'gamma' is not supported"),
        ("event ~ time", {"family": "binomial(link=log)"}, "'log' is not supported"),
        ("score ~ time", {"method": "mcmc"}, "'mcmc'"),
        ("event ~ time", {"family": "binomial", "method": "quadrature"}, "no random term"),
        ("count ~ time", {"family": "quasipoisson", "method": "laplace"}, "no likelihood"),
        ("event ~ (1 | patient)", {"family": "binomial", "dispersion": 1}, "only to"),
        ("score ~ time", {"method": "pql", "dispersion": -1}, "positive"),
        ("score ~ time", {"prior": "uniform"}, "prior= applies only to"),
        ("score ~ time", {"famly": "poisson"}, "There is no famly="),
        ("score ~ time", {"link": "probit"}, "write it in the family"),
        ("score ~ time", {"method": "REML"}, "write reml=True"),
        ("score ~ time", {"random": "~1 | patient"}, r"\(1 \| g\)"),
    ],
)
def test_refusals(clinic, formula, options, message):
    with pytest.raises(InputError, match=message):
        fit_gamm(formula, clinic, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("response", "family"), [("event", "binomial"), ("count", "poisson")])
def test_a_level_without_events_is_separation(clinic, method, response, family):
    data = clinic.assign(**{response: clinic[response].where(clinic["rater"] != "r4", 0)})
    with pytest.warns(FitWarning) as caught:
        fit = fit_gamm(f"{response} ~ time + rater + (1 | patient)", data, family, method)
    assert "separation" in names(fit)
    assert not fit.converged
    assert "by raterr4, so" in str(caught[0].message)


@quiet
@pytest.mark.parametrize("method", METHODS)
def test_complete_separation(clinic, method):
    fit = fit_gamm("I(dose > 3) ~ dose + (1 | patient)", clinic, "binomial", method)
    assert "separation" in names(fit)
    assert not fit.converged


def test_a_search_that_breaks_down_names_separation_if_there_is_any(clinic, monkeypatch):
    monkeypatch.setattr(marginal, "_MAX_NEWTON_STEPS", 0)
    with pytest.raises(InputError, match=r"predicted perfectly in some rows by dose"):
        fit_gamm("I(dose > 3) ~ dose + (1 | patient)", clinic, "binomial")
    with pytest.raises(InputError, match="could not be computed"):
        fit_gamm("event ~ dose + (1 | patient)", clinic, "binomial")


def test_weights_that_look_like_a_survey_s_are_named(clinic):
    formula = "event ~ time + (1 | patient)"
    with pytest.warns(FitWarning, match="If they are survey weights"):
        assert names(fit_gamm(formula, clinic, "binomial", weights="dose")) == [
            "fractional-weights"
        ]
    assert not names(fit_gamm(formula, clinic, "binomial", weights=np.ceil(clinic["dose"])))


@quiet
def test_separation_by_a_curve():
    data = pd.DataFrame({"z": np.random.default_rng(0).uniform(size=240)})
    fit = fit_gamm("I(abs(z - 0.5) > 0.2) ~ s(z)", data, "binomial")
    assert names(fit) == ["separation"]
    assert not fit.converged


@quiet
def test_a_far_outlier_in_a_covariate_is_not_separation(clinic):
    data = clinic.copy()
    data.loc[data["event"].idxmax(), "time"] = 1e5
    assert "separation" not in names(fit_gamm("event ~ time + (1 | patient)", data, "binomial"))


@pytest.mark.parametrize("method", METHODS)
def test_a_variance_at_zero_is_exact_and_named(method):
    data = pd.DataFrame({"y": [0, 1] * 40, "g": np.arange(80) // 2})
    with pytest.warns(FitWarning, match="variance of g is estimated as zero"):
        fit = fit_gamm("y ~ (1 | g)", data, "binomial", method)
    assert fit.converged
    assert fit.variances["g"] == 0


@quiet
def test_an_outcome_that_never_varies_within_clusters_does_not_converge():
    data = pd.DataFrame({"y": np.repeat([0, 1, 0] * 20, 4), "g": np.arange(240) // 4})
    fit = fit_gamm("y ~ (1 | g)", data, "binomial")
    assert not fit.converged
    assert "no-convergence" in names(fit)


@quiet
def test_on_rare_events_only_the_default_is_right():
    sample = twin_design.simulate(seed=1)
    fits = {m: fit_gamm(twin_design.FORMULA, sample.data, "binomial", m) for m in METHODS}
    assert fits["quadrature"].converged
    assert fits["quadrature"].variances["pair"] < 3
    assert fits["laplace"].variances["pair"] > 20
    assert names(fits["pql"]) == ["no-convergence"]


@quiet
def test_the_default_says_when_it_had_to_use_laplace_on_rare_events(clinic):
    formula = "I(count > 4) ~ time + (time + marker | patient)"
    fit = fit_gamm(formula, clinic, "binomial")
    (bias,) = (diagnosis for diagnosis in fit.diagnoses if diagnosis.name == "laplace-bias")
    assert "bayes" in bias.remedy


@pytest.mark.parametrize(("size", "method"), [(1e3, "quadrature"), (1e6, "laplace")])
def test_huge_counts_keep_their_standard_errors(size, method):
    rng, clusters = np.random.default_rng(0), np.arange(200) // 5
    effects = rng.normal(size=40)
    data = pd.DataFrame({"y": rng.poisson(size * np.exp(effects[clusters])), "g": clusters})
    fit = fit_gamm("y ~ (1 | g)", data, "poisson")
    assert fit.method == method
    assert fit.bse.iloc[0] == pytest.approx(effects.std() / np.sqrt(40), rel=5e-3)


@pytest.mark.parametrize("term", ["1", "x"])
def test_huge_counts_keep_their_predictions_standard_errors(term):
    rng, clusters = np.random.default_rng(0), np.arange(120) // 3
    x, effects = rng.normal(size=120), rng.normal(0, 0.3, (2, 40))[:, clusters]
    means = 40_000 * np.exp(effects[0] + (term == "x") * effects[1] * x)
    data = pd.DataFrame({"y": rng.poisson(means), "x": x, "g": clusters})
    found, normal = (
        fit_gamm(f"y ~ ({term} | g)", data, "poisson", method).get_prediction(data)["se"]
        for method in ("quadrature", "laplace")
    )
    np.testing.assert_allclose(found, normal, rtol=5e-4)


@quiet
@pytest.mark.parametrize("method", ["quadrature", "laplace"])
def test_events_where_an_offset_all_but_forbids_them_under_cloglog(clinic, method):
    """So far down, such a row's score is 1 and its curvature 0, whatever the offset."""
    fits = []
    for depth in (np.linspace(32, 37, 6), 20.0):
        data = clinic.assign(shift=0.0)
        data.loc[data.index[data["event"] == 1][::10][:6], "shift"] = -depth
        formula = "event ~ time + offset(shift) + (1 | clinic)"
        fits.append(fit_gamm(formula, data, "binomial(link=cloglog)", method))
    np.testing.assert_allclose(fits[0].params, fits[1].params, atol=1e-4)


def test_a_cloglog_mean_of_one_does_not_overflow():
    family, eta = Family.parse("binomial(link=cloglog)"), np.array([1e4])
    with np.errstate(over="raise"):
        assert (family.mean(eta)[0], family.mean_slope(eta)[0]) == (1, 0)


def test_a_response_far_from_zero_loses_no_digits(clinic):
    plain = fit_gamm("score ~ time + (1 | patient)", clinic)
    shifted = fit_gamm("I(score + 1e8) ~ I(time + 2000) + (1 | patient)", clinic)
    np.testing.assert_allclose(shifted.variances, plain.variances, rtol=1e-4)
    assert shifted.params.iloc[1] == pytest.approx(plain.params.iloc[1], rel=1e-6)


def test_a_quasi_model_with_nothing_random_has_the_standard_errors_of_glm(clinic):
    fit = fit_gamm("count ~ time + age", clinic[::29], "quasipoisson")
    glm = GLM.from_formula("count ~ time + age", clinic[::29], family=Poisson())
    expected = glm.fit(scale="X2", use_t=True, tol=1e-12)
    np.testing.assert_allclose(fit.bse, expected.bse, rtol=1e-6)
    np.testing.assert_allclose(fit.pvalues, expected.pvalues, rtol=1e-5)
