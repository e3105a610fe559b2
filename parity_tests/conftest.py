"""Fixtures that several folders of tests share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from rparity import comparisons
from rparity.differences import KnownDifference, register

TOY = Path(__file__).with_name("toy")

# Both are seeded. `pytest --hypothesis-profile=release` tries ten times as many examples.
settings.register_profile("quick", derandomize=True, deadline=None, print_blob=True)
settings.register_profile("release", settings.get_profile("quick"), max_examples=1000)
settings.load_profile("quick")
# Hypothesis also draws the constants of whichever of our modules are loaded, and has no setting to
# stop it. Any edit, or another choice of tests, would then change the examples.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture
def line_table():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 30).round(6)
    labels = [f"patient-{number}" for number in rng.integers(100, 110, 30)]
    return pd.DataFrame({"x": x, "y": (1 + 2 * x + rng.normal(size=30)).round(6), "g": labels})


@pytest.fixture
def write_case(tmp_path, monkeypatch, line_table):
    """Writes cases of the kind `line` (see toy/) into the folder `cases` of a fresh project."""
    monkeypatch.setattr(comparisons, "__path__", [*comparisons.__path__, str(TOY)])
    stopped = KnownDifference(
        "R stopped short.", "a toy", ["coefficients"], ["squares at *"], seen_in=["short"]
    )
    monkeypatch.setitem(register(), "short-of-the-line", stopped)
    monkeypatch.chdir(tmp_path)
    Path("cases").mkdir()
    line_table.to_csv("line.csv", index=False)

    def write(name, behaviour="fine", head=""):
        path = Path("cases", f"{name}.toml")
        path.write_text(
            f'version = 1\nkind = "line"\ncovers = ["straight line"]\n{head}\n'
            f'[data]\nfile = "../line.csv"\n[reference]\nbehaviour = "{behaviour}"\n'
        )
        return path

    return write
