"""Bayesian GAMMs against JAGS."""

from .comparing import compare, fit
from .recording import record
from .settings import case_for

__all__ = ["case_for", "compare", "fit", "record"]
