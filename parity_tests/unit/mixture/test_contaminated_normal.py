import numpy as np
import pytest
from scipy import stats

from pyimpl import InputError, fit_contaminated_normal, select_mixture
from pyimpl.studies.mixture_designs import BOUNDS, draw_design

EDGES = np.arange(500, 5501, 200)


def test_an_exact_table_gives_back_its_model():
    residual = np.zeros(25)
    residual[:6], residual[-1] = [0.004, 0.003, 0.003, 0.004, 0.005, 0.006], 0.001
    normal = np.diff(stats.norm.cdf(EDGES, 3168, 488))
    counts = np.round(1e7 * (0.974 * normal / normal.sum() + residual))
    fit = fit_contaminated_normal(EDGES[:-1] + 50, 200, weights=counts, bounds=BOUNDS)
    assert (fit.thresholds, fit.df, fit.converged) == ((1700, 5300), 9, True)
    np.testing.assert_allclose([fit.mean, fit.sd], [3168, 488], atol=0.01)
    np.testing.assert_allclose(fit.proportions, [0.025, 0.974, 0.001], atol=1e-6)
    x = np.arange(500.5, 5500)
    assert fit.pdf(x).sum() == pytest.approx(1, abs=1e-6)


def test_a_normal_has_no_residual():
    fit = fit_contaminated_normal(np.random.default_rng(1).normal(10, 2, 5000))
    assert list(fit.proportions) == [0, 1, 0]
    assert fit.summary().count("none") == 2


def test_the_default_bins_are_the_paper_s_in_any_unit():
    grams = draw_design("C", 20_000, 2).round()
    in_grams, in_kilograms = fit_contaminated_normal(grams), fit_contaminated_normal(grams / 1000)
    np.testing.assert_array_equal(in_grams.histogram.edges[:4], EDGES[:4])
    assert in_kilograms.llf == pytest.approx(in_grams.llf, abs=1e-6)
    assert in_kilograms.sd == pytest.approx(in_grams.sd / 1000)


def test_the_comparison_shows_three_models_and_both_tails():
    grams = draw_design("C", 20_000, 3, bounds=None)
    figure = fit_contaminated_normal(grams).plot_against(select_mixture(grams, 4))
    panels = {axes.get_title(): axes for axes in figure.axes}
    assert panels["Lower tail"].get_xlim()[1] < 2000 < 4000 < panels["Upper tail"].get_xlim()[0]
    assert [len(axes.lines) for axes in figure.axes] == [3] * 4


@pytest.mark.parametrize(("width", "message"), [(0, "positive"), (1, "gives 4"), (4000, "gives 2")])
def test_unusable_bins(width, message):
    with pytest.raises(InputError, match=message):
        fit_contaminated_normal(draw_design("A", 5000), width)
