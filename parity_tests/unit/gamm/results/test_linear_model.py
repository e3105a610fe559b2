"""A Gaussian fit's uncertainty against Henderson's equations, solved densely."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import pyimpl


@pytest.fixture(scope="module")
def dense(linear_fit, clinic):
    blueprint, variances = linear_fit.blueprint, linear_fit.variances
    fixed = blueprint.matrices(clinic).columns
    levels = blueprint.random_terms[0].levels
    member = clinic["patient"].to_numpy()[:, None] == np.array(levels)
    effects = np.column_stack([np.ones(len(clinic)), clinic["time"]])
    columns = np.hstack([fixed, (member[:, :, None] * effects[:, None]).reshape(len(clinic), -1)])
    sd = np.sqrt(variances[["patient", "time | patient"]].to_numpy())
    rho = linear_fit.correlations["(Intercept), time | patient"]
    cluster = np.outer(sd, sd) * [[1, rho], [rho, 1]]
    d = fixed.shape[1]
    penalty = np.diag((np.arange(d) >= blueprint.n_fixed) / variances["s(dose)"])
    prior = linalg.block_diag(penalty, *[np.linalg.inv(cluster)] * len(levels))
    weighted = columns.T * clinic["precision"].to_numpy() / variances["Residual"]
    covariance = np.linalg.inv(weighted @ columns + prior)
    solution = covariance @ weighted @ clinic["score"].to_numpy()
    edf = 1 - np.diag(covariance @ prior)[:d]
    return SimpleNamespace(
        columns=columns, covariance=covariance, solution=solution, d=d, cluster=cluster, edf=edf
    )


def standard_errors(rows, covariance):
    return np.sqrt(np.diag(rows @ covariance @ rows.T))


def test_coefficients_have_t_intervals(linear_fit, dense):
    se, t = np.sqrt(np.diag(dense.covariance))[:3], stats.t(360 - dense.edf.sum())
    assert_allclose(linear_fit.params, dense.solution[:3], rtol=1e-6)
    assert_allclose(linear_fit.cov_params(), dense.covariance[:3, :3], rtol=1e-6)
    assert_allclose(linear_fit.pvalues, 2 * t.sf(abs(dense.solution[:3]) / se), rtol=1e-4)
    assert_allclose(linear_fit.conf_int(0.1)["upper"], dense.solution[:3] + t.ppf(0.95) * se)
    assert linear_fit.edf["s(dose)"] == pytest.approx(dense.edf[3:].sum())


def test_a_curve_and_its_band(linear_fit, dense, clinic):
    rows = dense.columns.copy()
    rows[:, :3] = rows[:, dense.d :] = 0
    curve = linear_fit.smooth("s(dose)", clinic["dose"])
    assert_allclose(curve["estimate"], rows @ dense.solution, atol=1e-7)
    assert_allclose(curve["se"], standard_errors(rows, dense.covariance), rtol=1e-6)


def test_random_effects_allow_for_the_coefficients_error(linear_fit, dense):
    effects, errors = linear_fit.random_effects(), linear_fit.random_effects_se()
    assert list(effects["patient"]) == ["(Intercept)", "time"]
    assert_allclose(np.ravel(effects["patient"]), dense.solution[dense.d :], atol=1e-7)
    assert_allclose(np.ravel(errors["patient"]) ** 2, np.diag(dense.covariance)[dense.d :], 1e-6)


def test_predictions_for_known_clusters(linear_fit, dense, clinic):
    found = linear_fit.get_prediction(clinic, "cluster")
    assert_allclose(found["estimate"], dense.columns @ dense.solution, atol=1e-7)
    assert_allclose(found["se"], standard_errors(dense.columns, dense.covariance), rtol=1e-6)


def test_an_unseen_cluster_is_typical_but_less_certain(linear_fit, dense, clinic):
    new = clinic.iloc[[0, 100, 359]].assign(patient=["stranger", None, "p0"])
    with pytest.warns(pyimpl.FitWarning, match="3 of 3 rows, 'patient'"):
        found = linear_fit.get_prediction(new)
    typical = linear_fit.get_prediction(new.drop(columns="patient"))
    effects = np.column_stack([np.ones(3), new["time"]])
    assert_allclose(found["estimate"], typical["estimate"])
    assert_allclose(found["se"], np.hypot(typical["se"], standard_errors(effects, dense.cluster)))


def test_the_population_mean_of_a_linear_model_is_the_typical_one(linear_fit, clinic):
    typical = linear_fit.get_prediction(clinic, "typical")
    assert linear_fit.get_prediction(clinic, "population").equals(typical)


def test_a_simultaneous_band_holds_the_whole_curve_as_often_as_it_says(linear_fit, dense):
    band = linear_fit.smooth("s(dose)", simultaneous=True)
    basis = linear_fit.blueprint.smooths[0].evaluate(band["dose"])
    own = dense.covariance[3 : dense.d, 3 : dense.d]
    errors = stats.multivariate_t(shape=own, df=linear_fit.df_resid, seed=5).rvs(20_000) @ basis.T
    inside = (abs(errors) <= (band["upper"] - band["estimate"]).to_numpy()).all(axis=1)
    assert inside.mean() == pytest.approx(0.95, abs=0.007)
    again = linear_fit.smooth("s(dose)", band["dose"][:3], simultaneous=True)
    assert_allclose(again, band[:3])
