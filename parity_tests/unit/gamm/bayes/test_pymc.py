"""The PyMC model. Only the release tests pay for compiling it."""

import sys

import numpy as np
import pandas as pd
import pymc
import pytensor
import pytest
from scipy import stats

import pyimpl
from pyimpl.gamm.bayes import diagnostics
from pyimpl.gamm.model import build_model
from rparity.cases import BUNDLED, load_case
from rparity.comparisons import bayes
from rparity.comparisons.bayes.comparing import posterior_quantities
from rparity.comparisons.gamm.design_layers import CURVE_POINTS
from rparity.tolerances import measure


@pytest.fixture(scope="module")
def clinic():
    return pd.read_csv(BUNDLED.parent / "data" / "clinic.csv").query("clinic in ['c1', 'c2']")


@pytest.fixture
def interpreted():
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        yield


@pytest.mark.parametrize(
    ("response", "family", "law"),
    [
        ("cbind(successes, failures)", f"binomial(link={link})", stats.binom)
        for link in ("logit", "probit", "cloglog")
    ]
    + [("count", "poisson", stats.poisson)],
)
def test_the_model_has_the_stated_density(clinic, interpreted, response, family, law):
    formula = f"{response} ~ marker + offset(time) + (1 | patient)"
    graph = pyimpl.pymc_model(formula, clinic, family, prior=pyimpl.HalfCauchy(2, on="variance"))
    model = build_model(formula, clinic, family=family)
    matrices, density, gaps = model.design.matrices, graph.compile_logp(), []
    fixed = graph.rvs_to_transforms[graph["fixed"]]
    for seed in range(3):
        log_variance, *beta = np.random.default_rng(seed).normal(0, 0.3, 3)
        standard = np.random.default_rng(seed).normal(0, 0.5, (10, 1))
        eta = matrices.offset + matrices.columns @ beta
        mean = model.family.mean(
            eta + np.exp(log_variance / 2) * standard[matrices.random[0].codes, 0]
        )
        counts = (
            [clinic["count"]] if family == "poisson" else [clinic["successes"], clinic["trials"]]
        )
        expected = (
            law.logpmf(*counts, mean).sum()
            + stats.norm.logpdf(beta, scale=1000).sum()
            + stats.norm.logpdf(standard).sum()
            + stats.halfcauchy.logpdf(np.exp(log_variance), scale=2)
            + log_variance
        )
        point = {
            "component_0_log__": log_variance,
            "fixed_standardised__": fixed.forward(np.array(beta)).eval(),
            "effects_0_standard": standard,
        }
        gaps.append(density(point) - expected)
    # PyMC's normal distribution function takes the root of two in single precision.
    assert np.ptp(gaps) < (1e-5 if "probit" in family else 1e-8)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_the_way_that_smooths_are_sampled_leaves_their_prior_as_stated(clinic, interpreted, family):
    formula = "count ~ marker + s(dose, k=5)"
    priors = pyimpl.Priors(pyimpl.InverseGamma(3, 8), coefficient_sd=0.5)
    graph = pyimpl.pymc_model(formula, clinic, family, prior=priors)
    values, sds = pymc.draw([graph["coefficients"], graph["sd"]], 1000, random_seed=0)
    standard = np.hstack([values[:, :3] / 0.5, values[:, 3:] / sds[:, :1]])
    assert standard.T @ standard / 1000 == pytest.approx(np.eye(6), abs=0.18)


@pytest.mark.filterwarnings("ignore")
def test_slopes_on_the_largest_factor_go_to_pymc(clinic, interpreted):
    fit = pyimpl.fit_gamm(
        "score ~ time + (time | patient)",
        clinic,
        method="bayes",
        chains=1,
        burn_in=20,
        iterations=20,
    )
    assert "NUTS" in fit.notes[1]
    assert not fit.converged
    assert fit.random_effects()["patient"].shape == (10, 2)
    assert abs(fit.params["(Intercept)"] - clinic["score"].mean()) < 1


def test_a_missing_pymc_is_named(clinic, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymc", None)
    with pytest.raises(pyimpl.InputError, match=r"rparity\[pymc\]"):
        pyimpl.pymc_model("score ~ time", clinic)


@pytest.mark.release
@pytest.mark.parametrize("name", ["half-cauchy", "uniform", "inverse-gamma", "twins-05"])
def test_pymc_agrees_with_the_native_sampler(name):
    case = load_case(BUNDLED / f"bayes-{name}.toml")
    options = {"method": "bayes", "prior": bayes.settings.prior(case), **case.model}
    length = {"chains": 2, "burn_in": 400, "iterations": 3000}
    nuts = pyimpl.fit_gamm(data=case.table, **options, sampler="pymc", **length)
    native = bayes.fit(case)
    summaries = [
        diagnostics.summarise(fit.posterior.reported(CURVE_POINTS)) for fit in (native, nuts)
    ]
    checks = [measure(quantity) for quantity in posterior_quantities(nuts, *summaries)]
    sizes = [round(diagnostics.least_effective_draws(summary)) for summary in summaries]
    print(f"{max(check.share for check in checks):.2f} of the tolerance; effective draws {sizes}")
    assert [*native.diagnoses, *nuts.diagnoses] == []
    assert [str(check) for check in checks if not check.passes] == []
