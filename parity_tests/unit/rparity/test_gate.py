import copy
import json

import pytest

from pyimpl.errors import InputError
from rparity.gate import changelog, changes_since, read_baseline

OLD = {
    "version": 1,
    "tolerances": {"edf": {"reason": "", "absolute": 0.01}},
    "cases": [
        {
            "name": "twins",
            "verdict": "explained",
            "hashes": {"case": "a", "data": "b"},
            "quantities": [
                {
                    "name": "edf",
                    "tolerance": "edf",
                    "labels": ["s(x)", "s(z)", "s(w)"],
                    "python": [2.0, 3.0, "nan"],
                    "allowed": [0.01, 0.01, 0.01],
                    "share": 0.5,
                    "excused_by": None,
                },
                {
                    "name": "k",
                    "tolerance": "exact",
                    "labels": [],
                    "python": [4],
                    "allowed": [0],
                    "share": "inf",
                    "excused_by": "higher",
                },
            ],
        }
    ],
}


def changes(place, **values):
    new = copy.deepcopy(OLD)
    case = new["cases"][0]
    edf, k = case["quantities"]
    places = {"audit": new, "tolerance": new["tolerances"]["edf"], "case": case, "edf": edf, "k": k}
    places[place].update(values)
    return changes_since(OLD, new)


@pytest.mark.parametrize(
    ("place", "values", "words"),
    [
        ("audit", {"cases": []}, "the case is gone"),
        ("case", {"verdict": "differ"}, "`explained` became `differ`"),
        ("case", {"verdict": "reference-failed", "quantities": []}, "became `reference-failed`"),
        ("tolerance", {"absolute": 0.02}, "widened from 0.01 absolute to 0.02 absolute"),
        ("tolerance", {"absolute": 0.001, "relative": 0.1}, "widened"),
        ("tolerance", {"one_sided": True}, "widened"),
        ("edf", {"python": [2.0, 2.97, "nan"]}, "moved at `s(z)` from 3 to 2.97, 3.0 times"),
        ("edf", {"python": ["nan", 3.0, "nan"]}, "moved at `s(x)` from 2 to nan"),
        ("edf", {"python": [2.0]}, "went from 3 values to 1"),
        ("edf", {"tolerance": "lax", "allowed": [0.01, 1, 0.01]}, "to the wider `lax`"),
        ("edf", {"allowed": [0.1, 0.1, 0.01]}, "`edf` is allowed over 1.5 times the gap"),
        ("edf", {"share": 9.0, "excused_by": "early"}, "now needs the excuse `early`"),
        ("edf", {"name": "other"}, "`edf` is no longer compared"),
        ("k", {"python": [3]}, "`k` moved from 4 to 3"),
    ],
)
def test_what_fails_the_gate(place, values, words):
    (change,) = changes(place, **values)
    assert change.blocks
    assert words in change.text


@pytest.mark.parametrize(
    ("place", "values", "count"),
    [
        ("edf", {"python": [2.009, 2.991, "nan"]}, 0),
        ("edf", {"allowed": [0.012, 0.012, 0.02]}, 0),
        ("k", {"share": 0.0, "excused_by": None}, 0),
        ("case", {"verdict": "agree"}, 1),
        ("case", {"hashes": {"case": "a", "data": "c"}}, 1),
        ("tolerance", {"absolute": 0.001}, 1),
        ("audit", {"cases": [*OLD["cases"], {**OLD["cases"][0], "name": "new"}]}, 1),
    ],
)
def test_what_passes_it(place, values, count):
    assert [change.blocks for change in changes(place, **values)] == [False] * count


def test_the_changes_read_as_a_changelog():
    assert changelog(changes("case", verdict="agree") + changes("audit", cases=[])) == (
        "### Fails the release gate\n\n- `twins`: the case is gone.\n\n"
        "### Other changes\n\n- `twins`: `explained` became `agree`."
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not JSON"),
        ("[]", "not an audit.json"),
        ('{"version": 1, "record": {}}', "not a whole audit.json"),
        (json.dumps({**OLD, "version": 2}), "upgrade rparity"),
    ],
)
def test_a_bad_baseline_is_refused(tmp_path, text, words):
    (tmp_path / "old.json").write_text(text)
    with pytest.raises(InputError, match=words):
        read_baseline(tmp_path / "old.json")
