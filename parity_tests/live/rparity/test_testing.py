"""`assert_parity`, with NumPy's least squares against R's lm."""

import json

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
        ({"tolerances": {"params": "loose"}}, InputError, "unknown tolerance 'loose'"),
        ({"tolerances": {"params": "estimate"}}, InputError, "name R's result"),
    ],
)
def test_a_comparison_that_cannot_be_made_never_passes(check, options, error, words):
    with pytest.raises(error, match=words):
        check(live=True, **options)
