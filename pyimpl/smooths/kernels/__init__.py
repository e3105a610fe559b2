"""Compiled loops for cubic splines."""
