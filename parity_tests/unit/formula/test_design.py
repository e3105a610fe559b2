import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyimpl.errors import InputError
from pyimpl.formula import Blueprint, build_design


@pytest.fixture
def data():
    rng = np.random.default_rng(2)
    return pd.DataFrame(
        {
            "y": rng.random(60),
            "x": rng.random(60),
            "z": rng.normal(size=60),
            "f": np.tile(["b", "C", "a"], 20),
            "g": np.arange(60) // 6,
        },
        index=range(100, 160),
    )


def test_levels_are_sorted_as_in_r_unless_a_categorical_has_its_own(data):
    assert build_design("y ~ f", data).blueprint.column_names == ("(Intercept)", "fb", "fC")
    data["f"] = pd.Categorical(data["f"], ["unused", "C", "b", "a"])
    assert build_design("y ~ f", data).blueprint.factor_levels == {"f": ("C", "b", "a")}


def test_a_dataframes_types_are_respected(data):
    data["text"] = np.tile(["1", "2"], 30)
    data["count"] = pd.array([None, *range(59)], dtype="Int64")
    data["boxed"] = data["x"].astype(object)
    data["flag"] = data["z"] > 0
    names = build_design("y ~ text + count + boxed + flag", data).blueprint.column_names
    assert names == ("(Intercept)", "text2", "count", "boxed", "flagTRUE")


def test_responses(data):
    labelled = build_design("dead ~ x", data.assign(dead=np.tile(["yes", "no"], 30)))
    assert labelled.blueprint.response_levels == ("no", "yes")
    assert labelled.response[:2].tolist() == [1, 0]
    counts = build_design("cbind(g, 9 - g) ~ offset(log(x))", data)
    assert_array_equal(counts.response, np.c_[data["g"], 9 - data["g"]])
    assert_allclose(counts.matrices.offset, np.log(data["x"]))


def test_each_dropped_row_is_counted_once(data):
    data.loc[[100, 101], "x"] = np.nan
    data.loc[[101, 102], "f"] = None
    design = build_design("y ~ log(x) + f", data, weights=np.r_[1, 1, 1, 0, np.nan, np.ones(55)])
    assert design.dropped == {
        "missing value in x": 2,
        "missing value in f": 1,
        "missing weight": 1,
        "zero weight": 1,
    }
    assert design.index.tolist() == list(range(105, 160))


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_later_aliased_columns_are_dropped_whatever_their_units(data, unit):
    data = data.assign(x=data["x"] * unit, both=data["x"] + data["z"])
    design = build_design("y ~ x + z + both + s(z, k=4)", data)
    assert design.blueprint.column_names == ("(Intercept)", "x", "z", "s(z).1", "s(z).2")
    (diagnosis,) = design.diagnoses
    assert diagnosis.name == "aliased-columns"
    assert "'both', 's(z)Fx1'" in diagnosis.cause
    assert_allclose(design.blueprint.matrices(data).columns, design.matrices.columns, atol=1e-12)


def test_labels_that_differ_only_by_case_are_reported(data):
    data.loc[100, "f"] = "B "
    assert [found.name for found in build_design("y ~ f", data).diagnoses] == ["similar-labels"]


def test_a_level_with_no_trials_has_no_coefficient(data):
    data = data.assign(yes=data["g"] * (data["f"] != "b"), no=1 * (data["f"] != "b"))
    design = build_design("cbind(yes, no) ~ f", data)
    assert design.blueprint.column_names == ("(Intercept)", "fC")
    assert [found.name for found in design.diagnoses] == ["aliased-columns"]


def test_a_fixed_factor_may_have_a_random_slope(data):
    assert build_design("y ~ f + x + (0 + x | f)", data).diagnoses == ()


def test_the_same_clusters_under_two_names_are_reported(data):
    data = data.assign(mother=100 - data["g"], rater=np.arange(60) % 10)
    (found,) = build_design("y ~ (1 | g) + (1 | mother) + (1 | rater)", data).diagnoses
    assert found.name == "same-clusters"
    assert "g and mother" in found.cause


def test_clusters_stay_distinct(data):
    data["g"] += 2**60
    data["left"], data["right"] = np.tile(["a:b", "a"], 30), np.tile(["c", "b:c"], 30)
    terms = build_design("y ~ (1 | g) + (1 | left:right)", data).blueprint.random_terms
    assert [len(set(term.levels)) for term in terms] == [10, 2]


