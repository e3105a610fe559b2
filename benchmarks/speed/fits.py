"""The contestants that fit in Python. Every mixed model is asked for its standard errors."""

import re

import numpy as np
import pandas as pd

import pyimpl

from .protocol import Answer, Task, Timing

COMPONENTS = range(1, 8)
_BASIS_SIZE = 20


def gamm(task: Task, method: str) -> Timing:
    options = {"knots": task.knots, "reml": False, "dispersion": 1 if method == "pql" else None}

    def fit(data: pd.DataFrame) -> tuple[pyimpl.GammFit, pd.Series]:
        fitted = pyimpl.fit_gamm(task.formula, data, task.family, method, **options)
        return fitted, fitted.bse

    seconds, (fitted, errors) = task.timed(fit)
    if not fitted.converged:
        raise RuntimeError("the fit did not converge")
    answer = _estimates(fitted.params.iloc[1], errors.iloc[1], fitted.variances.iloc[0])
    # Quadrature's likelihood is not the approximation that the peers maximise.
    return Timing(seconds, answer | ({"Log-likelihood": fitted.llf} if method == "laplace" else {}))


def mssm(task: Task) -> Timing:
    """P-splines, with variances from the working model as in PQL: its likelihood is another."""
    from mssm import models

    def fit(data: pd.DataFrame) -> tuple[models.GAMM, tuple[np.ndarray, np.ndarray]]:
        smooths = [models.f([name], nk=_BASIS_SIZE - 1) for name in task.knots]
        terms = [models.i(), models.l(["d"]), *smooths, models.ri("pair")]
        table = data.astype({"pair": str}).astype({"pair": object})
        model = models.GAMM(models.Formula(models.lhs("y"), terms, table), models.Binomial())
        model.fit(method="Chol", check_cond=0, progress_bar=False, n_cores=task.threads)
        return model, np.sqrt(model.lvi[:, [1]].power(2).sum())

    seconds, (model, error) = task.timed(fit)
    variance = 1 / model.overall_penalties[-1].lam
    return Timing(seconds, _estimates(model.coef.ravel()[1], error, variance))


def statsmodels(task: Task, method: str) -> Timing:
    """No penalty and no random effect. Its B-splines are made before the clock starts."""
    from scipy.interpolate import BSpline
    from statsmodels.genmod import api

    knots = np.pad(np.linspace(0, 1, _BASIS_SIZE - 2), 3, mode="edge")
    bases = (BSpline.design_matrix(task.data[x], knots, 3).toarray()[:, 1:] for x in task.knots)
    columns = np.column_stack([np.ones(len(task.data)), task.data["d"], *bases])

    def fit(data: pd.DataFrame) -> Answer:
        model = api.GLM(data["y"].to_numpy(), columns[: len(data)], api.families.Binomial())
        fitted = model.fit(method=method, max_start_irls=0)
        return {"Coefficient": fitted.params[1], "SE": fitted.bse[1]}

    return Timing(*task.timed(fit))


def gpboost(task: Task) -> Timing:
    """Its slopes cannot be correlated with its intercepts, so it has one parameter fewer."""
    from gpboost import GPModel

    response = task.formula.split()[0]
    groups = re.findall(r"\| (\w+)\)", task.formula)
    likelihood = {"gaussian": "gaussian", "binomial": "bernoulli_logit"}[task.family]

    def model(data: pd.DataFrame, inversion: str) -> GPModel:
        options = {"matrix_inversion_method": inversion, "num_parallel_threads": task.threads}
        if "(x |" in task.formula:
            options |= {"group_rand_coef_data": data[["x"]], "ind_effect_group_rand_coef": [1]}
        return GPModel(likelihood, data[groups], **options)

    def fit(data: pd.DataFrame) -> tuple[GPModel, np.ndarray]:
        # Its default for several effects is iterative, which pays here only if Gaussian.
        fitted = model(data, "default" if task.family == "gaussian" else "cholesky")
        fitted.fit(data[response], np.column_stack([np.ones(len(data)), data["x"]]))
        return fitted, fitted.get_coef(std_err=True, format_pandas=False)

    seconds, (fitted, (coefficients, errors)) = task.timed(fit)
    variances = fitted.get_cov_pars(format_pandas=False).ravel()
    answer = _estimates(coefficients[1], errors[1], variances[int(task.family == "gaussian")])
    # The iterative method's own figure is a stochastic estimate.
    fixed = coefficients[0] + coefficients[1] * task.data["x"].to_numpy()
    loss = model(task.data, "cholesky").neg_log_likelihood(variances, task.data[response], fixed)
    return Timing(seconds, answer | {"Log-likelihood": -loss})


def mixtures(task: Task) -> Timing:
    seconds, selection = task.timed(lambda data: pyimpl.select_mixture(data["grams"]))
    return Timing(seconds, {f"k = {k}": selection.table.loc[k, "loglik"] for k in COMPONENTS[1:]})


def scikit_learn(task: Task) -> Timing:
    from sklearn.mixture import GaussianMixture

    def fit(data: pd.DataFrame) -> dict[int, GaussianMixture]:
        values = data.to_numpy(float)
        return {
            k: GaussianMixture(k, covariance_type="diag", random_state=0).fit(values)
            for k in COMPONENTS
        }

    seconds, fits = task.timed(fit)
    values = task.data.to_numpy(float)
    return Timing(
        seconds, {f"k = {k}": fits[k].score(values) * len(values) for k in COMPONENTS[1:]}
    )


def _estimates(coefficient: float, error: float, variance: float) -> Answer:
    return {"Coefficient": coefficient, "SE": error, "Variance": variance}
