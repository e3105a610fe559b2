"""A case's model, as Python's arguments and as the plain data from which R builds its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.errors import InputError
from pyimpl.formula.algebra import Terms, is_bar
from pyimpl.formula.factors import as_factor
from pyimpl.formula.nodes import (
    Call,
    Infix,
    Name,
    Node,
    Number,
    Prefix,
    Text,
    Truth,
    columns_in,
)
from pyimpl.formula.syntax import parse
from pyimpl.formula.terms import Formula, SmoothSpec, parse_formula
from pyimpl.gamm.families import Family

Tree = dict[str, Any]

_MODEL_KEYS = ("formula", "family", "weights", "knots")


@dataclass(frozen=True)
class Description:
    """What an adapter sends to R: the columns that the model uses, and the model."""

    data: pd.DataFrame
    model: dict[str, Any]


def check_keys(table: str, given: Mapping[str, Any], known: tuple[str, ...]) -> None:
    if unknown := [key for key in given if key not in known]:
        raise InputError(f"[{table}] has no key {unknown[0]!r}; use {', '.join(known)}.")


def model_arguments(model: Mapping[str, Any]) -> dict[str, Any]:
    """A case's [model] as the keywords of `fit_gamm`."""
    check_keys("model", model, _MODEL_KEYS)
    if "formula" not in model:
        raise InputError("[model] has no formula; add one, such as formula = 'y ~ x + (1 | g)'.")
    if not isinstance(model.get("weights", ""), str):
        raise InputError("[model] has weights that are not a name; name a column of the data.")
    return {"family": "gaussian", "weights": None, "knots": None, **model}


def describe(table: pd.DataFrame, model: Mapping[str, Any]) -> Description:
    """Only the syntax is shared: R expands the parametric terms and evaluates every variable."""
    arguments = model_arguments(model)
    formula = parse_formula(arguments["formula"], table.columns)
    family = Family.parse(arguments["family"])
    syntax = parse(arguments["formula"])
    used = {*formula.columns, *columns_in(syntax), arguments["weights"]}
    knots = arguments["knots"] or {}
    return Description(
        _with_levels(table[[name for name in table.columns if name in used]], formula),
        {
            "family": family.name,
            "link": family.link,
            "response": _tree(formula.response),
            "parametric": _parametric_tree(syntax.children[1]),
            "covariates": [_tree(node) for node in formula.covariates],
            "smooths": [_smooth(spec, knots.get(spec.name)) for spec in formula.smooths],
            "random": [
                {"effects": _terms_tree(term.effects), "grouping": list(map(_tree, term.grouping))}
                for term in formula.random
            ],
            "weights": arguments["weights"],
        },
    )


def _with_levels(table: pd.DataFrame, formula: Formula) -> pd.DataFrame:
    """Labels go with their order, which in R would depend on the locale.

    Cluster identifiers go as labels, since long integers do not fit R's numbers.
    """
    measured = columns_in(*formula.outcomes, *formula.covariates, *formula.offsets)
    identifiers = {node.name for node in formula.groupings if isinstance(node, Name)}
    columns = {}
    for name, column in table.infer_objects().items():
        kind = pd.api.types.infer_dtype(column)
        if kind in ("string", "categorical") or (name in identifiers and name not in measured):
            factor = as_factor(column)
            column = pd.Categorical.from_codes(factor.codes, list(factor.levels), factor.ordered)
        columns[name] = column
    return pd.DataFrame(columns, index=table.index)


def _smooth(spec: SmoothSpec, knots: Any) -> dict[str, Any]:
    return {
        "covariate": _tree(spec.covariate),
        "by": spec.by and _tree(spec.by),
        "k": spec.k,
        "basis": spec.basis,
        "fixed_df": spec.fixed_df,
        "knots": None if knots is None else np.unique(np.asarray(knots, dtype=float)),
    }


def _call(function: str, *arguments: Tree) -> Tree:
    return {"call": function, "arguments": list(arguments)}


def _tree(node: Node) -> Tree:
    match node:
        case Name(name):
            return {"column": name}
        case Number(value) | Text(value) | Truth(value):
            return {"constant": value}
        case Call(function, arguments, keywords):
            return _call(function, *map(_tree, arguments)) | {"keywords": keywords}
    return _operation(node, [_tree(child) for child in node.children])


def _parametric_tree(node: Node) -> Tree:
    """The right side with NULL, which R's algebra ignores, for each smooth and random term."""
    if is_bar(node) or (isinstance(node, Call) and node.function == "s"):
        return {"constant": None}
    if isinstance(node, Call) or not node.children:
        return _tree(node)
    return _operation(node, [_parametric_tree(child) for child in node.children])


def _operation(node: Node, operands: list[Tree]) -> Tree:
    if not isinstance(node, Infix):
        return _call(node.operator if isinstance(node, Prefix) else "(", *operands)
    return _joined(node.operators, operands)


def _joined(operators: Any, operands: list[Tree]) -> Tree:
    tree, *others = operands
    for operator, operand in zip(operators, others, strict=True):
        tree = _call(operator, tree, operand)
    return tree


def _terms_tree(terms: Terms) -> Tree:
    products = [_joined(":" * (len(term) - 1), list(map(_tree, term))) for term in terms.terms]
    return _joined("+" * len(products), [{"constant": float(terms.intercept)}, *products])
