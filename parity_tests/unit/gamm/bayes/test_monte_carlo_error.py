"""The unit in which two posteriors are compared, on independent draws from known distributions."""

import numpy as np
import pytest
from scipy import special

from pyimpl.gamm.bayes import diagnostics

RUNS = 400
NOMINAL = 2 * special.ndtr(-4)


def false_alarms(estimates, errors):
    """The share of pairs of runs that are over four combined errors apart."""
    gaps = np.abs(estimates[:, None] - estimates) / np.hypot(errors[:, None], errors)
    return np.mean(gaps[np.triu_indices(RUNS, 1)] > 4)


@pytest.mark.parametrize("shape", [np.positive, lambda z: np.exp(0.6 * z)], ids=["normal", "skew"])
def test_the_floor_under_a_limits_error_is_needed_and_no_higher_than_needed(shape):
    summary = diagnostics.summarise(shape(np.random.default_rng(0).normal(size=(4, 200, RUNS))))
    plain, floored = [], []
    for name in ("2.5%", "97.5%"):
        limits, errors = summary[name].to_numpy(), diagnostics.monte_carlo_error(summary, name)
        plain.append(false_alarms(limits, summary[f"mcse {name}"].to_numpy()))
        floored.append(false_alarms(limits, errors))
        assert 1 < errors.mean() / limits.std() < 1.35
    assert np.mean(plain) > 3 * NOMINAL
    assert np.mean(floored) < 2 * NOMINAL
