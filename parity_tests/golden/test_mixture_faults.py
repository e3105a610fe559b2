"""A fault planted in the mixture code turns the audit red, in the layer where it lies."""

from dataclasses import replace

import numpy as np
import pytest

from pyimpl.mixture import contaminated, criteria, fitting, likelihood, search
from pyimpl.mixture.likelihood import Likelihood
from rparity.auditing import audit_case
from rparity.cases import find_cases, load_case
from rparity.comparison import Layer
from rparity.comparisons.mixture import data, same_start
from rparity.verdicts import Verdict


def altered(owner, name, change):
    def plant(monkeypatch):
        right = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: change(right(*a, **k)))

    return plant


def replaced(owner, name, value):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, value)


def ignoring_the_upper_bound(monkeypatch):
    right = likelihood.evaluate
    monkeypatch.setattr(
        likelihood, "evaluate", lambda x, w, lower, _, *rest: right(x, w, lower, np.inf, *rest)
    )


def climbs_cut_short(monkeypatch):
    for name in ("FINE", "EXACT"):
        monkeypatch.setattr(search, name, getattr(search, name)._replace(tolerance=1.0))


def newton_too_soon(monkeypatch):
    def follow(likelihood, start):
        early = likelihood.climb(start, search.FINE._replace(em_steps=100, newton_steps=0))
        return search.Found(likelihood.climb(early.theta, search.EXACT), True, 1)

    monkeypatch.setattr(same_start, "follow", follow)


ties_lost = altered(data, "build_sample", lambda s: replace(s, counts=np.minimum(s.counts, 20)))
overstated = altered(fitting, "_assemble", lambda fit: replace(fit, llf=fit.llf + 0.01))
one_overstated = altered(
    fitting, "_assemble", lambda fit: replace(fit, llf=fit.llf + 0.01 * (fit.k == 1))
)
errors_misreported = altered(
    fitting, "_assemble", lambda fit: replace(fit, covariance=1.02 * fit.covariance)
)
FAULTS = {
    "ties lost": ("mixture-heaped", ties_lost, Layer.DATA),
    "bins shifted": (
        "contaminated-counts",
        altered(contaminated, "_edges", lambda e: e + 10),
        Layer.DESIGN,
    ),
    "a constant off": (
        "mixture-design-a",
        altered(likelihood, "evaluate", lambda v: v + 1e-4),
        Layer.OBJECTIVE,
    ),
    "a bound ignored": ("mixture-truncated-a", ignoring_the_upper_bound, Layer.OBJECTIVE),
    "FLIC's δ off": (
        "mixture-design-c",
        altered(criteria, "within_share", lambda d: 1.01 * d),
        Layer.OBJECTIVE,
    ),
    "climbs cut short": ("mixture-design-e", climbs_cut_short, Layer.OPTIMUM),
    "no search": (
        "mixture-design-c",
        replaced(search, "effort_for", lambda n: search.Effort(1, 0, 0, 0)),
        Layer.OPTIMUM,
    ),
    "likelihood overstated": ("mixture-design-e", overstated, Layer.OPTIMUM),
    "overstated at an order not chosen": ("mixture-design-a", one_overstated, Layer.OPTIMUM),
    "reported errors 1% large": ("mixture-design-a", errors_misreported, Layer.INFERENCE),
    "EM left too soon": ("mixture-penguin-bills", newton_too_soon, Layer.OPTIMUM),
    "scoring cut short": (
        "contaminated-truncated",
        replaced(contaminated, "MOST_STEPS", 2),
        Layer.OPTIMUM,
    ),
    "errors 1% large": (
        "mixture-design-e",
        altered(Likelihood, "covariance", lambda v: 1.02 * v),
        Layer.INFERENCE,
    ),
}


@pytest.mark.parametrize(("name", "plant", "layer"), FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_caught_in_its_layer(name, plant, layer, monkeypatch):
    case = load_case(*find_cases([name]))
    assert audit_case(case).passes()
    plant(monkeypatch)
    outcome = audit_case(case)
    assert (outcome.verdict, outcome.first_layer) == (Verdict.DIFFER, layer), outcome.explain()
