"""Generalized additive mixed models."""
