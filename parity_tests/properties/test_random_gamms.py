"""Random models on random data: on their own, and against a live R.

A model that differs from R is saved under .hypothesis/cases, ready for `rparity audit --live`.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

from rparity.auditing import audit_case, audit_cases
from rparity.cases import load_case
from rparity.comparisons import gamm
from rparity.report.console import tally
from rparity.strategies import recipes, save_case, seeded_recipes
from rparity.verdicts import Verdict

pytestmark = pytest.mark.filterwarnings("ignore::pyimpl.FitWarning")

SAVED = Path(".hypothesis", "cases")
# A fit is far slower than a typical example, so these take a share of the profile's number.
EXAMPLES = settings().max_examples


def case_of(recipe):
    return recipe.case(f"random-{recipe.sample.seed}")


def differences(outcomes):
    differing = [outcome for outcome in outcomes if outcome.verdict is Verdict.DIFFER]
    return [f"{save_case(outcome.case, SAVED)}: {outcome.explain()}" for outcome in differing]


@settings(max_examples=EXAMPLES // 2)
@given(recipes())
def test_every_fit_is_usable_or_says_that_it_is_not(recipe):
    fit = gamm.fit(recipe.case())
    if not fit.converged:
        assert fit.diagnoses
        return
    assert np.isfinite(fit.params).all()
    assert (fit.bse > 0).all()
    assert (fit.variances >= 0).all()
    for smooth in fit.blueprint.smooths:
        fixed, penalised = len(np.r_[smooth.fixed]), len(np.r_[smooth.penalised])
        assert fixed - 1e-6 <= fit.edf[smooth.label] <= fixed + penalised


@settings(max_examples=EXAMPLES // 10)
@given(recipe=recipes())
def test_a_saved_example_is_the_same_case(tmp_path_factory, recipe):
    case = recipe.case()
    loaded = load_case(save_case(case, tmp_path_factory.mktemp("saved")))
    assert loaded.hashes == replace(case, table=case.table[loaded.table.columns]).hashes


@pytest.mark.live
@settings(max_examples=EXAMPLES // 10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(recipe=recipes(max_rows=200))
def test_no_model_differs_from_r(r_session, recipe):
    assert differences([audit_case(case_of(recipe), r_session)]) == []


def test_the_500_models_are_always_the_same():
    drawn = repr(seeded_recipes(500, seed=1)).encode()
    assert hashlib.sha256(drawn).hexdigest()[:16] == "e5cf6292d39836f7"


@pytest.mark.live
@pytest.mark.release
def test_500_models_mostly_agree_with_r_and_none_differs(pytestconfig):
    cases = [case_of(recipe) for recipe in seeded_recipes(500, seed=1)]
    audit = audit_cases(cases, live=True, stack=pytestconfig.option.rparity_r, jobs=None)
    print(tally(audit))
    assert differences(audit.outcomes) == []
    assert audit.counts[Verdict.AGREE] >= 0.85 * 500
    assert audit.counts[Verdict.REFERENCE_FAILED] <= 0.05 * 500
