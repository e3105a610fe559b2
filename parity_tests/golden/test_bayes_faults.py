"""A wrong posterior must differ from the recorded JAGS runs."""

import pytest

from pyimpl.gamm.bayes import priors
from pyimpl.gamm.bayes.native.proposal import Proposal
from pyimpl.gamm.bayes.native.target import Target
from rparity.auditing import audit_case
from rparity.cases import find_cases, load_case
from rparity.comparison import Layer
from rparity.verdicts import Verdict


def wrong_prior(patch):
    """A half-Cauchy scale of 5 in place of 25."""
    patch.setattr(priors.HalfCauchy, "in_units", lambda self, unit: priors.HalfCauchy(5.0))


def jacobian_of_the_log_dropped(patch):
    density = priors.log_density_of_log_sd
    patch.setattr(priors, "log_density_of_log_sd", lambda prior, x: density(prior, x) - x)


def determinant_of_the_prior_dropped(patch):
    precision = Target.prior_precision
    patch.setattr(Target, "prior_precision", lambda *given: (precision(*given)[0], 0.0))


def hastings_ratio_dropped(patch):
    propose = Proposal.propose
    patch.setattr(Proposal, "propose", lambda *given: (propose(*given)[0], 0.0))


@pytest.mark.parametrize(
    ("plant", "name"),
    [
        (wrong_prior, "bayes-half-cauchy"),
        (jacobian_of_the_log_dropped, "bayes-slopes"),
        (determinant_of_the_prior_dropped, "bayes-slopes"),
        (hastings_ratio_dropped, "bayes-gaussian"),
    ],
)
def test_a_planted_fault_differs(plant, name, monkeypatch):
    plant(monkeypatch)
    outcome = audit_case(load_case(find_cases([name])[0]))
    assert outcome.verdict is Verdict.DIFFER
    failed = [check for check in outcome.checks if not check.passes]
    assert min(check.layer for check in failed) >= Layer.OPTIMUM
    assert any(check.name.startswith("posterior") for check in failed)
