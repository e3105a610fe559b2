from dataclasses import replace

from rparity.auditing import judge
from rparity.cases import comparison_for, find_cases, load_case
from rparity.golden import recorded


def test_the_default_fit_s_diagnoses_quote_no_cluster():
    case = load_case(find_cases(["bayes-gaussian"])[0])
    patient = case.table["patient"].astype(str)
    alike = dict(zip(patient.unique()[:2], ["a secret", "A SECRET"], strict=True))
    renamed = replace(case, table=case.table.assign(patient=patient.replace(alike)))
    outcome = judge(renamed, comparison_for("bayes"), recorded(case), live=False)
    notes = " ".join(outcome.comparison.notes)
    assert "Of the default fit: patient has the labels '<label>' and '<label>'" in notes
    assert "secret" not in notes.lower()
