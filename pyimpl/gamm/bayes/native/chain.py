"""One Markov chain over the variance parameters and the whitened coefficients."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from pyimpl.arrays import Floats
from pyimpl.gamm.bayes.native.proposal import Proposal
from pyimpl.gamm.bayes.native.surrogate import Surrogate, Whitening
from pyimpl.gamm.bayes.native.target import Target

# High, because a path that is too coarse seldom enters a heavy tail.
_PATH_ACCEPTANCE = 0.93
_JUMP_ACCEPTANCE = 0.3
# The variances mix worse than the coefficients, and a jump costs less than a path.
_JUMPS = 2
_GOOD_SUCCESS = 0.65
_MOST_WALKS = 6
_TUNING_RATE = 0.15
_MOST_STEPS = 16
_FINEST = 512.0
# Now and then a path is far finer than the tuned one, to get in and out of tight corners.
_CAUTIOUS_SHARE = 0.1
_CAUTION = 3.0


class State(NamedTuple):
    """`shrinkage` is the prior's pull on the coefficients, and `row_slopes` the likelihood's."""

    whitening: Whitening
    whitened: Floats
    coefficients: Floats
    shrinkage: Floats
    row_slopes: Floats
    log_density: float


class Stretch(NamedTuple):
    """Successive draws, one to a row, with the log-likelihood's score at each."""

    points: Floats
    coefficients: Floats
    scores: Floats


class Chain:
    """Alternates two kinds of Metropolis-Hastings move, each of which keeps the posterior.

    One changes the variances while the whitened coefficients stay fixed, so that the coefficients
    follow them. The other is a Hamiltonian path in the whitened coefficients.
    """

    def __init__(
        self,
        target: Target,
        surrogate: Surrogate,
        proposal: Proposal,
        whitening: Whitening,
        random: np.random.Generator,
    ) -> None:
        self._target = target
        self._surrogate, self._proposal, self._random = surrogate, proposal, random
        self._fineness, self._reach, self._success = 2.0, 0.5, 0.0
        self._state = self._evaluate(whitening, whitening.whitened(surrogate.centre))

    def retune(self, surrogate: Surrogate, proposal: Proposal) -> None:
        """Stay at the same parameters, under another whitening."""
        self._proposal = proposal
        if whitening := surrogate.whitening(self._state.whitening.point):
            self._surrogate = surrogate
            self._state = self._evaluate(whitening, whitening.whitened(self._state.coefficients))

    def advance(self, count: int, thin: int = 1, *, tuning: bool = False) -> Stretch:
        """`count` draws. While `tuning`, the moves adapt, and the draws are not for inference."""
        size, width = len(self._state.whitening.point), len(self._state.coefficients)
        rate = _TUNING_RATE * tuning
        stretch = Stretch(np.empty((count, size)), *np.empty((2, count, width)))
        with np.errstate(all="ignore"):  # A wild proposal may overflow; it is then rejected.
            for i in range(count):
                for _ in range(thin):
                    if size:
                        self._move_variances(rate)
                    stretch.scores[i] = self._move_coefficients(rate)
                stretch.points[i] = self._state.whitening.point
                stretch.coefficients[i] = self._state.coefficients
        return stretch

    def _move_variances(self, rate: float) -> None:
        proposal, random = self._proposal, self._random
        for _ in range(_JUMPS):
            point = self._state.whitening.point
            accepted = self._jump(*proposal.propose(point, self._reach, random))
            if rate:
                self._reach = min(self._reach * math.exp(rate * (accepted - _JUMP_ACCEPTANCE)), 1.0)
                self._success += rate / 4 * (accepted * self._reach**2 - self._success)
        # The worse the jumps do, the more the chain walks.
        shortfall = 1 - self._success / _GOOD_SUCCESS
        walks = max(shortfall * min(len(point), _MOST_WALKS), _CAUTIOUS_SHARE)
        for _ in range(int(walks + random.random())):
            self._jump(proposal.walk(self._state.whitening.point, random), 0.0)

    def _move_coefficients(self, rate: float) -> Floats:
        """Returns the log-likelihood's score where the chain then is."""
        caution = _CAUTION if self._random.random() < _CAUTIOUS_SHARE else 1.0
        accepted, score = self._follow_path(self._fineness * caution)
        if rate:
            self._fineness *= math.exp(rate * (_PATH_ACCEPTANCE - accepted))
            self._fineness = min(max(self._fineness, 1.0), _FINEST)
        return score

    def _jump(self, point: Floats, log_hastings: float) -> float:
        whitening = self._surrogate.whitening(point)
        if whitening is None:
            return 0.0
        return self._decide(self._evaluate(whitening, self._state.whitened), log_hastings)

    def _follow_path(self, fineness: float) -> tuple[float, Floats]:
        """A quarter turn of the standard normal's own dynamics, in about `fineness` steps.

        Each step turns exactly, between two kicks by the rest of the posterior. A Gaussian
        posterior thus gives an independent draw from one evaluation. The kick's size makes a step
        exact under a constant force too. Returns the chance of acceptance, and the score after it.
        """
        steps = int(fineness + self._random.random())
        angle = math.pi / 2 / steps
        cosine, sine, kick = math.cos(angle), math.sin(angle), math.tan(angle / 2)
        state = self._state
        momentum = self._random.standard_normal(len(state.whitened))
        energy = momentum.dot(momentum)
        first_score, force = self._gradients(state)
        for _ in range(min(steps, _MOST_STEPS)):
            momentum = blas.daxpy(force, momentum, a=kick)
            position, momentum = blas.drot(state.whitened, momentum, cosine, sine)
            state = self._evaluate(state.whitening, position)
            if not math.isfinite(state.log_density):
                return 0.0, first_score
            score, force = self._gradients(state)
            momentum = blas.daxpy(force, momentum, a=kick)
        chance = self._decide(state, (energy - momentum.dot(momentum)) / 2)
        return chance, score if self._state is state else first_score

    def _decide(self, proposed: State, log_correction: float) -> float:
        """Accept or reject, and return the chance of acceptance."""
        log_ratio = proposed.log_density - self._state.log_density + log_correction
        chance = 0.0 if math.isnan(log_ratio) else math.exp(min(log_ratio, 0.0))
        if self._random.random() < chance:
            self._state = proposed
        return chance

    def _evaluate(self, whitening: Whitening, whitened: Floats) -> State:
        coefficients = whitening.coefficients(whitened)
        value, row_slopes = self._target.log_likelihood(whitening.point, coefficients)
        shrinkage = whitening.prior_precision.dot(coefficients)
        log_density = float(value - coefficients.dot(shrinkage) / 2 + whitening.log_constant)
        return State(whitening, whitened, coefficients, shrinkage, row_slopes, log_density)

    def _gradients(self, state: State) -> tuple[Floats, Floats]:
        """The score, and the force: the log density's gradient in z, less a standard normal's."""
        score = self._target.score(state.row_slopes)
        return score, state.whitening.pull_back(score - state.shrinkage) + state.whitened
