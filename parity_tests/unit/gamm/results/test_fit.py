import dataclasses

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import pyimpl
from pyimpl import Diagnosis, InputError


@pytest.mark.parametrize(
    ("response", "family"),
    [("cbind(successes, failures)", "binomial"), ("count", "poisson")],
)
def test_a_plain_glm_matches_statsmodels(fit_clinic, clinic, response, family):
    fit = fit_clinic(f"{response} ~ dose + time + offset(log(exposure))", family=family)
    columns, offset = sm.add_constant(clinic[["dose", "time"]]), np.log(clinic["exposure"])
    outcome, theirs = clinic["count"], sm.families.Poisson()
    if family == "binomial":
        outcome, theirs = clinic[["successes", "failures"]], sm.families.Binomial()
    peer = sm.GLM(outcome, columns, theirs, offset=offset).fit(tol=1e-12)

    assert_allclose(fit.bse, peer.bse, rtol=1e-4)
    assert_allclose(fit.pvalues, peer.pvalues, rtol=1e-2)
    assert_allclose(fit.ratio_table()[["lower", "upper"]], np.exp(peer.conf_int()[1:]), rtol=1e-4)
    assert fit.aic == pytest.approx(peer.aic)
    for kind in ("deviance", "pearson", "response"):
        expected = getattr(peer, f"resid_{kind}")
        if (kind, family) == ("response", "binomial"):
            expected = clinic["successes"] / clinic["trials"] - peer.fittedvalues
        assert_allclose(fit.residuals(kind), expected, atol=1e-4)
    assert_allclose(
        fit.get_prediction(clinic),
        peer.get_prediction(columns, offset=offset).summary_frame(),
        rtol=1e-4,
    )
    contrast, test = fit.contrast({"dose": 2, "time": -1}).iloc[0], peer.t_test([0, 2, -1])
    assert_allclose(contrast[["estimate", "se"]], [test.effect[0], test.sd[0, 0]], rtol=1e-4)


def test_a_contrast_is_the_coefficient_under_another_reference_level(fit_clinic):
    fit = fit_clinic("score ~ arm + (1 | patient)")
    _, second, third = fit.params.index
    level = second.removeprefix("arm")
    releveled = fit_clinic(f"score ~ relevel(factor(arm), ref='{level}') + (1 | patient)")
    expected = releveled.coef_table().iloc[[2]]
    named = pd.DataFrame({third: [1], second: [-1]})
    for weights in ({third: 1, second: -1}, named, [0, -1, 1]):
        assert_allclose(fit.contrast(weights), expected, rtol=1e-5)


def test_aic_only_where_it_has_a_meaning(fit_clinic):
    formula = "score ~ arm + s(dose) + (1 + time | patient)"
    by_ml = fit_clinic(formula, reml=False)
    assert by_ml.aic == pytest.approx(2 * (4 + 3 + 1 + 1) - 2 * by_ml.llf)
    assert fit_clinic(formula).aic is None
    by_pql = fit_clinic("count ~ arm + (1 | patient)", family="poisson", method="pql")
    assert (by_pql.aic, by_pql.llf) == (None, None)


def test_each_method_has_its_own_convention_for_standard_errors(twin_fit, twins):
    assert twin_fit.cov_params().equals(twin_fit.cov_params(conditional=False))
    assert twin_fit.bse["d"] > np.sqrt(twin_fit.cov_params(conditional=True).loc["d", "d"])
    laplace = pyimpl.fit_gamm(twin_fit.blueprint.formula, twins, "binomial", method="laplace")
    assert laplace.cov_params().equals(laplace.cov_params(conditional=True))


def test_variances_are_labelled_and_lie_within_their_limits(linear_fit):
    table = linear_fit.variance_table()
    assert list(table.index) == ["patient", "time | patient", "s(dose)", "Residual"]
    assert table.loc["s(dose)", ["lower", "upper"]].isna().all()
    assert table.drop(index="s(dose)").eval("lower < variance < upper").all()


def test_a_smooth_of_fixed_degrees_of_freedom_has_no_variance(fit_clinic):
    fit = fit_clinic("score ~ s(age, k=4, fx=TRUE) + s(dose) + (1 | patient)")
    assert list(fit.variance_table().index) == ["patient", "s(dose)", "Residual"]
    assert fit.smooth_table().loc["s(age)", "ref_df"] == pytest.approx(3)


def test_a_fit_cannot_be_changed_through_what_it_returns(linear_fit):
    before = linear_fit.summary(), linear_fit.predict()
    with pytest.raises(dataclasses.FrozenInstanceError):
        linear_fit.llf = 0
    returned = [linear_fit.params, linear_fit.variances, linear_fit.edf, linear_fit.cov_params()]
    for table in [*returned, linear_fit.variance_table(), linear_fit.random_effects()["patient"]]:
        table.iloc[:] = 0.0
    assert linear_fit.summary() == before[0]
    assert linear_fit.predict().equals(before[1])


def test_the_summary_gives_bad_news_before_any_number(twin_fit):
    trouble = Diagnosis("no-convergence", "It stopped.", "Simplify the model.")
    text = dataclasses.replace(twin_fit, converged=False, diagnoses=(trouble,)).summary()
    head = text[: text.index("Coefficients")]
    assert "Converged: NO" in head
    assert "no-convergence: It stopped. Simplify the model." in head
    assert "quadrature" in head
    assert f"{twin_fit.criterion} {twin_fit.llf:.3f}" in " ".join(head.split())


