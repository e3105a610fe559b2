"""Compiled per-row and per-cluster loops."""
