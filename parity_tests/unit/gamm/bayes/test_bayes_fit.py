import io
import pickle

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

import pyimpl
from pyimpl.gamm.bayes.native import sampler
from pyimpl.studies import twin_design

FORMULA = "y ~ d + s(x1, k=6) + (1 | pair)"
SHORT = {"chains": 2, "burn_in": 40, "iterations": 60}
unconverged = pytest.mark.filterwarnings("ignore:The chains have not converged")


@pytest.fixture(scope="module")
def twins():
    return twin_design.simulate(150, 0.35, variance=1.5, seed=7).data


def fit_to(data, formula=FORMULA, **options):
    return pyimpl.fit_gamm(formula, data, "binomial", "bayes", **options)


@pytest.fixture(scope="module")
def fit(twins):
    return fit_to(twins)


def test_it_runs_until_every_reported_quantity_has_mixed(fit):
    table = fit.diagnostics
    assert table.index.tolist() == ["(Intercept)", "d", "sd(pair)", "sd(s(x1))", "s(x1)"]
    assert fit.converged
    assert table["r_hat"].max() < 1.01
    assert table[["ess_bulk", "ess_tail"]].to_numpy().min() > 400


def test_the_result_gives_medians_and_credible_limits(fit):
    draws = fit.posterior.parameters["d"]
    assert fit.params["d"] == pytest.approx(np.median(draws))
    assert fit.conf_int().loc["d"].tolist() == pytest.approx(np.quantile(draws, [0.025, 0.975]))
    assert fit.llf is None
    assert "half-Cauchy(25) on the SD of pair" in " ".join(fit.summary().split())


def test_a_spent_budget_is_not_convergence(twins):
    with pytest.warns(pyimpl.FitWarning, match="not converged after 50 iterations"):
        fit = fit_to(twins, max_iterations=50, burn_in=50)
    assert not fit.converged
    assert [diagnosis.name for diagnosis in fit.diagnoses] == ["no-convergence"]


@unconverged
def test_one_seed_gives_one_result_whatever_the_workers(twins):
    alone, together, other = (
        fit_to(twins, **SHORT, seed=seed, workers=workers).uncertainty.coefficients
        for seed, workers in [(1, 1), (1, 2), (2, 1)]
    )
    assert np.array_equal(alone, together)
    assert not np.array_equal(alone, other)


@unconverged
def test_thinning_keeps_every_so_many_of_the_same_chain(twins):
    every, thinned = (
        fit_to(twins, **SHORT, thin=thin).posterior.parameters["d"] for thin in (1, 3)
    )
    assert np.array_equal(thinned, every[:, 2::3])


@unconverged
def test_a_lone_chain_without_burn_in_still_gets_an_r_hat(twins):
    fit = fit_to(twins, chains=1, burn_in=0, iterations=100)
    assert np.isfinite(fit.diagnostics["r_hat"]).all()


@unconverged
def test_a_long_run_shows_progress_at_a_terminal(twins, monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(sampler, "Console", lambda **_: Console(file=screen, force_terminal=True))
    monkeypatch.setattr(sampler, "_QUIET_SECONDS", 0)
    fit_to(twins, **SHORT)
    assert "Sampling" in screen.getvalue()


def test_draws_survive_saving_and_pickling(fit, twins, tmp_path):
    copied = pickle.loads(pickle.dumps(fit))
    fit.save(tmp_path / "fit")
    for other in (copied, pyimpl.load(tmp_path / "fit")):
        assert other.posterior.to_arviz().equals(fit.posterior.to_arviz())
        pd.testing.assert_series_equal(other.predict(twins.head()), fit.predict(twins.head()))


def test_arviz_reads_the_draws(fit):
    from arviz_stats.base import array_stats

    dataset = fit.posterior.to_arviz()
    assert dataset["s(x1)"].dims == ("chain", "draw", "x1 in s(x1)")
    assert array_stats.rhat(dataset["d"].values) == pytest.approx(fit.diagnostics.loc["d", "r_hat"])


@pytest.mark.parametrize("kind", ["trace", "density", "autocorrelation"])
def test_plots_have_a_panel_for_each_parameter_and_a_line_for_each_chain(fit, kind):
    figure = getattr(fit.posterior, f"plot_{kind}")(["d", "sd(pair)"])
    assert [axes.get_title() for axes in figure.axes] == ["d", "sd(pair)"]
    assert all(len(axes.lines) >= 4 for axes in figure.axes)


def test_the_sensitivity_table_shows_what_the_prior_moves(twins, fit):
    table = pyimpl.prior_sensitivity(FORMULA, twins, family="binomial")
    assert table.loc["d"].index.tolist() == ["half-cauchy", "uniform", "inverse-gamma"]
    assert table.loc[("d", "half-cauchy"), "median"] == pytest.approx(fit.params["d"])
    medians = table.loc["sd(s(x1))", "median"]
    assert medians["inverse-gamma"] < medians["half-cauchy"]
    assert table.loc[("sd(s(x1))", "inverse-gamma"), "shift"] < -0.1


@unconverged
def test_the_sensitivity_table_takes_a_list_of_priors(twins):
    options = {"family": "binomial", **SHORT}
    priors = ["uniform", pyimpl.HalfCauchy(2)]
    table = pyimpl.prior_sensitivity(FORMULA, twins, priors=priors, **options)
    assert table.loc["d"].index.tolist() == ["uniform", "half-Cauchy(2) on the SD"]
    with pytest.raises(pyimpl.InputError, match="cannot be 'uniform'"):
        pyimpl.prior_sensitivity(FORMULA, twins, priors="uniform", **options)


@pytest.mark.filterwarnings("ignore::pyimpl.FitWarning")
def test_separation_and_a_binding_bound_are_named(twins):
    data = twins.assign(rare=(twins["y"] == 0) & (twins["x1"] < 0.1))
    fit = fit_to(data, "y ~ rare + (1 | pair)", prior=pyimpl.Uniform(0.3), iterations=300)
    found = {diagnosis.name: diagnosis.cause for diagnosis in fit.diagnoses}
    assert "rareTRUE" in found["prior-matters"]
    assert "pair" in found["prior-bound"]


@pytest.mark.filterwarnings("ignore::pyimpl.FitWarning")
def test_a_variance_that_only_its_prior_bounds_is_named():
    concordant = pd.DataFrame({"pair": np.arange(40) // 2, "y": np.arange(40) < 12})
    fit = fit_to(concordant, "y ~ (1 | pair)", chains=2, iterations=400)
    assert "variance-unbounded" in [diagnosis.name for diagnosis in fit.diagnoses]


def test_a_gaussian_fit_does_not_depend_on_units(twins):
    data = twins.assign(y=twins["x2"] + twins["y"])
    moved = data.assign(y=1e6 * data["y"], d=2000 + data["d"] / 100)
    before, after = (pyimpl.fit_gamm(FORMULA, rows, method="bayes") for rows in (data, moved))
    assert after.params["d"] / 1e8 == pytest.approx(before.params["d"], abs=0.2 * before.bse["d"])
    assert after.scale / 1e12 == pytest.approx(before.scale, rel=0.03)
    assert not after.diagnoses
