"""What must hold of every bundled golden file, whatever its kind."""

import re
from unittest.mock import Mock

import pytest
from pandas.api.types import is_numeric_dtype

from pyimpl.gamm.bayes.native.sampler import why_not_native
from pyimpl.gamm.model import build_model
from rparity.cases import BUNDLED, comparison_for, find_cases, load_case
from rparity.comparisons.gamm.description import model_arguments
from rparity.golden import golden_path, recorded

each_case = pytest.mark.parametrize("path", find_cases(), ids=lambda path: path.stem)

# More labels than this name clusters, not the levels of a fixed factor.
MANY_LABELS = 10

ARGUMENTS = """
echo <- function(...) list(...)
first_arguments <- function(script, rows) {
  calls <- list()
  commandArgs <- function(...) rows
  do.call <- function(name, arguments) calls[[length(calls) + 1]] <<- arguments
  str <- function(value, ...) value
  source(script, local = TRUE, encoding = "UTF-8")
  calls[[1]]
}
"""


def test_no_golden_file_has_lost_its_case():
    goldens = {path.stem for path in BUNDLED.with_name("golden").glob("*.json")}
    assert goldens == {path.stem for path in find_cases()}


@each_case
def test_it_holds_no_cluster_label(path):
    case = load_case(path)
    quoted = set(re.findall(r'"([^"\\]*)\\?"', golden_path(case).read_text(encoding="utf-8")))
    for _, column in case.table.items():
        if not is_numeric_dtype(column) and column.nunique() > MANY_LABELS:
            assert not quoted & {label for label in column.dropna() if isinstance(label, str)}


def test_no_case_needs_pymc_which_a_plain_install_lacks():
    for case in map(load_case, find_cases(["bayes-*"])):
        assert case.estimator.get("sampler") != "pymc", case.name
        assert not why_not_native(build_model(data=case.table, **model_arguments(case.model)))


def leaves(value):
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


@pytest.mark.live
@pytest.mark.release
@each_case
def test_its_script_rebuilds_what_the_adapter_sends(path, r_session, tmp_path):
    """It would not if an adapter reshaped the table in Python, or had changed since recording."""
    case = load_case(path)
    listener = Mock(**{"call.side_effect": InterruptedError})
    with pytest.raises(InterruptedError):
        comparison_for(case.kind).record(case, listener)

    source, script, rows = tmp_path / "source.R", tmp_path / "script.R", tmp_path / "rows.csv"
    source.write_text(ARGUMENTS)
    script.write_text(recorded(case).transcript.script(len(case.table)), encoding="utf-8")
    rows.write_text(case.rows_as_csv(), encoding="utf-8")
    sent = r_session.call([source], "echo", **listener.call.call_args.kwargs)
    rebuilt = r_session.call([source], "first_arguments", script=str(script), rows=str(rows))
    for ours, theirs in zip(leaves(rebuilt), leaves(sent), strict=True):
        # R's reading of a decimal can be one unit off in the last place.
        assert ours == theirs or ours == pytest.approx(theirs, rel=1e-14, nan_ok=True)
