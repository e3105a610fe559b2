"""Roughly minus a criterion's Hessian. It shapes the search's steps, and never where they end."""

from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.criterion import Point
from pyimpl.gamm.solver import JITTER

_TINY = 1e-300


class Profiled(NamedTuple):
    """The working model as theta moves and every coefficient follows.

    Attributes:
        information: (theta, theta).
        slopes: (fixed, theta), of the fixed coefficients.
        moves: (theta, n), of the linear predictor.
    """

    information: Floats
    slopes: Floats
    moves: Floats


def in_theta(point: Point) -> Profiled:
    """The mean of observed and expected information, g_j' P g_k / 2, which needs no traces.

    P is the residuals' precision and g_j = (dV/dtheta_j) score.
    """
    layout, curvature = point.layout, point.solver.curvature
    projected = layout.project(point.score)
    directions, weighted, moves = np.empty((3, layout.n_theta, point.score.size))
    slopes = np.empty((layout.n_fixed, layout.n_theta))
    for block in layout.blocks:
        root = block.root(point.theta)
        for row, column in zip(*np.nonzero(block.places >= 0), strict=True):
            half, place = np.zeros(root.shape), block.places[row, column]
            half[row] = root[:, column]
            direction = layout.apply_block(block, np.dot(block.of(projected), half + half.T))
            step = point.solver.step(curvature.times_rows(direction), None, with_fixed=True)
            directions[place], moves[place] = direction, direction - step.eta
            weighted[place] = curvature.times_rows(moves[place])
            slopes[:, place] = -step.coefficients[: layout.n_fixed]
    return Profiled(directions @ weighted.T / (2 * point.scale), slopes, moves)


def in_theta_and_fixed(point: Point, is_binomial: bool) -> Floats:
    """The working model's information, with what it misses of clusters that have few events.

    There a wider cluster effect raises the mean risk, which the fixed coefficients must offset.
    """
    layout, solver, fixed = point.layout, point.solver, slice(point.layout.n_fixed)
    profiled = in_theta(point)
    following = -solver.covariance(with_fixed=False) @ solver.gram[:, fixed]
    following[fixed] = np.eye(layout.n_fixed)
    in_fixed = solver.gram[fixed] @ following
    in_fixed += JITTER * solver.curvature.weights.sum() * np.eye(layout.n_fixed)
    between = -in_fixed @ profiled.slopes
    _, _, score_in_theta, weight_slopes = point.sensitivity
    if score_in_theta is not None:
        first = layout.nested[0]
        # A trial tells of a variance only beside another in its cluster, never by itself.
        paired = 1 - is_binomial * first.size / max(layout.weights.sum(), 2 * first.size)
        for place in first.places[first.places >= 0]:
            profiled.information[place] *= paired**0.5
            profiled.information[:, place] *= paired**0.5
            step = solver.step(score_in_theta[:, place], None, with_fixed=True)
            between[:, place] = -in_fixed @ step.coefficients[fixed]
    elif weight_slopes is not None and solver.levels:
        bend = _determinant_bend(point, weight_slopes, solver.moves(following), profiled)
        between += bend[:, : layout.n_theta]
        in_fixed += bend[:, layout.n_theta :]
    in_both = profiled.information + between.T @ np.linalg.solve(in_fixed, between)
    return np.block([[in_both, between.T], [between, in_fixed]])


def _determinant_bend(
    point: Point, weight_slopes: Floats, in_fixed: Floats, profiled: Profiled
) -> Floats:
    """The first factor's share of the Hessian of log det H / 2, (fixed, theta + fixed).

    A cluster adds log(1 + sum of exp(x_i)), with x_i the log of a row's weight times its effect's
    variance. That is curved through the rows' leverages a_i, as sum a x^2 - (sum a x)^2.
    `in_fixed` (n, fixed) is the predictor's slope in the fixed coefficients.
    """
    factor, columns, _, loadings = point.solver.levels[0]
    weights = np.maximum(point.solver.curvature.weights, _TINY)
    moves = np.hstack([profiled.moves.T - in_fixed @ profiled.slopes, in_fixed])
    moves *= (weight_slopes / weights)[:, None]
    variances = np.maximum(np.einsum("ia,ia->i", columns, columns), _TINY)
    for row, column in zip(*np.nonzero(factor.places >= 0), strict=True):
        moves[:, factor.places[row, column]] += (
            2 * factor.columns[:, row] * columns[:, column] / variances
        )
    leverages = (np.einsum("ia,ia->i", loadings, loadings) / weights)[:, None]
    sums, own = factor.gather(leverages, moves)[:, 0], slice(point.layout.n_theta, None)
    return ((moves[:, own] * leverages).T @ moves - sums[:, own].T @ sums / factor.q) / 2
