import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import pyimpl
from pyimpl.gamm.results.smooth_test import chi_squared_tail, fractional_wald


@pytest.mark.parametrize("size", [1, 2, 7, 300])
@pytest.mark.parametrize("statistic", [1e-6, 1.0, 30.0, 600.0])
def test_equal_weights_give_chi_squared_and_f(size, statistic):
    weights = np.ones(size)
    chi_squared, f = stats.chi2.sf(statistic, size), stats.f.sf(statistic / size, size, 40)
    assert chi_squared_tail(statistic, weights, np.inf) == pytest.approx(chi_squared, 1e-9, 0)
    assert chi_squared_tail(statistic, weights, 40) == pytest.approx(f, 1e-9, 0)


def test_unequal_weights_match_a_convolution():
    expected, _ = integrate.quad(
        lambda z: 2 * stats.norm.pdf(z) * stats.chi2.sf(9 - 0.3 * z**2, 3), 0, 12, epsabs=1e-12
    )
    assert chi_squared_tail(9, np.array([1, 1, 1, 0.3]), np.inf) == pytest.approx(expected)


def test_a_fractional_rank_joins_the_whole_ranks_on_either_side():
    scores = np.array([1.5, -2.0, 0.7, 3.0])
    for rank, whole in [(2, 2), (2 + 1e-12, 2), (3 - 1e-12, 3), (4, 4)]:
        wald = np.sum(scores[:whole] ** 2)
        expected = wald, stats.chi2.sf(wald, whole)
        assert fractional_wald(scores, rank, np.inf) == pytest.approx(expected, rel=1e-5)


def test_an_unpenalised_smooth_gets_the_classical_f_test(fit_clinic):
    full, reduced = fit_clinic("score ~ arm + s(age, k=5, fx=TRUE)"), fit_clinic("score ~ arm")
    squares = [np.sum(fit.residuals() ** 2) for fit in (reduced, full)]
    f = (squares[0] - squares[1]) / 4 / (squares[1] / 353)
    found = full.smooth_table().loc["s(age)"]
    assert (found["statistic"], found["p_value"]) == pytest.approx((f, stats.f.sf(f, 4, 353)))


def test_the_test_is_free_of_the_response_s_units(fit_clinic):
    terms = "s(dose) + s(hour, bs='cc') + (1 | patient)"
    plain, scaled = fit_clinic(f"score ~ {terms}"), fit_clinic(f"I(1000 * score) ~ {terms}")
    np.testing.assert_allclose(scaled.smooth_table(), plain.smooth_table(), rtol=1e-2)


@pytest.mark.release
@pytest.mark.parametrize("basis", ["tp", "cc"])
def test_a_null_smooth_is_rejected_about_as_often_as_promised(basis):
    random, p_values = np.random.default_rng(0), []
    for _ in range(1000):
        group = np.repeat(np.arange(100), 3)
        y = random.normal(size=100)[group] + random.normal(size=300)
        data = pd.DataFrame({"y": y, "x": random.uniform(size=300), "g": group})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pyimpl.FitWarning)
            fit = pyimpl.fit_gamm(f"y ~ s(x, bs='{basis}') + (1 | g)", data)
        p_values.append(fit.smooth_table().loc["s(x)", "p_value"])
    assert 0.03 < np.mean(np.array(p_values) < 0.05) < 0.08
