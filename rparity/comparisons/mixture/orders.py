"""Fits of every order beside R's, layer by layer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyimpl.arguments import checked_count
from pyimpl.errors import InputError
from pyimpl.mixture.criteria import CRITERIA, FLIC_NOTE, criteria_table, preferred_orders
from pyimpl.mixture.distribution import PARAMETERS, NormalMixture
from pyimpl.mixture.fitting import select_for
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.results import MixtureSelection
from rbridge import Session, mixtools
from rparity.cases import Case
from rparity.comparison import Comparison, Evidence, Layer, Quantity

from . import data
from .data import HIGHER, Record
from .same_start import followed, from_same_start

ESTIMATOR: dict[str, Any] = {"max_components": 7, "criterion": "flic", "seed": 0}
R_SEED = 1
REFERENCE_KEYS = ("starts", "iterations", "seed")
MOST_COMPONENTS = 10  # beyond this mixtools can take for ever to draw a start
EM_BUDGET = 10_000_000  # values times iterations in one long run of mixtools


def record(case: Case, r: Session) -> dict[str, Any]:
    data.check_keys(case, model=data.MODEL_KEYS, estimator=ESTIMATOR, reference=REFERENCE_KEYS)
    settings, orders = case.reference, (ESTIMATOR | dict(case.estimator))["max_components"]
    if checked_count(orders, "max_components") > MOST_COMPONENTS:
        raise InputError(
            f"mixtools cannot start {orders} components; ask for at most {MOST_COMPONENTS}."
        )
    iterations = int(np.clip(EM_BUDGET // data.sample_of(case).n, 300, 4_000))
    return mixtools.fit_mixtures(
        r,
        data.columns_of(case),
        case.model,
        orders,
        starts=checked_count(settings.get("starts", 6), "starts"),
        iterations=checked_count(settings.get("iterations", iterations), "iterations", least=100),
        seed=checked_count(settings.get("seed", R_SEED), "seed", least=0),
    )


def fit(case: Case) -> MixtureSelection:
    return select_for(data.sample_of(case), **(ESTIMATOR | dict(case.estimator)))


def compare(case: Case, fit: MixtureSelection, record: Record) -> Comparison:
    likelihood = Likelihood(data.sample_of(case))
    theirs = [data.mixture_of(table, likelihood) for table in record["fits"]]
    runs = {
        k: order["run"] for k, order in _orders(record) if (order.get("run") or {}).get("optim")
    }
    same_start, evidence = from_same_start(likelihood, runs)
    r_order = _r_orders(record)[fit.criterion]
    quantities = [
        *data.data_quantities(likelihood.sample, record),
        Quantity(
            Layer.DESIGN,
            "parameters counted",
            list(fit.table["df"]),
            record["criteria"]["df"],
            "exact",
        ),
        *_objective(likelihood, theirs, runs, record),
        *same_start,
        *_own_search(fit, record, r_order),
        *_gains_are_real(likelihood, fit, record),
        *_at_r_optima(likelihood, record),
    ]
    evidence.append(_higher_optimum(likelihood, fit, record))
    notes = [FLIC_NOTE]
    if unmatched := [str(k) for k, order in _orders(record) if not order["best"]]:
        notes.append(f"R found no admissible gain at k = {', '.join(unmatched)}.")
    plot = data.density_plot(fit.best.histogram, fit.best.pdf, theirs[r_order - 1].pdf)
    seeds = {
        "Python": case.estimator.get("seed", ESTIMATOR["seed"]),
        "R": case.reference.get("seed", R_SEED),
    }
    return Comparison(quantities, evidence, [plot], notes, seeds=seeds)


def _orders(record: Record) -> list[tuple[int, Record]]:
    return list(enumerate(record["orders"], start=1))


def _r_orders(record: Record) -> dict[str, int]:
    return {name: 1 + int(np.argmin(record["criteria"][name])) for name in CRITERIA}


def _labels(k: int) -> list[str]:
    return [f"{name} {j}" for j in range(1, k + 1) for name in PARAMETERS]


def _parameters(name: str, ours: NormalMixture, best: Record) -> Quantity:
    skip = 1 if ours.k == 1 else 0  # a lone component's proportion is no parameter
    python, r, se = (np.ravel(x)[skip:] for x in (ours.parameters, best["parameters"], best["se"]))
    return Quantity(Layer.OPTIMUM, name, python, r, "estimate", se, _labels(ours.k)[skip:])


def _errors(name: str, ours: ArrayLike, best: Record) -> Quantity:
    theirs, labels = np.ravel(best["se"]), _labels(len(best["se"]))
    return Quantity(Layer.INFERENCE, name, ours, theirs, "standard-error", labels=labels)


def _objective(
    likelihood: Likelihood, theirs: list[NormalMixture], runs: Mapping[int, Record], record: Record
) -> list[Quantity]:
    """Everything that follows from R's own parameters, with no optimiser involved."""
    values = [likelihood.log_likelihood(mixture) for mixture in theirs]
    table = criteria_table(theirs, values, likelihood.sample.n)
    at_starts = {
        k: (
            likelihood.log_likelihood(data.mixture_of(run["start"], likelihood)),
            run["start_loglik"],
        )
        for k, run in runs.items()
    }
    quantities = data.by_order(
        Layer.OBJECTIVE, "log-likelihood at R's starts", at_starts, "objective"
    )
    for column in ("loglik", *CRITERIA):
        name = "log-likelihood" if column == "loglik" else column.upper()
        pairs = dict(enumerate(zip(table[column], record["criteria"][column], strict=True), 1))
        quantities += data.by_order(Layer.OBJECTIVE, f"{name} at R's fits", pairs, "objective")
    ours, r = (list(orders.values()) for orders in (preferred_orders(table), _r_orders(record)))
    orders = Quantity(Layer.OBJECTIVE, "orders at R's fits", ours, r, "exact", labels=CRITERIA)
    return [*quantities, orders]


