import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from pyimpl.gamm.families import Family
from pyimpl.gamm.results.clusters import averaged_predictor


def test_coefficients_curves_and_predictions_add_up(twin_fit, twins):
    typical = (
        twin_fit.params["(Intercept)"]
        + twin_fit.params["d"] * twins["d"]
        + twin_fit.smooth("s(x1)", twins["x1"])["estimate"]
    )
    own = twin_fit.random_effects()["pair"].loc[twins["pair"].astype(str), "(Intercept)"]
    assert_allclose(twin_fit.predict(twins, "typical", "link"), typical, atol=1e-10)
    assert_allclose(twin_fit.predict(twins), special.expit(typical + own.to_numpy()))
    assert_allclose(twin_fit.fittedvalues, special.expit(twin_fit.estimate.linear_predictor))


def test_the_band_is_the_uncertainty_of_a_prediction_less_its_other_terms(twins, twin_fit):
    new = pd.DataFrame({"d": 0, "x1": [0.2, 0.7]})
    rows = twin_fit.blueprint.matrices(new, random=False).columns
    d = rows.shape[1]
    covariance = twin_fit.estimate.inference.total_covariance()[:d, :d]
    found = twin_fit.get_prediction(new, scale="link")
    assert_allclose(found["se"] ** 2, np.diag(rows @ covariance @ rows.T))
    rows[:, 0] = 0
    band = twin_fit.smooth("s(x1)", new["x1"])
    assert_allclose(band["se"] ** 2, np.diag(rows @ covariance @ rows.T))


@pytest.mark.parametrize(
    "family", ["binomial", "binomial(probit)", "binomial(cloglog)", "poisson", "gaussian"]
)
@pytest.mark.parametrize(("eta", "sd"), [(0.3, 0.0), (1.0, 0.2), (-4.0, 2.0), (-7.0, 3.0)])
def test_averaging_over_clusters_matches_adaptive_integration(family, eta, sd):
    family = Family.parse(family)
    expected, _ = integrate.quad(
        lambda z: family.mean(eta + sd * z) * stats.norm.pdf(z), -12, 12, epsabs=1e-13
    )
    found = family.mean(averaged_predictor(family, np.array([eta]), np.array([sd])))
    assert found[0] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("method", ["laplace", "pql"])
def test_a_population_average_allows_for_the_variances_error(fit_clinic, clinic, method):
    fit = fit_clinic(
        "count ~ time + (1 + time | patient) + (1 | rater)", family="poisson", method=method
    )
    time = np.array([-1.0, 0.2, 1.0])
    rows = np.column_stack([np.ones(3), time])

    def log_mean(parameters):
        intercept, slope, first, below, second, rater = parameters
        variance = (first + below * time) ** 2 + (second * time) ** 2 + rater**2
        return intercept + slope * time + fit.scale * variance / 2

    optimum = np.r_[fit.params, fit.estimate.theta]
    slopes = np.column_stack([log_mean(optimum + step).imag / 1e-9 for step in 1e-9j * np.eye(6)])
    variance = slopes @ fit.estimate.inference.total_covariance() @ slopes.T
    new = pd.DataFrame({"time": time})
    found = fit.get_prediction(new, "population", "link")
    assert_allclose(found["estimate"], log_mean(optimum))
    assert_allclose(found["se"] ** 2, np.diag(variance), rtol=1e-6)
    held = fit.get_prediction(new, "population", "link", conditional=True)
    assert_allclose(held["se"] ** 2, np.diag(rows @ fit.cov_params().to_numpy() @ rows.T))


def test_the_population_average_is_the_observed_rate_and_the_typical_one_is_not(twin_fit, twins):
    rate = twins["y"].mean()
    assert twin_fit.predict(kind="population").mean() == pytest.approx(rate, abs=0.005)
    assert twin_fit.predict(kind="typical").mean() < rate - 0.02


@pytest.mark.parametrize("kind", ["cluster", "typical", "population"])
def test_rows_keep_their_labels_and_a_missing_covariate_gives_nan(twin_fit, twins, kind):
    new = pd.concat([twins] * 3)  # Longer than one batch, and with repeated labels.
    new.iloc[1, new.columns.get_loc("x1")] = np.nan
    found = twin_fit.get_prediction(new, kind)
    assert found.index.equals(new.index)
    assert found.iloc[1].isna().all()
    assert_allclose(found.iloc[2:800], found.iloc[1602:])
    assert twin_fit.get_prediction(new[:0], kind).shape == (0, 4)
