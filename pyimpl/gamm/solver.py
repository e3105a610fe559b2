"""The one penalised solver.

With X the columns of all spherical coefficients, M the rows' curvature and J the identity on all
but the fixed coefficients, it factorises H = X'M X + J. Nested factors are eliminated level by
level and cluster by cluster; each level takes B B' from M, where its loadings B have q columns a
cluster. What is left is dense. The cost is linear in rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from pyimpl.arrays import Floats
from pyimpl.gamm import remainder
from pyimpl.gamm.kernels import blocks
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

    @property
    def has_small_clusters(self) -> bool:
        """Whether a cluster's whole block is no larger than its loadings, and so as cheap."""
        return self.loadings is not None and self.loadings.shape[1] == self.layout.nested[0].largest

    def times(self, columns: Floats) -> Floats:
        """M times (n, a)."""
        product = self.weights[:, None] * columns
        if self.loadings is not None:
            first = self.layout.nested[0]
            product -= first.scatter(first.gather(columns, self.loadings), self.loadings)
        return product

    def times_rows(self, rows: Floats) -> Floats:
        """M times (n,)."""
        product = self.weights * rows
        if self.loadings is not None:
            _downdate(self.layout.nested[0], self.loadings, rows, product)
        return product

    @cached_property
    def gram(self) -> Floats:
        """R'M R, (r, r)."""
        if self.loadings is not None and self.has_small_clusters:
            first = self.layout.nested[0]
            roots = blocks.downdated_roots(first.starts, self.weights, self.loadings)
            return remainder.square(self.layout, first, roots)
        gram = remainder.square(self.layout, None, np.sqrt(self.weights)[:, None])
        if self.loadings is not None:
            gram -= remainder.square(self.layout, self.layout.nested[0], self.loadings)
        return gram


class Level(NamedTuple):
    """One eliminated factor of m clusters, whose diagonal blocks of H were L L'.

    Attributes:
        columns: (n, q), the columns U of its spherical effects.
        inverse_roots: (m, q, q), the inverse of each L.
        loadings: (n, q), B = M U L^-T, with M as the finer levels left it.
    """

    factor: Factor
    columns: Floats
    inverse_roots: Floats
    loadings: Floats


class Step(NamedTuple):
    """A Newton step: in the spherical coefficients, in the predictor, and twice its gain."""

    coefficients: Floats
    eta: Floats
    decrement: float


def multiply(left: Floats, right: Floats) -> Floats:
    """Cluster by cluster, (m, a, k) times (m, k, b)."""
    return blocks.multiply(np.ascontiguousarray(left), np.ascontiguousarray(right))


def _downdate(factor: Factor, loadings: Floats, rows: Floats, product: Floats) -> None:
    """Take B B' rows from `product` (n,), for loadings B within the factor's clusters."""
    blocks.add_spread(factor.codes, loadings, factor.sums(loadings, rows), -1.0, product)


def eliminate(curvature: Curvature, theta: Floats) -> tuple[list[Level], Floats]:
    """The nested levels, finest first, and the (r, r) curvature left to the remainder."""
    levels: list[Level] = []
    gram = curvature.gram
    for factor in curvature.nested:
        columns = np.dot(factor.columns, factor.root(theta))
        weighted = curvature.times(columns)
        for finer in levels:
            on_finer = finer.factor.gather(columns, finer.loadings)
            weighted -= finer.factor.scatter(on_finer, finer.loadings)
        inverses = blocks.inverse_roots(factor.gather(columns, weighted))
        loadings = factor.scatter(inverses, weighted)
        gram = gram - remainder.square(curvature.layout, factor, loadings)
        levels.append(Level(factor, columns, inverses, loadings))
    return levels, gram