def _own_search(fit: MixtureSelection, record: Record, r_order: int) -> list[Quantity]:
    pairs = dict(enumerate(zip(fit.table["loglik"], record["criteria"]["loglik"], strict=True), 1))
    ours, theirs = pairs[r_order]
    chosen, best = fit.fits[r_order], record["orders"][r_order - 1]["best"]
    return [
        *data.by_order(Layer.OPTIMUM, "log-likelihood from our search", pairs, "mixture-search"),
        Quantity(Layer.OPTIMUM, "optimum at R's order", ours, theirs, "mixture-log-likelihood"),
        Quantity(Layer.OPTIMUM, "order", fit.k, r_order, "exact"),
        _parameters("parameters at R's order", chosen, best),
        _errors("standard errors at R's order", chosen.bse, best),
    ]


def _gains_are_real(
    likelihood: Likelihood, fit: MixtureSelection, record: Record
) -> list[Quantity]:
    """Our search may beat R's, but not by overstating a likelihood or by a spurious spike."""
    pairs, below = {}, -np.inf
    for (k, one), theirs in zip(fit.fits.items(), record["criteria"]["loglik"], strict=True):
        value = likelihood.log_likelihood(one)
        # The order below with a component halved need not be admissible itself.
        is_real = likelihood.admits(likelihood.theta_of(one)) or value <= below + HIGHER
        pairs[k], below = (one.llf - (max(value - theirs, 0) if is_real else 0), theirs), value
    name = "log-likelihood less our confirmed gain"
    return data.by_order(Layer.OPTIMUM, name, pairs, "mixture-log-likelihood")


def _at_r_optima(likelihood: Likelihood, record: Record) -> list[Quantity]:
    """Each of R's optima must be one of ours too, with the same curvature."""
    quantities = []
    for k, order in _orders(record):
        if best := order["best"]:
            ours = followed(likelihood, best["parameters"])
            errors = np.sqrt(np.diag(likelihood.covariance(ours)))
            quantities += [
                _parameters(f"parameters from R's optimum, k = {k}", ours, best),
                _errors(f"standard errors at R's optimum, k = {k}", errors, best),
            ]
    return quantities


def _higher_optimum(likelihood: Likelihood, fit: MixtureSelection, record: Record) -> Evidence:
    """Whether a higher admissible optimum, at either side's order, accounts for another choice."""
    r_values, r_order = record["criteria"]["loglik"], _r_orders(record)[fit.criterion]
    # Recomputed, so that a fit cannot excuse itself by overstating its own likelihood.
    values = [likelihood.log_likelihood(one) for one in fit.ordered_fits]
    gains = np.subtract(values, r_values)
    higher = [
        k
        for k, one in fit.fits.items()
        if gains[k - 1] > HIGHER and one.converged and likelihood.admits(likelihood.theta_of(one))
    ]
    table = criteria_table(fit.ordered_fits, values, fit.best.nobs)
    follows = np.allclose(table, fit.table, 0, HIGHER) and table[fit.criterion].idxmin() == fit.k
    # FLIC's penalty depends on every fit, so a gain at any order can move its choice.
    moved = fit.k != r_order and (fit.k in higher or (fit.criterion == "flic" and bool(higher)))
    holds = follows and (r_order in higher or (moved and abs(gains[r_order - 1]) <= HIGHER))
    found = ", ".join(f"{gains[k - 1]:.3g} at k = {k}" for k in higher) or "nothing"
    detail = f"Our admissible optima are above R's best by {found}."
    return Evidence("higher-mixture-optimum", bool(holds), detail)
