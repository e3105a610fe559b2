"""The Bayesian contestants, timed for a fixed number of effective draws.

An effective size is the smallest, bulk or tail, of the coefficients, the SDs and the curves. Our
sampler pays for its whole fit. The peers pay only for the draws that they keep.
"""

import time
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import pyimpl
from pyimpl.arrays import Floats

from .protocol import Task, Timing, median_seconds, peak_megabytes

if TYPE_CHECKING:
    from pymc import Model

    from rparity.cases import Case

EFFECTIVE_DRAWS = 1_000
_NATIVE_ITERATIONS, _JAGS_ITERATIONS, _NUTS_ITERATIONS = 5_000, 1_000, 1_000
_HERMITE_NODES = 15  # enough for a pair SD of up to 2, past this posterior's reach


def recorded_twins(_rows: int) -> pd.DataFrame:
    """The data of the audit's long JAGS run, whatever size is asked for."""
    return _recorded_case().table


def native(task: Task) -> Timing:
    from rparity.comparisons.gamm.design_layers import CURVE_POINTS

    def fit(iterations: int) -> pyimpl.GammFit:
        options = {"knots": task.knots, "iterations": iterations, "workers": task.threads}
        return pyimpl.fit_gamm(task.formula, task.data, task.family, "bayes", **options)

    fit(20)
    seconds, fitted = median_seconds(lambda: fit(_NATIVE_ITERATIONS), task.threads)
    megabytes, parameters = peak_megabytes(), fitted.posterior.parameters
    size = _effective_size(fitted.posterior.reported(CURVE_POINTS))
    return _timing(seconds, size, parameters["d"], parameters["sd(pair)"], megabytes)


def jags(_task: Task) -> Timing:
    """Iterations timed now, at the effective size an iteration of the audit's long run."""
    import psutil

    from pyimpl.gamm.bayes.diagnostics import least_effective_draws
    from rbridge import Session
    from rbridge.jags import cpu_seconds
    from rparity.comparisons.bayes.settings import prior_table
    from rparity.comparisons.gamm.description import describe
    from rparity.golden import recorded

    case = _recorded_case()
    record, sent = recorded(case).record, describe(case.table, case.model)
    with Session() as r:
        seconds = cpu_seconds(r, sent.data, sent.model, prior_table(case), _JAGS_ITERATIONS)
        megabytes = max(peak_megabytes(p.pid) for p in psutil.Process().children(recursive=True))
    summary = pd.DataFrame(record["summary"])
    share = _JAGS_ITERATIONS / (record["chains"] * record["iterations"])
    # The summary's rows begin with the intercept, the coefficient and the pair SD.
    _, coefficient, sd, *_ = summary["median"]
    return _timing(seconds, share * least_effective_draws(summary), coefficient, sd, megabytes)


def pymc(task: Task) -> Timing:
    """nutpie's NUTS, charged for the share of its gradients that came after tuning."""
    import nutpie
    import pytensor

    pytensor.config.cxx = ""  # nutpie compiles through Numba, and C would only lengthen the wait.
    compiled = nutpie.compile_pymc_model(_integrated_model(task), var_names=["reported"])
    began = time.process_time()
    trace = nutpie.sample(compiled, draws=_NUTS_ITERATIONS, chains=1, seed=0, progress_bar=False)
    seconds = time.process_time() - began
    kept, tuning = (
        float(trace[g]["n_steps"].sum()) for g in ("sample_stats", "warmup_sample_stats")
    )
    draws = trace["posterior"]["reported"].to_numpy()
    size = _effective_size(draws)
    return _timing(seconds * kept / (kept + tuning), size, draws[..., 1], draws[..., 2])


def _integrated_model(task: Task) -> "Model":
    """The fastest form found: the pairs integrated out, and the smooths partly centred."""
    import pymc as pm
    import pytensor.tensor as pt

    from pyimpl.gamm.bayes import pymc_graph
    from pyimpl.gamm.bayes.parameters import Parameters
    from pyimpl.gamm.model import build_model
    from rparity.comparisons.gamm.design_layers import CURVE_POINTS

    data = task.data.sort_values("pair")
    model = build_model(task.formula, data, family=task.family, knots=task.knots)
    y, parameters = data["y"].to_numpy(), Parameters.of(model, pyimpl.Priors())
    nodes, masses = np.polynomial.hermite_e.hermegauss(_HERMITE_NODES)
    with pm.Model(coords={"column": model.design.blueprint.column_names}) as graph:
        sd = pm.HalfCauchy("sd", 25, shape=3, initval=[0.7, 10, 10])
        coefficients = pymc_graph.coefficients(model, parameters, [sd[0], sd[1], sd[2]])
        predictor = pt.dot(model.design.matrices.columns, coefficients)
        # The odds at a node are a product, so the nodes need no exponential of their own.
        odds, growth = pt.exp(predictor), pt.exp(sd[0] * nodes)
        powers = pt.stack([masses, masses * growth, masses * growth**2])[y[::2] + y[1::2]]
        at_nodes = powers / ((1 + odds[::2, None] * growth) * (1 + odds[1::2, None] * growth))
        pm.Potential("pairs", pt.log(at_nodes.sum(axis=1)).sum() + pt.dot(y, predictor))
        curves = [
            pt.dot(
                smooth.evaluate(np.linspace(*smooth.range, CURVE_POINTS)),
                coefficients[np.r_[smooth.fixed, smooth.penalised]],
            )
            for smooth in model.design.blueprint.smooths
        ]
        pm.Deterministic("reported", pt.concatenate([coefficients[:2], sd, *curves]))
    return graph


def _recorded_case() -> "Case":
    from rparity.cases import find_cases, load_case

    return load_case(find_cases(["bayes-twins-05"])[0])


def _effective_size(draws: Floats) -> float:
    from pyimpl.gamm.bayes.diagnostics import least_effective_draws, mixing

    return least_effective_draws(mixing(draws))


def _timing(
    seconds: float, size: float, coefficient: Floats, sd: Floats, megabytes: float | None = None
) -> Timing:
    answer = {
        "Effective draws a second": size / seconds,
        "Coefficient": np.median(coefficient),
        "Variance": np.median(sd) ** 2,
    }
    return Timing(seconds * EFFECTIVE_DRAWS / size, answer, megabytes)
