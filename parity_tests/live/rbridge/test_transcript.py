"""The reproducing script, run by R, must rebuild the very arguments that the worker was sent."""

import numpy as np
import pandas as pd
import pytest

from rbridge import RError

pytestmark = pytest.mark.live

SOURCE = """
keep <- function(path, ...) saveRDS(list(...), path)
replay <- function(script, rows, path) {
  sent <- readRDS(path)
  unlink(path)
  commandArgs <- function(...) rows
  source(script, local = TRUE, encoding = "UTF-8")
  all.equal(sent, readRDS(path), tolerance = 1e-15)
}
"""


def test_the_script_rebuilds_the_arguments_without_holding_a_label(r_session, tmp_path):
    source, script, rows = tmp_path / "keep.R", tmp_path / "script.R", tmp_path / "rows.csv"
    source.write_text(SOURCE)
    table = pd.DataFrame(
        {
            'odd "name" \\ é': [0.1, np.nan, 1e-300],
            "clinic": ["st-mary", "Zeal", None],
            "arm": pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True),
            "pair": pd.Categorical([70010, 9871, 70010]),
            "flag": [True, False, True],
        }
    )
    settings = {
        "text": '"); stop("ran\n\x01',
        "limits": [-np.inf, np.nan, 1e-13],
        "matrix": np.arange(6.0).reshape(2, 3),
        "terms": [{"k": 10, "by": None}, []],
    }
    path = str(tmp_path / "arguments.rds")
    r_session.call([source], "keep", path=path, data=table, **settings)
    text = r_session.transcript.script(len(table))
    assert [label for label in ("st-mary", "Zeal", '"mid"', "70010") if label in text] == []
    script.write_text(text, encoding="utf-8")
    table.to_csv(rows, index=False)
    assert r_session.call([source], "replay", script=str(script), rows=str(rows), path=path) is True

    table[1:].to_csv(rows, index=False)
    with pytest.raises(RError, match="the analysis had other rows"):
        r_session.call([source], "replay", script=str(script), rows=str(rows), path=path)
