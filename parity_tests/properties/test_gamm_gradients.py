"""Each objective's gradient equals finite differences of its value, for every structure."""

from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyimpl.gamm import laplace, linear, quadrature
from pyimpl.gamm.integrated import ClusterLikelihood
from pyimpl.gamm.marginal import MarginalCriterion
from pyimpl.gamm.model import build_model
from pyimpl.gamm.rowwise import RowLikelihood

STRUCTURES = [
    "time + (1 | patient)",
    "time + s(dose, k=5) + (1 | patient)",
    "s(dose, k=5, by=sex) + sex + (time | patient)",
    "time + (time || patient) + (1 | rater)",
    "s(dose, k=5) + (1 | patient) + (time | clinic) + (marker | rater)",
    "time + (1 | patient) + (1 | rater) + (1 | bed) + (1 | clinic)",
    "s(dose, k=4) + (1 | patient:I(time > 0)) + (time | patient) + (1 | clinic)",
]
OUTCOMES = [
    ("event", "binomial"),
    ("event", "binomial(link=probit)"),
    ("cbind(successes, failures)", "binomial(link=cloglog)"),
    ("count", "poisson"),
]
seeds = st.integers(0, 2**32 - 1)


@cache
def model_of(response, structure, family):
    data = pd.read_csv(files("rparity.fixtures") / "data" / "clinic.csv").iloc[:150]
    return build_model(f"{response} ~ {structure}", data, family=family)


def parameters(model, seed):
    rng = np.random.default_rng(seed)
    return rng.uniform(0.05, 0.9, model.layout.n_theta), rng.normal(0, 0.2, model.layout.n_fixed)


def assert_gradient(objective, at, seed):
    direction, step = np.random.default_rng(seed).normal(size=at.size), 1e-4
    above, below = objective(at + step * direction)[0], objective(at - step * direction)[0]
    gradient = objective(at)[1]
    scale = np.abs(gradient * direction).sum()
    assert gradient @ direction == pytest.approx(
        (above - below) / (2 * step), abs=1e-5 * (1 + scale)
    )


@pytest.mark.parametrize("estimator", [laplace, quadrature], ids=["laplace", "quadrature"])
@pytest.mark.parametrize("structure", STRUCTURES)
@settings(max_examples=6, deadline=None, derandomize=True)
@given(outcome=st.sampled_from(OUTCOMES), seed=seeds)
def test_marginal_likelihood(estimator, structure, outcome, seed):
    model = model_of(outcome[0], structure, outcome[1])
    theta, beta = parameters(model, seed)

    def objective(x):
        return estimator.log_likelihood(model, x[: theta.size], x[theta.size :])

    assert_gradient(objective, np.concatenate([theta, beta]), seed)


@pytest.mark.parametrize("likelihood", [RowLikelihood, ClusterLikelihood])
@pytest.mark.parametrize("structure", STRUCTURES)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(outcome=st.sampled_from(OUTCOMES), seed=seeds)
def test_restricted_likelihood(likelihood, structure, outcome, seed):
    model = model_of(outcome[0], structure, outcome[1])
    criterion = MarginalCriterion(model, likelihood(model), restricted=True)

    def objective(theta):
        point = criterion(theta, np.empty(0))
        return point.value, point.gradient

    assert_gradient(objective, parameters(model, seed)[0], seed)


@pytest.mark.parametrize("structure", STRUCTURES)
@settings(max_examples=6, deadline=None, derandomize=True)
@given(reml=st.booleans(), seed=seeds)
def test_linear_likelihood_which_is_also_the_working_model_of_pql(structure, reml, seed):
    model = model_of("score", structure, "gaussian")
    theta = parameters(model, seed)[0]
    assert_gradient(lambda x: linear.log_likelihood(model, x, reml=reml), theta, seed)
