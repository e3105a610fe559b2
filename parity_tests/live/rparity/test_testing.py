"""`assert_parity`, with NumPy's least squares against R's lm."""

import json
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import rparity
from pyimpl.errors import InputError

pytestmark = pytest.mark.live

SOURCE = """
fit_lm <- function(data, power) {
  fit <- lm(y^power ~ x, data)
  list(params = as.list(coef(fit)), bse = sqrt(diag(vcov(fit))), residuals = resid(fit))
}
"""


def least_squares(data, power):
    params, covariance = np.polyfit(data.x, data.y**power, 1, cov=True)
    # The slope comes first here and last in R.
    labelled = pd.Series(params, ["x", "(Intercept)"])
    return {"params": labelled, "bse": np.sqrt(np.diag(covariance))[::-1]}


@pytest.fixture
def check(tmp_path, line_table, r_session):
    (tmp_path / "lm.R").write_text(SOURCE)
    defaults = {
        "tolerances": {"params": ("estimate", "bse"), "bse": "standard-error"},
        "arguments": {"power": 2},
        "golden": tmp_path / "lm.json",
        "session": r_session,
    }

    def run(estimator=least_squares, **options):
        return rparity.assert_parity(
            estimator, tmp_path / "lm.R", "fit_lm", line_table, **defaults | options
        )

    return run


def test_record_once_and_then_check_without_r(check, tmp_path):
    with pytest.raises(InputError, match="record=True"):
        check()
    assert check(record=True).live
    assert set(json.loads((tmp_path / "lm.json").read_text())["record"]) == {"params", "bse"}
    outcome = check()
    assert (outcome.verdict, outcome.live) == ("agree", False)


def test_the_golden_file_goes_stale_with_the_r_code_or_the_arguments(check, tmp_path):
    check(record=True)
    with pytest.raises(InputError, match="stale"):
        check(arguments={"power": 1})
    (tmp_path / "lm.R").write_text(SOURCE.replace("~ x", "~ 0 + x"))
    with pytest.raises(InputError, match="stale"):
        check()


def test_a_difference_names_its_element_and_still_gets_a_report(check, tmp_path):
    def biased(data, power):
        results = least_squares(data, power)
        results["params"]["x"] *= 1.01
        return results

    with pytest.raises(AssertionError, match=r"optimum layer, with params \[x\]: Python"):
        check(biased, live=True, out=tmp_path / "out")
    assert "fit_lm &lt;- function" in (tmp_path / "out" / "report.html").read_text()
    assert not (tmp_path / "lm.json").exists()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"tolerances": {}}, rparity.ParityError, "Nothing was compared"),
        ({"tolerances": {"aic": "edf"}}, rparity.ParityError, "reference-failed.*'aic'"),
        ({"tolerances": {"residuals": "edf"}}, rparity.ParityError, "lack 'residuals'"),
        ({"arguments": {"weights": np.ones(30)}}, InputError, "'weights' holds rows"),
        ({"arguments": {"new": {"at": pd.DataFrame({"x": [1]})}}}, InputError, "'at' holds rows"),
        ({"golden": "lm.R"}, InputError, "'lm.R' is not a .json file"),
        ({"tolerances": {"params": "loose"}}, InputError, "unknown tolerance 'loose'"),
        ({"tolerances": {"params": "estimate"}}, InputError, "name R's result"),
    ],
)
def test_a_comparison_that_cannot_be_made_never_passes(check, options, error, words):
    with pytest.raises(error, match=words):
        check(live=True, **options)


def test_the_golden_file_goes_stale_with_the_last_digit_of_an_array(check):
    check(record=True, arguments={"power": np.array([2.0])})
    with pytest.raises(InputError, match="stale"):
        check(arguments={"power": np.array([2 + 1e-12])})


@pytest.mark.parametrize("ending", ["", "stop('no ', data$g[2])"])
def test_no_warning_or_error_carries_a_label_into_a_file(check, tmp_path, ending):
    def noisy(data, power):
        warnings.warn(f"{data.g[0]} has one row", stacklevel=1)
        return least_squares(data, power)

    said = f"warning('dropped g', data$g[1]); {ending}\n  fit <-"
    (tmp_path / "lm.R").write_text(SOURCE.replace("  fit <-", said))
    with suppress(rparity.ParityError):
        check(noisy, record=True, out=tmp_path / "out")
    written = [*(tmp_path / "out").iterdir(), *tmp_path.glob("*.json")]
    text = "".join(path.read_text() for path in written)
    assert "dropped g<label>" in text
    assert ("R stopped: no <label>" if ending else "<label> has one row") in text
    assert "patient-" not in text
