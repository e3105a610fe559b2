"""Whatever a user types or loads, the answer is a design or one of our own errors."""

import json

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pyimpl.errors import FormulaError, InputError
from pyimpl.formula import Blueprint, build_design, parse_formula, render
from pyimpl.formula.calls import SIGNATURES
from pyimpl.formula.nodes import Name, Text
from pyimpl.formula.syntax import parse

seeded = settings(max_examples=300, deadline=None, derandomize=True, database=None)

rng = np.random.default_rng(1)
DATA = pd.DataFrame(
    {
        "y": rng.random(40),
        "x": rng.random(40),
        "z": np.r_[np.nan, rng.normal(size=39)],
        "f": rng.choice(["a", "B", "c"], 40),
        "g": np.arange(40) // 4,
        "a b": rng.random(40) < 0.5,
    }
)
LEAVES = ["x", "z", "f", "g", "`a b`"] * 3 + [".", "0", "1", "2", "1e-3", "TRUE", '"a"', "c(1, 2)"]
OPERATORS = ["+", "+", "+", "-", "*", "/", ":", "^", "%in%", "%%", "|", "||", "&", "==", "<"]
FUNCTIONS = [*SIGNATURES, "s", "s", "s", "I", "I", "offset", "cbind", "te"]
KEYWORDS = ["", "", "k=", "bs=", "by=", "fx=", "levels=", "labels=", "ref=", "raw="]
TOKENS = [*LEAVES, *OPERATORS, *KEYWORDS, *"()(),~!`'\"\\ ", "s(", "I(", "factor(", "1e999"]


def grow(part):
    pick = st.sampled_from
    return st.one_of(
        st.builds("{} {} {}".format, part, pick(OPERATORS), part),
        st.builds("({} {} {})".format, part, pick(OPERATORS), part),
        st.builds("I({}{} {} {})".format, pick(["", "-", "!"]), part, pick(OPERATORS), part),
        st.builds("{}({})".format, pick(FUNCTIONS), part),
        st.builds("{}({}, {}{})".format, pick(FUNCTIONS), part, pick(KEYWORDS), part),
        st.builds("ifelse({}, {}, {})".format, part, part, part),
    )


expressions = st.recursive(st.sampled_from(LEAVES), grow, max_leaves=6)
formulas = st.builds("{} ~ {}".format, st.just("y") | expressions, expressions)
token_soup = st.lists(st.sampled_from(TOKENS), max_size=12).map(lambda t: "y ~ " + "".join(t))


@seeded
@given(st.text() | token_soup | formulas)
def test_the_parser_raises_only_formula_errors(text):
    try:
        formula = parse_formula(text, DATA.columns)
    except FormulaError:
        return
    assert all(parse(render(variable)) == variable for variable in formula.variables)


@seeded
@given(st.text(min_size=1))
def test_any_name_or_string_survives_being_written_and_read(text):
    assert parse(render(Name(text))) == Name(text)
    assert parse(render(Text(text))) == Text(text)


def check_design(formula, data):
    try:
        design = build_design(formula, data)
    except InputError:
        return
    assert np.isfinite(design.matrices.columns).all()
    restored = Blueprint.from_json(json.loads(json.dumps(design.blueprint.to_json())))
    assert restored == design.blueprint
    again = restored.matrices(data.loc[design.index])
    np.testing.assert_allclose(again.columns, design.matrices.columns, rtol=1e-9, atol=1e-9)


@seeded
@given(formulas)
def test_a_design_is_finite_and_its_saved_blueprint_rebuilds_it(formula):
    check_design(formula, DATA)


@seeded
@given(st.lists(st.floats(), min_size=6, max_size=12), st.sampled_from(["tp", "cr", "cc"]))
@example([0, 5e-324, 1, 2, 3, 4], "tp")
def test_any_covariate_gives_a_basis_or_a_sentence(x, basis):
    check_design(f'y ~ s(x, k=5, bs="{basis}")', pd.DataFrame({"x": x, "y": 1.0}))
