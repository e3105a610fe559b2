import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline

from pyimpl.errors import DataError
from pyimpl.smooths import mixed_model_basis
from pyimpl.smooths.cubic import cyclic_basis, natural_basis
from pyimpl.smooths.thin_plate import thin_plate_basis

X = np.random.default_rng(3).gamma(3, size=300)
each_basis = pytest.mark.parametrize("basis", ["tp", "cr", "cc"])


@pytest.mark.parametrize(
    ("build", "ends"), [(natural_basis, "natural"), (cyclic_basis, "periodic")]
)
def test_cubic_bases_are_scipys_interpolating_splines(build, ends):
    spline = build(np.sort(X), 7, None)
    expected = CubicSpline(spline.knots, spline.values, bc_type=ends)
    assert_allclose(spline.evaluate(X), expected(X), atol=1e-12)


def test_the_thin_plate_basis_spans_what_the_dense_eigenvectors_give():
    x = np.sort(X)
    kernel = np.abs(x[:, None] - x) ** 3
    values, vectors = np.linalg.eigh(kernel)
    leading = vectors[:, np.argsort(np.abs(values))[-12:]]
    free = np.linalg.svd(np.c_[np.ones(300), x].T @ leading)[2][2:].T
    expected = kernel @ leading @ free
    ours = thin_plate_basis(x, 12, None, 0.0).evaluate(x)
    assert_allclose(ours @ np.linalg.lstsq(ours, expected)[0], expected, atol=1e-8)


@each_basis
def test_functions_are_centred_and_their_penalty_is_a_multiple_of_the_identity(basis):
    spline, unpenalised = mixed_model_basis(X, basis, 8, None, centred=True)
    assert_allclose(spline.evaluate(X).mean(axis=0), 0, atol=1e-12)
    grid = np.linspace(X.min(), X.max(), 20_001)
    bends = np.diff(spline.evaluate(grid), 2, axis=0)
    roughness = bends.T @ bends
    expected = np.diag(np.arange(spline.size) >= unpenalised)
    assert_allclose(roughness / roughness[-1, -1], expected, atol=2e-3)


@each_basis
def test_row_order_changes_no_digit_and_units_change_only_rounding(basis):
    x = np.random.default_rng(5).normal(size=2500)

    def columns(values, at):
        return mixed_model_basis(values, basis, 10, None, centred=True)[0].evaluate(at)

    assert_array_equal(columns(x[::-1], x), columns(x, x))
    assert_allclose(columns(1e6 * x + 1e9, 1e6 * x + 1e9), columns(x, x), atol=1e-7)


def test_extrapolation_is_unharmed_by_end_values_that_differ_only_by_rounding():
    tied = np.r_[0.3, 0.3, np.linspace(0.6, 2, 30) ** 1.5]
    nearly = np.r_[0.3, 0.1 + 0.2, tied[2:]]
    knots = np.r_[0.3, 0.3 + 1e-9, tied[2:]]
    at = np.array([-1.0, -9.0])
    expected = mixed_model_basis(tied, "tp", 6, knots, centred=True)[0].evaluate(at)
    found = mixed_model_basis(nearly, "tp", 6, None, centred=True)[0].evaluate(at)
    assert_allclose(found, expected, rtol=1e-6)


def test_a_wild_outlier_is_refused_rather_than_fitted_with_noise():
    with pytest.raises(DataError, match="too unevenly spread"):
        mixed_model_basis(np.r_[X, 1e8], "tp", 10, None, centred=True)
