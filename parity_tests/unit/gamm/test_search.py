"""The search's safeguards, and the curvature that guides it."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigvalsh

from pyimpl.gamm.fit import estimate
from pyimpl.gamm.model import build_model
from pyimpl.gamm.optimiser import Box, Evaluation, maximise
from pyimpl.gamm.search import search
from pyimpl.studies import twin_design


def optimum_of(model, method="auto"):
    return estimate(model, method).inference.optimum


def test_a_saddle_at_a_vanished_sd_is_left(clinic):
    best = optimum_of(build_model("score ~ time + (time | patient)", clinic))
    start = best.surface.at(np.array([0, 0, best.top.point.theta[-1]]), best.others)
    assert best.surface.climb(start).top.value < best.top.value - 1
    assert search(best.surface, start).top.value == pytest.approx(best.top.value, abs=1e-6)


@pytest.mark.parametrize("method", ["laplace", "quadrature"])
def test_the_information_is_near_the_hessian_with_rare_events(method):
    twins = twin_design.simulate(3000, seed=7)
    surface, top, _ = optimum_of(
        build_model(twin_design.FORMULA, twins.data, family="binomial"), method
    )
    steps = 1e-5 * np.eye(top.position.size)
    hessian = [(top.gradient - surface(top.position + step).gradient) / 1e-5 for step in steps]
    ratios = eigvalsh(hessian, top.information())
    assert 1 / 4 < ratios.min() < ratios.max() < 4


def test_steps_that_promise_much_and_gain_little_do_not_stall_the_search():
    """Three correlated effects with nothing to explain: the optimum is a singular covariance."""
    for rng in map(np.random.default_rng, range(30)):
        data = pd.DataFrame(rng.normal(size=(60, 3)), columns=["y", "x", "t"])
        data["g"] = rng.integers(9, size=60)
        record = estimate(build_model("y ~ (x + t | g)", data)).record
        assert record.converged
        assert record.evaluations < 150


def test_an_indefinite_information_is_not_taken_for_a_top():
    def slope(position, *_):
        return Evaluation(position, position[0], np.ones(1), lambda: -np.eye(1), None)

    box = Box(*np.array([[-5.0], [5.0], [2.0]]))
    assert not maximise(slope, slope(np.zeros(1)), box)[1].converged
