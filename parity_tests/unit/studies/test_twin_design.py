import numpy as np
import pandas as pd
import pytest

from pyimpl.errors import InputError
from pyimpl.studies import twin_design


@pytest.mark.parametrize(("prevalence", "variance"), [(0.05, 0.75), (0.5, 0.75), (0.02, 4.5)])
def test_the_share_of_events_is_the_one_asked_for(prevalence, variance):
    events = twin_design.simulate(200_000, prevalence, variance, seed=1).data["y"]
    standard_error = np.sqrt(prevalence * (1 - prevalence) / 200_000)
    assert abs(events.mean() - prevalence) < 3 * standard_error


def test_the_observed_variables_have_the_papers_correlations():
    correlations = twin_design.simulate(200_000, seed=2).data.corr()
    assert correlations.loc["x1", "x2"] == pytest.approx(0.7, abs=0.004)
    assert correlations.loc["d", ["x1", "x2"]].tolist() == pytest.approx([0.3, 0.3], abs=0.004)


@pytest.mark.parametrize(("curve", "modes"), [(twin_design.f1, 2), (twin_design.f2, 1)])
def test_the_curves_have_their_modes_and_mean_zero(curve, modes):
    values = curve((np.arange(1000) + 0.5) / 1000)
    assert np.sum((values[1:-1] > values[:-2]) & (values[1:-1] > values[2:])) == modes
    assert values.mean() == pytest.approx(0, abs=1e-6)


def test_a_samples_true_curve_is_centred_over_its_rows():
    sample = twin_design.simulate(50, seed=3)
    assert sample.curve("x1", sample.data["x1"]).mean() == pytest.approx(0, abs=1e-12)


def test_knots_ignore_ties():
    knots = twin_design.quantile_knots([0, 0, 0, 0, 1, 2, 3, 4], count=3)
    assert knots.tolist() == [1, 2, 3]


def test_one_seed_gives_one_sample():
    first, again, other = (twin_design.simulate(20, seed=seed).data for seed in (4, 4, 5))
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)


@pytest.mark.parametrize("bad", [{"pairs": 0}, {"prevalence": 5}, {"variance": -1}])
def test_impossible_settings_are_quoted(bad):
    [(name, value)] = bad.items()
    with pytest.raises(InputError, match=f"{name}={value}"):
        twin_design.simulate(**bad)
