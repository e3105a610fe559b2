"""Profile intervals, total covariances and scans, each against refits or a closed form."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from pyimpl.gamm import laplace, linear, marginal, quadrature
from pyimpl.gamm.fit import estimate
from pyimpl.gamm.model import build_model
from pyimpl.gamm.scan import scan_smooth

DROP = stats.chi2.ppf(0.95, 1) / 2


def highest(objective, start):
    return -optimize.minimize(lambda x: -objective(x), start, method="BFGS").fun


@pytest.mark.parametrize("estimator", [laplace, quadrature])
def test_the_profile_falls_by_the_right_amount_at_each_limit(clinic, estimator):
    model = build_model("count ~ time + (1 | patient)", clinic, family="poisson")
    found = estimator.fit(model)
    for limit in found.inference.variance_intervals(0.95)[0]:
        theta = np.sqrt([limit])
        top = highest(
            lambda b, t=theta: estimator.log_likelihood(model, t, b)[0], found.coefficients
        )
        assert found.log_likelihood - top == pytest.approx(DROP, abs=2e-3)


def test_limits_of_a_correlated_slope_and_of_the_residual_variance(clinic):
    data = clinic[clinic["bed"] <= 2]
    found = linear.fit(build_model("score ~ time + (time | patient)", data), reml=False)
    x = np.column_stack([np.ones(len(data)), data["time"]])
    same = (data["patient"].to_numpy()[:, None] == data["patient"].to_numpy()).astype(float)

    def dense(variances, correlation):
        cross = correlation * np.sqrt(variances[0] * variances[1])
        effects = np.array([[variances[0], cross], [cross, variances[1]]])
        root = np.linalg.cholesky(same * (x @ effects @ x.T) + variances[2] * np.eye(len(x)))
        white = np.linalg.solve(root, np.column_stack([x, data["score"]]))
        squares = np.linalg.lstsq(white[:, :2], white[:, 2])[1][0]
        return -0.5 * (squares + len(x) * np.log(2 * np.pi)) - np.log(root.diagonal()).sum()

    estimates = np.append(found.term_covariances[0].diagonal(), found.scale)
    for place, limits in enumerate(found.inference.variance_intervals(0.95)):
        start = np.append(np.sqrt(np.delete(estimates, place)), 0.1)
        for limit in limits:
            top = highest(
                lambda p, j=place, v=limit: dense(np.insert(p[:2] ** 2, j, v), np.sin(p[2])), start
            )
            fall = found.log_likelihood - top
            assert fall == pytest.approx(DROP, abs=5e-3) if limit > 0 else fall < DROP


def test_a_variance_at_zero_has_a_positive_upper_limit():
    data = pd.DataFrame({"y": [0, 1, 1, 0] * 30, "g": np.arange(120) // 2})
    model = build_model("y ~ (1 | g)", data, family="binomial")
    found = estimate(model)
    lower, upper = found.inference.variance_intervals(0.95)[0]
    assert found.theta[0] == lower == 0
    fall = found.log_likelihood - quadrature.log_likelihood(model, np.sqrt([upper]), np.zeros(1))[0]
    assert fall == pytest.approx(DROP, abs=2e-3)


@pytest.mark.parametrize("estimator", [laplace, quadrature])
def test_total_covariance_is_the_inverse_hessian(clinic, estimator):
    model = build_model("event ~ time + (1 | patient)", clinic, family="binomial")
    found = estimator.fit(model)
    at = np.append(found.coefficients, found.theta)

    def gradient(x):
        return np.roll(estimator.log_likelihood(model, x[2:], x[:2])[1], -1)

    hessian = np.array([(gradient(at - s) - gradient(at + s)) / 2e-4 for s in 1e-4 * np.eye(3)])
    expected = np.linalg.inv(hessian)
    np.testing.assert_allclose(found.inference.total_covariance(), expected, rtol=5e-3, atol=1e-5)


def test_a_search_that_failed_where_nothing_more_can_be_computed_still_has_a_covariance(
    clinic, monkeypatch
):
    found = quadrature.fit(build_model("event ~ time + (1 | patient)", clinic, family="binomial"))
    optimum = found.inference.optimum
    failed = optimum._replace(record=replace(optimum.record, converged=False))
    monkeypatch.setattr(marginal, "_MAX_NEWTON_STEPS", 0)
    total = replace(found.inference, optimum=failed).total_covariance()
    assert (total.diagonal()[:2] >= 0.99 * found.covariance.diagonal()).all()
    with pytest.raises(np.linalg.LinAlgError):
        found.inference.total_covariance()


@pytest.mark.parametrize("reml", [False, True])
def test_a_gaussian_scan_is_the_likelihood_itself(clinic, reml):
    model = build_model("score ~ s(dose, k=6) + (1 | patient)", clinic)
    found = linear.fit(model, reml=reml, dispersion=1.0)
    scan = scan_smooth(found.inference.point, model.layout.smooths[0], restricted=reml)
    criterion, chosen = found.inference.optimum.surface.criterion, [0, 10, 25, 40]
    points = [criterion(np.array([found.theta[0], sd]), np.empty(0)) for sd in scan.sds[chosen]]
    values = np.array([point.value for point in points])
    np.testing.assert_allclose(scan.log_likelihood[chosen], values - values[0], atol=1e-6)
    dense = slice(model.layout.n_columns)
    moves = (scan.means[chosen] - scan.fitted) @ scan.directions.T
    expected = [p.coefficients[dense] - found.inference.point.coefficients[dense] for p in points]
    np.testing.assert_allclose(moves, expected, atol=1e-7)
