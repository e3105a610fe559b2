"""Cluster integrals against a brute-force grid over SciPy's own distributions."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from pyimpl.gamm import quadrature
from pyimpl.gamm.kernels import rows
from pyimpl.gamm.model import build_model


def log_density(model, eta):
    y, trials = model.response[:, None], model.weights[:, None]
    if model.family.name == "poisson":
        return stats.poisson.logpmf(y, np.exp(np.minimum(eta, 500)))
    with np.errstate(over="ignore"):
        return stats.binom.logpmf(np.round(y * trials), trials, model.family.mean(eta))


def on_a_grid(model, root, beta, reach, points):
    """The log-likelihood, and each cluster's posterior mean and SD of its first effect."""
    axis = np.linspace(-reach, reach, points)
    nodes = np.array([grid.ravel() for grid in np.meshgrid(*[axis] * len(root))])
    random, effects = model.design.matrices.random[0], root @ nodes
    eta = (model.design.matrices.columns @ beta)[:, None] + random.columns @ effects
    logs = pd.DataFrame(log_density(model, eta)).groupby(random.codes).sum().to_numpy()
    logs = logs + (stats.norm.logpdf(nodes) + np.log(axis[1] - axis[0])).sum(axis=0)
    mass = special.softmax(logs, axis=1)
    mean = mass @ effects[0]
    return special.logsumexp(logs, axis=1).sum(), mean, np.sqrt(mass @ effects[0] ** 2 - mean**2)


@pytest.mark.parametrize("sd", [0.0, 0.3, 2.0, 8.0])
@pytest.mark.parametrize("cluster", ["patient", "clinic"])
@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("event", "binomial"),
        ("event", "binomial(link=probit)"),
        ("cbind(successes, failures)", "binomial(link=cloglog)"),
        ("count", "poisson"),
    ],
)
def test_one_effect(clinic, response, family, cluster, sd):
    model = build_model(f"{response} ~ time + (1 | {cluster})", clinic.iloc[:90], family=family)
    beta = np.array([-2.5, 0.3])
    expected, mean, spread = on_a_grid(model, np.array([[sd]]), beta, 16, 5001)
    found = quadrature.estimate_at(model, np.array([sd]), beta)
    assert found.log_likelihood == pytest.approx(expected, abs=2e-6)
    np.testing.assert_allclose(found.effects[0][:, 0], mean, atol=1e-4)
    given_beta = found.inference.effect_uncertainty().covariances[0][:, 0, 0]
    np.testing.assert_allclose(np.sqrt(given_beta), spread, atol=1e-5)


@pytest.mark.parametrize("theta", [[1.0, 0.5, 0.7], [3.0, -1.0, 0.0], [0.0, 0.0, 2.0]])
def test_two_effects(clinic, theta):
    model = build_model(
        "event ~ time + (time | patient)", clinic[clinic["bed"] == 1], family="binomial"
    )
    root, beta = np.array([[theta[0], 0], theta[1:]]), np.array([-1.0, 0.3])
    found = quadrature.log_likelihood(model, np.array(theta), beta)[0]
    assert found == pytest.approx(on_a_grid(model, root, beta, 9, 181)[0], abs=2e-6)


@pytest.mark.parametrize("link", [rows.LOGIT, rows.PROBIT, rows.CLOGLOG])
@pytest.mark.parametrize("eta", [-400.0, -35.0, -29.9, -3.0, 0.0, 2.0, 35.0])
def test_a_rows_derivatives_hold_far_into_the_tails(link, eta):
    step = 1e-5
    above, here, below = (rows.row_derivatives(link, 0.25, eta + s) for s in (step, 0, -step))
    differences = (np.array(above) - below)[:3] / (2 * step)
    np.testing.assert_allclose(here[1:], differences, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("link", [rows.LOGIT, rows.PROBIT, rows.CLOGLOG])
@pytest.mark.parametrize("y", [0.0, 1.0])
def test_rounding_never_makes_a_rows_curvature_negative(link, y):
    eta = np.linspace(-45, 45, 9001)
    assert rows.expand_rows(link, np.full(eta.size, y), np.ones(eta.size), eta)[2].min() >= 0
