"""From a model to its Bayesian fit."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyimpl.errors import InputError
from pyimpl.gamm.bayes import diagnostics, findings, likelihood_fit
from pyimpl.gamm.bayes.native import NativeSampler, why_not_native
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.bayes.posterior import Posterior
from pyimpl.gamm.bayes.priors import PriorLike, Priors
from pyimpl.gamm.bayes.pymc_sampler import PymcSampler, build_graph
from pyimpl.gamm.bayes.sampling import Sampler, Sampling, run
from pyimpl.gamm.model import Model, build_model
from pyimpl.gamm.results import GammFit, assemble_posterior

if TYPE_CHECKING:
    import pymc

# Where along each curve the chains must have mixed.
_CURVE_POINTS = 7


def fit_bayes(
    model: Model,
    *,
    prior: PriorLike = None,
    sampler: str | None = None,
    seed: int | None = 0,
    **options: Any,
) -> GammFit:
    """Sample the posterior of `model`. `options` are the fields of `Sampling`."""
    priors, sampling = Priors.of(prior), Sampling.of(options)
    parameters = Parameters.of(model, priors)
    blueprint = model.design.blueprint
    seed = _checked_seed(seed)
    engine = _sampler(sampler, model, parameters, sampling, seed)
    draws, table = run(
        engine, sampling, lambda draws: Posterior(blueprint, draws).reported(_CURVE_POINTS)
    )
    posterior = Posterior(blueprint, draws)
    table = _by_quantity(table, posterior)
    iterations = len(draws.coefficients) // sampling.chains * sampling.thin
    converged = diagnostics.has_mixed(table, sampling.effective_draws)
    diagnoses = [*model.design.diagnoses, *engine.diagnoses()]
    diagnoses += findings.bound_reached(posterior, parameters)
    diagnoses += findings.variance_unbounded(posterior, model)
    if priors.coefficient_sd is None:
        diagnoses += findings.vague_prior_matters(posterior, parameters)
    if not converged:
        diagnoses.append(findings.not_converged(table, sampling, iterations))
    thinning = f", thinned by {sampling.thin}" if sampling.thin > 1 else ""
    how = (
        f"Sampler: {engine.name}, seed {seed}; {sampling.chains} × {iterations:,} iterations after "
        f"a burn-in of {engine.burn_in:,}{thinning}."
    )
    return assemble_posterior(
        model,
        draws,
        edf=likelihood_fit.edf_at_medians(model, draws),
        converged=converged,
        diagnoses=diagnoses,
        notes=(parameters.describe(), how),
        diagnostics=table,
    )


def pymc_model(
    formula: str,
    data: pd.DataFrame,
    family: str = "gaussian",
    *,
    prior: PriorLike = None,
    **design: Any,
) -> "pymc.Model":
    """The model that `sampler="pymc"` samples, to extend. `design` is `weights=` and `knots=`."""
    model = build_model(formula, data, family=family, **design)
    return build_graph(model, Parameters.of(model, Priors.of(prior)))


def _checked_seed(seed: int | None) -> int:
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"seed cannot be {seed!r}; give a whole number from 0.")
    return int(seed or 0)


def _sampler(
    name: str | None, model: Model, parameters: Parameters, sampling: Sampling, seed: int
) -> Sampler:
    if name not in (None, "native", "pymc"):
        raise InputError(f"The sampler {name!r} is not known; use 'native' or 'pymc'.")
    obstacle = why_not_native(model)
    if name == "native" and obstacle:
        raise InputError(f"The native sampler cannot run, since {obstacle}; use sampler='pymc'.")
    kind = PymcSampler if name == "pymc" or obstacle else NativeSampler
    return kind(model, parameters, sampling, seed)


def _by_quantity(table: pd.DataFrame, posterior: Posterior) -> pd.DataFrame:
    """Label the rows, and let each curve's worst point stand for it."""
    curves = np.repeat([smooth.label for smooth in posterior.blueprint.smooths], _CURVE_POINTS)
    groups = table.fillna({"r_hat": np.inf}).groupby(
        np.array([*posterior.parameters, *curves]), sort=False
    )
    return groups.agg({"r_hat": "max", "ess_bulk": "min", "ess_tail": "min"})
