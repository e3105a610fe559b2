"""Both sides from the start that gave R its best fit of each order."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pyimpl.mixture.distribution import NormalMixture
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.search import follow
from rparity.comparison import Evidence, Layer, Quantity

from .data import HIGHER, Record, by_order, mixture_of


def followed(likelihood: Likelihood, table: Any) -> NormalMixture:
    """Where Python ends from R's table of parameters."""
    start = likelihood.theta_of(mixture_of(table, likelihood))
    return likelihood.mixture_of(follow(likelihood, start).optimum.theta)


def from_same_start(
    likelihood: Likelihood, runs: Mapping[int, Record]
) -> tuple[list[Quantity], list[Evidence]]:
    ends = {k: followed(likelihood, run["start"]) for k, run in runs.items()}
    quantities = []
    for optimiser in ("mixtools", "optim"):
        pairs = {
            k: (likelihood.log_likelihood(ends[k]), run[optimiser]["loglik"])
            for k, run in runs.items()
            if optimiser in run
        }
        name = f"log-likelihood from the same start, by {optimiser}"
        quantities += by_order(Layer.OPTIMUM, name, pairs, "mixture-log-likelihood")
    return quantities, [_stopped_early(runs), _between_optima(likelihood, runs, ends)]


def _stopped_early(runs: Mapping[int, Record]) -> Evidence:
    em = {k: run["mixtools"] for k, run in runs.items() if "mixtools" in run}
    gains = {k: runs[k]["optim"]["loglik"] - run["loglik"] for k, run in em.items()}
    short = [
        f"{gain:.2g} at k = {k} after {em[k]['iterations']:.0f} iterations"
        for k, gain in gains.items()
        if gain > HIGHER
    ]
    holds = bool(short) and min(gains.values()) > -HIGHER
    detail = f"From where mixtools stopped, R's optim gained {', '.join(short) or 'nothing'}."
    return Evidence("mixtools-stopped-early", holds, detail)


def _between_optima(
    likelihood: Likelihood, runs: Mapping[int, Record], ends: Mapping[int, NormalMixture]
) -> Evidence:
    def matches(mixture: NormalMixture, k: int) -> bool:
        return abs(likelihood.log_likelihood(mixture) - runs[k]["optim"]["loglik"]) <= HIGHER

    apart = [k for k, end in ends.items() if not matches(end, k)]
    shown = [
        k
        for k in apart
        if _optim_led(runs[k])
        and _is_an_end(likelihood, ends[k])
        and matches(followed(likelihood, runs[k]["optim"]["parameters"]), k)
    ]
    orders = f"k = {', '.join(map(str, shown))}" if shown else "no order"
    detail = f"The two sides reached distinct local optima at {orders}."
    return Evidence("start-between-optima", bool(apart) and shown == apart, detail)


def _optim_led(run: Record) -> bool:
    """Where mixtools' own EM reached the optimum, ours has no excuse for ending elsewhere."""
    return "mixtools" not in run or run["optim"]["loglik"] - run["mixtools"]["loglik"] > HIGHER


def _is_an_end(likelihood: Likelihood, mixture: NormalMixture) -> bool:
    """Whether this is a strict maximum, or a collapse of a component, and not a climb cut short."""
    theta = likelihood.theta_of(mixture)
    if not likelihood.admits(theta):
        return True
    _, gradient, information = likelihood.derivatives(theta)
    is_peak = np.linalg.eigvalsh(information)[0] > 0
    return bool(is_peak and gradient @ np.linalg.solve(information, gradient) < 1e-7)
