"""What must not change a GAMM's predictions, or their standard errors."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import pyimpl

pytestmark = pytest.mark.filterwarnings("ignore::pyimpl.FitWarning")

ESTIMATORS = [
    ("height", "gaussian", "auto"),
    ("cbind(yes, no)", "binomial", "laplace"),
    ("cbind(yes, no)", "binomial", "quadrature"),
    ("count", "poisson", "quadrature"),
    ("count", "poisson", "pql"),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids="-".join)
# A fit is far slower than a typical example, so these take a share of the profile's number.
few = settings(max_examples=max(4, settings().max_examples // 20), deadline=None, derandomize=True)

seeds = st.integers(0, 2**32 - 1)
terms = st.builds(
    "z + s(x, k=6, bs='{}') + {}".format,
    st.sampled_from(["tp", "cr", "cc"]),
    st.sampled_from(["(1 | g)", "(1 + z | g)", "(1 | g) + (1 | h)", "(1 | site/g)"]),
)


@st.composite
def tables(draw):
    clusters, size = draw(st.integers(25, 40)), draw(st.integers(4, 6))
    random, n = np.random.default_rng(draw(seeds)), clusters * size
    g, h = np.repeat(np.arange(clusters), size), random.integers(6, size=n)
    x, z, trials = random.uniform(size=n), random.normal(size=n), random.integers(1, 6, n)
    level, slope, crossed, site = random.normal(0, 0.5, (4, clusters))
    eta = np.sin(6 * x) + (0.3 + slope[g]) * z + level[g] + crossed[h] + site[g // 4]
    yes = random.binomial(trials, special.expit(eta))
    outcomes = {"height": random.normal(eta), "count": random.poisson(np.exp(eta))}
    design = {"g": g, "h": h, "site": g // 4, "x": x, "z": z}
    return pd.DataFrame({**outcomes, "yes": yes, "no": trials - yes, **design})


def predictions(estimator, terms, table, new=None, **options):
    response, family, method = estimator
    fit = pyimpl.fit_gamm(f"{response} ~ {terms}", table, family=family, method=method, **options)
    assert fit.converged
    new = table if new is None else new
    kinds = ("cluster", "typical", "population")
    return pd.concat({kind: fit.get_prediction(new, kind, "link") for kind in kinds}).sort_index()


def assert_same(found, expected):
    """To 0.01 of a standard error, and 0.5% of one."""
    assert (abs(found["estimate"] - expected["estimate"]) / expected["se"]).max() < 0.01
    np.testing.assert_allclose(found["se"], expected["se"], rtol=0.005)


@each_estimator
@few
@given(tables(), terms, seeds)
def test_row_order(estimator, table, terms, seed):
    shuffled = table.sample(frac=1, random_state=seed)
    assert_same(predictions(estimator, terms, shuffled), predictions(estimator, terms, table))


@each_estimator
@few
@given(tables(), terms, seeds)
def test_cluster_labels(estimator, table, terms, seed):
    names = np.array([f"id {number}" for number in np.random.default_rng(seed).permutation(40)])
    renamed = table.assign(**{column: names[table[column]] for column in ("g", "h", "site")})
    assert_same(predictions(estimator, terms, renamed), predictions(estimator, terms, table))


@each_estimator
@few
@given(tables(), terms, st.integers(-4, 4), st.integers(-4, 4), st.floats(-100, 100))
def test_a_covariate_s_units(estimator, table, terms, x_power, z_power, origin):
    converted = table.assign(x=(table["x"] + origin) * 10.0**x_power, z=table["z"] * 10.0**z_power)
    assert_same(predictions(estimator, terms, converted), predictions(estimator, terms, table))


@pytest.mark.parametrize("method", ["laplace", "quadrature"])
@pytest.mark.parametrize("setting", ["no smooth", "equal trials", "reml"])
@few
@given(tables(), terms)
def test_binomial_counts_predict_as_their_expanded_rows(method, setting, table, terms):
    """Wherever the two are one model.

    A smooth is centred over rows, as in mgcv, so unequal trials centre it elsewhere once expanded.
    That moves the ML criterion slightly, though not REML's.
    """
    if setting == "no smooth":
        terms = re.sub(r"s\(.*?\)", "x", terms)
    elif setting == "equal trials":
        table = table.assign(no=5 - table["yes"])
    rows = pd.concat(
        [table.loc[table.index.repeat(table[c])].assign(y=y) for c, y in (("yes", 1), ("no", 0))],
        ignore_index=True,
    )
    reml = setting == "reml"
    assert_same(
        predictions(("y", "binomial", method), terms, rows, table, reml=reml),
        predictions(("cbind(yes, no)", "binomial", method), terms, table, reml=reml),
    )
