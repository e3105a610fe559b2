"""Spline bases, and the mixed-model form of their penalties."""
