import pandas as pd
import pytest

from rbridge.privacy import hide_labels

TABLE = pd.DataFrame(
    {
        "ward": ["St Mary (a+b)", "St Mary", "a", None],
        "pair": pd.Categorical([1, 17, 880123, 2]),
        "grams": [300, 25, 1000, 3],
    }
)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("no rows in St Mary (a+b).", "no rows in <label>."),
        ("dropping wardSt Mary and pair880123", "dropping ward<label> and pair<label>"),
        ("factor pair has new levels 17, 2", "factor pair has new levels <label>, <label>"),
        ("in St Mary:880123", "in <label>:<label>"),
        ("cannot find '17'", "cannot find '<label>'"),
        ("a gradient of 0.17 in component 1 after 1000 passes", None),
        ("the level is 0.17, 1.2 or 170", None),
    ],
)
def test_labels_are_hidden_and_other_text_is_kept(message, shown):
    assert hide_labels(message, [TABLE]) == (shown or message)
