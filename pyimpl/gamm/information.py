"""Roughly minus a criterion's Hessian. It shapes the search's steps, and never where they end."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.criterion import Point
from pyimpl.gamm.layout import Block
from pyimpl.gamm.solver import JITTER

_TINY = 1e-300


class Profiled(NamedTuple):
    """The working model as theta moves and every coefficient follows.

    Attributes:
        information: (theta, theta).
        changes: (r, theta), the slopes of the remainder's real coefficients.
        rows: (theta, n), the nested factors' push on the predictor, before their effects follow.
    """

    information: Floats
    changes: Floats
    rows: Floats


def in_theta(point: Point) -> Profiled:
    """The mean of observed and expected information, g_j' P g_k / 2, which needs no traces.

    P is the residuals' precision and g_j = (dV/dtheta_j) score. For a smooth or a crossed factor
    g_j is a sum of the remainder's columns, so the solver's `gram` spares a pass over the rows.
    """
    layout, solver = point.layout, point.solver
    sums, on_nested = np.zeros((2, layout.n_theta, layout.n_remainder))
    rows, weighted = np.zeros((2, layout.n_theta, point.score.size))
    for block in layout.smooths + layout.crossed:
        for place, effects in _pushes(point, block):
            sums[place, block.span] = effects.ravel()
    for factor in layout.nested:
        for place, effects in _pushes(point, factor):
            rows[place] = factor.spread(factor.columns, effects)
            weighted[place] = solver.times_rows(rows[place])
            on_nested[place] = layout.project(weighted[place], layout.crossed)
    on_all = sums @ solver.gram + on_nested
    changes = sums.T - solver.solve(on_all.T)
    information = on_all @ changes + sums @ on_nested.T + rows @ weighted.T
    return Profiled(information / (2 * point.scale), changes, rows)


def _pushes(point: Point, block: Block) -> Iterator[tuple[int, Floats]]:
    """Each of a block's places j in theta, and the (groups, q) effects that make up its g_j."""
    root = block.root(point.theta)
    for row, column in zip(*np.nonzero(block.places >= 0), strict=True):
        half = np.zeros(root.shape)
        half[row] = root[:, column]
        yield block.places[row, column], np.dot(block.of(point.projected), half + half.T)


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
    between = -in_fixed @ profiled.changes[fixed]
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
        held = profiled.changes - following @ profiled.changes[fixed]
        moves = solver.moves(np.hstack([held, following]), profiled.rows.T)
        bend = _determinant_bend(point, weight_slopes, moves)
        between += bend[:, : layout.n_theta]
        in_fixed += bend[:, layout.n_theta :]
    in_both = profiled.information + between.T @ np.linalg.solve(in_fixed, between)
    return np.block([[in_both, between.T], [between, in_fixed]])


def _determinant_bend(point: Point, weight_slopes: Floats, moves: Floats) -> Floats:
    """The first factor's share of the Hessian of log det H / 2, (fixed, theta + fixed).

    A cluster adds log(1 + sum of exp(x_i)), with x_i the log of a row's weight times its effect's
    variance. That is curved through the rows' leverages a_i, as sum a x^2 - (sum a x)^2.
    `moves` (n, theta + fixed) is the predictor's slope in those parameters.
    """
    factor, columns, _, loadings = point.solver.levels[0]
    weights = np.maximum(point.solver.curvature.weights, _TINY)
    moves = moves * (weight_slopes / weights)[:, None]
    variances = np.maximum(np.einsum("ia,ia->i", columns, columns), _TINY)
    for row, column in zip(*np.nonzero(factor.places >= 0), strict=True):
        moves[:, factor.places[row, column]] += (
            2 * factor.columns[:, row] * columns[:, column] / variances
        )
    leverages = (np.einsum("ia,ia->i", loadings, loadings) / weights)[:, None]
    sums, own = factor.gather(leverages, moves)[:, 0], slice(point.layout.n_theta, None)
    return ((moves[:, own] * leverages).T @ moves - sums[:, own].T @ sums / factor.q) / 2
