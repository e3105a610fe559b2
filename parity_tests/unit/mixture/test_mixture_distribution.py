import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from pyimpl import InputError, NormalMixture


@pytest.fixture(params=[None, (-1.0, 4.0), (9.0, None)])
def mixture(request):
    return NormalMixture([0.7, 0.3], [3, 0], [1, 2], request.param)


def test_the_distribution_function_integrates_the_density(mixture):
    start, x = max(mixture.bounds[0], -20), mixture.ppf(0.6)
    assert integrate.quad(mixture.pdf, start, x)[0] == pytest.approx(0.6)
    assert mixture.cdf(x) + mixture.sf(x) == pytest.approx(1)
    assert mixture.component_pdf(x).sum() == pytest.approx(mixture.pdf(x))


def test_quantiles_invert_it_to_the_ends(mixture):
    q = np.array([1e-6, 0.2, 0.5, 0.99])
    np.testing.assert_allclose(mixture.cdf(mixture.ppf(q)), q, rtol=1e-6)
    assert tuple(mixture.ppf([0, 1])) == mixture.bounds
    assert np.isnan(mixture.ppf(np.nan))


def test_draws_follow_it(mixture):
    draws = mixture.rvs(20_000, seed=1)
    assert stats.kstest(draws, mixture.cdf).statistic < 0.015
    np.testing.assert_array_equal(draws, mixture.rvs(20_000, seed=1))


def test_nothing_lies_beyond_the_bounds():
    cut = NormalMixture([0.5, 0.5], [0, 10], [1, 1], (0, 20))
    assert (cut.pdf(-1), cut.cdf(-1), cut.cdf(21)) == (0, 0, 1)
    np.testing.assert_allclose(cut.components["proportion_within"], [1 / 3, 2 / 3])


def test_membership_is_bayes_rule_and_keeps_the_index():
    mixture = NormalMixture([0.75, 0.25], [2, 0], [1, 1])
    table = mixture.membership(pd.Series([1.0, 500.0, np.nan], index=list("abc")))
    np.testing.assert_allclose(table, [[0.25, 0.75], [0, 1], [np.nan, np.nan]], atol=1e-12)
    assert list(table.index) == list("abc")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NormalMixture([1], [0], [-1]), "positive SD"),
        (lambda: NormalMixture([1, 1], [0], [1]), "do not make a mixture"),
        (lambda: NormalMixture([1], [0], [1], (5, 2)), "5 and 2 do not rise"),
        (lambda: NormalMixture([1], [0], [1], 5), "not two numbers"),
        (lambda: NormalMixture([1], [0], [1]).ppf(50), "50 is not between"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(InputError, match=message):
        make()
