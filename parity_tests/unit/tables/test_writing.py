import pandas as pd

from rparity.tables import csv_text


def test_text_cannot_run_as_a_formula_and_numbers_stay_numbers():
    frame = pd.DataFrame(
        {"=a": pd.Categorical(["+1", "x;=2", None]), "b": [-0.1, 2.0, None]},
        index=pd.Index(["@c", " -d", "e"], name="term"),
    )
    assert csv_text(frame, index=True) == "term,'=a,b\n'@c,'+1,-0.1\n' -d,x;'=2,2.0\ne,,\n"
