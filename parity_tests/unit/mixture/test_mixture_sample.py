import numpy as np
import pandas as pd
import pytest

from pyimpl import DataError, NormalMixture
from pyimpl.mixture.histogram import histogram_of
from pyimpl.mixture.sample import build_sample
from pyimpl.studies.mixture_designs import draw_design, heap_on_ounces

GRAMS = heap_on_ounces(draw_design("C", 5000, 1), seed=2)
RANDOM = np.random.default_rng(0)


def test_missing_values_and_codes_are_dropped_and_counted():
    values = pd.Series([*range(10), None, 9999, 9999, 4], dtype="Int64", name="grams")
    sample = build_sample(values, missing=9999)
    assert (sample.n, sample.counts[4], sample.name) == (11, 2, "grams")
    assert sample.dropped == {"missing": 1, "coded 9999": 2}


def test_masked_values_are_missing():
    assert build_sample(np.ma.masked_equal([*range(12), 9999], 9999)).dropped == {"missing": 1}


def test_counts_add_up_over_repeated_rows_and_skip_empty_ones():
    sample = build_sample([3, 1, 3, 2, 7, np.nan, np.nan], weights=[2, 4, 3, 5, 0, np.nan, 6])
    assert (list(sample.values), list(sample.counts)) == ([1, 2, 3], [4, 5, 5])
    assert sample.dropped == {"missing": 6}


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([], {}, r"Too few usable values \(0\)"),
        ([1, 2, 3], {}, r"Too few usable values \(3\)"),
        ([3.5] * 40, {}, "constant at 3.5"),
        ([0.3, 0.1 + 0.2] * 20, {}, "constant at 0.3"),
        ([0, 1] * 20, {}, "only values are 0 and 1"),
        ([*range(20), np.inf], {}, "inf is too large"),
        ([*range(20), "3 kg"], {}, "'3 kg', which is not a number"),
        (np.ones((20, 2)), {}, r"shape \(20, 2\)"),
        (pd.date_range("2020-01-01", periods=20), {}, "datetime"),
        (range(20), {"weights": [1.5] * 20}, "1.5 is not a count"),
        (range(20), {"weights": [-1] * 20}, "-1 is not a count"),
        (range(20), {"weights": [1] * 3}, "3 weights for 20"),
        (pd.Series(range(20)), {"weights": pd.Series(range(20))[::-1]}, "different indexes"),
        (range(20), {"bounds": (0, 15)}, "exclude 4 of the values, such as 19"),
    ],
)
def test_unusable_data_get_one_clear_sentence(values, options, message):
    with pytest.raises(DataError, match=message):
        build_sample(values, **options)


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        ([9999], "value 9999 would"),
        ([9999] * 50, r"9999 \(50 times\)"),
        ([9999] * 6000, r"9999 \(6,000 times\)"),
        ([9999] * 50 + [6500, 7300, 8100], r"value 9999 \(50 times\)"),
        ([9999] * 50 + [9998] * 30, r"missing=\[9999, 9998\]"),
        ([0] * 200, r"value 0 \(200 times\)"),
        ([6500, 7300, 9999], "value 9999 would"),
        ([6500, 7300, 9998, 9999, 9999], r"missing=\[9999, 9998\]"),
        ([-600] * 3, r"value -600 \(3 times\)"),
        ([-9999], "-9999"),
        ([31000, 34500, 42000], "31000, 34500, 42000"),
        ([1e12], "1000000000000"),
    ],
)
def test_outliers_and_spikes_are_named_and_can_be_kept(extra, named):
    values = np.append(GRAMS, extra)
    with pytest.raises(DataError, match=f"{named}.*keep_outliers"):
        build_sample(values)
    assert build_sample(values, keep_outliers=True).n == len(values)


@pytest.mark.parametrize(
    "values",
    [
        GRAMS,
        GRAMS.round(-2),
        np.where(np.arange(5000) % 2, GRAMS, (GRAMS / 500).round() * 500),
        NormalMixture([0.9, 0.1], [0, 1000], [1, 100]).rvs(500, 1),
        NormalMixture([0.99, 0.01], [0, 50], [1, 1]).rvs(1000, 1),
        RANDOM.lognormal(0, 0.6, 5000),
        RANDOM.poisson(4, 5000),
        np.arange(50, 100),
        np.append(GRAMS[GRAMS > 1500], [1200, 999]),
    ],
)
def test_heaps_far_clusters_and_skew_are_no_outliers(values):
    assert build_sample(values).n == len(values)


def test_simulated_values_are_rounded_only_as_the_data_are():
    draws = np.array([1.04, 1.26, 1.31])
    rounded = build_sample(RANDOM.normal(size=200).round(1)).like(draws)
    np.testing.assert_allclose([rounded.values, rounded.counts], [[1.0, 1.3], [1, 2]])
    np.testing.assert_array_equal(build_sample(RANDOM.normal(size=200)).like(draws).values, draws)


def test_the_histogram_counts_everything():
    histogram = histogram_of(build_sample(GRAMS))
    np.testing.assert_array_equal(histogram.counts, np.histogram(GRAMS, histogram.edges)[0])
