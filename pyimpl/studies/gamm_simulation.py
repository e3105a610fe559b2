"""The simulation of Mullah, Hanley and Benedetti (2019): estimators of a GAMM for twin pairs."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from pyimpl.arguments import checked_choices, checked_count
from pyimpl.errors import InputError
from pyimpl.studies import gamm_exhibits
from pyimpl.studies.gamm_replicate import METHODS, Setting, run_replicate
from pyimpl.studies.runner import Runner
from pyimpl.studies.study import Study
from pyimpl.studies.twin_design import COEFFICIENT, FORMULA, N_KNOTS, solve_intercept

PREVALENCES = (0.05, 0.5)


def gamm_simulation(
    *,
    pairs: int = 1000,
    prevalence: float | Sequence[float] = PREVALENCES,
    variance: float = 0.75,
    replicates: int = 1000,
    methods: Sequence[str] | Mapping[str, int] = tuple(METHODS),
    profile_all: bool = True,
    seed: int = 0,
    runner: Runner | None = None,
) -> Study:
    """Table 3 and Figure 2 for each `prevalence`, by default at the paper's size.

    Every method sees the same data. `methods` may map each name to its own number of replicates.
    Without `profile_all`, the default alone gets a profile interval for its variance. A fit that
    fails is a result: it is counted, and left out of the other figures.
    """
    pairs, seed = checked_count(pairs, "pairs", N_KNOTS), checked_count(seed, "seed", least=0)
    replicates = checked_count(replicates, "replicates")
    counts = dict.fromkeys(checked_choices(methods, METHODS, "method"), replicates)
    if isinstance(methods, Mapping):
        counts = {name: checked_count(methods[name], name) for name in counts}
    prevalences = np.unique(np.asarray(prevalence, float)).tolist()
    if not prevalences:
        raise InputError(f"prevalence is empty; give at least one, such as {PREVALENCES[0]}.")
    intercepts = [solve_intercept(share, variance) for share in prevalences]

    keys = [
        (share, method, replicate)
        for share in prevalences
        for replicate in range(1, max(counts.values()) + 1)
        for method, count in counts.items()
        if replicate <= count
    ]
    tasks = {
        f"{share} {method} {replicate}": partial(
            run_replicate,
            Setting(pairs, share, variance, seed),
            replicate,
            method,
            profile_all or method == "default",
        )
        for share, method, replicate in keys
    }
    settings = {
        "pairs": pairs,
        "prevalence": prevalences,
        "variance": variance,
        "profile_all": profile_all,
        "seed": seed,
    }
    results = (runner or Runner()).run("gamm-simulation", settings, tasks)

    events = " and ".join(
        f"{100 * share:g}% events (intercept {intercept:.2f})"
        for share, intercept in zip(prevalences, intercepts, strict=True)
    )
    notes = (
        f"Simulated data: {pairs:,} pairs with {events}. The coefficient of d is {COEFFICIENT} "
        f"and the pair variance is {variance:g}. Seed {seed}.",
        f"The model is {FORMULA}. Intervals are at 95%. A fit that fails is counted, and left out "
        "of every other figure. A column ending in _mcse is a Monte Carlo standard error.",
    )
    exhibits = gamm_exhibits.of(dict(zip(keys, results.values(), strict=True)), variance)
    return Study("GAMM estimators on simulated twin pairs", notes, tuple(exhibits))
