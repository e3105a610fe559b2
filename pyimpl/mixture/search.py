"""The search for the best admissible optimum of each order."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.mixture.distribution import Seed
from pyimpl.mixture.likelihood import EXACT, FINE, ROUGH, Likelihood, Optimum
from pyimpl.mixture.starts import Starts, merges, split, splits

SAME = 0.01  # rough log-likelihoods this close belong to one optimum
MARGIN = 1.0  # a rough log-likelihood this far behind cannot win on the exact data
TWINS = np.array([[np.log(0.5), 0.0, 0.0]] * 2)


class Effort(NamedTuple):
    parents: int  # optima of the order below that are grown
    picks: int  # insertions at each scale
    partitions: int  # random starts
    exchanges: int  # rounds of taking a component out and putting one in


def effort_for(n: int) -> Effort:
    """Chance clumps give a small sample many more optima that compete for the lead."""
    if n <= 2_000:
        return Effort(parents=5, picks=4, partitions=50, exchanges=3)
    if n <= 15_000:
        return Effort(parents=3, picks=3, partitions=10, exchanges=1)
    return Effort(parents=3, picks=3, partitions=4, exchanges=0)


class Found(NamedTuple):
    """The best of one order. If none beat the order below, that fit with a component halved."""

    optimum: Optimum
    is_new: bool
    starts: int


def search(likelihood: Likelihood, max_components: int, seed: Seed) -> list[Found]:
    """The fits of 1 to `max_components` components. Each depends only on those below it."""
    effort = effort_for(likelihood.sample.n)
    starts = Starts(likelihood, np.random.default_rng(seed))
    best = likelihood.climb(np.zeros((1, 3)), EXACT)
    found, parents = [Found(best, True, 1)], [best.theta]
    for k in range(2, max_components + 1):
        pool = _Pool(likelihood)
        pool.climb_from(starts.partitions(k, effort.partitions))
        for parent in parents:
            pool.climb_from([*splits(parent), *starts.insertions(parent, effort.picks)])
        for _ in range(effort.exchanges if k > 2 else 0):
            if not pool.exchange(starts):
                break
        winner = pool.polish(floor=best.value)
        best = winner or best._replace(
            theta=split(best.theta, int(best.theta[:, 0].argmax()), TWINS)
        )
        found.append(Found(best, winner is not None, pool.climbs))
        others = [o.theta for o in pool.ranked() if abs(o.value - best.value) > SAME]
        parents = [best.theta, *others[: effort.parents - 1]]
    return found


def follow(likelihood: Likelihood, start: Floats) -> Found:
    """The optimum that EM leads to. Newton takes over late, as its long steps can change basin."""
    stretch = FINE._replace(em_steps=50, newton_steps=0)
    at = likelihood.climb(start, stretch)
    for _ in range(100):
        further = likelihood.climb(at.theta, stretch)
        # EM may pass through inadmissible fits and come out again, but never out of a collapse.
        has_collapsed = np.exp(further.theta[:, 2].min()) < likelihood.gap / 4
        if has_collapsed or not further.value - at.value > 1e-4:
            break
        at = further
    return Found(likelihood.climb(at.theta, EXACT), True, 1)


class _Pool:
    """The admissible optima of one order, found on condensed data."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._optima: list[Optimum] = []
        self.climbs = 0

    def climb_from(self, starts: Iterable[Floats]) -> None:
        for start in starts:
            self.climbs += 1
            optimum = self._likelihood.climb(start, ROUGH)
            if np.isfinite(optimum.value) and self._likelihood.admits(optimum.theta):
                self._optima.append(optimum)

    def ranked(self) -> list[Optimum]:
        """The distinct optima, best first."""
        distinct: list[Optimum] = []
        for optimum in sorted(self._optima, key=lambda optimum: -optimum.value):
            if not distinct or distinct[-1].value - optimum.value > SAME:
                distinct.append(optimum)
        return distinct

    def exchange(self, starts: Starts) -> bool:
        """Merge two of the leader's components and add one elsewhere. Say whether that helped."""
        if not self._optima:
            return False
        leader = self.ranked()[0]
        for merged in merges(leader.theta):
            self.climb_from([*splits(merged), *starts.insertions(merged, 1)])
        return self.ranked()[0].value > leader.value + SAME

    def polish(self, floor: float) -> Optimum | None:
        """The best optimum above `floor` that is still admissible on the exact data."""
        likelihood = self._likelihood
        floor += 1e-6 + 1e-12 * abs(floor)
        best = None
        for rough in self.ranked():
            if best is not None and rough.value < floor - MARGIN:
                break
            fine = likelihood.climb(rough.theta, FINE)
            if fine.value > floor and likelihood.admits(fine.theta):
                exact = likelihood.climb(fine.theta, EXACT)
                if exact.value > floor and likelihood.admits(exact.theta):
                    best = exact._replace(steps=rough.steps + fine.steps + exact.steps)
                    floor = best.value + 1e-5
        return best
