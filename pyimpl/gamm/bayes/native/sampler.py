"""Several chains: warmed up together, then run apart with their moves held fixed."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
from rich.console import Console
from rich.progress import Progress
from threadpoolctl import threadpool_limits

from pyimpl.errors import DataError, Diagnosis
from pyimpl.gamm.bayes import likelihood_fit
from pyimpl.gamm.bayes.native.chain import Chain, Stretch
from pyimpl.gamm.bayes.native.effects import draw_effects
from pyimpl.gamm.bayes.native.proposal import Proposal
from pyimpl.gamm.bayes.native.surrogate import Surrogate
from pyimpl.gamm.bayes.native.target import Target
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.bayes.sampling import Sampling, as_draws
from pyimpl.gamm.model import Model
from pyimpl.gamm.results import Draws

MAX_COEFFICIENTS = 1_500
_BURN_IN = 1_200  # over all the chains
# Each window's share of the burn-in, then the knots and the widening fitted to its draws.
_WINDOWS = ((0.1, 2, 1.5), (0.15, 3, 1.3), (0.25, 4, 1.15), (0.4, 6, 1.0))
# A call for so many times the draws shows that the first warm-up did not suffice.
_POOR_MIXING = 2.4
_RETUNING = 50
_FEWEST_TO_FIT = 40
_MOST_TO_FIT = 2_400
# With fewer rows, threads would only queue for the interpreter.
_ROWS_FOR_THREADS = 20_000
_ITERATIONS_A_TICK = 50
_QUIET_SECONDS = 2.0


def why_not_native(model: Model) -> str | None:
    layout = model.layout
    integrated = layout.nested[:1]
    if integrated and integrated[0].q > 1:
        return f"{integrated[0].label}, the factor with most levels, has {integrated[0].q} effects"
    size = layout.n_coefficients - sum(factor.size for factor in integrated)
    if not 0 < size <= MAX_COEFFICIENTS:
        return f"it needs 1 to {MAX_COEFFICIENTS:,} coefficients to sample, and there are {size:,}"
    return None


class NativeSampler:
    """Each chain has its own random stream, and BLAS one thread, so workers change no draw."""

    name = "native"

    def __init__(self, model: Model, parameters: Parameters, sampling: Sampling, seed: int) -> None:
        self._target, self._sampling = Target(model, parameters), sampling
        self._effect_seed, *self._seeds = np.random.SeedSequence(seed).spawn(1 + sampling.chains)
        many = len(model.response) >= _ROWS_FOR_THREADS
        self._workers = sampling.workers or (joblib.cpu_count() if many else 1)
        self._began = time.monotonic()
        self._chains: list[Chain] = []
        self._kept: list[Stretch] = []
        default = max(_BURN_IN // min(sampling.chains, 4), (sampling.iterations or 0) // 10)
        self.burn_in = default if sampling.burn_in is None else sampling.burn_in

    def draws(self, count: int) -> Draws:
        with threadpool_limits(1, "blas"):
            if not self._chains:
                self._warm_up()
            elif self._sampling.burn_in is None and count >= _POOR_MIXING * self._count:
                self._warm_up_again()
            self._kept.append(self._advance("Sampling", count - self._count, self._sampling.thin))
        points, coefficients, _ = _pooled(_joined(self._kept))
        target = self._target
        columns = target.layout.to_design(coefficients[:, : target.layout.n_columns].T).T
        effects = partial(draw_effects, target, points, coefficients, self._effect_seed)
        return as_draws(target.parameters, columns, points, len(self._chains), effects)

    def diagnoses(self) -> list[Diagnosis]:
        return []

    @property
    def _count(self) -> int:
        return sum(stretch.points.shape[1] for stretch in self._kept)

    def _warm_up(self) -> None:
        target = self._target
        optimum, point, spread = likelihood_fit.start(target.model, target.parameters)
        surrogate = Surrogate.at(target, point, target.coefficients_of(optimum))
        proposal = Proposal.around(point, spread)
        for seed in self._seeds:
            random = np.random.default_rng(seed)
            scattered = point + spread * random.uniform(-1, 1, len(point))
            whitening = surrogate.whitening(scattered) or surrogate.whitening(point)
            if whitening is None:
                raise DataError(
                    "The posterior cannot be computed at the likelihood's optimum; look for "
                    "extreme values in the data, and check the scales of the priors."
                )
            self._chains.append(Chain(target.clone(), surrogate, proposal, whitening, random))

        left = self.burn_in
        for share, knots, widening in _WINDOWS:
            length = int(share * self.burn_in)
            if length * len(self._chains) >= _FEWEST_TO_FIT:
                thin = math.ceil(length * len(self._chains) / _MOST_TO_FIT)
                window = self._advance("Warming up", length // thin, thin, tuning=True)
                self._learn(window, knots, widening)
                left -= length // thin * thin
        if left:
            self._advance("Warming up", left, 1, tuning=True)

    def _warm_up_again(self) -> None:
        """Take the draws so far as burn-in, since they have seen more of the posterior."""
        _, knots, widening = _WINDOWS[-1]
        kept, self._kept = _joined(self._kept), []
        self._learn(kept, knots, widening)
        self._advance("Warming up", _RETUNING, 1, tuning=True)
        self.burn_in += kept.points.shape[1] * self._sampling.thin + _RETUNING

    def _learn(self, window: Stretch, knots: int, widening: float) -> None:
        pooled = _pooled(window)
        step = math.ceil(len(pooled.points) / _MOST_TO_FIT)
        points, coefficients, scores = (array[::step] for array in pooled)
        surrogate = Surrogate.fitted(self._target, points, coefficients, scores, knots)
        proposal = Proposal.fitted(points, widening)
        for chain in self._chains:
            chain.retune(surrogate, proposal)

    def _advance(self, stage: str, count: int, thin: int, *, tuning: bool = False) -> Stretch:
        """`count` more draws of each chain, as arrays that begin (chains, count)."""
        console, tick = Console(stderr=True), math.ceil(_ITERATIONS_A_TICK / thin)
        watched = console.is_terminal or console.is_jupyter
        bar = Progress(console=console, transient=True, disable=not watched)
        task, parts = bar.add_task(stage, total=count), []
        try:
            with ThreadPoolExecutor(self._workers) as pool:
                each = pool.map if self._workers > 1 else map
                for done in range(0, count, tick):
                    size = min(tick, count - done)
                    advance = partial(Chain.advance, count=size, thin=thin, tuning=tuning)
                    stretches = each(advance, self._chains)
                    parts.append(Stretch(*map(np.stack, zip(*stretches, strict=True))))
                    bar.advance(task, size)
                    if time.monotonic() - self._began > _QUIET_SECONDS:
                        bar.start()
        finally:
            if bar.live.is_started:
                bar.stop()
        return _joined(parts)


def _joined(parts: list[Stretch]) -> Stretch:
    return Stretch(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))


def _pooled(chains: Stretch) -> Stretch:
    return Stretch(*(np.concatenate(array) for array in chains))
