"""The log-likelihood of the linear predictor, with the first factor's one effect integrated out.

`sd` is that effect's SD, and `scale` the residual variance or 1. Constants are left out.
"""

import math
from typing import Protocol

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.gamm.integrated import ClusterLikelihood
from pyimpl.gamm.kernels import clusters, rows
from pyimpl.gamm.model import Model


class Likelihood(Protocol):
    def value_and_score(self, eta: Floats, sd: float, scale: float) -> tuple[float, Floats]: ...

    def curvature(self, eta: Floats, sd: float, scale: float) -> tuple[Floats, Floats | None]:
        """The weights and loadings of a `solver.Curvature`."""


def likelihood_of(model: Model) -> Likelihood:
    """A new object at each call, since one keeps working space that chains must not share."""
    if not model.layout.nested:
        return _Independent(model)
    return _Gaussian(model) if model.family.name == "gaussian" else _Quadrature(model)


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
        self._clusters = ClusterLikelihood(model)

    def value_and_score(self, eta: Floats, sd: float, scale: float) -> tuple[float, Floats]:
        return self._clusters.value_and_score(eta, np.array([[sd]]))

    def curvature(self, eta: Floats, sd: float, scale: float) -> tuple[Floats, Floats]:
        _, moments = self._clusters.integrate(eta, np.array([[sd]]), clusters.CURVATURE)
        return moments.weights, moments.loadings
