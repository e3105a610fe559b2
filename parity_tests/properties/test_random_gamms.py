"""Random models on random data: on their own, and against a live R.

A model that differs from R is saved under .hypothesis/cases, ready for `rparity audit --live`.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings

from rparity.auditing import audit_case
from rparity.cases import load_case
from rparity.comparisons import gamm
from rparity.strategies import recipes, save_case
from rparity.verdicts import Verdict

pytestmark = pytest.mark.filterwarnings("ignore::pyimpl.FitWarning")

SAVED = Path(".hypothesis", "cases")
# A fit is far slower than a typical example, so these take a share of the profile's number.
EXAMPLES = settings().max_examples


def audit_and_keep(recipe, r):
    case = recipe.case(f"random-{recipe.sample.seed}")
    outcome = audit_case(case, r)
    if outcome.verdict is Verdict.DIFFER:
        save_case(case, SAVED)
    return outcome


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
    assert load_case(save_case(case, tmp_path_factory.mktemp("saved"))).hashes == case.hashes


@pytest.mark.live
@settings(max_examples=EXAMPLES // 10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(recipe=recipes(max_rows=200))
def test_no_model_differs_from_r(r_session, recipe):
    outcome = audit_and_keep(recipe, r_session)
    assert outcome.verdict is not Verdict.DIFFER, outcome.explain()


@pytest.mark.live
@pytest.mark.release
def test_500_models_mostly_agree_with_r_and_none_differs(r_session):
    # Hypothesis likes to vary an example a little, so one is kept for each seed of the data.
    drawn = {}

    @settings(max_examples=5000, phases=[Phase.generate])
    @given(recipes())
    def draw(recipe):
        drawn.setdefault(recipe.sample.seed, recipe)

    draw()
    outcomes = [audit_and_keep(recipe, r_session) for recipe in list(drawn.values())[:500]]
    counts = Counter(outcome.verdict for outcome in outcomes)
    print(counts)
    assert counts.total() == 500
    assert [outcome.explain() for outcome in outcomes if outcome.verdict is Verdict.DIFFER] == []
    assert counts[Verdict.AGREE] >= 0.85 * 500
    assert counts[Verdict.REFERENCE_FAILED] <= 0.05 * 500
