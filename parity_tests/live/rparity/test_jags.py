from dataclasses import replace

import pandas as pd
import pytest

import pyimpl
from rbridge import jags
from rparity.auditing import audit_case
from rparity.cases import BUNDLED, load_case
from rparity.comparisons.bayes import case_for
from rparity.comparisons.gamm.description import describe
from rparity.verdicts import Verdict

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def clinic():
    return pd.read_csv(BUNDLED.parent / "data" / "clinic.csv")


def test_a_run_that_has_not_mixed_is_a_failed_reference(r_session):
    case = load_case(BUNDLED / "bayes-probit.toml")
    outcome = audit_case(replace(case, reference={"max_iterations": 200}), r_session)
    assert outcome.verdict is Verdict.REFERENCE_FAILED
    assert "had not mixed" in outcome.r_error


@pytest.mark.parametrize("prior", ["half-cauchy", "inverse-gamma"])
def test_the_interweaving_samplers_are_avoided(clinic, r_session, prior):
    """With binary data their posterior is too narrow."""
    model = {"formula": "event ~ s(dose, k=4) + (1 | clinic)", "family": "binomial"}
    sent = describe(clinic.head(60), model)
    run = jags.sample(r_session, sent.data, sent.model, {"name": prior}, max_iterations=100)
    assert "glm::Generic" in run["samplers"]
    assert not [name for name in run["samplers"] if name.startswith("glm::RE")]


def test_a_users_model_and_prior_reach_jags_as_data(clinic, r_session):
    data = clinic.head(120).rename(columns={"marker": "x ~ dnorm(0, 1) }"})
    formula = "score ~ `x ~ dnorm(0, 1) }` + (1 | clinic)"
    case = case_for(data, formula, prior=pyimpl.HalfCauchy(0.5, on="variance"), seed=3)
    assert audit_case(case, r_session).verdict is Verdict.AGREE


@pytest.mark.release
def test_pymc_agrees_on_slopes_of_the_largest_factor(clinic, r_session):
    prior = pyimpl.InverseGamma(3, 1.5, on="sd")
    case = case_for(clinic, "score ~ time + (time | patient)", prior=prior)
    assert audit_case(case, r_session).verdict is Verdict.AGREE
