"""The GAMM references on awkward input: their guards, and what their records leave out."""

import json

import numpy as np
import pandas as pd
import pytest
from rparity.fixtures import gamm_data

from rparity.auditing import audit_case
from rparity.comparisons import gamm

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def clinic():
    return gamm_data.clinic()


def test_names_and_labels_stay_text(r_session, clinic):
    code = 'stop("ran")'
    table = clinic.rename(columns={"dose": code, "score": "log", "patient": "fixed1"})
    table["arm"] = table["arm"].replace({"Low": f"'); {code} #"})
    formula = f"log ~ arm + I(sex == '{code}' | time > 0) + s(`{code}`) + (1 | fixed1)"
    outcome = audit_case(gamm.case_for(table, formula), r_session)
    assert outcome.verdict == "agree", outcome.explain()


def test_long_identifiers_and_a_repeated_index_survive(r_session, clinic):
    table = clinic.assign(patient=2**60 + pd.factorize(clinic["patient"])[0]).set_index("arm")
    outcome = audit_case(gamm.case_for(table, "score ~ dose + (1 | patient)"), r_session)
    assert outcome.verdict == "agree", outcome.explain()


@pytest.mark.parametrize("method", ["laplace", "quadrature"])
def test_rows_without_weight_or_trials_change_nothing(r_session, clinic, method):
    table = clinic.assign(copies=np.arange(len(clinic)) % 7 % 3)
    table.loc[:9, ["successes", "failures"]] = 0
    formula = "cbind(successes, failures) ~ dose + (1 | patient)"
    case = gamm.case_for(table, formula, family="binomial", method=method, weights="copies")
    outcome = audit_case(case, r_session)
    assert outcome.verdict == "agree", outcome.explain()


def test_a_column_that_only_rows_of_no_trials_set_apart_is_aliased(r_session, clinic):
    table = clinic.copy()
    table.loc[table["arm"] == "high", ["successes", "failures"]] = 0
    formula = "cbind(successes, failures) ~ arm + dose + (1 | patient)"
    outcome = audit_case(gamm.case_for(table, formula, family="binomial"), r_session)
    assert outcome.verdict == "agree", outcome.explain()
    (labels,) = [check.r for check in outcome.checks if check.name == "parametric labels"]
    assert "armhigh" not in labels


def test_a_record_holds_no_cluster_label_and_no_value_of_a_row(r_session, clinic):
    table = clinic.assign(patient="secret-" + clinic["patient"])
    record = gamm.record(gamm.case_for(table, "score ~ s(dose) + (1 | patient)"), r_session)
    text = json.dumps(record) + r_session.transcript.script(1)
    assert "secret" not in text
    assert not [value for value in table[["score", "dose"]].values.flat if f"{value:.7f}" in text]


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("score ~ dose + s(dose) + (1 | patient)", {}, "repeats another term"),
        ("event ~ (1 | patient)", {"family": "binomial", "weights": "precision"}, "not whole"),
        (
            "count ~ (time | patient) + (marker | rater)",
            {"family": "poisson", "method": "pql"},
            "cannot cross",
        ),
        (
            "cbind(count, event) ~ (1 | patient)",
            {"family": "binomial", "method": "pql"},
            "rows of no trials",
        ),
    ],
)
def test_what_r_would_get_wrong_is_a_failed_reference(r_session, clinic, formula, options, cause):
    outcome = audit_case(gamm.case_for(clinic, formula, **options), r_session)
    assert outcome.verdict == "reference-failed"
    assert cause in outcome.finding
