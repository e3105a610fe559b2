"""Compiled loops of the mixture likelihood and its search."""
