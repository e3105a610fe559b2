"""The one penalised solver.

With X the columns of all spherical coefficients, M the rows' curvature and J the identity on all
but the fixed coefficients, it factorises H = X'M X + J. Nested factors are eliminated level by
level and cluster by cluster; each level takes B B' from M, where its loadings B have q columns a
cluster. What is left is dense. The cost is linear in rows.
"""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from pyimpl.arrays import Floats
from pyimpl.gamm import remainder
from pyimpl.gamm.kernels.blocks import inverse_roots
from pyimpl.gamm.layout import Factor, Layout

# Of the size of rounding error; it lets a direction that separation has emptied be factorised.
JITTER = 1e-14


@dataclass(frozen=True)
class Curvature:
    """M = diag(weights) - B B', minus the log-likelihood's Hessian in the linear predictor.

    There are `loadings` B, (n, rank) within clusters of the first factor, only where that
    factor's effects have been integrated out. The solver then leaves those effects at zero.
    """

    layout: Layout
    weights: Floats
    loadings: Floats | None = None

    @property
    def nested(self) -> tuple[Factor, ...]:
        """The nested factors that are still to be eliminated."""
        return self.layout.nested[self.loadings is not None :]

    def times(self, columns: Floats) -> Floats:
        """M times (n, a)."""
        product = self.weights[:, None] * columns
        if self.loadings is not None:
            first = self.layout.nested[0]
            product -= first.scatter(first.gather(columns, self.loadings), self.loadings)
        return product

    def times_rows(self, rows: Floats) -> Floats:
        """M times (n,)."""
        return self.times(rows[:, None])[:, 0]

    @cached_property
    def loadings_on_remainder(self) -> Floats:
        """Each cluster's B'R, (clusters, rank, r)."""
        assert self.loadings is not None
        return remainder.gather(self.layout, self.layout.nested[0], self.loadings)

    @cached_property
    def gram(self) -> Floats:
        """R'M R, (r, r)."""
        gram = remainder.gram(self.layout, self.weights)
        return gram if self.loadings is None else gram - _square(self.loadings_on_remainder)


class Level(NamedTuple):
    """One eliminated factor of m clusters, whose diagonal blocks of H were L L'.

    Attributes:
        columns: (n, q), the columns U of its spherical effects.
        inverse_roots: (m, q, q), the inverse of each L.
        loadings: (n, q), B = M U L^-T, with M as the finer levels left it.
        on_coarser: (m, q, Q), B' times the coarser levels' columns.
        on_remainder: (m, q, r), B'R.
    """

    factor: Factor
    columns: Floats
    inverse_roots: Floats
    loadings: Floats
    on_coarser: Floats
    on_remainder: Floats


class Step(NamedTuple):
    """A Newton step: in the spherical coefficients, in the predictor, and twice its gain."""

    coefficients: Floats
    eta: Floats
    decrement: float


