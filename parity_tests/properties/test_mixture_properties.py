import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyimpl import DataError, NormalMixture, fit_contaminated_normal, select_mixture
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.sample import build_sample

pytestmark = pytest.mark.filterwarnings("ignore::pyimpl.FitWarning", "error::RuntimeWarning")
examples = settings(max_examples=40, deadline=None)


@st.composite
def samples(draw):
    """Values from a random mixture, perhaps rounded, and perhaps cut with their bounds."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    k, n = draw(st.integers(1, 3)), draw(st.sampled_from([25, 120, 500, 6000]))
    parts = random.uniform(0.2, 1, k), random.normal(0, 3, k), random.uniform(0.5, 2, k)
    bounds = np.round(NormalMixture(*parts).ppf([0.03, 0.98]), 1) if draw(st.booleans()) else None
    values = NormalMixture(*parts, bounds).rvs(n, random)
    return values.round(draw(st.sampled_from([1, 6]))), bounds


def select(values, bounds, orders=3, **options):
    return select_mixture(values, orders, bounds=bounds, keep_outliers=True, **options)


@examples
@given(samples(), st.floats(-1e4, 1e4), st.floats(-6, 6))
def test_a_change_of_origin_and_unit_carries_through(sample, shift, log_scale):
    values, bounds = sample
    scale = 10**log_scale
    before = select(values, bounds)
    after = select((values + shift) * scale, None if bounds is None else (bounds + shift) * scale)
    assert after.orders == before.orders
    if before.converged:
        assert after.best.llf + len(values) * np.log(scale) == pytest.approx(
            before.best.llf, abs=1e-5
        )
        restored = after.best.parameters / [1, scale, scale] - [0, shift, 0]
        errors = before.best.standard_errors.to_numpy()
        assert (np.abs(restored - before.best.parameters) <= 0.01 * errors).all()


@examples
@given(samples(), st.integers(0, 100))
def test_order_of_the_rows_and_frequency_tables_change_nothing(sample, seed):
    values, bounds = sample
    distinct, counts = np.unique(values, return_counts=True)
    expected = select(values, bounds).summary()
    assert select(np.random.default_rng(seed).permutation(values), bounds).summary() == expected
    assert select(distinct[::-1], bounds, weights=counts[::-1]).summary() == expected


@examples
@given(samples())
def test_the_likelihood_never_falls_and_each_fit_is_what_it_says(sample):
    values, bounds = sample
    selection = select(values, bounds, 6)
    likelihood = Likelihood(build_sample(values, bounds=bounds, keep_outliers=True))
    assert selection.table["loglik"].is_monotonic_increasing
    assert (selection.table["aic"] <= selection.table["flic"]).all()
    assert (selection.table["flic"] <= selection.table["bic"]).all()
    for k, fit in selection.fits.items():
        assert fit.k == k
        assert fit.llf == pytest.approx(fit.logpdf(values).sum(), abs=1e-6)
        assert fit.diagnoses or likelihood.admits(likelihood.theta_of(fit))


@examples
@given(st.floats(allow_nan=False), st.integers(0, 200))
def test_constant_samples_get_a_clear_error(value, n):
    with pytest.raises(DataError, match=r"constant|Too few|too large"):
        select_mixture([value] * n)


@examples
@given(st.lists(st.floats(-1e6, 1e6), max_size=9))
def test_tiny_samples_get_a_clear_error(values):
    with pytest.raises(DataError, match="Too few"):
        select_mixture(values)


@settings(max_examples=150, deadline=None)
@given(st.lists(st.floats(-1e9, 1e9) | st.integers(-3, 3), min_size=10, max_size=60), st.booleans())
def test_any_numbers_give_a_finite_fit_or_a_clear_error(values, keep):
    try:
        selection = select_mixture(values, 3, keep_outliers=keep)
        contaminated = fit_contaminated_normal(values, keep_outliers=keep)
    except DataError:
        return
    assert np.isfinite(selection.table).all(axis=None)
    assert np.isfinite(contaminated.llf)
    assert f"{len(values)} values" in selection.summary()
