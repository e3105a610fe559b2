import numpy as np
import pytest
from scipy import stats

from pyimpl import NormalMixture, fit_mixture
from pyimpl.mixture.kernels.grid import condense
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.sample import build_sample

TRUTH = ([0.3, 0.5, 0.2], [-2.0, 0.5, 3.0], [0.7, 1.0, 1.5])
BOUNDS = [None, (-2.5, 4.0), (0.0, None)]


def naive(x, p, means, sds, bounds):
    lower, upper = bounds
    kept = np.dot(p, stats.norm.cdf(upper, means, sds) - stats.norm.cdf(lower, means, sds))
    return np.log(stats.norm.pdf(x[:, None], means, sds) @ p / kept).sum()


def hessian(function, at, step):
    moves = np.eye(len(at)) * step
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    return np.array(
        [
            [sum(s * function(at + i * a + j * b) for i, j, s in corners) for a in moves]
            for b in moves
        ]
    ) / (4 * step**2)


@pytest.mark.parametrize("bounds", BOUNDS)
def test_value_is_the_naive_one(bounds):
    mixture = NormalMixture(*TRUTH, bounds)
    x = mixture.rvs(700, 1).round(2)
    expected = naive(x, *TRUTH, mixture.bounds)
    likelihood = Likelihood(build_sample(x, bounds=bounds))
    assert likelihood.log_likelihood(mixture) == pytest.approx(expected, abs=1e-9)
    assert mixture.logpdf(x).sum() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("bounds", BOUNDS)
def test_derivatives_match_differences_away_from_the_optimum(bounds):
    mixture = NormalMixture(*TRUTH, bounds)
    likelihood = Likelihood(build_sample(mixture.rvs(300, 2), bounds=bounds))
    theta = likelihood.theta_of(mixture)
    units = np.column_stack([np.ones(3), np.exp(theta[:, 2]), np.ones(3)])

    def objective(step):
        moved = theta + step.reshape(3, 3) * units
        return likelihood.derivatives(moved)[0] - 300 * np.exp(moved[:, 0]).sum()

    _, gradient, information = likelihood.derivatives(theta)
    slopes = [(objective(move) - objective(-move)) / 2e-5 for move in np.eye(9) * 1e-5]
    np.testing.assert_allclose(gradient, slopes, atol=1e-6)
    np.testing.assert_allclose(information, -hessian(objective, np.zeros(9), 1e-4), atol=1e-3)


@pytest.mark.parametrize("bounds", [None, (-3.0, 4.0)])
def test_standard_errors_invert_the_naive_curvature(bounds):
    x = NormalMixture([0.4, 0.6], [-2, 2], [1, 1.3], bounds).rvs(1500, 3)
    fit = fit_mixture(x, 2, bounds=bounds)

    def objective(v):
        return naive(x, [v[0], 1 - v[0]], v[[1, 3]], v[[2, 4]], fit.bounds)

    free = [0, 1, 2, 4, 5]
    covariance = np.linalg.inv(-hessian(objective, fit.params.to_numpy()[free], 1e-4))
    np.testing.assert_allclose(fit.covariance[np.ix_(free, free)], covariance, atol=1e-7)
    assert fit.bse[1, "proportion"] == pytest.approx(fit.bse[2, "proportion"])


def test_a_far_value_does_not_underflow():
    x = np.append(np.linspace(-1, 1, 20), 1e4)
    likelihood = Likelihood(build_sample(x, keep_outliers=True))
    value = likelihood.log_likelihood(NormalMixture([0.5, 0.5], [0, 0], [1, 1]))
    assert value == pytest.approx(stats.norm.logpdf(x).sum(), rel=1e-12)


def test_condensing_keeps_four_moments_of_each_bin():
    random = np.random.default_rng(4)
    x, w = np.sort(random.exponential(size=50)), random.integers(1, 9, 50).astype(float)
    nodes, weights = condense(x, w, np.array([1, 30, 50]))
    assert len(nodes) == 5
    for power in range(4):
        assert weights[1:3] @ nodes[1:3] ** power == pytest.approx(w[1:30] @ x[1:30] ** power)


@pytest.mark.parametrize(
    ("p", "mean", "sd", "admitted"),
    [
        (0.1, 50, 2.1, True),
        (0.1, 50, 1.9, False),  # under 0.02 of the SD that covers it
        (0.1, 600, 1.9, True),  # nothing covers it
        (0.1, 600, 0.4, False),  # under half the gap
        (0.009, 50, 30, False),  # 9 values, covered
        (0.004, 600, 30, True),  # 4 values, alone
        (0.002, 600, 30, False),
    ],
)
def test_the_rule_for_admissible_fits(p, mean, sd, admitted):
    likelihood = Likelihood(build_sample(np.arange(-500, 500)))
    mixture = NormalMixture([1 - p, p], [0, mean], [100, sd])
    assert likelihood.admits(likelihood.theta_of(mixture)) == admitted


def test_binning_leaves_the_standard_errors_as_on_the_exact_data(monkeypatch):
    values = NormalMixture([0.02, 0.3, 0.68], [-3, 0, 0.5], [0.1, 2, 1]).rvs(40_000, 0)
    binned = fit_mixture(values, 3).bse
    monkeypatch.setattr("pyimpl.mixture.likelihood.INFORMATION_WIDTH", 0.0)
    np.testing.assert_allclose(binned, fit_mixture(values, 3).bse, rtol=1e-8)
