"""The block solver against the dense matrices that it never forms."""

import numpy as np
import pytest

from pyimpl.gamm import pieces
from pyimpl.gamm.effects import EffectUncertainty
from pyimpl.gamm.fit import estimate
from pyimpl.gamm.information import in_theta
from pyimpl.gamm.inverse import leverages
from pyimpl.gamm.model import build_model
from pyimpl.gamm.solver import Curvature, Solver
from pyimpl.gamm.working import LinearCriterion

FORMULA = "score ~ age + s(dose, k=5) + (time | patient) + (1 | clinic) + (marker | rater)"


@pytest.fixture(scope="module")
def model(clinic):
    return build_model(FORMULA, clinic.iloc[:150])


def dense_columns(layout, theta):
    units = np.eye(layout.n_coefficients)
    return np.column_stack([layout.apply(layout.colour(theta, unit)) for unit in units])


def test_factors_are_told_apart(model):
    assert [factor.label for factor in model.layout.nested] == ["patient", "clinic"]
    assert [factor.label for factor in model.layout.crossed] == ["rater"]


@pytest.mark.parametrize("with_fixed", [False, True])
@pytest.mark.parametrize("zeros", [[], [0, 3], [2, 6, 7]])
def test_step_determinant_and_leverages(model, with_fixed, zeros):
    layout, rng = model.layout, np.random.default_rng(0)
    theta = rng.uniform(0.2, 2, layout.n_theta)
    theta[zeros] = 0
    weights, score = rng.uniform(0.1, 3, 150), rng.normal(size=150)
    spherical = rng.normal(size=layout.n_coefficients)
    free = slice(0 if with_fixed else layout.n_fixed, None)
    columns = dense_columns(layout, theta)[:, free]
    penalty = (np.arange(layout.n_coefficients) >= layout.n_fixed)[free]
    hessian = (columns.T * weights) @ columns + np.diag(penalty)
    gradient = columns.T @ score - penalty * spherical[free]
    expected = np.linalg.solve(hessian, gradient)

    solver = Solver(Curvature(layout, weights), theta)
    step = solver.step(score, spherical, with_fixed)
    np.testing.assert_allclose(step.coefficients[free], expected, atol=1e-9)
    np.testing.assert_allclose(step.eta, columns @ expected, atol=1e-9)
    assert step.decrement == pytest.approx(gradient @ expected)
    assert solver.log_determinant(with_fixed) == pytest.approx(np.linalg.slogdet(hessian)[1])
    hat = columns @ np.linalg.solve(hessian, columns.T)
    np.testing.assert_allclose(leverages(solver, with_fixed).diagonal, hat.diagonal(), atol=1e-10)


def test_effects_and_predictions_have_the_dense_posteriors_errors(model, clinic):
    found, layout = estimate(model), model.layout
    columns = dense_columns(layout, found.theta)
    penalty = np.diag(np.arange(layout.n_coefficients) >= layout.n_fixed)
    covariance = found.scale * np.linalg.inv(columns.T @ columns + penalty)
    colouring = np.column_stack([layout.colour(found.theta, u) for u in np.eye(len(penalty))])
    errors = np.sqrt(np.einsum("ij,jk,ik->i", colouring, covariance, colouring))

    saved = found.inference.effect_uncertainty().to_arrays()
    uncertainty = EffectUncertainty.from_arrays(saved)
    for term, ours in zip(layout.terms, uncertainty.standard_errors(), strict=True):
        np.testing.assert_allclose(ours, term.factor.of(errors), atol=1e-9)
    for unseen in ([], ["rater"], ["patient"], ["patient", "clinic"], ["patient", "rater"]):
        new = clinic.iloc[:150].assign(**dict.fromkeys(unseen, "new"))
        seen = columns.copy()
        for factor in layout.factors:
            seen[:, factor.span] *= factor.label not in unseen
        np.testing.assert_allclose(
            uncertainty.predictor_variance(model.design.blueprint.matrices(new), found.covariance),
            layout.unsort(np.einsum("ij,jk,ik->i", seen, covariance, seen)),
            rtol=1e-8,
        )


