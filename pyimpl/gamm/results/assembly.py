"""From an estimator's output to the fit that users hold. Nothing costly happens here."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pyimpl.arrays import Floats
from pyimpl.errors import Diagnosis
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.model import Model
from pyimpl.gamm.results.draws import Draws
from pyimpl.gamm.results.fit import GammFit
from pyimpl.gamm.results.gaussian import Gaussian


def assemble(model: Model, estimate: Estimate, *, automatic: bool = False) -> GammFit:
    informative = np.count_nonzero(model.weights)  # a row of no trials says nothing
    uncertainty = Gaussian(
        coefficients=estimate.coefficients,
        conditional_covariance=estimate.covariance,
        theta=estimate.theta,
        scale=estimate.scale,
        scale_estimated=estimate.scale_estimated,
        term_covariances=estimate.term_covariances,
        cluster_effects=estimate.effects,
        conditional=estimate.method != "quadrature",
        df=informative - float(estimate.edf.sum()) if estimate.scale_estimated else np.inf,
        inference=estimate.inference,
    )
    return GammFit(
        blueprint=model.design.blueprint,
        family=model.family,
        method=estimate.method,
        reml=estimate.reml,
        criterion=estimate.criterion,
        llf=estimate.log_likelihood,
        converged=bool(estimate.record.converged),
        nobs=len(model.response),
        dropped=model.design.dropped,
        diagnoses=estimate.diagnoses,
        column_edf=estimate.edf,
        scale_estimated=estimate.scale_estimated,
        uncertainty=uncertainty,
        automatic=automatic,
        model=model,
        estimate=estimate,
    )


def assemble_posterior(
    model: Model,
    draws: Draws,
    *,
    edf: Floats,
    converged: bool,
    diagnoses: Iterable[Diagnosis],
    notes: Iterable[str],
    diagnostics: pd.DataFrame,
) -> GammFit:
    return GammFit(
        blueprint=model.design.blueprint,
        family=model.family,
        method="bayes",
        reml=False,
        criterion=None,
        llf=None,
        converged=bool(converged),
        nobs=len(model.response),
        dropped=model.design.dropped,
        diagnoses=tuple(diagnoses),
        column_edf=edf,
        scale_estimated=draws.scale is not None,
        uncertainty=draws,
        notes=tuple(notes),
        diagnostics=diagnostics,
        model=model,
    )
