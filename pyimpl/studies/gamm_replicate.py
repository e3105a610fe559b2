"""One method's fit to one replicate of the twin paper's design, scored against the truth."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyimpl.errors import DataError, FitWarning
from pyimpl.gamm.fit import fit_gamm
from pyimpl.gamm.results import GammFit
from pyimpl.studies.twin_design import CURVES, FORMULA, TwinSample, simulate

# Bands are found on the fine grid and interpolated to the rows, since a posterior's quantiles at
# every row would cost as much as its sampling. That moves them by about 0.001.
_FINE = np.linspace(0, 1, 201)
_KEPT = slice(None, None, 4)
GRID = _FINE[_KEPT]


@dataclass(frozen=True)
class Method:
    label: str
    options: dict[str, Any] = field(default_factory=dict)  # of fit_gamm


METHODS = {
    "default": Method("Default (quadrature)"),
    "laplace": Method("Laplace", {"method": "laplace"}),
    "dpql-ml": Method("DPQL (ML)", {"method": "pql"}),
    "dpql-reml": Method("DPQL (REML)", {"method": "pql", "reml": True}),
    "bayes-hc": Method("Bayes, half-Cauchy", {"method": "bayes", "prior": "half-cauchy"}),
    "bayes-unif": Method("Bayes, uniform", {"method": "bayes", "prior": "uniform"}),
    "bayes-ig": Method("Bayes, inverse gamma", {"method": "bayes", "prior": "inverse-gamma"}),
}


@dataclass(frozen=True)
class Setting:
    pairs: int
    prevalence: float
    variance: float
    seed: int

    def sample(self, replicate: int) -> TwinSample:
        """The data, which depend on the setting and the replicate's number alone."""
        stream = np.random.SeedSequence(self.seed, spawn_key=(replicate, 0))
        return simulate(self.pairs, self.prevalence, self.variance, stream)

    def sampler_seed(self, replicate: int) -> int:
        return int(np.random.SeedSequence(self.seed, spawn_key=(replicate, 1)).generate_state(1)[0])


def run_replicate(setting: Setting, replicate: int, method: str, profile: bool) -> dict[str, Any]:
    """The scores, or just `failure` if the fit did not converge or could not be made.

    A likelihood fit's variance has an interval only if `profile`, as that costs more than the fit.
    """
    sample, options = setting.sample(replicate), METHODS[method].options
    is_bayesian = "prior" in options
    if is_bayesian:
        options = options | {"seed": setting.sampler_seed(replicate), "workers": 1}
    try:
        with warnings.catch_warnings(action="ignore", category=FitWarning):
            fit = fit_gamm(FORMULA, sample.data, "binomial", knots=sample.knots, **options)
        if not fit.converged:
            return {"failure": "not-converged"}
        return score(fit, sample, variance_interval=profile or is_bayesian)
    except (DataError, np.linalg.LinAlgError) as error:
        return {"failure": str(error)}


def score(fit: GammFit, sample: TwinSample, *, variance_interval: bool) -> dict[str, Any]:
    """Estimates and 95% limits; each curve's ASE, ACP and ACL over the rows; and its grid."""
    coefficient = fit.coef_table().loc["d"]
    limits = np.full(2, np.nan)
    if variance_interval:
        limits = fit.variance_table().loc["pair", ["lower", "upper"]].to_numpy()
    scores = {
        "failure": None,
        "diagnoses": " ".join(sorted({diagnosis.name for diagnosis in fit.diagnoses})),
        "coefficient": coefficient["estimate"],
        "coefficient_lower": coefficient["lower"],
        "coefficient_upper": coefficient["upper"],
        "variance": fit.variances["pair"],
        "variance_lower": limits[0],
        "variance_upper": limits[1],
        "dispersion": fit.scale,
        "grid": {},
    }
    for covariate, function in CURVES.items():
        name, x = function.__name__, sample.data[covariate].to_numpy()
        band = fit.smooth(f"s({covariate})", _FINE)[["estimate", "lower", "upper"]].to_numpy().T
        estimate, lower, upper = (np.interp(x, _FINE, line) for line in band)
        truth = sample.curve(covariate, x)
        scores[f"{name}_ase"] = np.mean((estimate - truth) ** 2)
        scores[f"{name}_acp"] = np.mean((lower < truth) & (truth < upper))
        scores[f"{name}_acl"] = np.mean(upper - lower)
        (estimate, lower, upper), truth = band[:, _KEPT], sample.curve(covariate, GRID)
        covered = (lower < truth) & (truth < upper)
        scores["grid"][name] = {"estimate": estimate, "covered": covered.astype(int)}
    return scores
