"""The parts of the inverse Hessian that the rows touch, and the determinant's gradient.

Working from the coarsest level down, a cluster's effects are a regression on its ancestors'
effects and on the remainder, plus independent noise. No other part of the inverse is formed.
"""

from typing import NamedTuple

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm import remainder
from pyimpl.gamm.kernels import blocks
from pyimpl.gamm.layout import Factor
from pyimpl.gamm.solver import Solver


class Path(NamedTuple):
    """For each of a factor's m clusters, Q quantities: its own, then its ancestors' effects.

    Attributes:
        slopes: (m, Q, r), their regression on the remainder's coefficients.
        covariance: (m, Q, Q), their covariance given those coefficients.
    """

    factor: Factor
    slopes: Floats
    covariance: Floats


class Leverages(NamedTuple):
    """Of P = X H^-1 X': its diagonal (n,), and P B within clusters (n, rank).

    `in_theta` is the gradient of log det H while the curvature stays as it is.
    """

    diagonal: Floats
    on_loadings: Floats
    in_theta: Floats


def trace_paths(solver: Solver) -> list[Path]:
    """The path of each eliminated level's spherical effects, finest first."""
    paths: list[Path] = []
    for level in reversed(solver.levels):
        back = level.inverse_roots.mT
        on_coarser = multiply(-back, level.on_coarser)
        on_remainder = multiply(-back, level.on_remainder)
        noise = multiply(back, level.inverse_roots)
        paths.insert(0, extend(paths, level.factor, on_coarser, on_remainder, noise))
    return paths


def extend(
    coarser: list[Path], factor: Factor, on_coarser: Floats, on_remainder: Floats, noise: Floats
) -> Path:
    """The path of a finer factor, from its (m, q, Q) and (m, q, r) regression and its noise."""
    if not coarser:
        return Path(factor, on_remainder, noise)
    parents = factor.parents(coarser[0].factor)
    slopes, covariance = coarser[0].slopes[parents], coarser[0].covariance[parents]
    between = multiply(on_coarser, covariance)
    own = noise + multiply(between, on_coarser.mT)
    return Path(
        factor,
        np.concatenate([on_remainder + multiply(on_coarser, slopes), slopes], axis=1),
        np.block([[own, between], [between.mT, covariance]]),
    )


def path_columns(solver: Solver) -> Floats:
    """The columns of every eliminated level's spherical effects, (n, Q)."""
    return np.hstack([np.empty((len(solver.layout.order), 0)), *(v.columns for v in solver.levels)])


def leverages(solver: Solver, with_fixed: bool, *, rows: bool = True) -> Leverages:
    """Without `rows`, only `in_theta` is meaningful, and the costliest product is spared."""
    layout, curvature = solver.layout, solver.curvature
    inverse = solver.inverse(with_fixed)
    covariance = solver.coloured(inverse)
    diagonal = remainder.row_variances(layout, covariance) if rows else np.zeros(len(layout.order))
    in_theta = np.zeros(layout.n_theta)
    for block in layout.smooths + layout.crossed:
        shape = (-1, block.q, layout.n_remainder)
        left = solver.half_coloured.T[block.span].reshape(shape)
        in_root = np.einsum("mak,mbk->ab", left, inverse[block.span].reshape(shape))
        block.add_gradient(in_theta, 2 * in_root)

    paths, columns, rank = trace_paths(solver), path_columns(solver), 0
    if (loadings := curvature.loadings) is not None:
        # B'eta within a cluster joins the path as a quantity with no noise and no column.
        first, rank = layout.nested[0], loadings.shape[1]
        on_coarser, noise = first.gather(loadings, columns), np.zeros((first.size, rank, rank))
        paths = [extend(paths, first, on_coarser, curvature.loadings_on_remainder, noise)]
        columns = np.hstack([np.zeros_like(loadings), columns])
    if not paths:
        return Leverages(diagonal, columns, in_theta)

    finest, slopes, within = paths[0]
    stacked = slopes.reshape(slopes.shape[0] * slopes.shape[1], slopes.shape[2])
    with_remainder = (stacked @ covariance).reshape(slopes.shape)
    through_remainder = remainder.scatter(layout, finest, with_remainder)
    with_predictor = through_remainder
    if solver.levels:
        among = within + np.einsum("mak,mbk->mab", with_remainder, slopes)
        with_predictor = through_remainder + finest.scatter(among, columns)
        diagonal += np.einsum("ia,ia->i", columns, with_predictor + through_remainder)
    start = rank
    for level in solver.levels:
        own = with_predictor[:, start : (start := start + level.factor.q)]
        level.factor.add_gradient(in_theta, 2 * curvature.times(level.factor.columns).T @ own)
    return Leverages(diagonal, np.ascontiguousarray(with_predictor[:, :rank]), in_theta)


def multiply(left: Floats, right: Floats) -> Floats:
    """Cluster by cluster, (m, a, k) times (m, k, b)."""
    return blocks.multiply(np.ascontiguousarray(left), np.ascontiguousarray(right))