def test_the_plot_draws_each_curve_and_takes_names_literally(clinic, tmp_path):
    table = clinic.rename(columns={"dose": r"$\dose$"})
    fit = pyimpl.fit_gamm(r"score ~ s(`$\\dose$`) + s(hour) + (1 | patient)", table)
    figure = fit.plot()
    figure.savefig(tmp_path / "plot.svg")
    assert len(figure.axes) == 2
    assert_allclose(figure.axes[1].lines[-1].get_ydata(), fit.smooth("s(hour)")["estimate"])


def test_without_smooths_the_plot_shows_coefficients(fit_clinic):
    fit = fit_clinic("score ~ arm + (1 | patient)")
    assert_allclose(fit.plot().axes[0].lines[-1].get_xdata(), fit.params[1:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.smooth("dose"), r"no smooth 'dose'; use 's\(dose\)'"),
        (lambda fit: fit.smooth("s(dose)", [1, "two"]), "'two'"),
        (lambda fit: fit.conf_int(95), "alpha=95"),
        (lambda fit: fit.contrast({"armx": 1}), "no coefficient 'armx'"),
        (lambda fit: fit.contrast([1, -1]), "3 numbers"),
        (lambda fit: fit.ratio_table(), "'identity'"),
        (lambda fit: fit.predict(kind="marginal"), "'marginal'.*'population'"),
        (lambda fit: fit.predict(scale="logit"), "'logit'"),
        (lambda fit: fit.predict([1, 2]), "DataFrame"),
        (lambda fit: fit.residuals("working"), "'working'"),
    ],
)
def test_mistakes_get_a_remedy(linear_fit, call, message):
    with pytest.raises(InputError, match=message):
        call(linear_fit)


@pytest.mark.filterwarnings("error")
def test_rows_of_no_trials_add_no_degrees_of_freedom(clinic):
    table = clinic.copy()
    table.loc[:99, ["successes", "failures"]] = 0
    padded, plain = (
        pyimpl.fit_gamm("cbind(successes, failures) ~ dose", rows, "quasibinomial")
        for rows in (table, table[100:])
    )
    assert padded.df_resid == plain.df_resid
    assert_allclose(padded.coef_table(), plain.coef_table(), rtol=1e-6)
    assert_allclose(padded.residuals("pearson"), np.r_[np.zeros(100), plain.residuals("pearson")])


@pytest.mark.parametrize("levels", ["abc", "bca"])
def test_an_empty_cell_has_no_prediction_whatever_the_reference_level(levels, tmp_path):
    rng = np.random.default_rng(0)
    cells = pd.DataFrame({"arm": list("aabbcc"), "sex": list("fmfmfm"), "kg": np.arange(6.0) * 1e4})
    rows = cells[:5].sample(200, replace=True, random_state=0, ignore_index=True)
    rows = rows.assign(
        arm=pd.Categorical(rows["arm"], list(levels)),
        kg=rng.normal(size=200),
        y=rng.normal(size=200),
    )
    with pytest.warns(pyimpl.FitWarning, match="combinations of earlier ones"):
        pyimpl.fit_gamm("y ~ arm * sex + kg + I(kg / 3000)", rows).save(tmp_path / "fit")
    with pytest.warns(pyimpl.FitWarning, match="In 1 of 6 rows the prediction is NaN"):
        found = pyimpl.load(tmp_path / "fit").get_prediction(cells)
    assert found.isna().mean(axis=1).tolist() == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("basis", ["tp", "cr"])
def test_a_row_off_the_relation_between_smoothed_covariates_has_no_prediction(basis, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.uniform(20, 80, 200), "year": rng.uniform(1990, 2020, 200)})
    rows = rows.assign(born=rows["year"] - rows["age"], y=rng.normal(size=200))
    smooths = " + ".join(f"s({name}, bs='{basis}', k=5)" for name in ("age", "year", "born"))
    with pytest.warns(pyimpl.FitWarning, match="depend on which was dropped"):
        pyimpl.fit_gamm(f"y ~ {smooths}", rows).save(tmp_path / "fit")
    new = pd.DataFrame(
        {"age": [60, 60, 500], "year": [2004, 2004, 3000], "born": [1944, 1945, 2500]}
    )
    with pytest.warns(pyimpl.FitWarning, match="In 1 of 3 rows"):
        assert pyimpl.load(tmp_path / "fit").predict(new).isna().tolist() == [False, True, False]


def test_the_default_s_band_covers_a_weak_curve_that_r_s_convention_misses():
    x, covered = np.linspace(0, 1, 100), {"auto": [], "laplace": []}
    truth = 0.2 * np.sin(2 * np.pi * x)
    for seed in range(40):
        rows = pd.DataFrame({"x": x, "y": np.random.default_rng(seed).normal(truth)})
        for method, shares in covered.items():
            band = pyimpl.fit_gamm("y ~ s(x, bs='cc')", rows, method=method).smooth("s(x)", x)
            shares.append(((band["lower"] <= truth) & (truth <= band["upper"])).mean())
    assert np.mean(covered["laplace"]) < 0.7 < 0.93 < np.mean(covered["auto"])
