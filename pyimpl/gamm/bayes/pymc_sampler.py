"""PyMC's No-U-Turn sampler on the model of `pymc_graph`."""

import sys
import warnings
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.errors import Diagnosis
from pyimpl.extras import require
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.bayes.sampling import Sampling, as_draws, kept_for_effects
from pyimpl.gamm.model import Model
from pyimpl.gamm.results import Draws, EffectDraws

if TYPE_CHECKING:
    import pymc

_BURN_IN = 1000
_TARGET_ACCEPTANCE = 0.9
_TOLERABLE_DIVERGENCES = 0.005


def build_graph(model: Model, parameters: Parameters) -> "pymc.Model":
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")
        require("pymc", "pymc", "This model")
        from pyimpl.gamm.bayes import pymc_graph

    return pymc_graph.build(model, parameters)


class PymcSampler:
    """PyMC cannot continue a chain, so each longer run starts afresh from the same seed."""

    name = "PyMC's NUTS"

    def __init__(self, model: Model, parameters: Parameters, sampling: Sampling, seed: int) -> None:
        self._parameters, self._sampling, self._seed = parameters, sampling, seed
        self._graph = build_graph(model, parameters)
        self._divergent_share = 0.0
        self.burn_in = _BURN_IN if sampling.burn_in is None else sampling.burn_in

    def draws(self, count: int) -> Draws:
        import pymc

        sampling, parameters = self._sampling, self._parameters
        effects = [f"effects_{t}" for t in range(len(parameters.term_sizes))]
        wanted = ["coefficients", "sd", "partial_correlation", *effects]
        trace = pymc.sample(
            count * sampling.thin,
            tune=self.burn_in,
            chains=sampling.chains,
            cores=sampling.workers or 1,
            blas_cores=sampling.workers or 1,
            random_seed=self._seed,
            target_accept=_TARGET_ACCEPTANCE,
            nuts_sampler="pymc",
            var_names=[name for name in wanted if name in self._graph.named_vars],
            compute_convergence_checks=False,
            quiet=not sys.stderr.isatty(),
            model=self._graph,
        )
        self._divergent_share = float(trace.sample_stats["diverging"].mean())

        def kept(name: str) -> Floats:
            if name not in trace.posterior:
                return np.empty((sampling.chains * count, 0))
            return np.concatenate(trace.posterior[name].values[:, :: sampling.thin])

        points = np.hstack([np.log(kept("sd")), np.arctanh(kept("partial_correlation"))])
        values = [kept(name) for name in effects]
        chosen = kept_for_effects(len(points), sum(term[0].size for term in values))
        effect_draws = partial(EffectDraws, chosen, tuple(term[chosen] for term in values))
        return as_draws(parameters, kept("coefficients"), points, sampling.chains, effect_draws)

    def diagnoses(self) -> list[Diagnosis]:
        if self._divergent_share <= _TOLERABLE_DIVERGENCES:
            return []
        return [
            Diagnosis(
                "divergences",
                f"{self._divergent_share:.1%} of NUTS's paths diverged, so it may have missed part "
                "of the posterior.",
                "Give the variances a tighter prior, or simplify the random terms.",
            )
        ]
