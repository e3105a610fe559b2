import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyimpl
from pyimpl import FitWarning, InputError, NormalMixture, fit_mixture, select_mixture
from pyimpl.mixture.criteria import FLIC_NOTE, flic_penalty, within_share
from pyimpl.studies.mixture_designs import BOUNDS, DESIGNS, draw_design, heap_on_ounces

TWO = NormalMixture([0.3, 0.7], [0, 4], [1, 1.5]).rvs(600, 1)


@pytest.fixture(scope="module")
def cut():
    with pytest.warns(FitWarning, match="look cut off.*k = 2, against"):
        return select_mixture(draw_design("A", 100_000, 0).round())


def test_one_component_is_the_normal():
    fit = fit_mixture(TWO, 1)
    np.testing.assert_allclose(fit.params, [1, TWO.mean(), TWO.std()])
    np.testing.assert_allclose(fit.bse, [0, TWO.std() / 600**0.5, TWO.std() / 1200**0.5])
    assert fit.llf == pytest.approx(stats.norm.logpdf(TWO, TWO.mean(), TWO.std()).sum())
    assert fit.bic == pytest.approx(2 * np.log(600) - 2 * fit.llf)
    limits = fit.conf_int().to_numpy()
    np.testing.assert_allclose(limits[0], 1)
    np.testing.assert_allclose(limits[1], stats.norm.interval(0.95, TWO.mean(), fit.bse.iloc[1]))


def test_a_fit_is_the_selection_s_fit_of_that_order():
    selection = select_mixture(TWO, 5)
    assert selection.k == 2
    assert list(selection.table) == ["loglik", "df", "aic", "bic", "flic"]
    pd.testing.assert_frame_equal(fit_mixture(TWO, 3).components, selection.fits[3].components)
    assert FLIC_NOTE in selection.summary()


def test_a_start_decides_which_optimum_is_reached():
    x = NormalMixture([1, 1, 1], [-8, 0, 8], [1, 1, 1]).rvs(600, 2)
    for side in (-1, 1):
        start = NormalMixture([1, 2], [8 * side, -4 * side], [1, 4])
        fit = fit_mixture(x, 2, start=start)
        assert fit.means[fit.sds.argmin()] == pytest.approx(8 * side, abs=0.3)


def test_bounds_recover_the_proportions_before_truncation():
    truth = NormalMixture([0.5, 0.5], [0, 5], [1, 1], (0, None))
    fit = fit_mixture(truth.rvs(50_000, 3), 2, bounds=(0, None))
    assert (np.abs(fit.parameters - truth.parameters) < 4 * fit.standard_errors.to_numpy()).all()
    assert fit.components["proportion_within"][1] == pytest.approx(1 / 3, abs=0.01)
    assert "before truncation" in fit.summary()


def test_cut_data_keep_their_fit_with_the_truncated_order_beside_it(cut):
    assert cut.k > 2
    assert not cut.best.is_truncated
    assert cut.truncated.k == 2
    assert "look cut off" in cut.summary()
    assert select_mixture(draw_design("A", 100_000, 0, bounds=None)).truncated is None


def test_heaps_are_not_components_but_a_true_spike_is():
    heaped = select_mixture(heap_on_ounces(DESIGNS["A"].rvs(30_000, 4), seed=5))
    assert heaped.k == 2
    assert min(fit.sds.min() for fit in heaped.ordered_fits) > 8
    truth = NormalMixture([0.95, 0.05], [0, 0.7], [1, 0.05])
    x = truth.rvs(1000, 6)
    from_the_truth = fit_mixture(x, 2, start=truth).parameters
    np.testing.assert_allclose(select_mixture(x).best.parameters, from_the_truth, atol=1e-5)


def test_far_clusters_of_unequal_width_survive_condensing():
    truth = NormalMixture([0.6, 0.3, 0.1], [0, 1e3, 1e6], [0.01, 5, 1e3])
    fit = select_mixture(truth.rvs(20_000, 7), 4, "bic").best
    np.testing.assert_allclose(fit.sds, truth.sds, rtol=0.06)


