"""A fit as the plain data and arrays that `pyimpl.saving` writes, and back."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import pandas as pd

from pyimpl.arrays import Floats
from pyimpl.errors import Diagnosis, InputError
from pyimpl.formula import Blueprint
from pyimpl.gamm.effects import EffectUncertainty
from pyimpl.gamm.families import Family
from pyimpl.gamm.results.draws import Draws, EffectDraws
from pyimpl.gamm.results.fit import GammFit
from pyimpl.gamm.results.gaussian import Gaussian

# The intervals whose limits are kept: a profile needs the rows.
_ALPHA = 0.05
_PLAIN = (
    "method",
    "reml",
    "criterion",
    "llf",
    "converged",
    "nobs",
    "column_edf",
    "scale_estimated",
    "automatic",
)


@dataclass(frozen=True)
class _StoredInference:
    covariance: Floats
    limits: Floats
    effects: dict[str, Any] | None

    def total_covariance(self) -> Floats:
        return self.covariance

    def variance_intervals(self, level: float) -> Floats:
        if level != 1 - _ALPHA:
            raise InputError(
                f"A saved fit holds its variances' {1 - _ALPHA:.0%} limits only; "
                f"fit again for {100 * level:g}%."
            )
        return self.limits

    def effect_uncertainty(self) -> EffectUncertainty:
        assert self.effects is not None
        return EffectUncertainty.from_arrays(self.effects)


@dataclass(frozen=True)
class _StoredEffects:
    draws: EffectDraws

    def __call__(self) -> EffectDraws:
        return self.draws


def contents(fit: GammFit) -> dict[str, Any]:
    """Everything that predictions and the summary need, and so nothing by row."""
    uncertainty = fit.uncertainty
    if isinstance(uncertainty, Gaussian):
        clustered = bool(uncertainty.term_covariances)
        inference = _StoredInference(
            uncertainty.total_covariance,
            uncertainty.profile_limits(_ALPHA),
            uncertainty.effect_uncertainty.to_arrays() if clustered else None,
        )
        parameters = _fields(uncertainty) | {"inference": _fields(inference)}
    else:
        assert isinstance(uncertainty, Draws)
        parameters = _fields(uncertainty) | {"draw_effects": _fields(uncertainty.effect_draws)}
    return {name: getattr(fit, name) for name in _PLAIN} | {
        "blueprint": fit.blueprint.to_json(),
        "family": str(fit.family),
        "dropped": dict(fit.dropped),
        "diagnoses": [asdict(diagnosis) for diagnosis in fit.diagnoses],
        "notes": fit.notes,
        "diagnostics": None if fit.diagnostics is None else fit.diagnostics.to_dict("split"),
        "parameters": parameters,
    }


def restore(content: dict[str, Any]) -> GammFit:
    parameters = _with_tuples(content["parameters"])
    uncertainty: Gaussian | Draws
    if content["method"] == "bayes":
        effects = _StoredEffects(EffectDraws(**_with_tuples(parameters.pop("draw_effects"))))
        uncertainty = Draws(**parameters, draw_effects=effects)
    else:
        inference = _StoredInference(**parameters.pop("inference"))
        uncertainty = Gaussian(**parameters, inference=inference)
    diagnostics = content["diagnostics"]
    return GammFit(
        **{name: content[name] for name in _PLAIN},
        blueprint=Blueprint.from_json(content["blueprint"]),
        family=Family.parse(content["family"]),
        dropped=content["dropped"],
        diagnoses=tuple(Diagnosis(**diagnosis) for diagnosis in content["diagnoses"]),
        notes=tuple(content["notes"]),
        diagnostics=None if diagnostics is None else pd.DataFrame(**diagnostics),
        uncertainty=uncertainty,
    )


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance) if field.init}


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(item) if isinstance(item, list) else item for name, item in stored.items()}
