"""The joint uncertainty of coefficients and cluster effects, in a form that can be saved."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from pyimpl.arrays import Floats, Ints
from pyimpl.errors import DataError
from pyimpl.formula import Matrices
from pyimpl.gamm import remainder
from pyimpl.gamm.criterion import Point
from pyimpl.gamm.inverse import Regression, regressions
from pyimpl.gamm.solver import Solver, multiply

_CROSSED = -1


class Path(NamedTuple):
    """For each of a factor's m clusters, Q effects: its own, then its ancestors'.

    Attributes:
        slopes: (m, Q, r), their regression on the remainder's coefficients.
        covariance: (m, Q, Q), their covariance given those coefficients.
    """

    slopes: Floats
    covariance: Floats


@dataclass(frozen=True)
class EffectUncertainty:
    """The Gaussian approximation to all coefficients, given the variances.

    Attributes:
        covariance: (r, r) of the design's d coefficients and then, independent of those, of what
            they leave unexplained of the crossed factors' effects.
        following: (r - d, d), the crossed effects' regression on the d coefficients.
        terms: (terms, 5), for each random term: its nested level or -1 if crossed, the place of
            its factor in `covariance`, its factor's clusters, its first effect and its last + 1.
        widths: (terms,) the effects of each term's factor.
        slopes, covariances, parents: for each nested level, finest first, the `Path` of its
            effects and its ancestors' on the r parts of `covariance`, and each cluster's parent.
    """

    covariance: Floats
    following: Floats
    terms: Ints
    widths: Ints
    slopes: tuple[Floats, ...]
    covariances: tuple[Floats, ...]
    parents: tuple[Ints, ...]

    @classmethod
    def at(cls, point: Point, integrated: Floats | None) -> "EffectUncertainty":
        """`integrated` is `ClusterLikelihood.effect_covariances`, if there was a quadrature."""
        layout = point.layout
        dense, crossed = slice(layout.n_columns), slice(layout.n_columns, None)
        covariance, following = _crossed_given_columns(point)
        covariance[dense, dense] = layout.covariance_to_design(point.covariance[dense, dense])
        slopes, covariances = [], []
        for depth, path in enumerate(_spherical_paths(point, integrated)):
            root = block_diag(*(factor.root(point.theta) for factor in layout.nested[depth:]))
            own = np.einsum("ab,mbk->mak", root, path.slopes)
            own[:, :, dense] += np.tensordot(own[:, :, crossed], following, 1)
            slopes.append(own)
            covariances.append(
                point.scale * np.einsum("ab,mbc,dc->mad", root, path.covariance, root)
            )
        for array in (following, *slopes):
            array[..., : layout.n_fixed] = array[..., : layout.n_fixed] @ layout.fixed_root
        depths = {factor.label: depth for depth, factor in enumerate(layout.nested)}
        terms = [
            (
                depths.get(t.factor.label, _CROSSED),
                t.factor.span.start,
                t.factor.size,
                t.effects.start,
                t.effects.stop,
            )
            for t in layout.terms
        ]
        return cls(
            covariance,
            following,
            np.array(terms, np.int64).reshape(-1, 5),
            np.array([term.factor.q for term in layout.terms], np.int64),
            tuple(slopes),
            tuple(covariances),
            tuple(a.parents(b) for a, b in zip(layout.nested, layout.nested[1:], strict=False)),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            name: getattr(self, name) for name in ("covariance", "following", "terms", "widths")
        }
        for name in ("slopes", "covariances", "parents"):
            arrays |= {f"{name}{depth}": array for depth, array in enumerate(getattr(self, name))}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "EffectUncertainty":
        levels = int(arrays["terms"][:, 0].max(initial=_CROSSED)) + 1
        return cls(
            arrays["covariance"],
            arrays["following"],
            arrays["terms"],
            arrays["widths"],
            tuple(arrays[f"slopes{depth}"] for depth in range(levels)),
            tuple(arrays[f"covariances{depth}"] for depth in range(levels)),
            tuple(arrays[f"parents{depth}"] for depth in range(levels - 1)),
        )

    def standard_errors(self) -> tuple[Floats, ...]:
        """Of each random term's effects about their true values, (levels, q)."""
        d, errors = self.following.shape[1], []
        in_remainder = self.covariance.diagonal().copy()
        in_remainder[d:] += np.vecdot(self.following @ self.covariance[:d, :d], self.following)
        for (depth, start, size, first, stop), width in zip(self.terms, self.widths, strict=True):
            if depth == _CROSSED:
                own = in_remainder[start : start + size * width]
                variances = own.reshape(size, width)[:, first:stop]
            else:
                slopes = self.slopes[depth][:, first:stop]
                variances = self.covariances[depth].diagonal(axis1=1, axis2=2)[:, first:stop]
                variances = variances + np.vecdot(np.tensordot(slopes, self.covariance, 1), slopes)
            errors.append(np.sqrt(np.maximum(variances, 0)))
        return tuple(errors)

    def predictor_variance(self, matrices: Matrices, covariance: Floats) -> Floats:
        """The variance (n,) of the linear predictor with each row's own cluster effects.

        `covariance` (d, d) replaces that of the design's columns, and every effect follows them.
        An unseen cluster adds nothing.
        """
        d = len(covariance)
        places, values = self._crossed_entries(matrices)
        dense = matrices.columns + np.einsum("ik,ikj->ij", values, self.following[places - d])
        # A row touches few crossed effects, so their whole matrix is never multiplied.
        among = self.covariance[places[:, :, None], places[:, None, :]]
        variances = np.einsum("ik,ikl,il->i", values, among, values)
        for depth, rows, clusters, columns in self._finest_seen(matrices):
            dense[rows] += np.einsum("ia,iaj->ij", columns, self.slopes[depth][clusters, :, :d])
            within = self.covariances[depth][clusters]
            if places.size:
                with_crossed, spread = self._through_crossed[depth]
                on_own = with_crossed[clusters[:, None], :, places[rows] - d]
                variances[rows] += 2 * np.einsum("ia,ika,ik->i", columns, on_own, values[rows])
                within += spread[clusters]
            variances[rows] += np.einsum("ia,iab,ib->i", columns, within, columns)
        return variances + np.vecdot(dense @ covariance, dense)

    @cached_property
    def _through_crossed(self) -> list[tuple[Floats, Floats]]:
        """For each nested level, given the d coefficients: its path's covariance with the crossed
        effects (m, Q, r - d), and what they add to its own (m, Q, Q)."""
        crossed, parts = slice(self.following.shape[1], None), []
        for slopes in self.slopes:
            with_crossed = np.tensordot(slopes[:, :, crossed], self.covariance[crossed, crossed], 1)
            parts.append((with_crossed, with_crossed @ slopes[:, :, crossed].mT))
        return parts

    def _crossed_entries(self, matrices: Matrices) -> tuple[Ints, Floats]:
        """Each row's K crossed effects: their places in `covariance` and their columns, (n, K)."""
        n = len(matrices.offset)
        places, values = np.empty((n, 0), np.int64), np.empty((n, 0))
        for term, width, random in zip(self.terms, self.widths, matrices.random, strict=True):
            depth, start, _, first, stop = term
            if depth == _CROSSED:
                codes = random.codes[:, None]
                places = np.hstack([places, start + width * codes.clip(0) + np.arange(first, stop)])
                values = np.hstack([values, np.where(codes >= 0, random.columns, 0.0)])
        return places, values

    def _finest_seen(self, matrices: Matrices) -> Iterator[tuple[int, Ints, Ints, Floats]]:
        """Each nested level, the rows for which it is the finest with a cluster that the fit saw,
        those clusters, and the rows' columns along their `Path`."""
        n = len(matrices.offset)
        along = np.zeros((n, self.slopes[0].shape[1] if self.slopes else 0))
        codes = np.full((len(self.slopes), n), -1)
        for (depth, _, _, first, stop), random in zip(self.terms, matrices.random, strict=True):
            if depth != _CROSSED:
                seen, skipped = random.codes >= 0, along.shape[1] - self.slopes[depth].shape[1]
                along[seen, skipped + first : skipped + stop] = random.columns[seen]
                codes[depth] = random.codes

        pending, ancestors = np.ones(n, bool), np.full(n, -1)
        for depth, slopes in enumerate(self.slopes):
            known = codes[depth] >= 0
            if (known & ~pending & (ancestors != codes[depth])).any():
                raise DataError(
                    "A row puts a cluster inside another group than the one it had in the fitted "
                    "data; correct the row, or give the cluster a new label."
                )
            rows = np.flatnonzero(pending & known)
            yield depth, rows, codes[depth, rows], along[rows, -slopes.shape[1] :]
            pending[rows], ancestors[rows] = False, codes[depth, rows]
            if depth < len(self.parents):
                ancestors = self.parents[depth][ancestors]


