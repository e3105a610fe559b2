"""Named diagnoses of a posterior."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyimpl.errors import Diagnosis
from pyimpl.gamm.bayes import diagnostics
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.bayes.posterior import Posterior
from pyimpl.gamm.bayes.priors import POWERS, Uniform
from pyimpl.gamm.bayes.sampling import Sampling
from pyimpl.gamm.model import Model

# The normal prior's pull on a coefficient, as a share of its posterior SD, that is worth a word.
_NOTABLE_PULL = 0.1
_NEAR_BOUND = 0.9
# On the link's scale. Past it every cluster's outcome is all but certain, whatever the SD.
_IMPLAUSIBLE_SD = 20.0


def not_converged(table: pd.DataFrame, sampling: Sampling, iterations: int) -> Diagnosis:
    least = table[["ess_bulk", "ess_tail"]].min(axis=1)
    option = "max_iterations" if sampling.iterations is None else "iterations"
    return Diagnosis(
        "no-convergence",
        f"The chains have not converged after {iterations:,} iterations each: the largest R-hat is "
        f"{table['r_hat'].max():.3f} (it should be under {diagnostics.MAX_R_HAT}), "
        f"and {least.fillna(0).idxmin()} has {least.fillna(0).min():.0f} effective draws (it "
        f"should have over {sampling.effective_draws}).",
        f"Do not report this fit; raise {option}=, or give the variances a tighter prior.",
    )


def vague_prior_matters(posterior: Posterior, parameters: Parameters) -> Iterator[Diagnosis]:
    """The default prior is meant to be flat. It is felt under separation, and in awkward units."""
    fixed = posterior.draws.coefficients[:, : len(parameters.coefficient_sds)]
    shares = fixed.std(axis=0) / parameters.coefficient_sds
    pulls = shares * np.maximum(np.abs(fixed.mean(axis=0)) / parameters.coefficient_sds, 1)
    if names := [
        posterior.blueprint.column_names[j] for j in np.flatnonzero(pulls > _NOTABLE_PULL)
    ]:
        yield Diagnosis(
            "prior-matters",
            f"The vague normal prior, and not the data alone, sets the size of {', '.join(names)}.",
            "If a level or range has only one outcome, merge it or set Priors(coefficient_sd=); "
            "otherwise centre and rescale the covariates.",
        )


def bound_reached(posterior: Posterior, parameters: Parameters) -> Iterator[Diagnosis]:
    highest = np.sqrt(np.quantile(posterior.draws.variance_draws, 0.975, axis=0))
    for label, prior, sd in zip(parameters.labels, parameters.priors, highest, strict=True):
        bound = prior.upper if isinstance(prior, Uniform) else None
        if bound and sd ** POWERS[prior.on] > _NEAR_BOUND * bound:
            yield Diagnosis(
                "prior-bound",
                f"The posterior of {label} is cut off by its prior, {prior}.",
                "Raise the bound, or use a half-Cauchy prior.",
            )


def variance_unbounded(posterior: Posterior, model: Model) -> Iterator[Diagnosis]:
    """With few events, smooths can order every discordant pair, and a pair's SD then runs free.

    The median is judged, since a factor of few levels has a long tail in any case.
    """
    if model.family.name == "gaussian":
        return
    terms, rows = posterior.blueprint.random_terms, model.design.matrices.random
    for term, own, covariances in zip(terms, rows, posterior.draws.term_covariances, strict=True):
        columns = own.columns
        variances = np.einsum("sab,ab->s", covariances, columns.T @ columns / len(columns))
        if (sd := np.sqrt(np.median(variances))) > _IMPLAUSIBLE_SD:
            yield Diagnosis(
                "variance-unbounded",
                f"The effects of {term.label} have an SD near {sd:.0f}: there are too few events "
                "to bound it, so the priors set it and every coefficient with it.",
                "Simplify the smooths, or use priors such as Priors(HalfCauchy(2.5), "
                "coefficient_sd=5).",
            )
