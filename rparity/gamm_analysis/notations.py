"""The command's own notations: R's `random=` argument, priors and knots."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pyimpl.errors import InputError
from pyimpl.formula import Formula, Name, render
from pyimpl.formula.algebra import is_bar
from pyimpl.formula.nodes import Call, walk
from pyimpl.formula.syntax import parse, pointing_into
from pyimpl.gamm.bayes.priors import InverseGamma, Priors, Uniform, VariancePrior
from pyimpl.studies.twin_design import quantile_knots

QUANTILES = "quantiles"


def with_random(formula: str, random: str | None) -> str:
    """`formula` plus random terms in nlme's or gamm4's notation."""
    if random is None:
        return formula
    # The tildes only mark formulas for R, and the grammar allows one at most.
    text = re.sub(r"(^\s*(random\s*=)?|(?<==))\s*~?", "", random)
    with pointing_into(text):
        tree = parse(text)
    if isinstance(tree, Call) and tree.function == "list" and all(tree.keywords):
        # In nlme each factor of the list is nested in those before it.
        groups = [render(Name(keyword)) for keyword in tree.keywords]
        terms = [
            f"({render(effects)} | {':'.join(groups[place::-1])})"
            for place, effects in enumerate(tree.arguments)
        ]
    elif is_bar(tree):
        terms = [f"({render(tree)})"]
    else:
        terms = [render(tree)] * any(map(is_bar, walk(tree)))
    if not terms:
        raise InputError(f"--random {random!r} names no grouping factor; write it as '~1 | g'.")
    return " + ".join([formula, *terms])


def read_prior(text: str) -> str | VariancePrior:
    """A prior's name, or the prior that half-cauchy(5), uniform(0, 10) or the like spells."""
    name, bracket, rest = text.partition("(")
    if not bracket:
        return text
    kind = type(Priors(name).component(""))
    numbers = _numbers(rest.strip().removesuffix(")")) or []
    if kind is Uniform and numbers[:1] == [0]:
        del numbers[0]
    if len(numbers) != (2 if kind is InverseGamma else 1):
        raise InputError(
            f"--prior {text!r} cannot be read; write half-cauchy(SCALE), uniform(0, UPPER) or "
            "inverse-gamma(SHAPE, SCALE)."
        )
    return InverseGamma(numbers[0], numbers[1]) if kind is InverseGamma else kind(numbers[0])


def read_knots(options: Iterable[str]) -> dict[str, list[float] | None]:
    """Each covariate's knots from NAME=1,2,3, or None for NAME=quantiles."""
    knots: dict[str, list[float] | None] = {}
    for option in options:
        name, _, values = (part.strip(" `") for part in option.rpartition("="))
        numbers = _numbers(values.removeprefix("c(").removesuffix(")"))
        if not name or not (values == QUANTILES or numbers):
            raise InputError(
                f"--knots {option!r} cannot be read; write x=1,2.5,4 or x={QUANTILES}."
            )
        if name in knots:
            raise InputError(f"--knots names {name!r} twice; list all its knots in one option.")
        knots[name] = numbers
    return knots


def _numbers(text: str) -> list[float] | None:
    """The finite numbers that `text` lists, unless it holds anything else."""
    numbers = pd.to_numeric(pd.Series(re.split(r"[,\s]+", text.strip())), errors="coerce")
    return list(map(float, numbers)) if np.isfinite(numbers).all() else None


def place_knots(
    knots: dict[str, list[float] | None], formula: Formula, table: pd.DataFrame
) -> dict[str, list[float]]:
    """`knots` with the quantiles filled in: k of them, over the table's complete rows."""
    sizes = {spec.name: spec.k for spec in formula.smooths if isinstance(spec.covariate, Name)}
    placed = {}
    for name, given in knots.items():
        if given is None:
            if name not in sizes or not pd.api.types.is_numeric_dtype(table[name]):
                raise InputError(
                    f"--knots '{name}={QUANTILES}' needs a numeric column that the formula "
                    f"smooths, as in s({name}); otherwise list the knots."
                )
            values = table.dropna(subset=list(formula.columns))[name].to_numpy(float)
            if (distinct := len(np.unique(values))) < sizes[name]:
                raise InputError(
                    f"{name!r} has {distinct} distinct values, too few for {sizes[name]} knots at "
                    "its quantiles; lower k."
                )
            given = quantile_knots(values, sizes[name]).tolist()
        placed[name] = given
    return placed
