"""Votes, pooled intervals and the bootstrap test."""

import itertools

import numpy as np
import pandas as pd
import pytest

from pyimpl import (
    FitWarning,
    InputError,
    NormalMixture,
    bootstrap_mixture_order,
    fit_mixture,
    resample_mixture,
)
from pyimpl.mixture.pooling import (
    Match,
    overlap_multiplier,
    pool,
    pool_by_rising_mean,
    pooled_interval,
)
from pyimpl.studies.mixture_designs import BOUNDS, DESIGNS, draw_design

# Table 2 of Charnigo et al. (2010): mean, SD, bias, lower, upper.
TABLE_2 = np.array([
    [0.007, 0.001, 0.001, 0.005, 0.010], [0.182, 0.039, 0.041, 0.092, 0.272],
    [0.758, 0.037, 0.032, 0.681, 0.836], [0.052, 0.008, 0.009, 0.033, 0.071],
    [832, 46, 34, 741, 924], [2772, 103, 80, 2565, 2979],
    [3170, 7, 9, 3152, 3187], [3804, 25, 38, 3735, 3873],
    [210, 28, 30, 146, 274], [740, 23, 23, 688, 792],
    [417, 10, 7, 398, 436], [413, 38, 46, 321, 506],
])  # fmt: skip
TRUTH = NormalMixture([0.3, 0.7], [0, 4], [1, 1.5])
VALUES = TRUTH.rvs(6000, 1).round(1)


def test_the_paper_s_intervals_follow_from_its_means_sds_and_biases():
    mean, sd, bias, *printed = TABLE_2.T
    last_digit = np.repeat([0.001, 1, 1], 4)
    limits = pooled_interval([mean], sd, bias, 25, 50_000 / 202_849)
    # Half a digit each for the mean, the bias and the limit, and the SD's half times C/√N = 1.24.
    assert (np.abs(np.subtract(limits, printed)) <= 2.13 * last_digit).all()
    assert overlap_multiplier(25, 0.05, base=1) == pytest.approx(1.315, abs=5e-4)
    assert overlap_multiplier(25, 0) == pytest.approx(overlap_multiplier(25, 1e-9)) == 2.5


def test_components_with_the_same_mean_are_matched_by_their_shape():
    fits = [NormalMixture([0.4, 0.6], [shift, -shift], [1, 3]) for shift in (-0.1, 0.05, 0.2)]
    drifts = itertools.cycle([0.1, -0.3])

    def refit(pooled):
        return NormalMixture(pooled.proportions, pooled.means + next(drifts), pooled.sds)

    pooled = pool(fits, 0.1, refit)
    np.testing.assert_allclose(pooled.parameters, [[0.6, -0.05, 3], [0.4, 0.05, 1]])
    reach = 0.18 + overlap_multiplier(3, 0.1) * 0.15 / np.sqrt(3)
    expected = [-0.05, -0.05, 0.15, 0.18, -0.05 - reach, -0.05 + reach]
    np.testing.assert_allclose(pooled.table.loc[(1, "mean")], expected)
    assert (pooled.left_out, pooled.diagnoses) == (0, ())


def test_samples_at_one_optimum_give_the_paper_s_table():
    fits = [fit_mixture(part, 2) for part in VALUES.reshape(6, -1)]
    ours, theirs = (way(fits, 0.2, lambda _: fits[0]).table for way in (pool, pool_by_rising_mean))
    pd.testing.assert_frame_equal(ours, theirs)


def test_another_optimum_widens_the_intervals_and_leaves_the_estimate():
    stray = NormalMixture([0.01, 0.99], [-8, 3], [0.3, 2.4])
    assert not Match(TRUTH, stray).same_optimum
    pooled = pool([TRUTH, stray, TRUTH, TRUTH], 0, lambda pooled: pooled)
    np.testing.assert_allclose(pooled.parameters, TRUTH.parameters)
    # The first means are 0, −8, 0 and 0, so the reach is 2.5 · 4 / √4 beyond −2 and beyond 0.
    np.testing.assert_allclose(pooled.table.loc[(1, "mean")], [0, -2, 4, 0, -7, 5], atol=1e-12)
    assert pooled.same_optimum.tolist() == [True, False, True, True]
    assert "that of 3 of 4 samples" in " ".join(pooled.summary().split())


