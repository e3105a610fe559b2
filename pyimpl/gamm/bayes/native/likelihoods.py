"""The log-likelihood of the linear predictor, with the first factor's one effect integrated out.

`sd` is that effect's SD, and `scale` the residual variance or 1. Constants are left out.
"""

import math
from typing import Protocol

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.gamm.bayes.native.kernels.pairs import integrate_pairs
from pyimpl.gamm.integrated import ClusterLikelihood
from pyimpl.gamm.kernels import clusters, nodes, rows
from pyimpl.gamm.kernels.wide import integrate_wide
from pyimpl.gamm.model import Model

_WIDE_SD = 19.0
# A lattice serves any smaller SD too, so one is kept for each of so many steps in a unit.
_LATTICES_A_UNIT = 16
_FADED = math.exp(-nodes.FADE)


class Likelihood(Protocol):
    def value_and_score(self, eta: Floats, sd: float, scale: float) -> tuple[float, Floats]: ...

    def curvature(self, eta: Floats, sd: float, scale: float) -> tuple[Floats, Floats | None]:
        """The weights and loadings of a `solver.Curvature`."""


def likelihood_of(model: Model) -> Likelihood:
    """A new object at each call, since one keeps working space that chains must not share."""
    if not model.layout.nested:
        return _Independent(model)
    if model.family.name == "gaussian":
        return _Gaussian(model)
    return _Pairs(model) if _Pairs.suits(model) else _Quadrature(model)


class _Independent:
    def __init__(self, model: Model) -> None:
        self._data = (
            rows.LINKS.index(model.family.link),
            model.layout.response,
            model.layout.weights,
        )

    def value_and_score(self, eta: Floats, sd: float, scale: float) -> tuple[float, Floats]:
        value, score, _, _ = rows.expand_rows(*self._data, eta)
        return value / scale - len(eta) * math.log(scale) / 2, score / scale

    def curvature(self, eta: Floats, sd: float, scale: float) -> tuple[Floats, None]:
        return rows.expand_rows(*self._data, eta)[2] / scale, None


class _Gaussian:
    """In closed form, through each cluster's best linear predictor."""

    def __init__(self, model: Model) -> None:
        layout = model.layout
        self._response, self._weights = layout.response, layout.weights
        self._codes, self._column = layout.nested[0].codes, layout.nested[0].columns[:, 0]
        self._weighted = self._weights * self._column
        self._information = np.bincount(self._codes, self._weighted * self._column)

    def value_and_score(self, eta: Floats, sd: float, scale: float) -> tuple[float, Floats]:
        residuals, ratio = self._response - eta, sd**2 / scale
        inflation = 1 + ratio * self._information
        effects = np.bincount(self._codes, self._weighted * residuals) * (ratio / inflation)
        residuals -= self._column * effects[self._codes]
        score = self._weights * residuals / scale
        squares = score @ residuals + effects @ effects / sd**2
        return -(squares + np.log(inflation).sum() + len(eta) * math.log(scale)) / 2, score

    def curvature(self, eta: Floats, sd: float, scale: float) -> tuple[Floats, Floats]:
        variances = sd**2 / (1 + sd**2 / scale * self._information)
        loadings = self._weighted / scale * np.sqrt(variances)[self._codes]
        return self._weights / scale, loadings[:, None]


class _Quadrature:
    def __init__(self, model: Model) -> None:
        self._model, self._clusters = model, ClusterLikelihood(model)
        self._wide_sd = _WIDE_SD if model.family.name == "binomial" else math.inf
        self._wide_sd /= np.abs(model.layout.nested[0].columns).max()

    def value_and_score(self, eta: Floats, sd: float, scale: float) -> tuple[float, Floats]:
        if sd > self._wide_sd:
            return integrate_wide(*cluster_rows(self._model, eta, sd, scale))
        return self._clusters.value_and_score(eta, np.array([[sd]]))

    def curvature(self, eta: Floats, sd: float, scale: float) -> tuple[Floats, Floats]:
        # Beside so wide an effect the link hardly matters, and the model is the same at any size.
        size = max(1.0, sd / self._wide_sd)
        root = np.array([[sd / size]])
        _, moments = self._clusters.integrate(eta / size, root, clusters.CURVATURE)
        return moments.weights / size**2, moments.loadings / size


class _Pairs(_Quadrature):
    """The same integrals, several times faster, wherever the shared lattice holds them."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        response, codes = model.layout.response, model.layout.nested[0].codes
        events, sizes = np.bincount(codes, response), np.bincount(codes)
        firsts, order = np.cumsum(sizes) - sizes, np.argsort(events, kind="stable")
        seconds = np.where(sizes == 2, firsts + 1, len(codes))
        groups = np.searchsorted(events[order], np.arange(4))
        self._pairs = np.array([firsts[order], seconds[order]]), groups
        self._response, self._odds = np.append(response, 0.0), np.zeros(len(codes) + 1)
        self._events = response
        self._lattices: dict[int, Floats] = {}

    @staticmethod
    def suits(model: Model) -> bool:
        first = model.layout.nested[0]
        ones = (model.weights == 1).all() and (first.columns == 1).all()
        return bool(model.family.link == "logit" and ones and np.bincount(first.codes).max() <= 2)

    def value_and_score(self, eta: Floats, sd: float, scale: float) -> tuple[float, Floats]:
        if sd <= self._wide_sd:
            np.exp(eta, out=self._odds[:-1])
            integrals, score, good = integrate_pairs(
                self._odds, self._response, *self._pairs, self._lattice(sd), sd, _FADED
            )
            if good:
                return np.log(integrals).sum() + self._events.dot(eta), score
        return super().value_and_score(eta, sd, scale)

    def _lattice(self, sd: float) -> Floats:
        """The negative half of the shared nodes, which are symmetric, with their masses."""
        steps = math.ceil(sd * _LATTICES_A_UNIT)
        if steps not in self._lattices:
            whole = self._clusters.lattice(steps / _LATTICES_A_UNIT)
            self._lattices[steps] = whole[:2, whole[0] < 0].copy()
        return self._lattices[steps]


def cluster_rows(model: Model, eta: Floats, sd: float, scale: float) -> tuple[nodes.Rows, Ints]:
    """The rows as the cluster kernels take them, and where each cluster starts."""
    layout, first = model.layout, model.layout.nested[0]
    effects = np.zeros((len(eta), 2))
    effects[:, :1] = sd * first.columns
    link = rows.LINKS.index(model.family.link)
    weights = layout.weights / scale
    return nodes.Rows(link, 1, layout.response, weights, eta, effects), first.starts
