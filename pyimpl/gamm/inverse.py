"""The parts of the inverse Hessian that the rows touch, and the determinant's gradient.

Working from the coarsest level down, a cluster's effects are a regression on its ancestors'
effects and on the remainder, plus independent noise. No other part of the inverse is formed.
"""

from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm import remainder
from pyimpl.gamm.layout import Factor
from pyimpl.gamm.solver import Curvature, Solver, multiply


class Regression(NamedTuple):
    """A factor's spherical effects, (m, q), given the part e of the predictor that is coarser.

    Their mean is the cluster's `left`' e, with `left` (n, q), and their covariance `noise`.
    """

    factor: Factor
    left: Floats
    noise: Floats


class Leverages(NamedTuple):
    """Of P = X H^-1 X': its diagonal (n,), and P B within clusters (n, rank).

    `in_theta` is the gradient of log det H while the curvature stays as it is.
    """

    diagonal: Floats
    on_loadings: Floats
    in_theta: Floats


def regressions(solver: Solver) -> list[Regression]:
    """Of each eliminated level, finest first."""
    return [
        Regression(factor, -factor.scatter(inverses.mT, loadings), multiply(inverses.mT, inverses))
        for factor, _, inverses, loadings in solver.levels
    ]


def leverages(solver: Solver, with_fixed: bool, *, rows: bool = True) -> Leverages:
    """Without `rows`, only `in_theta` is meaningful, and the costliest product is spared."""
    layout, curvature, n = solver.layout, solver.curvature, solver.curvature.weights.size
    inverse, covariance = solver.inverse(with_fixed), solver.covariance(with_fixed)
    diagonal, on_loadings = np.zeros(n), np.empty((n, 0))
    if rows:
        diagonal, on_loadings = _through_remainder(curvature, covariance)
    in_theta = np.zeros(layout.n_theta)
    for block in layout.smooths + layout.crossed:
        shape = (-1, block.q, layout.n_remainder)
        left = solver.half_coloured.T[block.span].reshape(shape)
        in_root = np.einsum("mak,mbk->ab", left, inverse[block.span].reshape(shape))
        block.add_gradient(in_theta, 2 * in_root)
    if not solver.levels:
        return Leverages(diagonal, on_loadings, in_theta)

    columns, with_remainder, with_predictor = _row_covariances(solver, covariance)
    diagonal += np.einsum("ia,ia->i", columns, with_predictor + with_remainder)
    start = 0
    for level in solver.levels:
        own = with_predictor[:, start : (start := start + level.factor.q)]
        level.factor.add_gradient(in_theta, 2 * curvature.times(level.factor.columns).T @ own)
    if rows and (loadings := curvature.loadings) is not None:
        first = layout.nested[0]
        on_loadings += first.scatter(first.gather(loadings, columns), with_predictor)
        on_loadings += first.scatter(first.gather(loadings, with_remainder), columns)
    return Leverages(diagonal, on_loadings, in_theta)


def _through_remainder(curvature: Curvature, covariance: Floats) -> tuple[Floats, Floats]:
    """The remainder's own share of `Leverages.diagonal` and `on_loadings`."""
    layout, loadings, n = curvature.layout, curvature.loadings, curvature.weights.size
    if loadings is not None and curvature.has_small_clusters:
        first = layout.nested[0]
        among = remainder.within(layout, first, first.seats, covariance)
        on_loadings = first.scatter(first.gather(loadings, first.seats), among)
        return np.einsum("ia,ia->i", among, first.seats), on_loadings
    diagonal = remainder.within(layout, None, np.ones((n, 1)), covariance)[:, 0]
    if loadings is None:
        return diagonal, np.empty((n, 0))
    return diagonal, remainder.within(layout, layout.nested[0], loadings, covariance)


def _row_covariances(solver: Solver, covariance: Floats) -> tuple[Floats, Floats, Floats]:
    """For the Q spherical effects of a row's nested clusters, finest first: their columns, and
    their covariances with the remainder's part of the row's predictor and with all of it; (n, Q).
    """
    coarser = None
    for level, (factor, left, noise) in zip(
        solver.levels[::-1], regressions(solver)[::-1], strict=True
    ):
        own = remainder.within(solver.layout, factor, left, covariance)
        if coarser is None:
            columns, with_remainder, among = level.columns, own, noise + factor.gather(left, own)
        else:
            on_coarser, ancestors = factor.gather(left, columns), among[factor.parents(coarser)]
            own += factor.scatter(on_coarser, with_remainder)
            between = multiply(on_coarser, ancestors) + factor.gather(left, with_remainder)
            total = noise + multiply(on_coarser, between.mT) + factor.gather(left, own)
            among = np.block([[total, between], [between.mT, ancestors]])
            columns = np.hstack([level.columns, columns])
            with_remainder = np.hstack([own, with_remainder])
        coarser = factor
    return columns, with_remainder, with_remainder + factor.scatter(among, columns)
