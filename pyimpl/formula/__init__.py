"""R's model formulas: text, then terms, then matrices, remembered for prediction."""

from .algebra import Terms, render_terms
from .blueprint import Blueprint, Matrices, RandomColumns, RandomTerm, Smooth
from .design import Design, build_design
from .factors import Factor, as_factor, sort_labels
from .nodes import Name, Node, Text, render
from .terms import Formula, RandomSpec, SmoothSpec, parse_formula

__all__ = [
    "Blueprint",
    "Design",
    "Factor",
    "Formula",
    "Matrices",
    "Name",
    "Node",
    "RandomColumns",
    "RandomSpec",
    "RandomTerm",
    "Smooth",
    "SmoothSpec",
    "Terms",
    "Text",
    "as_factor",
    "build_design",
    "parse_formula",
    "render",
    "render_terms",
    "sort_labels",
]
