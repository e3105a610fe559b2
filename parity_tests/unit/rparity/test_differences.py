"""How narrowly a known difference excuses, and the verdicts that follow."""

import pandas as pd
import pytest

from rbridge import Transcript
from rparity.auditing import Audit
from rparity.cases import Case, find_cases
from rparity.comparison import Comparison, Evidence, Layer, Quantity
from rparity.differences import KnownDifference, excuse, register
from rparity.tolerances import measure
from rparity.verdicts import Outcome

LAYERS = {
    "curve columns": Layer.DESIGN,
    "objective at R's optimum": Layer.OBJECTIVE,
    "curve s(x)[1]": Layer.OPTIMUM,
    "standard errors": Layer.INFERENCE,
}


@pytest.fixture
def judged(monkeypatch):
    entry = KnownDifference("Why.", "all", ["curve *"], ["objective at *"], seen_in=["one"])
    monkeypatch.setitem(register(), "early", entry)

    def outcome(wrong=(), holds=True, absent=(), name="one"):
        checks = [
            measure(Quantity(layer, quantity, quantity in wrong, 0, "exact"))
            for quantity, layer in LAYERS.items()
            if quantity not in absent
        ]
        evidence = [Evidence("early", holds, "So it seems.")]
        case = Case(name, "any", pd.DataFrame())
        return Outcome(
            case, False, Transcript(), excuse(checks, evidence), Comparison((), evidence)
        )

    return outcome


@pytest.mark.parametrize(
    ("circumstances", "verdict", "layer"),
    [
        ({}, "agree", None),
        ({"wrong": ["curve s(x)[1]"]}, "explained", Layer.OPTIMUM),
        ({"wrong": ["curve s(x)[1]"], "holds": False}, "differ", Layer.OPTIMUM),
        ({"wrong": ["curve s(x)[1]", "standard errors"]}, "differ", Layer.INFERENCE),
        ({"wrong": ["curve s(x)[1]", "objective at R's optimum"]}, "differ", Layer.OBJECTIVE),
        (
            {"wrong": ["curve s(x)[1]"], "absent": ["objective at R's optimum"]},
            "differ",
            Layer.OPTIMUM,
        ),
        ({"wrong": ["curve columns"]}, "differ", Layer.DESIGN),
        ({"absent": list(LAYERS)}, "differ", None),
    ],
)
def test_verdicts(judged, circumstances, verdict, layer):
    outcome = judged(**circumstances)
    assert (outcome.verdict, outcome.first_layer) == (verdict, layer)


def test_one_entry_cannot_excuse_what_another_rests_on(judged, monkeypatch):
    resting = KnownDifference("Why.", "all", ["curve *"], ["standard errors"])
    monkeypatch.setitem(register(), "resting", resting)
    monkeypatch.setitem(register(), "other", KnownDifference("Why.", "all", ["standard errors"]))
    checks = judged(wrong=["curve s(x)[1]", "standard errors"], holds=False).checks

    def excuses(*names):
        evidence = [Evidence(name, True, "") for name in names]
        return [check.excused_by for check in excuse(checks, evidence) if not check.passes]

    assert excuses("resting") == ["resting", None]
    assert excuses("resting", "other") == [None, "other"]


def test_an_entry_lapses_only_when_its_own_cases_ran_and_none_showed_it(judged):
    def lapsed(*outcomes):
        return Audit(outcomes).lapsed_differences

    assert lapsed(judged(holds=False)) == ["early"]
    assert lapsed(judged(holds=False, name="other")) == []
    assert lapsed(judged(holds=False), judged(name="other")) == []


def test_a_difference_outranks_a_failed_reference_in_the_exit_status(judged):
    failed = Outcome(judged().case, True, Transcript(), r_error="R stopped.")
    assert Audit([judged(), failed]).status == 3
    assert Audit([judged(wrong=["standard errors"]), failed]).status == 1


def test_each_entry_of_the_register_is_narrow_and_names_real_cases():
    cases = {path.stem for path in find_cases()}
    for name, entry in register().items():
        assert set(entry.seen_in) <= cases, name
        assert "*" not in entry.excuses, name
        assert entry.requires or not entry.excuses, name
