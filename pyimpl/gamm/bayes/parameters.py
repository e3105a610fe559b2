"""A model's variance parameters as a point of Euclidean space, and the priors in force."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.errors import DataError, InputError
from pyimpl.gamm.bayes import priors
from pyimpl.gamm.bayes.priors import Priors, VariancePrior
from pyimpl.gamm.model import Model
from pyimpl.gamm.results.labels import penalised_smooths, variance_labels

_COEFFICIENT_SD = 1000.0
# An SD this many e-folds from its unit would overflow the arithmetic; no usable prior gets there.
_REACH = 50.0


@dataclass(frozen=True, eq=False)
class Parameters:
    """A point holds the log SD of each component in `labels`, then each random term's partial
    correlations on Fisher's scale, column by column. Correlation matrices are uniform, LKJ(1).

    Attributes:
        units: What each SD is measured against: 1 unless the response is Gaussian.
        coefficient_sds: The prior SD of each fixed coefficient.
        term_sizes: The number of effects in each random term.
    """

    labels: tuple[str, ...]
    priors: tuple[VariancePrior, ...]
    units: Floats
    coefficient_sds: Floats
    term_sizes: tuple[int, ...]
    has_residual: bool

    @classmethod
    def of(cls, model: Model, asked: Priors) -> "Parameters":
        blueprint, gaussian = model.design.blueprint, model.family.name == "gaussian"
        if model.family.is_quasi:
            raise InputError(
                f"The family {model.family.name!r} has no likelihood, and so no posterior; use "
                f"{model.family.distribution!r} with a random intercept for each row, or 'pql'."
            )
        labels = variance_labels(blueprint, gaussian)
        if unknown := [label for label in asked.components if label not in labels]:
            raise InputError(
                f"The model has no variance component {unknown[0]!r} to put a prior on; use one "
                f"of {labels}."
            )
        units, coefficient_units = np.ones(len(labels)), np.ones(blueprint.n_fixed)
        if gaussian:
            units, coefficient_units = _gaussian_units(model)
        coefficient_sds = _COEFFICIENT_SD * coefficient_units
        if asked.coefficient_sd is not None:
            coefficient_sds[:] = asked.coefficient_sd
        return cls(
            tuple(labels),
            tuple(asked.component(a).in_units(u) for a, u in zip(labels, units, strict=True)),
            units,
            coefficient_sds,
            tuple(len(term.effects) for term in blueprint.random_terms),
            gaussian,
        )

    @property
    def size(self) -> int:
        return len(self.labels) + len(self.correlation_shapes)

    @cached_property
    def correlation_shapes(self) -> list[float]:
        """Under LKJ(1) each partial correlation is Beta(shape, shape), stretched over (−1, 1)."""
        return [(q - j) / 2 for q in self.term_sizes for j, _ in combinations(range(q), 2)]

    def log_prior(self, point: Floats) -> float:
        """The prior's log density at `point`, up to a constant."""
        values, total = point.tolist(), 0.0
        for prior, unit, log_sd in zip(self.priors, self.units.tolist(), values, strict=False):
            if not abs(log_sd - math.log(unit)) < _REACH:
                return -math.inf
            total += priors.log_density_of_log_sd(prior, log_sd)
        for shape, angle in zip(self.correlation_shapes, values[len(self.labels) :], strict=True):
            if not abs(angle) < _REACH / 5:
                return -math.inf
            total -= 2 * shape * math.log(math.cosh(angle))
        return total

    def factors(self, points: Floats) -> list[Floats]:
        """The Cholesky factor of each random term's covariance, (..., q, q)."""
        factors, first, angle = [], 0, len(self.labels)
        for q in self.term_sizes:
            factor = np.zeros((*points.shape[:-1], q, q))
            left = np.exp(points[..., first : first + q])
            for j, i in combinations(range(q), 2):
                factor[..., i, j] = left[..., i] * np.tanh(points[..., angle])
                left[..., i] /= np.cosh(points[..., angle])
                angle += 1
            factor[..., range(q), range(q)] = left
            factors.append(factor)
            first += q
        return factors

    @property
    def smooths(self) -> slice:
        """Where a point holds the smooths' log SDs."""
        return slice(sum(self.term_sizes), len(self.labels) - self.has_residual)

    def residual_variance(self, points: Floats) -> Floats | None:
        return np.exp(2 * points[..., len(self.labels) - 1]) if self.has_residual else None

    def describe(self) -> str:
        low, high = self.coefficient_sds.min(initial=np.inf), self.coefficient_sds.max(initial=0)
        sds = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
        parts = [f"fixed coefficients normal, with mean 0 and SD {sds}"] if high else []
        for prior in dict.fromkeys(self.priors):
            sharing = [a for a, own in zip(self.labels, self.priors, strict=True) if own == prior]
            parts.append(f"{prior} of {', '.join(sharing)}")
        if self.correlation_shapes:
            parts.append("correlation matrices uniform")
        return f"Priors: {'; '.join(parts)}."


def _gaussian_units(model: Model) -> tuple[Floats, Floats]:
    """The units of the SDs and of the fixed coefficients, such that no change of units matters."""
    matrices, blueprint = model.design.matrices, model.design.blueprint
    response = model.response - matrices.offset
    if np.ptp(response) == 0:
        raise DataError(f"The response {blueprint.response_name!r} is constant; check the column.")
    effects = [1 / size for term in matrices.random for size in _root_mean_square(term.columns)]
    smooths = [1.0] * len(penalised_smooths(blueprint))
    units = response.std() * np.array([*effects, *smooths, np.sqrt(model.weights.mean())])

    columns = matrices.columns[:, : blueprint.n_fixed]
    means, spreads = np.abs(columns.mean(axis=0)), columns.std(axis=0)
    varies = spreads > 1e-10 * means
    # An intercept must reach as far as the slopes carry it from the data to zero.
    reach = 1 + (means[varies] / spreads[varies]).sum()
    return units, _root_mean_square(response) / np.where(varies, spreads, means / reach)


def _root_mean_square(values: Floats) -> Floats:
    return np.sqrt(np.mean(values**2, axis=0))
