from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyimpl.formula import build_design, sort_labels
from pyimpl.smooths.sampling import sample_as_r

pytestmark = pytest.mark.live

SCRIPT = [Path(__file__).with_name("designs.R")]
rng = np.random.default_rng(4)
TABLE = pd.DataFrame(
    {
        "y": rng.random(200),
        "x": rng.random(200),
        "z": rng.normal(size=200),
        "a": pd.Categorical(rng.choice(list("pqr"), 200), list("rpq")),
        "b": rng.choice(list("uv"), 200),
        "birth order": rng.integers(1, 6, 200),
    }
)
SKEWED = rng.beta(2, 5, 900)


@pytest.mark.parametrize(
    "right",
    [
        ".",
        "(x + a + b)^2 - x:b",
        "b:a + x",
        "0 + x:a + b",
        "a/b/x",
        "x %in% a + b * z - 1",
        "ordered(`birth order`) * x",
        'relevel(factor(`birth order`), ref = "3") + relevel(a, 2)',
        "poly(z, 3) + poly(x, 2, raw = TRUE):b + scale(`birth order`)",
        "I(-x^2/100000*z%%2) + log(x + 1e-3, 2) + I(z - mean(z)) + pmin(x, .5)",
        'I(b == "u" & x < .5 | !z > 1) + I(`birth order` %in% 2:3) + ifelse(x > .5, "hi", "lo")',
        'factor(b, levels = c("v", "u"), labels = c("no", "yes")) + x + I(2 * x)',
    ],
)
def test_columns_and_labels_are_those_of_model_matrix(r_session, right):
    theirs = r_session.call(SCRIPT, "model_columns", data=TABLE, formula=f"y ~ {right}")
    ours = build_design(f"y ~ {right}", TABLE)
    assert list(ours.blueprint.column_names) == theirs["names"]
    np.testing.assert_allclose(ours.matrices.columns, theirs["columns"], atol=1e-12)


SMOOTHS = {
    "tp": ("tp", SKEWED, 20, None, False),
    "tp on a sample of the points": ("tp", rng.normal(3000, 500, 5000), 20, None, False),
    "tp with ties": ("tp", rng.normal(0, 5, 3000).round(), 8, None, False),
    "tp on exactly k values": ("tp", rng.integers(1, 7, 200).astype(float), 6, None, False),
    "tp on a symmetric grid": ("tp", np.arange(50.0), 12, None, False),
    "tp with a long tail": ("tp", rng.lognormal(0, 2, 600), 15, None, False),
    "tp with k knots": ("tp", SKEWED, 20, np.quantile(SKEWED, np.linspace(0, 1, 20)), False),
    "tp with more knots": ("tp", SKEWED, 10, np.linspace(0.1, 0.6, 30), False),
    "tp by a number": ("tp", SKEWED, 10, None, True),
    "cr": ("cr", SKEWED, 10, None, False),
    "cr with knots": ("cr", SKEWED, 4, np.array([0.1, 0.2, 0.5, 0.6]), True),
    "cc": ("cc", SKEWED, 10, None, False),
    "cc with its ends": ("cc", SKEWED, 8, np.array([0.0, 1.0]), True),
    "cc with knots": ("cc", SKEWED, 4, np.array([0.1, 0.2, 0.5, 0.6]), False),
}


@pytest.mark.parametrize(("basis", "x", "k", "knots", "by"), SMOOTHS.values(), ids=SMOOTHS)
def test_a_smooth_has_mgcvs_prior_covariance_within_and_beyond_the_data(
    r_session, basis, x, k, knots, by
):
    data = pd.DataFrame({"y": 0.0, "x": x, "z": np.cos(np.arange(len(x)))})
    at = x.min() + np.ptp(x) * np.linspace(-0.4, 1.4, 40)
    theirs = r_session.call(
        SCRIPT, "smooth_columns", data=data, k=k, basis=basis, knots=knots, by=by, at=at
    )
    formula = f'y ~ s(x, k={k}, bs="{basis}"{", by=z" * by})'
    design = build_design(formula, data, knots=None if knots is None else {"x": knots})
    ours, columns = design.blueprint.smooths[0].evaluate(at), np.array(theirs["columns"])
    free = theirs["unpenalised"]
    penalised = columns.shape[1] - free
    # Outer products are the same whatever sign or rotation the eigenvectors came with.
    for a, b in [
        (ours[:, :free], columns[:, penalised:]),
        (ours[:, free:], columns[:, :penalised]),
    ]:
        np.testing.assert_allclose(a @ a.T, b @ b.T, rtol=0, atol=1e-8 * np.abs(b @ b.T).max())


@pytest.mark.parametrize("basis", ["tp", "cr", "cc"])
def test_a_smooth_of_fixed_degrees_of_freedom_is_mgcvs_up_to_rotation(r_session, basis):
    theirs = np.array(r_session.call(SCRIPT, "unpenalised_columns", data=TABLE, basis=basis))
    ours = build_design(f'y ~ 0 + s(x, bs="{basis}", fx=TRUE)', TABLE).matrices.columns
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-8)


@pytest.mark.parametrize("population", [2001, 32_768, 70_000, 10_000_001])
def test_the_sample_is_rs(r_session, population):
    theirs = r_session.call(SCRIPT, "seeded_sample", population=population, size=2000)
    assert (sample_as_r(population, 2000) + 1).tolist() == theirs


def test_labels_sort_as_in_r(r_session):
    labels = ["B", "a", "A", "b", "<20", ">=30", "20-29", "a b", "a_b", "ab", "é", "f", "10", "-1"]
    assert sort_labels(labels) == r_session.call(SCRIPT, "sorted", labels=labels)
