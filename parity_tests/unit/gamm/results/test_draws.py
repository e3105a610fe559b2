"""Draws from a fit's own Gaussian must give that fit's results, up to Monte Carlo error."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyimpl
from pyimpl.gamm.results import Draws, EffectDraws, assemble_posterior

SIZE = 8000


@pytest.fixture(scope="module")
def optimum(fit_clinic):
    return fit_clinic("count ~ arm + s(dose) + (1 | clinic)", family="poisson", method="laplace")


@pytest.fixture(scope="module")
def posterior(optimum):
    estimate, random = optimum.estimate, np.random.default_rng(0)
    kept = np.arange(0, SIZE, 2)
    effects = np.broadcast_to(estimate.effects[0], (len(kept), *estimate.effects[0].shape))
    draws = Draws(
        coefficients=random.multivariate_normal(estimate.coefficients, estimate.covariance, SIZE),
        term_covariances=(np.tile(estimate.term_covariances[0], (SIZE, 1, 1)),),
        smooth_variances=optimum.variances["s(dose)"] * random.lognormal(size=(SIZE, 1)),
        scale=None,
        chains=4,
        draw_effects=lambda: EffectDraws(kept, (effects,)),
    )
    return assemble_posterior(
        optimum.model,
        draws,
        edf=estimate.edf,
        converged=True,
        diagnoses=(),
        notes=["Drawn for a test."],
        diagnostics=pd.DataFrame({"r_hat": [1.001]}, ["clinic"]),
    )


def assert_same(sampled, exact):
    for column in ("estimate", "lower", "upper"):
        assert (abs(sampled[column] - exact[column]) < 0.2 * exact["se"]).all()
    assert_allclose(sampled["se"], exact["se"], rtol=0.05)


def test_tables_and_bands(posterior, optimum):
    assert_same(posterior.coef_table(), optimum.coef_table())
    assert_allclose(posterior.pvalues, optimum.pvalues, atol=0.03)
    for simultaneous in (False, True):
        sampled, exact = (
            f.smooth("s(dose)", simultaneous=simultaneous) for f in (posterior, optimum)
        )
        assert_same(sampled, exact)


@pytest.mark.parametrize("kind", ["typical", "population"])
def test_predictions(posterior, optimum, clinic, kind):
    exact = optimum.get_prediction(clinic[:20], kind, "link", conditional=True)
    assert_same(posterior.get_prediction(clinic[:20], kind, "link"), exact)


def test_known_and_new_clusters(posterior, optimum, clinic):
    assert_allclose(posterior.fittedvalues, optimum.fittedvalues, rtol=0.03)
    new = clinic[:5].assign(clinic="new")
    with pytest.warns(pyimpl.FitWarning):
        sampled, exact = (f.get_prediction(new, scale="link") for f in (posterior, optimum))
    assert_same(sampled, exact)


def test_variances_are_medians_with_equal_tails(posterior, optimum):
    found = posterior.variance_table().loc["s(dose)", ["lower", "variance", "upper"]]
    assert_allclose(found / optimum.variances["s(dose)"], np.exp([-1.96, 0, 1.96]), rtol=0.1)


def test_a_posterior_claims_no_likelihood_and_no_conditional_errors(posterior):
    assert (posterior.llf, posterior.aic) == (None, None)
    assert "credible" in posterior.summary()
    with pytest.raises(pyimpl.InputError, match="conditional=True"):
        posterior.cov_params(conditional=True)


def test_a_saved_posterior_is_the_same(posterior, clinic, tmp_path):
    posterior.save(tmp_path / "posterior.fit")
    loaded = pyimpl.load(tmp_path / "posterior.fit")
    assert loaded.summary() == posterior.summary()
    assert loaded.get_prediction(clinic[:9]).equals(posterior.get_prediction(clinic[:9]))