def test_an_order_with_no_admissible_gain_repeats_the_one_below():
    x = stats.norm.ppf(np.arange(1, 200) / 200).round()
    with pytest.warns(FitWarning, match="No admissible fit of 5"):
        fit = fit_mixture(x, 5)
    assert fit.k == 5
    assert fit.llf == select_mixture(x, 4).fits[4].llf
    assert fit.logpdf(x).sum() == pytest.approx(fit.llf)
    assert fit.bse.isna().all()


def test_a_truncated_normal_with_no_maximum_says_so():
    with pytest.warns(FitWarning) as caught:
        fit = fit_mixture(np.random.default_rng(8).beta(0.5, 3, 500), 1, bounds=(0, None))
    assert not fit.converged
    assert "beyond the bounds" in str(caught[0].message)


def test_doubts_about_the_order_are_named():
    assert [d.name for d in select_mixture(TWO, 2).diagnoses] == ["order-at-limit"]
    apart = NormalMixture([1, 1], [0, 30], [1, 1])
    for selection in (select_mixture(apart.rvs(300, seed), 4) for seed in range(6)):
        disagree = selection.orders["flic"] != selection.orders["bic"]
        assert ("FLIC prefers" in selection.summary()) == disagree


def test_flic_s_penalty_rises_from_aic_s_toward_bic_s():
    penalties = [flic_penalty(50_000, share) for share in (0, 0.3, 0.6, 1)]
    assert penalties[0] == 2
    assert penalties == sorted(penalties)
    assert np.log(50_000) - 1e-4 < penalties[-1] < np.log(50_000)
    assert within_share(NormalMixture([1, 1], [-2, 2], [1, 1])) == pytest.approx(1 / 5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_mixture(TWO, 0), "k=0"),
        (lambda: fit_mixture(TWO, 2.5), "k=2.5"),
        (lambda: fit_mixture(TWO[:11], 4), "at most 3"),
        (lambda: fit_mixture(TWO, 2, start=DESIGNS["C"]), "of 2 components"),
        (lambda: select_mixture(TWO, 500), "at most 30"),
        (lambda: select_mixture(TWO, criterion="dic"), "no criterion 'dic'"),
        (lambda: fit_mixture(TWO, 1).conf_int(95), "alpha is 95"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_saved_results_load_exactly(cut, tmp_path):
    for result in (cut, cut.truncated.best):
        result.save(tmp_path / "saved")
        assert pyimpl.load(tmp_path / "saved").summary() == result.summary()
    loaded = pyimpl.load(tmp_path / "saved")
    assert loaded.bounds == result.bounds
    np.testing.assert_array_equal(loaded.rvs(5, 1), result.rvs(5, 1))
    np.testing.assert_array_equal(loaded.covariance, result.covariance)


def test_the_plot_draws_each_component_and_their_sum():
    fit = fit_mixture(pd.Series(TWO, name=r"$\cost$"), 2)
    figure = fit.plot()
    figure.draw_without_rendering()
    first, second, total = (line.get_ydata() for line in figure.axes[0].lines)
    np.testing.assert_allclose(first + second, total)


@pytest.mark.release
def test_design_a_given_its_bounds_has_two_components():
    orders = [select_mixture(draw_design("A", 100_000, s), bounds=BOUNDS).k for s in range(25)]
    assert orders.count(2) >= 24


@pytest.mark.release
@pytest.mark.filterwarnings("ignore::pyimpl.FitWarning")
def test_how_weights_are_recorded_leaves_the_order():
    same = []
    for seed in range(25):
        exact = draw_design("C", 50_000, seed)
        k = select_mixture(exact).k
        written = (exact.round(), heap_on_ounces(exact, seed=seed + 25), exact / 1000)
        same.append([select_mixture(values).k == k for values in written])
    assert np.sum(same, axis=0).min() >= 24


def test_a_bound_on_a_rounded_value_is_diagnosed_with_the_bound_that_mends_it():
    weeks = np.random.default_rng(0).normal(39.5, 1.5, 20_000).round()
    term = weeks[(weeks >= 37) & (weeks <= 42)]
    with pytest.warns(FitWarning, match="give that bound as 36.5"):
        select_mixture(term, 2, bounds=(37, 42.5))
    mended = fit_mixture(term, 1, bounds=(36.5, 42.5))
    assert not mended.diagnoses
    assert mended.components["sd"].item() == pytest.approx(1.5, abs=0.06)
