"""The R references for likelihood-based GAMMs.

Each takes a table and a model's description, builds its own design (`r/design.R`), and returns a
record (`r/solution.R`) with no row and no cluster's label. A `dispersion` of None is estimated.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .session import Session

Model = Mapping[str, Any]
Record = dict[str, Any]

_SHARED = ("design.R", "solution.R", "equations.R")


def gamm4(r: Session, data: pd.DataFrame, model: Model, *, reml: bool) -> Record:
    """`gamm4::gamm4`: exact for a Gaussian response, and otherwise Laplace."""
    return r.call([*_SHARED, "lme4.R", "gamm4.R"], "fit_gamm4", data=data, model=model, reml=reml)


def lme4(r: Session, data: pd.DataFrame, model: Model, *, reml: bool, quadrature: bool) -> Record:
    """`lmer` or `glmer`, without penalised smooths. Quadrature has 25 nodes, or 50 if need be."""
    files = [*_SHARED, "lme4.R"]
    return r.call(files, "fit_lme4", data=data, model=model, reml=reml, quadrature=quadrature)


def glm(r: Session, data: pd.DataFrame, model: Model, *, reml: bool) -> Record:
    """`glm`, for a model in which nothing is random."""
    return r.call([*_SHARED, "glm.R"], "fit_glm", data=data, model=model, reml=reml)


def integration(r: Session, data: pd.DataFrame, model: Model) -> Record:
    """The quadrature objective by brute force, on a grid that is refined until it settles."""
    return r.call([*_SHARED, "integration.R"], "fit_by_integration", data=data, model=model)


def glmm_pql(r: Session, data: pd.DataFrame, model: Model, *, dispersion: float | None) -> Record:
    """`MASS::glmmPQL`, with smooths passed as random effects."""
    files = [*_SHARED, "pql.R", "nlme.R"]
    return r.call(files, "fit_glmmpql", data=data, model=model, dispersion=dispersion)


def gamm(r: Session, data: pd.DataFrame, model: Model, *, dispersion: float | None) -> Record:
    """`mgcv::gamm`."""
    files = [*_SHARED, "pql.R", "nlme.R"]
    return r.call(files, "fit_gamm", data=data, model=model, dispersion=dispersion)


def lme_loop(
    r: Session, data: pd.DataFrame, model: Model, *, reml: bool, dispersion: float | None
) -> Record:
    """PQL as a loop over `nlme::lme`, since no package offers it by REML."""
    files = [*_SHARED, "pql.R", "nlme.R"]
    return r.call(files, "fit_lme_loop", data=data, model=model, reml=reml, dispersion=dispersion)


def quasi_glm(
    r: Session, data: pd.DataFrame, model: Model, *, reml: bool, dispersion: float | None
) -> Record:
    """`glm` as the PQL fit of a model in which nothing is random."""
    files = [*_SHARED, "pql.R", "glm.R"]
    return r.call(files, "fit_quasi_glm", data=data, model=model, reml=reml, dispersion=dispersion)
