"""Effective draws per CPU-second on the twin design: the native sampler, JAGS and PyMC's NUTS.

    python benchmarks/bayes_speed.py [--peers jags pymc]

Each figure is the smallest bulk or tail effective size of the coefficients, SDs and curves. The
native sampler pays for its start and its burn-in. The peers pay only for the draws that they keep.
"""

import argparse
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pyimpl.gamm.bayes import diagnostics
from pyimpl.gamm.bayes.native import NativeSampler
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.bayes.posterior import Posterior
from pyimpl.gamm.bayes.priors import Priors
from pyimpl.gamm.bayes.pymc_sampler import build_graph
from pyimpl.gamm.bayes.sampling import Sampling, as_draws
from pyimpl.gamm.model import Model, build_model
from pyimpl.gamm.results import Draws
from rbridge import Session, jags
from rparity.cases import Case, find_cases, load_case
from rparity.comparisons.bayes.settings import prior_table
from rparity.comparisons.gamm.description import describe, model_arguments
from rparity.comparisons.gamm.design_layers import CURVE_POINTS
from rparity.golden import recorded

if TYPE_CHECKING:
    import pymc

NATIVE_ITERATIONS, JAGS_ITERATIONS, NUTS_ITERATIONS = 12_000, 2_000, 1_000
# Enough for an SD of up to 2, past this posterior's reach.
HERMITE_NODES = 15

Row = tuple[str, float, float]  # the sampler, its effective draws, and their CPU seconds


def effective_draws(model: Model, draws: Draws) -> float:
    reported = Posterior(model.design.blueprint, draws).reported(CURVE_POINTS)
    return diagnostics.least_effective_draws(diagnostics.mixing(reported))


def time_native(model: Model, parameters: Parameters) -> Row:
    NativeSampler(model, parameters, Sampling(burn_in=20), seed=0).draws(20)  # loads the kernels
    began = time.process_time()
    sampling = Sampling(iterations=NATIVE_ITERATIONS, workers=1)
    draws = NativeSampler(model, parameters, sampling, seed=0).draws(NATIVE_ITERATIONS)
    seconds = time.process_time() - began
    return "native", effective_draws(model, draws), seconds


def time_jags(case: Case) -> Row:
    """The recorded run's effective size per iteration, and freshly timed iterations."""
    record, description = recorded(case).record, describe(case.table, case.model)
    size = diagnostics.least_effective_draws(pd.DataFrame(record["summary"]))
    with Session() as r:
        seconds = jags.cpu_seconds(
            r, description.data, description.model, prior_table(case), JAGS_ITERATIONS
        )
    return "JAGS", size * JAGS_ITERATIONS / (record["chains"] * record["iterations"]), seconds


def integrated_graph(model: Model) -> "pymc.Model":
    """The pairs' effects integrated out, with no exponential at the nodes; smooths not centred."""
    import pymc as pm
    import pytensor.tensor as pt

    layout = model.layout
    nodes, masses = np.polynomial.hermite_e.hermegauss(HERMITE_NODES)
    events = layout.response[::2] + layout.response[1::2]
    with pm.Model() as graph:
        sd = pm.HalfCauchy("sd", 25, shape=3, initval=[0.7, 10, 10])
        fixed = pm.Normal("fixed", 0, 1000, shape=layout.n_fixed)
        smooths = sd[1:, None] * pm.Normal("standard", shape=(2, 18))
        coefficients = pm.Deterministic("coefficients", pt.concatenate([fixed, smooths.ravel()]))
        eta = pt.dot(model.design.matrices.columns[layout.order], coefficients)
        odds, growth = pt.exp(eta), pt.exp(sd[0] * nodes)
        powers = pt.stack([masses, masses * growth, masses * growth**2])[events.astype(int)]
        at_nodes = powers / ((1 + odds[::2, None] * growth) * (1 + odds[1::2, None] * growth))
        pm.Potential("pairs", pt.log(at_nodes.sum(axis=1)).sum() + pt.dot(layout.response, eta))
    return graph


def time_nuts(model: Model, parameters: Parameters) -> Iterator[Row]:
    explicit = build_graph(model, parameters)
    import pymc

    for name, graph, metric in [
        ("every effect sampled", explicit, "adapt_diag"),
        ("pairs integrated out", integrated_graph(model), "adapt_diag"),
        ("pairs integrated out, dense metric", integrated_graph(model), "adapt_full"),
    ]:
        trace = pymc.sample(
            NUTS_ITERATIONS,
            chains=1,
            init=metric,
            random_seed=0,
            nuts_sampler="pymc",
            var_names=["coefficients", "sd"],
            compute_convergence_checks=False,
            quiet=True,
            model=graph,
        )
        coefficients, sds = (trace.posterior[key].values[0] for key in ("coefficients", "sd"))
        draws = as_draws(parameters, coefficients, np.log(sds), 1, draw_effects=None)
        seconds = float(trace.sample_stats["process_time_diff"].sum())
        yield f"NUTS, {name}", effective_draws(model, draws), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=["jags", "pymc"], default=["jags", "pymc"])
    peers = parser.parse_args().peers
    case = load_case(find_cases(["bayes-twins-05"])[0])
    model = build_model(data=case.table, **model_arguments(case.model))
    parameters = Parameters.of(model, Priors())
    with threadpool_limits(1):
        rows = [time_native(model, parameters)]
        rows += [time_jags(case)] if "jags" in peers else []
        rows += time_nuts(model, parameters) if "pymc" in peers else []
    table = pd.DataFrame(rows, columns=["sampler", "effective draws", "CPU seconds"])
    table["a second"] = table["effective draws"] / table["CPU seconds"]
    table["native's ratio"] = table["a second"].iloc[0] / table["a second"]
    print(table.to_string(index=False, float_format="{:,.2f}".format))


if __name__ == "__main__":
    main()
