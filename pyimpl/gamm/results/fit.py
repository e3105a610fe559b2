"""The fitted model. Names follow statsmodels, and labels follow R."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyimpl import saving
from pyimpl.arrays import Floats
from pyimpl.errors import Diagnosis, InputError
from pyimpl.formula import Blueprint
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.families import Family
from pyimpl.gamm.model import Model
from pyimpl.gamm.results import curves, labels
from pyimpl.gamm.results.contrasts import Contrasts, contrast_rows
from pyimpl.gamm.results.draws import Draws
from pyimpl.gamm.results.gaussian import Gaussian
from pyimpl.gamm.results.prediction import Scale, check_choice, predictions
from pyimpl.gamm.results.smooth_test import smooth_tests
from pyimpl.gamm.results.spreads import Spread, checked_alpha, standardised, tabulate
from pyimpl.gamm.results.summary import Summary, summarise
from pyimpl.gamm.results.uncertainty import Kind, Uncertainty

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pyimpl.gamm.bayes.posterior import Posterior

Residual = Literal["deviance", "pearson", "response"]
_RATIOS = {"logit": "odds_ratio", "log": "rate_ratio", "cloglog": "hazard_ratio"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GammFit:
    """A fitted GAMM. Costly results are computed when first asked for.

    Intervals have level 1 − `alpha`. `conditional=True` holds the variances at their estimates
    and `False` allows for their error; unset, it is False under quadrature and True otherwise,
    but False for the bands and predictions of an `automatic` fit with smooths.
    A Bayesian fit gives posterior medians, SDs and equal-tailed credible intervals.

    Attributes:
        llf: The maximised `criterion`, constants included. PQL and Bayesian fits have none.
        dropped: The number of rows left out, by reason.
        column_edf: The effective degrees of freedom of each of the blueprint's columns.
        automatic: Whether the method was left to "auto".
        notes: How the fit was run, as sentences for the summary.
        diagnostics: A sampler's R-hat and effective sample sizes.
        model: The rows that were fitted; None once loaded from a file.
        estimate: A likelihood estimator's own output; None once loaded from a file.
    """

    blueprint: Blueprint
    family: Family
    method: str
    reml: bool
    criterion: str | None
    llf: float | None
    converged: bool
    nobs: int
    dropped: Mapping[str, int]
    diagnoses: tuple[Diagnosis, ...]
    column_edf: Floats
    scale_estimated: bool
    uncertainty: Uncertainty
    automatic: bool = False
    notes: tuple[str, ...] = ()
    diagnostics: pd.DataFrame | None = None
    model: Model | None = None
    estimate: Estimate | None = None

    def __repr__(self) -> str:
        found = "".join(f", {diagnosis.name}" for diagnosis in self.diagnoses)
        return f"<GammFit {self.blueprint.formula!r}: {self.family}, {self.method}{found}>"

    # Parametric coefficients

    @property
    def params(self) -> pd.Series:
        return pd.Series(self._parametric().estimate, self._names, name="estimate")

    @property
    def bse(self) -> pd.Series:
        return pd.Series(self._parametric().se, self._names, name="se")

    @property
    def tvalues(self) -> pd.Series:
        return self.coef_table()["statistic"]

    @property
    def pvalues(self) -> pd.Series:
        return self.coef_table()["p_value"]

    def conf_int(self, alpha: float = 0.05, *, conditional: bool | None = None) -> pd.DataFrame:
        return self.coef_table(alpha, conditional=conditional)[["lower", "upper"]]

    def cov_params(self, *, conditional: bool | None = None) -> pd.DataFrame:
        p = len(self._names)
        covariance = self.uncertainty.covariance(conditional)[:p, :p]
        return pd.DataFrame(covariance, self._names, self._names, copy=True)

    def coef_table(self, alpha: float = 0.05, *, conditional: bool | None = None) -> pd.DataFrame:
        """The columns estimate, se, lower, upper, statistic and p_value."""
        return _tested(self._parametric(conditional), alpha).set_axis(self._names)

    @property
    def ratio_name(self) -> str | None:
        """What exp(coefficient) is under this link, if anything: "odds_ratio", for example."""
        return _RATIOS.get(self.family.link)

    def ratio_table(self, alpha: float = 0.05, *, conditional: bool | None = None) -> pd.DataFrame:
        """Odds, rate or hazard ratios within a cluster, with limits. The intercept is not one."""
        if self.ratio_name is None:
            raise InputError(
                f"Coefficients under the {self.family.link!r} link are not log ratios; "
                "use coef_table()."
            )
        table = self.coef_table(alpha, conditional=conditional)
        table = table.drop(index=labels.INTERCEPT, errors="ignore")
        with np.errstate(over="ignore"):
            ratios = np.exp(table[["estimate", "lower", "upper"]])
        return ratios.rename(columns={"estimate": self.ratio_name}).join(table["p_value"])

    def contrast(
        self, weights: Contrasts, alpha: float = 0.05, *, conditional: bool | None = None
    ) -> pd.DataFrame:
        """Weighted sums of coefficients, tested against zero, with `coef_table`'s columns.

        `weights` is a mapping such as {"armb": 1, "armc": -1}, a DataFrame with a row for each
        contrast and a column for each coefficient used, or an array in the order of `params`.
        """
        rows = contrast_rows(weights, self._names)
        spread = self.uncertainty.combinations(rows.to_numpy() @ self._selection, conditional)
        return _tested(spread, alpha).set_axis(rows.index)

    # Smooths

    @property
    def edf(self) -> pd.Series:
        sums = {
            smooth.label: self.column_edf[smooth.fixed].sum()
            + self.column_edf[smooth.penalised].sum()
            for smooth in self.blueprint.smooths
        }
        return pd.Series(sums, name="edf", dtype=float)

    def smooth_table(self) -> pd.DataFrame:
        """Each smooth's edf and, for a likelihood fit, the test that its curve is zero."""
        table = self.edf.to_frame()
        if isinstance(self.uncertainty, Gaussian):
            tests = smooth_tests(self.blueprint, self.uncertainty, self.edf.to_numpy())
            table["ref_df"], table["statistic"], table["p_value"] = tests.T
        return table

    def smooth(
        self,
        label: str,
        at: ArrayLike | None = None,
        *,
        alpha: float = 0.05,
        simultaneous: bool = False,
        conditional: bool | None = None,
    ) -> pd.DataFrame:
        """One smooth's share of the linear predictor: the covariate, estimate, se, lower, upper.

        The band is pointwise, or if `simultaneous` holds the whole curve over the data's range.
        """
        smooth = curves.find_smooth(self.blueprint, label)
        return curves.curve(
            smooth,
            self.blueprint,
            self.uncertainty,
            at,
            alpha,
            simultaneous,
            self._for_curves(conditional),
        )

    # Variances and random effects

    @property
    def variances(self) -> pd.Series:
        """Of each random effect ("pair", "x | pair"), each smooth, and an estimated "Residual"."""
        names = labels.variance_labels(self.blueprint, self.scale_estimated)
        return pd.Series(self.uncertainty.variances(), names, name="variance")

    def variance_table(self, alpha: float = 0.05) -> pd.DataFrame:
        """The columns variance, lower, upper (profile or credible limits) and sd."""
        table = self.variances.to_frame()
        table["lower"], table["upper"] = self.uncertainty.variance_limits(checked_alpha(alpha)).T
        return table.assign(sd=np.sqrt(table["variance"]))

    @property
    def correlations(self) -> pd.Series:
        """Between the effects of a random term, labelled as "(Intercept), x | pair"."""
        terms = zip(self.blueprint.random_terms, self.uncertainty.correlations(), strict=True)
        found = {
            f"{term.effects[i]}, {term.effects[j]} | {term.factor}": matrix[i, j]
            for term, matrix in terms
            for i, j in combinations(range(len(matrix)), 2)
        }
        return pd.Series(found, name="correlation", dtype=float)

    @property
    def scale(self) -> float:
        """The residual variance or dispersion."""
        if isinstance(self.uncertainty, Gaussian):
            return self.uncertainty.scale
        return float(self.variances.iloc[-1]) if self.scale_estimated else 1.0

    def random_effects(self) -> dict[str, pd.DataFrame]:
        """For each random term, its levels' effects."""
        return self._by_level(self.uncertainty.effects())

    def random_effects_se(self) -> dict[str, pd.DataFrame]:
        return self._by_level(self.uncertainty.effect_errors())

    # Predictions and residuals

    def predict(
        self, new: pd.DataFrame | None = None, kind: Kind | None = None, scale: Scale = "response"
    ) -> pd.Series:
        """The mean of each row of `new`, or of the fitted rows; NaN where it cannot be told.

        Args:
            kind: "cluster" uses the effects of each row's own cluster; a level that the fit never
                saw is a new cluster, with an effect of zero, and draws a warning. "typical" sets
                all effects to zero. "population" averages the mean over them. Unset, it is
                "cluster" if the rows name their clusters and "typical" if not.
            scale: "link" gives the link of that mean.
        """
        index, spreads = predictions(self, new, kind, scale, None)
        return pd.Series(np.concatenate([s.estimate for s in spreads]), index, name="estimate")

    def get_prediction(
        self,
        new: pd.DataFrame | None = None,
        kind: Kind | None = None,
        scale: Scale = "response",
        *,
        alpha: float = 0.05,
        conditional: bool | None = None,
    ) -> pd.DataFrame:
        """`predict` with its uncertainty: the columns estimate, se, lower and upper.

        The interval is for the mean, not for a new observation. A new cluster's includes the
        variation between clusters, and a population average's the variances' own error.
        """
        index, spreads = predictions(self, new, kind, scale, self._for_curves(conditional))
        return pd.concat([tabulate(spread, alpha) for spread in spreads]).set_axis(index)

    @property
    def fittedvalues(self) -> pd.Series:
        """The fitted rows' means, with their clusters' effects."""
        return self.predict()

    def residuals(self, kind: Residual = "deviance") -> pd.Series:
        """About `fittedvalues`. As in R, they are not divided by the scale."""
        check_choice("kind", kind, get_args(Residual))
        model, mean = self.fitted_model(), self.fittedvalues.to_numpy()
        values = model.response - mean
        if kind == "pearson":
            values = standardised(values * model.weights**0.5, self.family.variance(mean) ** 0.5)
        elif kind == "deviance":
            deviance = model.weights * self.family.unit_deviance(model.response, mean)
            values = np.sign(values) * np.sqrt(np.maximum(deviance, 0))
        return pd.Series(values, model.design.index, name="residual")

    def fitted_model(self) -> Model:
        if self.model is None:
            raise InputError(
                "A saved fit holds no rows of its data; pass a table to predict(), or fit again."
            )
        return self.model

    # The fit as a whole

    @property
    def df_resid(self) -> float:
        """Of t and F statistics; infinite where the scale is known, and for a posterior."""
        return self.uncertainty.df if isinstance(self.uncertainty, Gaussian) else np.inf

    @property
    def aic(self) -> float | None:
        """The marginal AIC, which counts fixed coefficients and variance parameters.

        None without a likelihood, and under REML, whose value changes with the fixed effects.
        """
        if self.llf is None or self.reml:
            return None
        count = self.blueprint.n_fixed + len(self.variances) + len(self.correlations)
        return 2 * (count - self.llf)

    @property
    def posterior(self) -> "Posterior":
        """A Bayesian fit's draws: by name, in ArviZ's form, and as plots."""
        from pyimpl.gamm.bayes.posterior import Posterior

        if not isinstance(self.uncertainty, Draws):
            raise InputError(f'A fit by {self.method!r} has no draws; use method="bayes".')
        return Posterior(self.blueprint, self.uncertainty)

    def summary(self) -> Summary:
        return summarise(self)

    def plot(self, *, alpha: float = 0.05, simultaneous: bool = False) -> "Figure":
        """Each smooth with its band or, for a model without smooths, the coefficients."""
        from pyimpl.gamm.results.plots import plot_fits

        return plot_fits({self.method: self}, alpha=alpha, simultaneous=simultaneous)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit, without its rows, for `pyimpl.load`."""
        from pyimpl.gamm.results.stored import contents

        saving.save(path, "gamm", contents(self))

    @property
    def _names(self) -> pd.Index:
        return pd.Index(self.blueprint.column_names[: self.blueprint.n_parametric])

    @property
    def _selection(self) -> Floats:
        return np.eye(self.blueprint.n_parametric, len(self.blueprint.column_names))

    def _for_curves(self, conditional: bool | None) -> bool | None:
        """R's convention gives a curve that has collapsed to a line the band of a line, so only a
        method that was asked for by name follows it."""
        unset = conditional is None and self.automatic and self.blueprint.smooths
        return False if unset else conditional

    def _parametric(self, conditional: bool | None = None) -> Spread:
        return self.uncertainty.combinations(self._selection, conditional)

    def _by_level(self, arrays: tuple[Floats, ...]) -> dict[str, pd.DataFrame]:
        return {
            term.label: pd.DataFrame(
                values, pd.Index(term.levels, name=term.factor), list(term.effects), copy=True
            )
            for term, values in zip(self.blueprint.random_terms, arrays, strict=True)
        }


def _tested(spread: Spread, alpha: float) -> pd.DataFrame:
    statistic = standardised(spread.estimate, spread.se)
    return tabulate(spread, alpha).assign(statistic=statistic, p_value=spread.p_values())
