"""The native sampler against answers that are found without sampling."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pyimpl
from pyimpl.gamm.bayes import diagnostics
from pyimpl.gamm.bayes.native.likelihoods import cluster_rows, likelihood_of
from pyimpl.gamm.bayes.native.target import Target
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.fit import estimate
from pyimpl.gamm.integrated import ClusterLikelihood
from pyimpl.gamm.kernels.draws import draw_clusters
from pyimpl.gamm.model import build_model
from pyimpl.studies import twin_design


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    g = np.arange(59) // 2  # the last twin is alone
    x = random.normal(size=59)
    signal = 0.5 * x + random.normal(size=30)[g]
    return pd.DataFrame(
        {
            "g": g,
            "site": g // 6,
            "x": x,
            "w": random.integers(1, 9, 59),
            "y": signal + random.normal(size=59),
            "event": random.binomial(1, special.expit(signal - 1)),
            "count": random.poisson(np.exp(signal)),
        }
    )


def assert_has_distribution(draws, grid, density):
    """Three quantiles are within four Monte Carlo errors of those of a density on a grid."""
    summary = diagnostics.summarise(draws[..., None]).iloc[0]
    cumulative = (np.cumsum(density) - density / 2) / density.sum()
    for name, level in diagnostics.QUANTILES.items():
        exact = np.interp(level, cumulative, grid)
        assert summary[name] == pytest.approx(exact, abs=4 * summary[f"mcse {name}"])


@pytest.mark.parametrize(
    ("prior", "log_density"),
    [
        ("half-cauchy", lambda sd: stats.halfcauchy.logpdf(sd, scale=25)),
        ("inverse-gamma", lambda sd: stats.invgamma.logpdf(sd**2, 0.001, scale=0.001) + np.log(sd)),
    ],
)
def test_a_binary_posterior_equals_that_on_a_grid(table, prior, log_density):
    fit = pyimpl.fit_gamm(
        "event ~ (1 | g)", table, "binomial", "bayes", prior=prior, iterations=2000
    )
    intercepts, log_sds, v = (
        np.linspace(-9, 2, 221),
        np.linspace(-9, 3, 181),
        np.linspace(-7, 7, 201),
    )
    sds = np.exp(log_sds)
    chance = special.expit(intercepts[:, None, None] + sds[:, None] * v)
    total = log_density(sds) + log_sds + stats.norm.logpdf(intercepts[:, None], scale=1000)
    for (events, rows), pairs in (
        table.groupby("g")["event"].agg(["sum", "size"]).value_counts().items()
    ):
        total += pairs * np.log(
            chance**events * (1 - chance) ** (rows - events) @ stats.norm.pdf(v)
        )
    density, draws = np.exp(total - total.max()), fit.posterior.parameters
    assert_has_distribution(draws["(Intercept)"], intercepts, density.sum(axis=1))
    assert_has_distribution(np.log(draws["sd(g)"]), log_sds, density.sum(axis=0))


def test_a_gaussian_posterior_equals_that_on_a_grid(table):
    priors = pyimpl.Priors(pyimpl.Uniform(30, on="variance"), coefficient_sd=2)
    fit = pyimpl.fit_gamm(
        "y ~ x + (0 + x | g)", table, method="bayes", weights="w", prior=priors, iterations=2000
    )
    x, same = table["x"].to_numpy(), np.equal.outer(*[table["g"].to_numpy()] * 2)
    slopes, residuals = np.linspace(0.01, 2.5, 63), np.linspace(1.2, 4.6, 69)
    fixed, density = 4 * (1 + np.outer(x, x)), np.empty((63, 69))
    for (i, j), _ in np.ndenumerate(density):
        own = slopes[i] ** 2 * same * np.outer(x, x) + np.diag(residuals[j] ** 2 / table["w"])
        root = np.linalg.cholesky(fixed + own)
        squares = np.sum(np.linalg.solve(root, table["y"]) ** 2)
        density[i, j] = np.exp(-squares / 2) / root.diagonal().prod() * slopes[i] * residuals[j]
    draws = fit.posterior.parameters
    assert_has_distribution(draws["sd(x | g)"], slopes, density.sum(axis=1))
    assert_has_distribution(draws["sd(Residual)"], residuals, density.sum(axis=0))


@pytest.mark.parametrize("sd", [0.01, 1, 6, 25, 200])
@pytest.mark.parametrize(
    ("link", "weights"), [("logit", None), ("logit", "w"), ("probit", None), ("cloglog", "w")]
)
def test_the_rules_for_pairs_and_wide_effects_equal_the_general_one(table, link, weights, sd):
    model = build_model("event ~ (1 | g)", table, family=f"binomial(link={link})", weights=weights)
    eta = np.random.default_rng(1).normal(-2, 1 + sd / 4, len(table))
    value, score = likelihood_of(model).value_and_score(eta, sd, 1.0)
    expected, slopes = ClusterLikelihood(model, 0.6).value_and_score(eta, np.array([[sd]]))
    assert value == pytest.approx(expected, abs=1e-6)
    assert score == pytest.approx(slopes, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("log_odds", [-400, 140, 180, 400])
def test_pairs_with_extreme_odds_do_not_overflow(table, log_odds):
    model = build_model("event ~ (1 | g)", table, family="binomial")
    eta = np.where(table["g"] == 0, log_odds, -1.0)
    value, score = likelihood_of(model).value_and_score(eta, 1.0, 1.0)
    expected, slopes = ClusterLikelihood(model, 0.6).value_and_score(eta, np.eye(1))
    assert value == pytest.approx(expected, abs=1e-6)
    assert score == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ x + (1 | g) + (x | site)", "gaussian"),
        ("y ~ s(x, k=4)", "gaussian"),
        ("cbind(event, w) ~ s(x, k=4) + (1 | g) + (1 | site)", "binomial"),
        ("count ~ x + (1 | g) + (1 | w)", "poisson"),
    ],
)
def test_the_score_and_curvature_are_the_likelihoods_derivatives(table, formula, family):
    model = build_model(formula, table, family=family)
    target = Target(model, Parameters.of(model, pyimpl.Priors()))
    random = np.random.default_rng(2)
    point = random.normal(0, 0.3, target.parameters.size)
    at, direction = random.normal(0, 0.3, (2, target.layout.n_remainder))
    up, here, down = (target.log_likelihood(point, at + h * direction) for h in (1e-4, 0, -1e-4))
    assert (up[0] - down[0]) / 2e-4 == pytest.approx(target.score(here[1]) @ direction)
    bend = target.curvature(point, at) @ direction
    assert target.score(down[1] - up[1]) / 2e-4 == pytest.approx(bend, rel=1e-5, abs=1e-6)


def test_single_precision_barely_moves_the_likelihood_of_binary_rows():
    twins = twin_design.simulate(pairs=5000, prevalence=0.3, seed=0).data
    model = build_model("y ~ d + s(x1, k=20) + (1 | pair)", twins, family="binomial")
    target = Target(model, Parameters.of(model, pyimpl.Priors()))
    at = target.coefficients_of(estimate(model))
    value, slopes = target.log_likelihood(np.zeros(2), at)
    expected, exact = likelihood_of(model).value_and_score(model.layout.apply(at), 1.0, 1.0)
    assert value == pytest.approx(expected, abs=1e-4)
    assert target.score(slopes) == pytest.approx(model.layout.project(exact, ()), abs=1e-3)


@pytest.mark.parametrize("sd", [0.5, 40])
def test_cluster_effects_are_drawn_from_their_conditional_law(sd):
    pairs = pd.DataFrame({"g": np.arange(8000) // 2, "y": np.r_[1, 0, np.zeros(7998)]})
    model = build_model("y ~ (1 | g)", pairs, family="binomial")
    rows = cluster_rows(model, np.full(8000, -1.0), sd, 1.0)
    draws = draw_clusters(*rows, np.random.default_rng(3))[1:]
    grid = np.linspace(-8, 8, 8001)
    cumulative = np.cumsum(special.expit(1 - sd * grid) ** 2 * stats.norm.pdf(grid))
    ranks = np.interp(draws, grid, cumulative / cumulative[-1])
    assert stats.kstest(ranks, "uniform").pvalue > 0.001


def test_effects_of_nested_factors_match_their_best_linear_predictors(table):
    """With the variances pinned by their priors, the posterior is lmer's conditional one."""
    formula = "y ~ x + (1 | site) + (1 | g)"
    data = table.assign(y=table["y"] + table["site"]).sample(frac=1, random_state=0)
    exact = pyimpl.fit_gamm(formula, data)
    pinned = {name: pyimpl.InverseGamma(1e4, 1e4 * v) for name, v in exact.variances.items()}
    fit = pyimpl.fit_gamm(formula, data, method="bayes", prior=pyimpl.Priors(components=pinned))
    for name, effects in exact.random_effects().items():
        gaps = (fit.random_effects()[name] - effects) / fit.random_effects_se()[name]
        assert np.abs(gaps.to_numpy()).max() < 0.15
