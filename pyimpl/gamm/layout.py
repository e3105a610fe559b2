"""The model as the solver sees it: rows sorted by cluster, and coefficients in elimination order.

One flat vector holds every coefficient: the design's d columns, then the crossed factors' effects
(together the dense remainder), then the nested factors' effects. It is usually spherical: times
`Layout.colour` it gives the coefficients themselves.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from scipy.linalg import solve_triangular

from pyimpl.arrays import Floats, Ints
from pyimpl.errors import DataError
from pyimpl.formula import Design
from pyimpl.gamm.kernels.blocks import add_spread, add_sums, gather, scatter
from pyimpl.gamm.pieces import Piece, cut

MAX_REMAINDER = 6_000
MAX_COUPLING_CELLS = 400_000_000


@dataclass(frozen=True)
class Block:
    """Coefficients `span`, in groups of q that share the relative covariance root root'.

    `places` (q, q) gives each entry of the root its position in theta, or -1 where it is zero.
    """

    span: slice
    places: Ints

    @cached_property
    def q(self) -> int:
        return len(self.places)

    def root(self, theta: Floats) -> Floats:
        return np.where(self.places >= 0, theta[self.places], 0.0)

    def of(self, coefficients: Floats) -> Floats:
        """A view of this block's part of a flat vector, (groups, q)."""
        return coefficients[self.span].reshape(-1, self.q)

    def add_gradient(self, gradient: Floats, in_root: Floats) -> None:
        """Add a (q, q) derivative in the root to a gradient in theta."""
        free = self.places >= 0
        gradient[self.places[free]] += in_root[free]


@dataclass(frozen=True)
class Factor(Block):
    """A grouping factor with all its random terms: `codes` (n,) and effect `columns` (n, q)."""

    label: str
    size: int
    codes: Ints
    columns: Floats

    @cached_property
    def starts(self) -> Ints:
        """Of the first factor, whose codes are sorted: each cluster's first row, and then n."""
        return np.searchsorted(self.codes, np.arange(self.size + 1))

    @cached_property
    def largest(self) -> int:
        return int(np.bincount(self.codes).max())

    @cached_property
    def seats(self) -> Floats:
        """Of the first factor: indicators of each row's place in its cluster, (n, largest)."""
        return np.eye(self.largest)[np.arange(self.codes.size) - self.starts[self.codes]]

    def gather(self, left: Floats, right: Floats) -> Floats:
        """Each cluster's left' right: (n, a), (n, b) -> (clusters, a, b)."""
        return gather(
            self.codes, self.size, np.ascontiguousarray(left), np.ascontiguousarray(right)
        )

    def sums(self, columns: Floats, rows: Floats) -> Floats:
        """Each cluster's columns' rows: (n, a), (n,) -> (clusters, a)."""
        sums = np.zeros((self.size, columns.shape[1]))
        add_sums(self.codes, columns, rows, 1.0, sums)
        return sums

    def scatter(self, blocks: Floats, rows: Floats) -> Floats:
        """Each row times its cluster's block: (clusters, a, b), (n, b) -> (n, a)."""
        return scatter(self.codes, np.ascontiguousarray(blocks), np.ascontiguousarray(rows))

    def spread(self, columns: Floats, effects: Floats) -> Floats:
        """Each row's columns times its cluster's effects: (n, b), (clusters, b) -> (n,)."""
        rows = np.zeros(self.codes.size)
        add_spread(self.codes, columns, effects, 1.0, rows)
        return rows

    def parents(self, coarser: "Factor") -> Ints:
        """For each cluster, the coarser factor's cluster on one of its rows."""
        parents = np.empty(self.size, np.int64)
        parents[self.codes] = coarser.codes
        return parents


@dataclass(frozen=True)
class Term:
    """Where one of the formula's random terms lies within its factor's effects."""

    factor: Factor
    effects: slice

    @property
    def block(self) -> Block:
        return Block(slice(0, 0), self.factor.places[self.effects, self.effects])


