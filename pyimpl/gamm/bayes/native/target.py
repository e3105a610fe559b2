"""The posterior that the chains sample: over a point of `Parameters`, and D coefficients.

The coefficients are the layout's columns and the effects of every factor but the first.
"""

import copy
import math
from dataclasses import replace

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.gamm.bayes.native.likelihoods import likelihood_of
from pyimpl.gamm.bayes.parameters import Parameters
from pyimpl.gamm.estimate import Estimate
from pyimpl.gamm.layout import Layout
from pyimpl.gamm.model import Model
from pyimpl.gamm.solver import Curvature

_LATENT_SDS = {"logit": math.pi / math.sqrt(3), "probit": 1.0, "cloglog": math.pi / math.sqrt(6)}
_SMALL_CLUSTER = 4


class Target:
    """Not to be shared between threads; give each a `clone`."""

    def __init__(self, model: Model, parameters: Parameters) -> None:
        self.model, self.parameters = model, parameters
        self.layout = layout = _with_dense_remainder(model.layout)
        self._likelihood = likelihood_of(model)
        self._per_latent_sd = _per_latent_sd(model)
        size = layout.n_remainder
        # The products with the columns wait on memory. A 0/1 row says so little of its predictor
        # that single precision moves the log density by about 1e-5, far under Monte Carlo error.
        binary = model.family.name == "binomial" and model.weights.max() <= 1
        self._columns = np.ascontiguousarray(layout.columns.T, np.float32 if binary else float)

        per_fixed = np.linalg.inv(layout.fixed_root) / parameters.coefficient_sds[:, None]
        self._fixed_precision = np.zeros((size, size))
        self._fixed_precision[: layout.n_fixed, : layout.n_fixed] = per_fixed.T @ per_fixed

        # The coefficients of each variance component, and of each term with correlations.
        members: list[Ints] = []
        self._correlated: list[tuple[int, Ints]] = []
        self._integrated: int | None = None
        for t, term in enumerate(layout.terms):
            if term.factor is layout.nested[0]:
                self._integrated = len(members)
                members.append(np.arange(0))
                continue
            places = np.arange(size)[term.factor.span].reshape(-1, term.factor.q)[:, term.effects]
            members += list(places.T)
            if places.shape[1] > 1:
                self._correlated.append((t, places))
        members += [np.arange(size)[smooth.span] for smooth in layout.smooths]
        sizes = [len(places) for places in members]
        self._component = np.repeat(np.arange(len(members)), sizes)
        self._counts = np.bincount(self._component, minlength=parameters.size).astype(float)
        self._diagonal = (size + 1) * np.concatenate([np.arange(0), *members])

    def clone(self) -> "Target":
        """The same data, with working space of its own."""
        clone = copy.copy(self)
        clone._likelihood = likelihood_of(self.model)
        return clone

    def spread(self, point: Floats) -> tuple[float, float]:
        """The SD of the effect that is integrated out, and the residual variance or 1."""
        sd = 0.0 if self._integrated is None else math.exp(point[self._integrated])
        if not self.parameters.has_residual:
            return sd, 1.0
        return sd, math.exp(2 * point[len(self.parameters.labels) - 1])

    def frame(self, point: Floats) -> tuple[float, float, float]:
        """How the likelihood of the coefficients changes with `point`: a place, size and scale.

        Small binary clusters tell little more than the population's mean, which is the same when
        the coefficients grow with the latent variable's SD: that is the size. The scale divides
        the whole log-likelihood. What change remains is a function of the place.
        """
        sd, scale = self.spread(point)
        size = math.hypot(1, sd * self._per_latent_sd)
        return sd / size / math.sqrt(scale), size, scale

    def prior_precision(self, point: Floats) -> tuple[Floats, float]:
        """The (D, D) prior precision, and half its log determinant, less a constant."""
        precision, half_log_determinant = self._fixed_precision.copy(), -self._counts.dot(point)
        precision.put(self._diagonal, np.exp(-2.0 * point)[self._component])
        for t, places in self._correlated:
            factor = self.parameters.factors(point)[t]
            inverse = np.linalg.inv(factor)
            precision[places[:, :, None], places[:, None, :]] = inverse.T @ inverse
            shares = factor.diagonal() / np.linalg.norm(factor, axis=1)
            half_log_determinant -= len(places) * np.log(shares).sum()
        return precision, half_log_determinant

    def predictor(self, coefficients: Floats) -> Floats:
        columns = self._columns
        eta = coefficients[: len(columns)].astype(columns.dtype).dot(columns).astype(float)
        eta += self.layout.offset
        for factor in self.layout.crossed:
            eta += factor.spread(factor.columns, factor.of(coefficients))
        return eta

    def log_likelihood(self, point: Floats, coefficients: Floats) -> tuple[float, Floats]:
        """Its value, less a constant, and its slope in each row's predictor."""
        return self._likelihood.value_and_score(self.predictor(coefficients), *self.spread(point))

    def score(self, row_slopes: Floats) -> Floats:
        """The gradient in the coefficients."""
        score = self._columns.dot(row_slopes.astype(self._columns.dtype)).astype(float)
        for factor in self.layout.crossed:
            score = np.append(score, factor.sums(factor.columns, row_slopes))
        return score

    def curvature(self, point: Floats, coefficients: Floats) -> Floats:
        """Minus the log-likelihood's (D, D) Hessian in the coefficients."""
        parts = self._likelihood.curvature(self.predictor(coefficients), *self.spread(point))
        return Curvature(self.layout, *parts).gram

    def coefficients_of(self, estimate: Estimate) -> Floats:
        layout = self.layout
        coefficients = np.zeros(layout.n_coefficients)
        coefficients[: layout.n_columns] = estimate.coefficients
        coefficients[: layout.n_fixed] = layout.fixed_root @ estimate.coefficients[: layout.n_fixed]
        for term, effects in zip(layout.terms, estimate.effects, strict=True):
            term.factor.of(coefficients)[:, term.effects] = effects
        return coefficients[: layout.n_remainder]


def _per_latent_sd(model: Model) -> float:
    """The first factor's column, in SDs of the link's latent error; zero where none applies."""
    for first in model.layout.nested[:1]:
        if model.family.link in _LATENT_SDS and model.weights.sum() <= _SMALL_CLUSTER * first.size:
            return math.sqrt(np.mean(first.columns**2)) / _LATENT_SDS[model.family.link]
    return 0.0


def _with_dense_remainder(layout: Layout) -> Layout:
    """Treat the coarser nested factors as crossed, since only the first is integrated out."""
    if len(layout.nested) < 2:
        return layout
    moved, start = {}, layout.n_columns
    for factor in (*layout.crossed, *layout.nested[1:], layout.nested[0]):
        span = slice(start, start := start + factor.size * factor.q)
        moved[factor.label] = replace(factor, span=span)
    *crossed, first = moved.values()
    terms = tuple(replace(term, factor=moved[term.factor.label]) for term in layout.terms)
    return replace(layout, crossed=tuple(crossed), nested=(first,), terms=terms)
