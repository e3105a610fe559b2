"""How long to sample, and the loop that goes on until the chains have mixed."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pyimpl.arrays import Floats, Ints
from pyimpl.errors import Diagnosis, InputError
from pyimpl.gamm.bayes import diagnostics
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.results import Draws, EffectDraws

_FEWEST_DRAWS = 20
_DRAWS_AN_EFFECTIVE_ONE = 4
_MARGIN = 1.25
_GROWTH = (1.4, 2.5)
_EFFECT_DRAWS = (200, 2000)
_EFFECT_VALUES = 20_000_000


@dataclass(frozen=True)
class Sampling:
    """The keywords of `fit_gamm` that govern a run. Counts are for each chain.

    Attributes:
        iterations: Run exactly so many after the burn-in. Unset, run until mixed.
        burn_in: Iterations that tune the sampler and are discarded. Unset, the sampler's choice.
        thin: Keep one iteration in so many.
        max_iterations: The budget of a run until mixed. Unset, enough to keep 20,000 draws.
        effective_draws: The bulk and tail effective size to reach, over all the chains.
        workers: How many chains run at once. It changes no result.
    """

    chains: int = 4
    iterations: int | None = None
    burn_in: int | None = None
    thin: int = 1
    max_iterations: int | None = None
    effective_draws: int = diagnostics.MIN_EFFECTIVE_DRAWS
    workers: int | None = None

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> "Sampling":
        known = [field.name for field in fields(cls)]
        given = {name: value for name, value in keywords.items() if value is not None}
        for name, value in given.items():
            if name not in known:
                raise InputError(f"There is no option {name!r}; use one of {', '.join(known)}.")
            least = {"burn_in": 0, "effective_draws": cls.effective_draws}.get(name, 1)
            if not isinstance(value, Integral) or int(value) < least:
                raise InputError(f"{name} cannot be {value!r}; give a whole number from {least}.")
        sampling = cls(**{name: int(value) for name, value in given.items()})
        if sampling.most_draws < _FEWEST_DRAWS:
            raise InputError(
                f"{sampling.iterations or sampling.max_iterations} iterations with "
                f"thin={sampling.thin} keep too few draws; keep at least {_FEWEST_DRAWS} a chain."
            )
        return sampling

    @property
    def most_draws(self) -> int:
        limit = self.iterations or self.max_iterations
        return limit // self.thin if limit else 20_000


class Sampler(Protocol):
    name: str
    burn_in: int

    def draws(self, count: int) -> Draws:
        """`count` draws from each chain. Each call asks for more than the last."""

    def diagnoses(self) -> list[Diagnosis]:
        """What only this sampler can know to be amiss with its last draws."""


def run(
    sampler: Sampler, sampling: Sampling, reported: Callable[[Draws], Floats]
) -> tuple[Draws, pd.DataFrame]:
    """The draws, and the `diagnostics.mixing` of the quantities that `reported` finds in them."""
    count = sampling.most_draws
    if sampling.iterations is None:
        hoped = _DRAWS_AN_EFFECTIVE_ONE * sampling.effective_draws // sampling.chains
        count = min(count, max(_FEWEST_DRAWS, hoped, sampler.burn_in // sampling.thin))
    while True:
        draws = sampler.draws(count)
        table = diagnostics.mixing(reported(draws))
        if count == sampling.most_draws or diagnostics.has_mixed(table, sampling.effective_draws):
            return draws, table
        reached = max(1.0, diagnostics.least_effective_draws(table))
        growth = min(max(_MARGIN * sampling.effective_draws / reached, _GROWTH[0]), _GROWTH[1])
        count = min(sampling.most_draws, round(growth * count))


def as_draws(
    parameters: Parameters,
    coefficients: Floats,
    points: Floats,
    chains: int,
    draw_effects: Callable[[], EffectDraws],
) -> Draws:
    """(S, d) `coefficients` and (S, parameters.size) `points`, in the result's own terms."""
    return Draws(
        coefficients=coefficients,
        term_covariances=tuple(factor @ factor.mT for factor in parameters.factors(points)),
        smooth_variances=np.exp(2 * points[:, parameters.smooths]),
        scale=parameters.residual_variance(points),
        chains=chains,
        draw_effects=draw_effects,
    )


def kept_for_effects(draws: int, effects: int) -> Ints:
    """Evenly spaced draws, fewer where there are many `effects`, so as to bound the memory."""
    count = np.clip(_EFFECT_VALUES // max(effects, 1), *_EFFECT_DRAWS)
    return np.linspace(0, draws - 1, min(draws, count)).round().astype(np.int64)