@pytest.mark.parametrize("smooth_sd", [0.0, 0.7])
def test_every_effect_follows_the_coefficients_when_they_are_less_certain(model, smooth_sd):
    layout, rng = model.layout, np.random.default_rng(0)
    theta, d = np.append(rng.uniform(0.2, 2, layout.n_theta - 1), smooth_sd), layout.n_columns
    criterion = LinearCriterion(Curvature(layout, np.ones(150)), layout.response, restricted=True)
    point = criterion(theta, np.empty(0))
    wider = np.cov(rng.normal(size=(d, 50)))

    effects = layout.unsort(dense_columns(layout, theta)[:, d:])
    hat = effects @ np.linalg.solve(effects.T @ effects + np.eye(effects.shape[1]), effects.T)
    unabsorbed = (np.eye(150) - hat) @ model.design.matrices.columns
    np.testing.assert_allclose(
        EffectUncertainty.at(point, None).predictor_variance(model.design.matrices, wider),
        point.scale * hat.diagonal() + np.vecdot(unabsorbed @ wider, unabsorbed),
        rtol=1e-8,
    )


def test_the_information_in_theta_is_the_dense_average_information(model):
    layout, rng = model.layout, np.random.default_rng(0)
    theta, weights = rng.uniform(0.2, 2, layout.n_theta), rng.uniform(0.1, 3, 150)
    criterion = LinearCriterion(Curvature(layout, weights), layout.response, restricted=True)
    point = criterion(theta, np.empty(0))

    def covariance(theta):
        random = dense_columns(layout, theta)[:, layout.n_fixed :]
        return random @ random.T + np.diag(1 / weights)

    fixed, precision = layout.columns[:, : layout.n_fixed], np.linalg.inv(covariance(theta))
    estimator = np.linalg.solve(fixed.T @ precision @ fixed, fixed.T @ precision)
    residual = precision - precision @ fixed @ estimator
    # The covariance is quadratic in theta, so a central difference of any width is exact.
    slopes = [
        (covariance(theta + unit) - covariance(theta - unit)) / 2 for unit in np.eye(theta.size)
    ]
    pushes = np.array(slopes) @ point.score

    found = in_theta(point)
    expected = pushes @ residual @ pushes.T / (2 * point.scale)
    np.testing.assert_allclose(found.information, expected, atol=1e-8)
    np.testing.assert_allclose(found.changes[: layout.n_fixed], -estimator @ pushes.T, atol=1e-8)
    moves = point.solver.moves(found.changes, found.rows.T)
    np.testing.assert_allclose(moves, residual @ pushes.T / weights[:, None], atol=1e-8)


@pytest.mark.parametrize("rank", [2, 20])
def test_loadings_and_many_pieces(clinic, monkeypatch, rank):
    """Loadings as wide as the largest cluster take another route than narrower ones."""
    monkeypatch.setattr(pieces, "_VALUES_A_PIECE", 1)
    monkeypatch.setattr(pieces, "_FEWEST_ROWS", 16)
    layout, rng = build_model(FORMULA, clinic.iloc[:150]).layout, np.random.default_rng(1)
    first = layout.nested[0]
    assert len(layout.pieces(first)) > 5
    theta, weights = rng.uniform(0.2, 2, layout.n_theta), rng.uniform(1, 3, 150)
    loadings = rng.uniform(-0.15, 0.15, (150, min(rank, first.largest)))
    together = first.codes[:, None] == first.codes
    curvature = np.diag(weights) - together * (loadings @ loadings.T)
    columns = np.delete(dense_columns(layout, theta), first.span, axis=1)
    penalty = np.diag(np.arange(columns.shape[1]) >= layout.n_fixed)
    hat = columns @ np.linalg.solve(columns.T @ curvature @ columns + penalty, columns.T)

    solver = Solver(Curvature(layout, weights, loadings), theta)
    assert solver.curvature.has_small_clusters == (rank == 20)
    found = leverages(solver, with_fixed=True)
    np.testing.assert_allclose(found.diagonal, hat.diagonal(), atol=1e-10)
    np.testing.assert_allclose(found.on_loadings, (together * hat) @ loadings, atol=1e-10)
