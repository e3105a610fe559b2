"""The two simulations of Charnigo et al. (2010): choosing the order, and calibrating intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.arguments import checked_choices, checked_count
from pyimpl.arrays import Floats
from pyimpl.errors import InputError
from pyimpl.mixture.criteria import FLIC_NOTE
from pyimpl.mixture.distribution import Bounds, NormalMixture
from pyimpl.mixture.fitting import select_for
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.pooling import pool, pool_by_rising_mean
from pyimpl.mixture.sample import build_sample
from pyimpl.mixture.search import search
from pyimpl.studies import mixture_exhibits
from pyimpl.studies.mixture_designs import BOUNDS, DESIGNS, draw_design
from pyimpl.studies.runner import Runner, Task
from pyimpl.studies.study import Study

SIZES = (5_000, 10_000, 25_000, 50_000, 100_000)
LEAST_SIZE = 100
MAX_COMPONENTS = 7
CALIBRATED = "C"
# In samples: the paper's populations of 200,000 and 1,000,000 for its samples of 50,000.
POPULATIONS = (4, 20, np.inf)
PROCEDURES = {"rparity": pool, "rising-mean": pool_by_rising_mean}


@dataclass(frozen=True)
class Scenario:
    cut: Bounds | None  # where the values are cut off
    bounds: Bounds | None  # what the likelihood is told of that
    meaning: str


SCENARIOS = {
    "paper": Scenario(BOUNDS, None, "values cut to 500–5500 g, and the ordinary likelihood"),
    "truncated": Scenario(BOUNDS, BOUNDS, "the same values, and the truncated likelihood"),
    "uncut": Scenario(None, None, "values that were not cut, and the ordinary likelihood"),
}


def mixture_simulation(
    *,
    designs: Sequence[str] = tuple(DESIGNS),
    sizes: Sequence[int] = SIZES,
    scenarios: Sequence[str] = tuple(SCENARIOS),
    samples: int = 25,
    repetitions: int = 10,
    calibration_size: int = 50_000,
    seed: int = 0,
    runner: Runner | None = None,
) -> Study:
    """Tables 4 and 5 and Figure 3, by default at the paper's size.

    Table 4 counts the orders chosen for `samples` samples of each design and size. Table 5 pools
    `samples` samples of `calibration_size` from design C, `repetitions` times for each
    population; with no repetitions it is left out.
    """
    designs = checked_choices(designs, DESIGNS, "design")
    scenarios = checked_choices(scenarios, SCENARIOS, "scenario")
    sizes = sorted({checked_count(size, "size", LEAST_SIZE) for size in np.ravel(sizes).tolist()})
    if not sizes:
        raise InputError(f"sizes is empty; give at least one, such as {SIZES[0]}.")
    samples = checked_count(samples, "samples", least=2)
    repetitions = checked_count(repetitions, "repetitions", least=0)
    size = checked_count(calibration_size, "calibration_size", LEAST_SIZE)
    seed = checked_count(seed, "seed", least=0)

    choices = list(product(scenarios, designs, sizes, range(1, samples + 1)))
    poolings = list(product(scenarios, POPULATIONS, range(1, repetitions + 1)))
    tasks: dict[str, Task] = {
        f"pool {key}": partial(pool_samples, *key, samples, size, seed) for key in poolings
    }
    tasks |= {f"order {key}": partial(choose_order, *key, seed) for key in choices}
    settings = {"samples": samples, "calibration_size": size, "seed": seed}
    results = list((runner or Runner()).run("mixture-simulation", settings, tasks).values())

    pooled, orders = results[: len(poolings)], pd.DataFrame(results[len(poolings) :])
    exhibits = mixture_exhibits.of_orders(orders)
    notes = [
        f"{samples} simulated samples of each design and size, each fitted with 1 to "
        f"{MAX_COMPONENTS} components; seed {seed}. {FLIC_NOTE}",
        *(f"Scenario '{name}': {SCENARIOS[name].meaning}." for name in scenarios),
    ]
    if pooled:
        intervals = pd.DataFrame(chain.from_iterable(pooled))
        exhibits += mixture_exhibits.of_intervals(intervals, samples, size)
    return Study("Normal mixtures of simulated birthweights", tuple(notes), tuple(exhibits))


def choose_order(scenario: str, design: str, size: int, number: int, seed: int) -> dict[str, Any]:
    """What each criterion chooses for one sample, and the log-likelihood of each order."""
    case, stream = SCENARIOS[scenario], stream_for(seed, design, size, number)
    values = draw_design(design, size, stream, case.cut)
    sample = build_sample(values, bounds=case.bounds, keep_outliers=True)
    selection = select_for(sample, MAX_COMPONENTS, "flic", stream)
    return {
        "scenario": scenario,
        "design": design,
        "size": size,
        "sample": number,
        **selection.orders,
        "looks_cut_off": selection.truncated is not None,
        "converged": all(fit.converged for fit in selection.fits.values()),
        **{f"loglik_{k}": fit.llf for k, fit in selection.fits.items()},
    }


def pool_samples(
    scenario: str, multiple: float, repetition: int, samples: int, size: int, seed: int
) -> list[dict[str, Any]]:
    """Each procedure's intervals, from samples of a population that is `multiple` times `size`."""
    case, truth = SCENARIOS[scenario], DESIGNS[CALIBRATED]
    data, fitting = stream_for(seed, multiple, repetition).spawn(2)

    def fit(values: Floats) -> NormalMixture:
        likelihood = Likelihood(build_sample(values, bounds=case.bounds, keep_outliers=True))
        return likelihood.mixture_of(search(likelihood, truth.k, fitting)[-1].optimum.theta)

    if np.isinf(multiple):
        parts = (draw_design(CALIBRATED, size, data, case.cut) for _ in range(samples))
    else:
        population = draw_design(CALIBRATED, int(multiple * size), data, case.cut)
        parts = (data.choice(population, size, replace=False) for _ in range(samples))
    fits, rows = [*map(fit, parts)], []
    for name, procedure in PROCEDURES.items():
        pooled = procedure(fits, 1 / multiple, lambda found: fit(found.rvs(size, fitting)))
        key = {"scenario": scenario, "population": multiple * size, "procedure": name}
        key |= {"repetition": repetition, "left_out": pooled.left_out}
        table = pooled.table.assign(truth=truth.parameters.ravel())
        rows += [
            key | {"parameter": f"{parameter} {component}", **row}
            for (component, parameter), row in table.to_dict("index").items()
        ]
    return rows


def stream_for(seed: int, *identity: object) -> np.random.Generator:
    """Random numbers that depend on nothing else that the study was asked to do."""
    return np.random.default_rng([seed, *repr(identity).encode()])