def test_samples_that_all_disagree_still_give_intervals():
    other = NormalMixture([0.01, 0.99], [-9, 3], [0.3, 2.4])
    limits = pool([TRUTH, other], 0.1, lambda pooled: pooled).conf_int()
    for mixture in (TRUTH, other):
        assert pd.Series(mixture.parameters.ravel(), limits.index).between(*limits.T.values).all()


def test_intervals_cover_a_design_with_competing_optima():
    covered = []
    for seed in range(6):
        population = draw_design("C", 80_000, seed, bounds=None).round(-1)
        pooled = resample_mixture(population, 4, size=20_000, seed=seed).pooled(4)
        assert pooled.left_out > 5
        lower, upper = pooled.conf_int().to_numpy().T
        truth = DESIGNS["C"].parameters.ravel()
        covered.append((lower <= truth) & (truth <= upper))
    assert np.mean(covered) >= 0.9


def test_pooling_values_that_look_cut_off_says_so():
    grams = draw_design("A", 40_000).round(-1)
    with pytest.warns(FitWarning, match="cut off, and the intervals do not allow"):
        assert resample_mixture(grams, 2, samples=3).pooled().diagnoses[0].name == "looks-cut-off"
    assert not resample_mixture(grams, 2, samples=3, bounds=BOUNDS).pooled().diagnoses


def test_votes_and_the_pooled_fit():
    resampling = resample_mixture(VALUES, 3, "bic", samples=8)
    assert (resampling.size, resampling.k) == (3000, 2)
    assert list(resampling.votes.sum()) == [8, 8, 8]
    table, direct = resampling.pooled().table, fit_mixture(VALUES, 2)
    assert (np.abs(table["estimate"] - direct.params) < 1.5 * direct.bse).all()
    assert direct.params.between(table["lower"], table["upper"]).all()
    pd.testing.assert_frame_equal(resampling.pooled_by_order()[2].table, table)


def test_no_record_is_drawn_twice():
    values = np.arange(11.0)
    fits = resample_mixture(values, 1, samples=20, size=10).fits
    left_out = [values.sum() - 10 * fit.means[0] for (fit,) in fits]
    assert set(np.round(left_out, 8)) <= set(values)
    assert len(set(np.round(left_out))) > 3


def test_the_bootstrap_stops_at_the_first_order_that_it_keeps():
    test = bootstrap_mixture_order(VALUES[:300], 4, replicates=39)
    assert (test.k, test.simulated.shape) == (2, (2, 39))
    assert test.table["p_value"][1] == 1 / 40
    gain = fit_mixture(VALUES[:300], 2).llf - fit_mixture(VALUES[:300], 1).llf
    assert test.table["statistic"][1] == pytest.approx(2 * gain)
    assert (test.simulated >= 0).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bootstrap_mixture_order(VALUES, replicates=10), "at least 19"),
        (lambda: bootstrap_mixture_order(VALUES, 1), "2 or more"),
        (lambda: resample_mixture(VALUES, size=6000), "smaller size"),
        (lambda: resample_mixture(VALUES, samples=1), "samples=1"),
        (lambda: resample_mixture(VALUES, seed=None), "seed=None"),
        (lambda: bootstrap_mixture_order(VALUES, jobs=0), "jobs=0"),
        (lambda: resample_mixture(VALUES, 2, samples=2).pooled(3), "only 1 to 2"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.release
def test_processes_do_not_change_the_result():
    alone, shared = (
        bootstrap_mixture_order(VALUES[:200], 2, replicates=19, jobs=j) for j in (1, 2)
    )
    np.testing.assert_array_equal(alone.simulated, shared.simulated)


@pytest.mark.release
def test_the_bootstrap_holds_its_level():
    def rejects(seed):
        values = np.random.default_rng([1, seed]).normal(size=100).round(1)
        return bootstrap_mixture_order(values, 2, replicates=19, level=0.2, seed=seed).k == 2

    # Three binomial standard errors about 30 of 150.
    assert 15 <= sum(map(rejects, range(150))) <= 45


def test_too_few_values_to_halve_are_blamed_rather_than_a_size_never_given():
    with pytest.raises(InputError, match="12 values are too few"):
        resample_mixture(range(12))