@dataclass(frozen=True)
class Layout:
    """n rows, sorted by the first nested factor; `order` gives their places in the design.

    The fixed columns are orthogonal with a mean square of one, so that nothing depends on a
    covariate's units: the design's are `columns[:, :n_fixed] @ fixed_root`. `nested` starts with
    the factor of most levels, and each of the others contains the one before.
    """

    order: Ints
    response: Floats
    weights: Floats
    offset: Floats
    columns: Floats
    fixed_root: Floats
    smooths: tuple[Block, ...]
    crossed: tuple[Factor, ...]
    nested: tuple[Factor, ...]
    terms: tuple[Term, ...]
    n_theta: int

    @cached_property
    def n_fixed(self) -> int:
        return len(self.fixed_root)

    @cached_property
    def n_columns(self) -> int:
        return self.columns.shape[1]

    @cached_property
    def n_remainder(self) -> int:
        return self.crossed[-1].span.stop if self.crossed else self.n_columns

    @cached_property
    def n_coefficients(self) -> int:
        return self.nested[-1].span.stop if self.nested else self.n_remainder

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        return self.crossed + self.nested

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        return self.smooths + self.factors

    @cached_property
    def mean_squares(self) -> Floats:
        """Of each of the design's columns, (d,)."""
        return np.einsum("ij,ij->j", self.columns, self.columns) / len(self.columns)

    def pieces(self, factor: Factor | None) -> tuple[Piece, ...]:
        """The rows, cut between the clusters of a nested factor. With None each row is one."""
        return self._pieces[factor.label if factor else None]

    @cached_property
    def _pieces(self) -> dict[str | None, tuple[Piece, ...]]:
        n = len(self.order)
        places, values = np.empty((n, 0), np.int64), np.empty((n, 0))
        for factor in self.crossed:
            own = factor.span.start + factor.q * factor.codes[:, None] + np.arange(factor.q)
            places, values = np.hstack([places, own]), np.hstack([values, factor.columns])
        codes = {None: np.arange(n)} | {factor.label: factor.codes for factor in self.nested}
        return {label: cut(own, self.n_columns, places, values) for label, own in codes.items()}

    def colour(self, theta: Floats, spherical: Floats) -> Floats:
        """The coefficients, root times spherical ones; fixed ones are as they were."""
        coefficients = spherical.copy()
        for block in self.blocks:
            coefficients[block.span] = (block.of(spherical) @ block.root(theta).T).ravel()
        return coefficients

    def apply(self, coefficients: Floats) -> Floats:
        """The linear predictor (n,), without the offset, of the leading part of a flat vector."""
        eta = self.columns @ coefficients[: self.n_columns]
        for factor in self.factors:
            if factor.span.stop <= coefficients.size:
                eta += factor.spread(factor.columns, factor.of(coefficients))
        return eta

    def project(self, rows: Floats, factors: tuple[Factor, ...] | None = None) -> Floats:
        """The transpose of `apply`: each column times `rows` (n,), as far as `factors` go."""
        chosen = self.factors if factors is None else factors
        sums = [factor.sums(factor.columns, rows).ravel() for factor in chosen]
        return np.concatenate([rows @ self.columns, *sums]) if sums else rows @ self.columns

    def to_design(self, values: Floats) -> Floats:
        """Carry coefficients, on the first axis, to the design's own fixed columns."""
        carried = values.copy()
        carried[: self.n_fixed] = np.linalg.solve(self.fixed_root, values[: self.n_fixed])
        return carried

    def covariance_to_design(self, covariance: Floats) -> Floats:
        return self.to_design(self.to_design(covariance).T)

    def unsort(self, rows: Floats) -> Floats:
        unsorted = np.empty_like(rows)
        unsorted[self.order] = rows
        return unsorted


def lay_out(design: Design, response: Floats, weights: Floats) -> Layout:
    """Sort the rows, orthogonalise the fixed columns, and tell nested factors from crossed."""
    blueprint, matrices = design.blueprint, design.matrices
    members: dict[str, list[int]] = {}
    for number, term in enumerate(blueprint.random_terms):
        members.setdefault(term.factor, []).append(number)
    codes = {label: matrices.random[own[0]].codes for label, own in members.items()}
    nested, crossed = _split_factors(codes)
    order = np.argsort(codes[nested[0]], kind="stable") if nested else np.arange(len(response))

    columns, fixed = matrices.columns[order], slice(blueprint.n_fixed)
    fixed_root = np.linalg.qr(columns[:, fixed], mode="r") / np.sqrt(len(order))
    columns[:, fixed] = solve_triangular(fixed_root, columns[:, fixed].T, trans="T").T

    widths = [random.columns.shape[1] for random in matrices.random]
    first_places = [0, *accumulate(q * (q + 1) // 2 for q in widths)]
    factors: dict[str, Factor] = {}
    terms: dict[int, Term] = {}
    start = columns.shape[1]
    for label in crossed + nested:
        own, size = members[label], int(codes[label].max()) + 1
        edges = [0, *accumulate(widths[number] for number in own)]
        places = np.full((edges[-1], edges[-1]), -1)
        effects = np.hstack([matrices.random[number].columns[order] for number in own])
        span = slice(start, start := start + size * edges[-1])
        factors[label] = Factor(span, places, label, size, codes[label][order], effects)
        for number, edge in zip(own, edges, strict=False):
            column, row = np.triu_indices(widths[number])
            places[edge + row, edge + column] = first_places[number] + np.arange(row.size)
            terms[number] = Term(factors[label], slice(edge, edge + widths[number]))

    spans = [s.penalised for s in blueprint.smooths if s.penalised.stop > s.penalised.start]
    layout = Layout(
        order=order,
        response=response[order],
        weights=weights[order],
        offset=matrices.offset[order],
        columns=columns,
        fixed_root=fixed_root,
        smooths=tuple(Block(s, np.array([[first_places[-1] + j]])) for j, s in enumerate(spans)),
        crossed=tuple(factors[label] for label in crossed),
        nested=tuple(factors[label] for label in nested),
        terms=tuple(terms[number] for number in sorted(terms)),
        n_theta=first_places[-1] + len(spans),
    )
    _check_size(layout)
    return layout


def _split_factors(codes: dict[str, Ints]) -> tuple[list[str], list[str]]:
    """The chain of nested factors from the one with most levels, and the factors left over."""
    nested: list[str] = []
    crossed: list[str] = []
    for label in sorted(codes, key=lambda label: -codes[label].max()):
        fits = not nested or _is_within(codes[nested[-1]], codes[label])
        (nested if fits else crossed).append(label)
    return nested, crossed


def _is_within(finer: Ints, coarser: Ints) -> bool:
    parents = np.empty(finer.max() + 1, np.int64)
    parents[finer] = coarser
    return bool((parents[finer] == coarser).all())


def _check_size(layout: Layout) -> None:
    eliminated = layout.n_coefficients - layout.n_remainder
    if layout.n_remainder > MAX_REMAINDER or eliminated * layout.n_remainder > MAX_COUPLING_CELLS:
        raise DataError(
            f"Fixed effects, smooths and crossed factors come to {layout.n_remainder:,} "
            f"coefficients beside {eliminated:,} cluster effects, over the limit of "
            f"{MAX_REMAINDER:,} coefficients or {MAX_COUPLING_CELLS:,} pairs of the two; merge "
            "rare levels, or drop a crossed factor."
        )
