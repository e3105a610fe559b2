import numpy as np
import pytest

from rparity.comparison import Layer, Quantity
from rparity.tolerances import Tolerance, measure, tolerances


def share(python, r, tolerance, scale=None):
    return measure(Quantity(Layer.OPTIMUM, "q", python, r, tolerance, scale)).share


@pytest.fixture(autouse=True)
def round_tolerances(monkeypatch):
    for name, limits in {
        "either": {"relative": 0.01, "absolute": 0.5},
        "errors": {"scaled": 0.1},
        "floor": {"absolute": 1.0, "one_sided": True},
    }.items():
        monkeypatch.setitem(tolerances(), name, Tolerance("A test needs it.", **limits))


@pytest.mark.parametrize(
    ("python", "r", "tolerance", "scale", "expected"),
    [
        (-201.0, -200.0, "either", None, 0.5),
        (1.0, 0.0, "either", None, 2),
        ([1.1, 5.1], [1, 5], "errors", [2, 0.25], 4),
        (-3.0, -1.0, "floor", None, 2),
        (50.0, -1.0, "floor", None, 0),
        (3, 3.0, "exact", None, 0),
        (["a", "b"], ("a", "b"), "exact", None, 0),
        (["a"], "a", "exact", None, 0),
        ([], [], "exact", None, 0),
        ([np.nan, np.inf], [None, np.inf], "either", None, 0),
    ],
)
def test_the_share_is_the_worst_gap_over_the_gap_allowed(python, r, tolerance, scale, expected):
    assert share(python, r, tolerance, scale) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("python", "r", "tolerance", "scale"),
    [
        (np.nan, 1.0, "either", None),
        (1.0, np.nan, "either", None),
        (1.0, np.inf, "either", None),
        (np.inf, 1.0, "floor", None),
        (1.1, 1.0, "errors", np.inf),
        (1.1, 1.0, "errors", np.nan),
        ([1.0, 1.0], 1.0, "either", None),
        ([], [1.0], "either", None),
        (np.ones((2, 3)), np.ones((3, 2)), "either", None),
        (["b", "a"], ["a", "b"], "exact", None),
        (1 + 1e-15, 1, "exact", None),
    ],
)
def test_what_cannot_be_measured_never_passes(python, r, tolerance, scale):
    assert share(python, r, tolerance, scale) == np.inf


def test_a_check_names_its_worst_element():
    quantity = Quantity(Layer.OPTIMUM, "beta", [1, 3.5], [1, 2], "either", labels=["a", "b"])
    assert str(measure(quantity)) == "beta [b]: Python 3.5, R 2, 3.0 times its tolerance"


def test_a_scaled_tolerance_needs_its_scale():
    with pytest.raises(ValueError, match="scale"):
        share(1.0, 1.0, "errors")


def test_every_tolerance_has_a_reason():
    assert [name for name, entry in tolerances().items() if len(entry.reason.split()) < 4] == []
