"""What a likelihood-based estimator hands to the result: numbers, in the design's own columns."""

from dataclasses import dataclass
from typing import Protocol

from pyimpl.arrays import Floats
from pyimpl.errors import Diagnosis
from pyimpl.gamm.effects import EffectUncertainty


@dataclass(frozen=True)
class OptimiserRecord:
    """How the search ended. `remaining_gain` is the log-likelihood it predicts to be left."""

    converged: bool
    iterations: int
    evaluations: int
    remaining_gain: float


class Inference(Protocol):
    """Results that cost further passes over the data, and so are computed on demand."""

    def total_covariance(self) -> Floats:
        """Covariance of the d coefficients and then `theta`, allowing for the variances' error.

        A smooth's SD is averaged over, not linearised, so its own row and column are zero.
        """

    def variance_intervals(self, level: float) -> Floats:
        """Profile-likelihood limits, (variances, 2).

        One row for each effect of each random term in the blueprint's order, then one for the
        scale where it is estimated. Under PQL the profile is the working model's.
        """

    def effect_uncertainty(self) -> EffectUncertainty:
        """The joint uncertainty of coefficients and cluster effects, given the variances."""


@dataclass(frozen=True)
class Estimate:
    """A fitted model with n rows and d columns.

    Attributes:
        method: "laplace", "quadrature", "pql", or "exact" for a Gaussian response.
        criterion: What `log_likelihood` is, in words. PQL has neither.
        theta: Each random term's relative Cholesky factor by columns, then each smooth's
            relative SD. Multiplied by sqrt(scale) they are on the linear predictor's scale.
        scale: The residual variance or dispersion; 1 where the family has none.
        coefficients: (d,), in the order of the design's columns.
        covariance: (d, d), conditional on the variances.
        edf: (d,) effective degrees of freedom of each coefficient.
        term_covariances: (q, q) for each random term.
        effects: (levels, q) for each random term: modes, or means where integrated by quadrature.
        linear_predictor: (n,), with the offset and the cluster effects.
    """

    method: str
    reml: bool
    criterion: str | None
    log_likelihood: float | None
    theta: Floats
    scale: float
    scale_estimated: bool
    coefficients: Floats
    covariance: Floats
    edf: Floats
    term_covariances: tuple[Floats, ...]
    effects: tuple[Floats, ...]
    linear_predictor: Floats
    record: OptimiserRecord
    diagnoses: tuple[Diagnosis, ...]
    inference: Inference
