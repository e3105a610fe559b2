"""mgcv's one-dimensional spline bases, in the form that a mixed model fits."""

from .mixed import SMALLEST_SIZE, mixed_model_basis
from .spline import Spline

__all__ = ["SMALLEST_SIZE", "Spline", "mixed_model_basis"]
