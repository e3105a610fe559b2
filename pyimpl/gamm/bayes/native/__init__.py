"""The native sampler, which integrates out the effects of the factor with most levels."""

from .sampler import NativeSampler, why_not_native

__all__ = ["NativeSampler", "why_not_native"]
