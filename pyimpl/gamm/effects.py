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
from pyimpl.gamm.solver import multiply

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
        covariance: (r, r) of the design's columns and then the crossed factors' effects.
        terms: (terms, 5), for each random term: its nested level or -1 if crossed, the place of
            its factor in `covariance`, its factor's clusters, its first effect and its last + 1.
        widths: (terms,) the effects of each term's factor.
        slopes, covariances, parents: for each nested level, finest first, the `Path` of its
            effects and its ancestors', and each cluster's parent.
    """

    covariance: Floats
    terms: Ints
    widths: Ints
    slopes: tuple[Floats, ...]
    covariances: tuple[Floats, ...]
    parents: tuple[Ints, ...]

    @classmethod
    def at(cls, point: Point, integrated: Floats | None) -> "EffectUncertainty":
        """`integrated` is `ClusterLikelihood.effect_covariances`, if there was a quadrature."""
        layout = point.layout
        slopes, covariances = [], []
        for depth, path in enumerate(_spherical_paths(point, integrated)):
            root = block_diag(*(factor.root(point.theta) for factor in layout.nested[depth:]))
            own = np.einsum("ab,mbk->mak", root, path.slopes)
            own[:, :, : layout.n_fixed] = own[:, :, : layout.n_fixed] @ layout.fixed_root
            slopes.append(own)
            covariances.append(
                point.scale * np.einsum("ab,mbc,dc->mad", root, path.covariance, root)
            )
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
            layout.covariance_to_design(point.covariance),
            np.array(terms, np.int64).reshape(-1, 5),
            np.array([term.factor.q for term in layout.terms], np.int64),
            tuple(slopes),
            tuple(covariances),
            tuple(a.parents(b) for a, b in zip(layout.nested, layout.nested[1:], strict=False)),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"covariance": self.covariance, "terms": self.terms, "widths": self.widths}
        for name in ("slopes", "covariances", "parents"):
            arrays |= {f"{name}{depth}": array for depth, array in enumerate(getattr(self, name))}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "EffectUncertainty":
        levels = int(arrays["terms"][:, 0].max(initial=_CROSSED)) + 1
        return cls(
            arrays["covariance"],
            arrays["terms"],
            arrays["widths"],
            tuple(arrays[f"slopes{depth}"] for depth in range(levels)),
            tuple(arrays[f"covariances{depth}"] for depth in range(levels)),
            tuple(arrays[f"parents{depth}"] for depth in range(levels - 1)),
        )

    def standard_errors(self) -> tuple[Floats, ...]:
        """Of each random term's effects about their true values, (levels, q)."""
        errors = []
        for (depth, start, size, first, stop), width in zip(self.terms, self.widths, strict=True):
            if depth == _CROSSED:
                own = self.covariance.diagonal()[start : start + size * width]
                variances = own.reshape(size, width)[:, first:stop]
            else:
                slopes = self.slopes[depth][:, first:stop]
                variances = self.covariances[depth].diagonal(axis1=1, axis2=2)[:, first:stop]
                variances = variances + np.vecdot(np.tensordot(slopes, self.covariance, 1), slopes)
            errors.append(np.sqrt(np.maximum(variances, 0)))
        return tuple(errors)

    def predictor_variance(self, matrices: Matrices, covariance: Floats) -> Floats:
        """The variance (n,) of the linear predictor with each row's own cluster effects.

        `covariance` (d, d) replaces that of the design's columns. An unseen cluster adds nothing.
        """
        dense, d = matrices.columns.copy(), len(covariance)
        places, values = self._crossed_entries(matrices)
        # The crossed effects' part of the predictor: its covariance with the d coefficients, and
        # its variance. A row touches few of them, so their whole matrix is never multiplied.
        with_dense = np.einsum("ik,ikj->ij", values, self.covariance[places, :d])
        among = self.covariance[places[:, :, None], places[:, None, :]]
        variances = np.einsum("ik,ikl,il->i", values, among, values)
        for depth, rows, clusters, columns in self._finest_seen(matrices):
            dense[rows] += np.einsum("ia,iaj->ij", columns, self.slopes[depth][clusters, :, :d])
            within = self.covariances[depth][clusters]
            if places.size:
                through, spread = self._through_crossed[depth]
                with_dense[rows] += np.einsum("ia,iaj->ij", columns, through[clusters, :, :d])
                on_own = through[clusters[:, None], :, places[rows]]
                variances[rows] += 2 * np.einsum("ia,ika,ik->i", columns, on_own, values[rows])
                within += spread[clusters]
            variances[rows] += np.einsum("ia,iab,ib->i", columns, within, columns)
        return variances + np.vecdot(dense @ covariance + 2 * with_dense, dense)

    @cached_property
    def _through_crossed(self) -> list[tuple[Floats, Floats]]:
        """For each nested level, the part of its path that the crossed effects explain: its
        covariance with the remainder (m, Q, r), and with itself (m, Q, Q)."""
        crossed = slice(self.terms[self.terms[:, 0] == _CROSSED, 1].min(), None)
        parts = []
        for slopes in self.slopes:
            own = slopes.reshape(-1, len(self.covariance))[:, crossed]
            through = (own @ self.covariance[crossed]).reshape(slopes.shape)
            parts.append((through, through[:, :, crossed] @ slopes[:, :, crossed].mT))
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