def _crossed_given_columns(point: Point) -> tuple[Floats, Floats]:
    """The remainder's covariance (r, r) with the d columns' coefficients held, and the crossed
    effects' slopes in those (r - d, d). A smooth whose SD is zero has such slopes too."""
    solver, d, theta = point.solver, point.layout.n_columns, point.theta.copy()
    for smooth in point.layout.smooths:
        theta[smooth.places] = 0
    held = Solver(solver.curvature, theta, like=solver).covariance(with_fixed=False)
    return point.scale * held, -held[d:] @ solver.gram[:, :d]


def _spherical_paths(point: Point, integrated: Floats | None) -> list[Path]:
    """Every nested level's path, with that of a factor that quadrature integrated out.

    By Tweedie's formula the mean of its effects has the slope -U'M in the predictor.
    """
    solver, layout = point.solver, point.layout
    columns = [factor.columns @ factor.root(point.theta) for factor in layout.nested]
    levels = regressions(solver)
    if integrated is not None:
        pull = -solver.curvature.times(columns[0])
        levels.insert(0, Regression(layout.nested[0], pull, integrated))
    paths: list[Path] = []
    for depth, (factor, left, noise) in reversed(list(enumerate(levels))):
        path = Path(remainder.gather(layout, factor, left), noise)
        if paths:
            parents = factor.parents(layout.nested[depth + 1])
            slopes, ancestors = paths[0].slopes[parents], paths[0].covariance[parents]
            on_coarser = factor.gather(left, np.hstack(columns[depth + 1 :]))
            between = multiply(on_coarser, ancestors)
            own = noise + multiply(between, on_coarser.mT)
            path = Path(
                np.concatenate([path.slopes + multiply(on_coarser, slopes), slopes], axis=1),
                np.block([[own, between], [between.mT, ancestors]]),
            )
        paths.insert(0, path)
    return paths
