"""The bridge against real R: what crosses it, and what happens when R fails."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rbridge import RError, Session

pytestmark = pytest.mark.live

PROBES = [Path(__file__).with_name("probes.R")]
AWKWARD = ['"); stop("ran"); ("', "`a b`", "naïve 体重", "back\\slash\nline", "NA", ""]


def test_doubles_cross_exactly(r_session):
    extremes = [5e-324, 1.7976931348623157e308, np.inf, -np.inf, np.nan, 0.1 + 0.2]
    values = np.append(np.random.default_rng(0).normal(size=1000), extremes)
    answer = r_session.call(PROBES, "echo", bare=values, data=pd.DataFrame({"x": values}))
    np.testing.assert_array_equal(answer["bare"], values)
    np.testing.assert_array_equal(answer["data"]["x"], values)


def test_text_stays_text(r_session):
    table = pd.DataFrame(dict.fromkeys(AWKWARD[:-1], AWKWARD))
    answer = r_session.call(PROBES, "echo", text=AWKWARD, data=table)
    assert answer == {"text": AWKWARD, "data": table.to_dict("list")}


@pytest.mark.parametrize(
    ("value", "r_type", "size"),
    [
        (None, "NULL", 0),
        (True, "logical", 1),
        (np.int64(3), "integer", 1),
        (2**40, "double", 1),
        ([1, 2.5], "double", 2),
        (("a", "b"), "character", 2),
        (["a", 1], "list", 2),
        ([], "list", 0),
        (np.empty(0), "double", 0),
        ({"a": [[1], [2]]}, "list", 1),
    ],
)
def test_python_values_get_their_r_types(r_session, value, r_type, size):
    answer = r_session.call(PROBES, "describe", x=value)
    assert (answer["type"], answer["size"]) == (r_type, size)


def test_a_matrix_keeps_its_layout(r_session):
    matrix = np.arange(6.0).reshape(2, 3)
    assert r_session.call(PROBES, "echo", m=matrix) == {"m": matrix.tolist()}


def test_columns_keep_their_types_levels_and_gaps(r_session):
    table = pd.DataFrame(
        {
            "text": ["b", "A", "a", None],
            "dose": pd.Categorical([10, 2, 2, None], [10, 5, 2], ordered=True),
            "count": pd.array([1, 2**40, 3, None], "Int64"),
            "flag": [True, False, True, None],
            "boxed": pd.Series([1, 2.5, 3, None], dtype=object),
        }
    )
    answer = r_session.call(PROBES, "describe_table", data=table)
    classes = [["factor"], ["ordered", "factor"], ["numeric"], ["logical"], ["numeric"]]
    assert list(answer["classes"].values()) == classes
    assert list(answer["levels"].values()) == [["A", "a", "b"], ["10", "5", "2"], *[None] * 3]
    assert (answer["rows"], set(answer["missing"].values())) == (4, {1})


def test_r_values_come_back_plain(r_session):
    assert r_session.call(PROBES, "shapes") == {
        "one": 1.0,
        "kept": [1.0],
        "named": [1.0, 2.0],
        "row": [[1, 2]],
        "none": None,
        "empty": [],
        "frame": {"f": ["u"]},
        "absent": [None, "x"],
        "cube": [[[1, 3]], [[2, 4]]],
    }
    with pytest.raises(RError, match="holds a function"):
        r_session.call(PROBES, "unsendable")


def test_r_may_print_and_read_without_harm(r_session):
    assert r_session.call(PROBES, "noisy") == "the answer"
    assert r_session.transcript.warnings == ["a message", "a warning"]


def test_an_error_keeps_its_warnings_and_leaves_nothing_behind(r_session):
    with pytest.raises(RError, match=r"^R stopped: no good$"):
        r_session.call(PROBES, "spoil_and_fail")
    assert r_session.transcript.warnings == ["before the end"]
    assert r_session.call(PROBES, "state") == {"warn": 0, "leftover": False}


def test_versions_are_those_of_the_packages_in_use(r_session, tmp_path):
    r_session.call(PROBES, "use_mass")
    assert {"R", "BLAS", "MASS"} <= set(r_session.transcript.versions)
    source = tmp_path / "plain.R"
    source.write_text("nothing <- function() NULL")
    r_session.begin()
    assert r_session.call([source], "nothing") is None
    assert set(r_session.transcript.versions) == {"R", "BLAS"}


@pytest.fixture
def own_session(pytestconfig):
    with Session(pytestconfig.option.rparity_r) as session:
        yield session


@pytest.mark.parametrize(("way", "cause"), [("segfault", "Segmentation"), ("leave", "status 0")])
def test_r_is_replaced_after_it_ends(own_session, way, cause):
    with pytest.raises(RError, match=cause):
        own_session.call(PROBES, way)
    assert own_session.call(PROBES, "echo", x=1) == {"x": 1}


def test_the_time_limit_covers_all_the_calls_of_a_case(own_session):
    process = own_session.call(PROBES, "process")
    own_session.begin(2)
    own_session.call(PROBES, "rest", seconds=0.8)
    with pytest.raises(RError, match="time limit of 2 seconds"):
        own_session.call(PROBES, "rest", seconds=1.8)
    assert not is_running(process)


def is_running(process):
    command = ["ps", "-o", "stat=", "-p", str(process)]
    state = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    return bool(state) and not state.startswith("Z")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_r_does_not_outlive_its_caller(tmp_path, pytestconfig, ending):
    note = tmp_path / "process"
    code = (
        "import signal, sys, pathlib, rbridge; _, stack, probes, note = sys.argv;"
        # A background job inherits an ignored SIGINT.
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "rbridge.Session(stack).call([pathlib.Path(probes)], 'announce_and_spin', path=note)"
    )
    command = [sys.executable, "-c", code, pytestconfig.option.rparity_r, *PROBES, note]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}) as caller:
        wait_for(lambda: note.exists() and note.read_text())
        assert is_running(int(note.read_text()))
        caller.send_signal(ending)
    wait_for(lambda: not is_running(int(note.read_text())))