def test_by_gives_a_curve_for_each_level_but_an_ordered_factors_first(data):
    design = build_design("y ~ f + s(x, k=4, by=f) + s(z, k=4, by=ordered(f), fx=TRUE)", data)
    smooths = design.blueprint.smooths
    assert [smooth.label for smooth in smooths] == [
        *("s(x):fa", "s(x):fb", "s(x):fC"),
        *("s(z):ordered(f)b", "s(z):ordered(f)C"),
    ]
    assert design.blueprint.n_fixed == 3 + 3 * 1 + 2 * 3
    curve = design.matrices.columns[:, np.r_[smooths[1].fixed, smooths[1].penalised]]
    assert_allclose(curve, smooths[1].evaluate(data["x"]) * (data["f"] == "b").to_numpy()[:, None])


def test_new_rows_are_treated_as_the_fitted_ones_were(data):
    formula = 'y ~ poly(z, 2) + scale(x) * relevel(f, "C") + s(y^2, k=5) + (z | g)'
    design = build_design(formula, data)
    blueprint = Blueprint.from_json(json.loads(json.dumps(design.blueprint.to_json())))
    new = data.loc[[100, 103, 106]].assign(g=[0.0, 77.0, np.nan])
    new.loc[106, "x"] = np.nan
    matrices = blueprint.matrices(new)
    assert_allclose(matrices.columns[:2], design.matrices.columns[[0, 3]])
    assert np.isnan(matrices.columns[2]).all()
    assert matrices.random[0].codes.tolist() == [0, -1, -1]
    assert (blueprint.matrices(new.drop(columns="g"), random=False).random[0].codes == -1).all()
    with pytest.raises(InputError, match="'d', which the fit never saw"):
        blueprint.matrices(new.assign(f="d"))


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("y ~ log(g)", {}, "log(g) is -inf in row 100"),
        ("y ~ sqrt(g - 1)", {}, "sqrt(g - 1) is undefined in row 100"),
        ("y ~ x", {"x": 3}, "x is 3 in every row used"),
        ("y ~ x", {"x": np.nan}, "No rows are left to fit (missing value in x: 60)"),
        ("y ~ f", {"f": "a"}, "only the level 'a'"),
        ("y ~ (1 | g)", {"g": 7}, "only the cluster '7'"),
        ("y ~ (1 | g)", {"g": np.arange(60) * 1e17}, "floating-point identifier"),
        ("y ~ s(g, k=12)", {}, "s(g) has too few distinct values for k=12, only 10; set k=10"),
        ("y ~ s(f)", {}, "f holds labels"),
        ("y ~ cut(x, 3)", {}, "write ifelse("),
        ("f ~ x", {}, "exactly two labels"),
        ('y ~ I(f == "c")', {}, "f is never 'c'"),
        ('y ~ I(f < "b")', {}, "labels that have no order"),
        ("y ~ x", {"x": pd.Timestamp("2020-01-01")}, "convert it to numbers"),
        ("y ~ factor(x):factor(z):f", {}, "over the limit of 5,000 columns"),
        ("y ~ (factor(x) | g)", {}, "60 effects for each cluster"),
        ("y ~ factor(g) + (1 | g)", {}, "each level of g its own intercept"),
        ("y ~ f:x + (x | f)", {}, "each level of f its own effect of x"),
        ("y ~ z + (1 | g)", {"z": np.arange(60) % 2, "g": np.arange(60) % 2}, "its own intercept"),
    ],
)
def test_unusable_data_get_a_sentence(data, formula, change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        build_design(formula, data.assign(**change))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "z"}, "finite and not negative"),
        ({"weights": [1, 2]}, "one for each of the 60 rows"),
        ({"weights": pd.Series(np.ones(60))}, "index is not the data's"),
        ({"knots": {"z": [1, 2]}}, "'z', which has no smooth"),
        ({"knots": {"x": [0.1, 0.2, 0.3]}}, "only 3 distinct knots"),
        ({"knots": {"x": np.linspace(5, 95, 10)}}, "give knots among the values"),
    ],
)
def test_unusable_options_get_a_sentence(data, options, message):
    with pytest.raises(InputError, match=message):
        build_design("y ~ s(x)", data, **options)