class Solver:
    """H at one curvature and theta. `with_fixed` says whether fixed coefficients are unknowns.

    Attributes:
        gram: (r, r), the remainder's curvature once the nested factors are eliminated, before
            any root or penalty.
    """

    def __init__(self, curvature: Curvature, theta: Floats) -> None:
        self.layout, self.curvature, self.theta = curvature.layout, curvature, theta
        self.gram = curvature.gram
        self.levels: list[Level] = []
        self._roots: dict[bool, Floats] = {}
        if curvature.nested:
            self._eliminate_nested()

    def _eliminate_nested(self) -> None:
        nested = self.curvature.nested
        coarser = np.hstack([factor.columns @ factor.root(self.theta) for factor in nested])
        weighted = self.curvature.times(coarser)
        for factor in nested:
            own, coarser = coarser[:, : factor.q], coarser[:, factor.q :]
            weighted_own, weighted = weighted[:, : factor.q], weighted[:, factor.q :]
            inverses = inverse_roots(factor.gather(own, weighted_own))
            loadings = factor.scatter(inverses, weighted_own)
            on_coarser = factor.gather(loadings, coarser)
            on_remainder = remainder.gather(self.layout, factor, loadings)
            weighted = weighted - factor.scatter(on_coarser.mT, loadings)
            self.gram = self.gram - _square(on_remainder)
            self.levels.append(Level(factor, own, inverses, loadings, on_coarser, on_remainder))

    def with_smooth_removed(self, place: int) -> "Solver":
        """The same elimination, with the smooth whose SD is theta[place] held at zero."""
        solver = copy.copy(self)
        solver.theta, solver._roots = (
            np.where(np.arange(self.theta.size) == place, 0, self.theta),
            {},
        )
        vars(solver).pop("half_coloured", None)
        return solver

    @cached_property
    def half_coloured(self) -> Floats:
        """T' gram."""
        return remainder.colour(self.layout, self.theta, self.gram, transpose=True)

    def unknowns(self, with_fixed: bool) -> slice:
        return slice(0 if with_fixed else self.layout.n_fixed, self.layout.n_remainder)

    def _root(self, with_fixed: bool) -> Floats:
        if with_fixed not in self._roots:
            hessian = remainder.colour(
                self.layout, self.theta, self.half_coloured.T, transpose=True
            )
            diagonal, fixed = np.einsum("ii->i", hessian), slice(self.layout.n_fixed)
            diagonal[self.layout.n_fixed :] += 1
            diagonal[fixed] += JITTER * self.curvature.weights.sum()
            unknowns = self.unknowns(with_fixed)
            self._roots[with_fixed] = np.asarray(
                np.linalg.cholesky(hessian[unknowns, unknowns]), float
            )
        return self._roots[with_fixed]

    def log_determinant(self, with_fixed: bool) -> float:
        total = np.log(self._root(with_fixed).diagonal()).sum()
        for level in self.levels:
            total -= np.log(level.inverse_roots.diagonal(axis1=1, axis2=2)).sum()
        return 2 * float(total)

    def inverse(self, with_fixed: bool) -> Floats:
        """The remainder's block of H's inverse, (r, r); zero for coefficients that are held."""
        inverse, unknowns = np.zeros_like(self.gram), self.unknowns(with_fixed)
        if (root := self._root(with_fixed)).size:
            upper = np.triu(lapack.dpotri(root.T)[0])
            inverse[unknowns, unknowns] = upper + np.triu(upper, 1).T
        return inverse

    def coloured(self, inverse: Floats) -> Floats:
        """T inverse T': the same covariance for the real coefficients."""
        half = remainder.colour(self.layout, self.theta, inverse)
        return remainder.colour(self.layout, self.theta, half.T)

    def step(self, score: Floats, spherical: Floats | None, with_fixed: bool) -> Step:
        """Solve H step = X' score - J spherical, for the rows' `score` (n,)."""
        layout, unknowns = self.layout, self.unknowns(with_fixed)
        penalty = np.zeros(layout.n_coefficients)
        if spherical is not None:
            penalty[layout.n_fixed :] = spherical[layout.n_fixed :]
        whitened, decrement = [], 0.0
        for level in self.levels:
            gradient = level.factor.sums(level.columns, score) - level.factor.of(penalty)
            whitened.append(np.einsum("mab,mb->ma", level.inverse_roots, gradient))
            decrement += np.vdot(whitened[-1], whitened[-1])
            score = score - level.factor.spread(level.loadings, whitened[-1])

        step = np.zeros(layout.n_coefficients)
        projected = layout.project(score, layout.crossed)
        gradient = remainder.colour(layout, self.theta, projected, transpose=True)
        gradient = gradient[unknowns] - penalty[unknowns]
        if gradient.size:
            step[unknowns] = lapack.dpotrs(self._root(with_fixed).T, gradient)[0]
        decrement += float(gradient @ step[unknowns])

        eta = layout.apply(remainder.colour(layout, self.theta, step[: layout.n_remainder]))
        for level, solved in zip(reversed(self.levels), reversed(whitened), strict=True):
            left = solved - level.factor.sums(level.loadings, eta)
            effects = np.einsum("mba,mb->ma", level.inverse_roots, left)
            step[level.factor.span] = effects.ravel()
            eta += level.factor.spread(level.columns, effects)
        return Step(step, eta, float(decrement))


def _square(by_cluster: Floats) -> Floats:
    clusters, rank, width = by_cluster.shape
    stacked = by_cluster.reshape(clusters * rank, width)
    return stacked.T @ stacked