class Solver:
    """H at one curvature and theta. `with_fixed` says whether fixed coefficients are unknowns.

    `levels` and `gram` are those of `eliminate`. They are taken from a solver `like` this one, if
    the two differ only in the remainder's part of theta.
    """

    def __init__(self, curvature: Curvature, theta: Floats, like: "Solver | None" = None) -> None:
        self.layout, self.curvature, self.theta = curvature.layout, curvature, theta
        self.levels: list[Level]
        self.gram: Floats
        self.levels, self.gram = (like.levels, like.gram) if like else eliminate(curvature, theta)
        self._colouring = remainder.Colouring(self.layout, theta)
        self._roots: dict[bool, Floats] = {}
        self._inverses: dict[bool, Floats] = {}

    @cached_property
    def half_coloured(self) -> Floats:
        """T' gram."""
        return self._colouring.left(self.gram, transpose=True)

    def unknowns(self, with_fixed: bool) -> slice:
        return slice(0 if with_fixed else self.layout.n_fixed, self.layout.n_remainder)

    def _root(self, with_fixed: bool) -> Floats:
        """The upper Cholesky factor of the unknowns' block of H."""
        if with_fixed not in self._roots:
            hessian = self._colouring.left(self.half_coloured.T, transpose=True)
            diagonal, n_fixed = np.einsum("ii->i", hessian), self.layout.n_fixed
            diagonal[n_fixed:] += 1
            if with_fixed:
                diagonal[:n_fixed] += JITTER * self.curvature.weights.sum()
            unknowns = self.unknowns(with_fixed)
            root, failed = lapack.dpotrf(hessian[unknowns, unknowns], overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError("The Hessian is not positive definite.")
            self._roots[with_fixed] = root
        return self._roots[with_fixed]

    def log_determinant(self, with_fixed: bool) -> float:
        total = np.log(self._root(with_fixed).diagonal()).sum()
        for level in self.levels:
            total -= np.log(level.inverse_roots.diagonal(axis1=1, axis2=2)).sum()
        return 2 * float(total)

    def inverse(self, with_fixed: bool) -> Floats:
        """The remainder's block of H's inverse, (r, r); zero for coefficients that are held."""
        if with_fixed not in self._inverses:
            inverse, unknowns = np.zeros(self.gram.shape), self.unknowns(with_fixed)
            if (root := self._root(with_fixed)).size:
                inverse[unknowns, unknowns] = lapack.dpotri(root)[0].T
                blocks.mirror_lower(inverse)
            self._inverses[with_fixed] = inverse
        return self._inverses[with_fixed]

    def covariance(self, with_fixed: bool) -> Floats:
        """T inverse T': the same for the real coefficients."""
        return self._colouring.left(self._colouring.left(self.inverse(with_fixed)).T).T

    def solve(self, scores: Floats) -> Floats:
        """`covariance(with_fixed=True)` times (r, a), without forming it."""
        spherical = self._colouring.left(scores, transpose=True)
        if spherical.size:
            spherical = lapack.dpotrs(self._root(with_fixed=True), spherical)[0]
        return self._colouring.left(spherical)

    def times_rows(self, rows: Floats) -> Floats:
        """M, as the eliminated levels leave it, times (n,)."""
        product = self.curvature.times_rows(rows)
        for level in self.levels:
            _downdate(level.factor, level.loadings, rows, product)
        return product

    def moves(self, changes: Floats, pushes: Floats) -> Floats:
        """How the predictor moves (n, a) with the remainder's real coefficients (r, a), when the
        nested effects follow to their mode. `pushes` (n, b) add to the first b moves."""
        layout = self.layout
        moves = layout.columns @ changes[: layout.n_columns]
        moves[:, : pushes.shape[1]] += pushes
        for factor in layout.crossed:
            own = changes[factor.span].reshape(factor.size, factor.q, -1)
            moves += factor.scatter(own.mT, factor.columns)
        for factor, columns, inverses, loadings in reversed(self.levels):
            effects = multiply(factor.gather(moves, loadings), inverses)
            moves -= factor.scatter(effects, columns)
        return moves

    def step(self, score: Floats, spherical: Floats | None, with_fixed: bool) -> Step:
        """Solve H step = X' score - J spherical, for the rows' `score` (n,)."""
        layout, unknowns, score = self.layout, self.unknowns(with_fixed), score.copy()
        gradient, whitened, step = np.zeros((3, layout.n_coefficients))
        if spherical is not None:
            gradient[layout.n_fixed :] -= spherical[layout.n_fixed :]
        for factor, columns, inverses, loadings in self.levels:
            own, solved = factor.of(gradient), factor.of(whitened)
            blocks.add_sums(factor.codes, columns, score, 1.0, own)
            blocks.solve_roots(inverses, False, own, solved)
            blocks.add_spread(factor.codes, loadings, solved, -1.0, score)

        projected = self._colouring.left(layout.project(score, layout.crossed), transpose=True)
        left = gradient[unknowns] + projected[unknowns]
        if left.size:
            step[unknowns] = lapack.dpotrs(self._root(with_fixed), left)[0]
        decrement = float(whitened @ whitened + left @ step[unknowns])

        eta = layout.apply(self._colouring.left(step[: layout.n_remainder]))
        for factor, columns, inverses, loadings in reversed(self.levels):
            solved, effects = factor.of(whitened), factor.of(step)
            blocks.add_sums(factor.codes, loadings, eta, -1.0, solved)
            blocks.solve_roots(inverses, True, solved, effects)
            blocks.add_spread(factor.codes, columns, effects, 1.0, eta)
        return Step(step, eta, decrement)
