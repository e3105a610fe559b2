"""The names under which a fit shows its variances."""

from pyimpl.formula import Blueprint, Smooth

INTERCEPT = "(Intercept)"
RESIDUAL = "Residual"


def penalised_smooths(blueprint: Blueprint) -> list[Smooth]:
    """Those that have a variance: all but `s(x, fx=TRUE)`."""
    return [s for s in blueprint.smooths if s.penalised.stop > s.penalised.start]


def effect_labels(blueprint: Blueprint) -> list[str]:
    """A random intercept goes by its factor, "pair", and a slope by "x | pair"."""
    return [
        term.label if effect == INTERCEPT else f"{effect} | {term.factor}"
        for term in blueprint.random_terms
        for effect in term.effects
    ]


def variance_labels(blueprint: Blueprint, scale_estimated: bool) -> list[str]:
    smooths = [smooth.label for smooth in penalised_smooths(blueprint)]
    return [*effect_labels(blueprint), *smooths, *[RESIDUAL] * scale_estimated]
