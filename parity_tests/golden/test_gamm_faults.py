"""Faults planted in the GAMM code must turn the recorded audit red, at the layer where they begin.

Several are planted in cases whose verdict is otherwise `explained`, where they could hide.
"""

from dataclasses import replace

import numpy as np
import pytest

from pyimpl.formula import blueprint, evaluate, frame
from pyimpl.gamm import laplace, linear, pql, quadrature, search, working
from pyimpl.gamm.inference import LikelihoodInference
from pyimpl.gamm.layout import Layout
from pyimpl.gamm.model import Model
from pyimpl.gamm.rowwise import RowExpansion
from pyimpl.gamm.solver import Curvature, Solver
from pyimpl.smooths import mixed, thin_plate
from rparity.auditing import audit_case
from rparity.cases import find_cases, load_case
from rparity.comparison import Layer
from rparity.verdicts import Verdict


def distort(patch, owner, name, change):
    """Pass every result of a function through `change`."""
    function = getattr(owner, name)
    patch.setattr(owner, name, lambda *given, **options: change(function(*given, **options)))


def with_determinant(patch, curvature):
    expand = RowExpansion.__init__

    def faulty(self, *given):
        expand(self, *given)
        self.expected = curvature(self)

    patch.setattr(RowExpansion, "__init__", faulty)


def first_row_lost(patch):
    def drop(found):
        found[0][0] = False
        return found

    distort(patch, frame, "usable_rows", drop)


def offset_ignored(patch):
    distort(patch, blueprint.Blueprint, "assemble", lambda m: replace(m, offset=0 * m.offset))


def nesting_ignored(patch):
    patch.setattr(frame, "interaction", lambda factors: factors[0])


def polynomials_rescaled(patch):
    distort(patch, evaluate, "orthogonal_polynomials", lambda columns: 1.001 * columns)


def penalty_rescaled(patch):
    distort(patch, mixed, "_scale_as_mgcv", lambda found: (*found[:2], 1.01 * found[2]))


def other_points_sampled(patch):
    def evenly(size, count):
        return np.linspace(0, size - 1, count).astype(int)

    patch.setattr(thin_plate, "sample_as_r", evenly)


def one_wrong_weight_in_the_determinant(patch):
    def curvature(expansion):
        weights = expansion.expected.weights.copy()
        weights[0] *= 1.1
        return Curvature(expansion.expected.layout, weights)

    with_determinant(patch, curvature)


def observed_weights_in_the_determinant(patch):
    with_determinant(patch, lambda expansion: expansion.curvature)


def constant_left_out(patch):
    patch.setattr(Model, "log_constant", 0.0)


def reml_without_its_determinant(patch):
    determinant = Solver.log_determinant
    patch.setattr(Solver, "log_determinant", lambda self, _: determinant(self, False))


def fixed_dispersion_ignored(patch):
    distort(patch, pql, "LinearCriterion", lambda criterion: replace(criterion, dispersion=None))


def too_few_nodes(patch):
    patch.setattr(quadrature, "_SPACINGS", (3.0, 2.0))
    patch.setattr(quadrature, "_is_accurate", lambda *_: True)


def search_stops_early(patch):
    maximise = search.maximise
    patch.setattr(search, "maximise", lambda *given: maximise(*given[:3], 0.5))


def wrong_gradient(patch):
    distort(patch, working, "slope_in_theta", lambda slope: 0.9 * slope)


def pql_not_iterated(patch):
    patch.setattr(pql, "_MAX_PASSES", 0)


def covariance_inflated(patch):
    distort(patch, Layout, "covariance_to_design", lambda covariance: 1.02 * covariance)


def edf_miscounted(patch):
    distort(patch, linear, "assemble", lambda found: replace(found, edf=1.01 * found.edf))


def cluster_effects_shrunk(patch):
    def shrink(found):
        return replace(found, effects=tuple(0.95 * effects for effects in found.effects))

    distort(patch, laplace, "assemble", shrink)


def error_of_the_variances_overstated(patch):
    distort(patch, LikelihoodInference, "total_covariance", lambda covariance: 1.02 * covariance)


FAULTS = [
    (first_row_lost, "gaussian-grammar", Layer.DATA),
    (offset_ignored, "pql-offset-first", Layer.DATA),
    (nesting_ignored, "quadrature-nested-crossed", Layer.DATA),
    (polynomials_rescaled, "gaussian-grammar", Layer.DESIGN),
    (penalty_rescaled, "laplace-binary", Layer.DESIGN),
    (other_points_sampled, "gaussian-many-values", Layer.DESIGN),
    (one_wrong_weight_in_the_determinant, "laplace-poisson-offset", Layer.OBJECTIVE),
    (one_wrong_weight_in_the_determinant, "laplace-lower-optimum", Layer.OBJECTIVE),
    (observed_weights_in_the_determinant, "laplace-cloglog", Layer.OBJECTIVE),
    (constant_left_out, "quadrature-counts", Layer.OBJECTIVE),
    (reml_without_its_determinant, "gaussian-slopes", Layer.OBJECTIVE),
    (fixed_dispersion_ignored, "pql-reml-fixed-dispersion", Layer.OBJECTIVE),
    (too_few_nodes, "quadrature-smooths", Layer.OBJECTIVE),
    (search_stops_early, "laplace-probit-slopes", Layer.OPTIMUM),
    (search_stops_early, "quadrature-pairs", Layer.OPTIMUM),
    (wrong_gradient, "gaussian-nested-crossed", Layer.OPTIMUM),
    (wrong_gradient, "pql-reml-fixed-dispersion", Layer.OPTIMUM),
    (pql_not_iterated, "pql-reml-fixed-dispersion", Layer.OPTIMUM),
    (covariance_inflated, "gaussian-unsorted-rows", Layer.INFERENCE),
    (covariance_inflated, "pql-offset-first", Layer.INFERENCE),
    (edf_miscounted, "elnino-cyclic", Layer.INFERENCE),
    (cluster_effects_shrunk, "laplace-counts-crossed", Layer.INFERENCE),
    (error_of_the_variances_overstated, "quadrature-probit", Layer.INFERENCE),
]


def audit(name):
    return audit_case(load_case(*find_cases([name])))


@pytest.mark.parametrize(("plant", "name", "layer"), FAULTS)
def test_a_fault_is_traced_to_its_layer(monkeypatch, plant, name, layer):
    plant(monkeypatch)
    outcome = audit(name)
    assert (outcome.verdict, outcome.first_layer) == (Verdict.DIFFER, layer), outcome.explain()


def test_a_lower_optimum_in_r_does_not_excuse_wrong_inference(monkeypatch):
    assert audit("laplace-lower-optimum").excuses == ["r-lower-optimum"]
    covariance_inflated(monkeypatch)
    outcome = audit("laplace-lower-optimum")
    assert outcome.verdict is Verdict.DIFFER
    at_theirs = [check for check in outcome.unexcused if check.name.startswith("at R's")]
    assert {check.layer for check in at_theirs} == {Layer.INFERENCE}
