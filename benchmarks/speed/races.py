"""The jobs that rparity and its peers both do, and the target that each sets."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from pyimpl.studies.twin_design import FORMULA

from . import contestants as who
from . import data, samplers
from .contestants import Contestant


@dataclass(frozen=True)
class Target:
    """On one thread, `ours` is `ratio` times as fast as the fastest of `peers`."""

    ours: Contestant
    ratio: float
    peers: tuple[Contestant, ...]
    megabytes: float | None = None


@dataclass(frozen=True)
class Race:
    """`criteria` are the parts of an answer in which ours must be no lower than a peer's."""

    title: str
    table: Callable[[int], pd.DataFrame]
    rows: int
    targets: tuple[Target, ...]
    formula: str = FORMULA
    family: str = "binomial"
    criteria: tuple[str, ...] = ("Log-likelihood",)

    @property
    def contestants(self) -> list[Contestant]:
        """Ours, then the peers."""
        ours = [target.ours for target in self.targets]
        return list(dict.fromkeys(ours + [peer for t in self.targets for peer in t.peers]))


def _both_likelihoods(ratio: float, *peers: Contestant) -> tuple[Target, ...]:
    return Target(who.LAPLACE, ratio, peers), Target(who.DEFAULT, ratio, peers)


def _without_smooths(terms: str, response: str, family: str) -> Race:
    formula = f"{response} ~ x + {terms}"
    target = Target(who.LAPLACE, 2, (who.LME4, who.GLMMTMB, who.GPBOOST))
    return Race(f"`{formula}`", data.visits, 20_000, (target,), formula, family)


_STRUCTURES = {
    "intercepts": "(1 | patient)",
    "slopes": "(x | patient)",
    "nested": "(1 | patient) + (1 | clinic)",
    "crossed": "(1 | patient) + (1 | rater)",
}

RACES = {
    "twins": Race(
        "The twin design",
        data.twins,
        2_000,
        _both_likelihoods(100, who.GLMMTMB, who.MSSM, who.GAMM4)
        + _both_likelihoods(300, who.GAMM4),
    ),
    "twins-large": Race(
        "The twin design, ten times as large",
        data.twins,
        20_000,
        _both_likelihoods(300, who.GLMMTMB),
    ),
    "pql": Race(
        "The twin design by PQL, with dispersion 1",
        data.twins,
        2_000,
        (Target(who.PQL, 50, (who.GLMMPQL, who.GAMM)),),
    ),
    "cohort": Race(
        "The twin design at the size of the paper's cohort",
        data.twins,
        2 * 188_480,
        tuple(
            Target(who.DEFAULT, 2, (glm,), megabytes=1024) for glm in (who.STATSMODELS, who.NEWTON)
        ),
    ),
    "bayes": Race(
        f"Seconds for {samplers.EFFECTIVE_DRAWS:,} effective draws on the twin design",
        samplers.recorded_twins,
        2_000,
        (Target(who.SAMPLER, 3000, (who.JAGS,)), Target(who.SAMPLER, 10, (who.PYMC,))),
    ),
    "mixtures": Race(
        "Mixtures of 1 to 7 components, and their log-likelihoods",
        data.weights,
        50_000,
        (
            Target(who.MIXTURES, 3, (who.SCIKIT_LEARN, who.MCLUST)),
            Target(who.MIXTURES, 1000, (who.MIXTOOLS,)),
        ),
        criteria=tuple(f"k = {k}" for k in range(2, 8)),
    ),
} | {
    f"{structure}-{family}": _without_smooths(terms, response, family)
    for structure, terms in _STRUCTURES.items()
    for response, family in (("score", "gaussian"), ("event", "binomial"))
}
