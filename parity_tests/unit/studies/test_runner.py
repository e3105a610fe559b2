import os
import socket
import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pyimpl.errors import InputError
from pyimpl.studies import checkpoint, runner
from pyimpl.studies.runner import Runner

SETTINGS = {"seed": 1, "variance": 0.0}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder" / "checkpoint.sqlite"


def squares(*numbers):
    return {f"square {number}": partial(pow, number, 2) for number in numbers}


def test_results_are_plain_and_exact_whether_fresh_or_saved(path):
    values = np.array([0.1 + 0.2, 1e-320, np.inf, np.nan])
    tasks = {"a": lambda: {"values": values, "count": np.int64(3), "flag": np.True_}}
    for _ in range(2):
        result = Runner(1, checkpoint=path).run("toy", SETTINGS, tasks)["a"]
        assert type(result["values"]) is list
        np.testing.assert_array_equal(result["values"], values)
        assert (result["count"], result["flag"]) == (3, True)


def test_an_error_keeps_what_finished_and_nothing_is_computed_twice(path):
    run = partial(Runner(1, checkpoint=path).run, "toy", SETTINGS)
    with pytest.raises(ZeroDivisionError):
        run(squares(1, 2) | {"square 3": lambda: 1 / 0})
    tasks = squares(4, 3) | {"square 2": lambda: pytest.fail("computed twice")}
    assert list(run(tasks).items()) == [("square 4", 16), ("square 3", 9), ("square 2", 4)]


@pytest.mark.parametrize(
    ("study", "settings", "message"),
    [
        ("toy", {"seed": 2, "variance": 0.0}, "with seed=1 rather than seed=2;"),
        ("toy", {"seed": 1}, "variance=0.0 rather than variance=unset"),
        ("toy", SETTINGS | {"pairs": 5}, "pairs=unset rather than pairs=5"),
        ("other", {}, 'with study="toy" rather than study="other";'),
    ],
)
def test_other_settings_are_refused_and_the_file_is_untouched(path, study, settings, message):
    Runner(1, checkpoint=path).run("toy", SETTINGS, squares(1))
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Runner(1, checkpoint=path).run(study, settings, squares(1, 2))
    assert path.read_bytes() == before


def test_settings_are_compared_by_value(path):
    Runner(1, checkpoint=path).run("toy", SETTINGS, squares(1))
    same = {"variance": 0, "seed": np.int64(1)}
    assert Runner(1, checkpoint=path).run("toy", same, squares(2)) == {"square 2": 4}


def test_a_later_release_resumes_a_checkpoint_and_says_so(path, monkeypatch):
    Runner(1, checkpoint=path).run("toy", SETTINGS, squares(1))
    monkeypatch.setattr(runner, "_release", lambda: "99")
    tasks = squares(1, 2) | {"square 1": pytest.fail}
    with pytest.warns(UserWarning, match=r"are from rparity \d.*, and this is 99"):
        results = Runner(1, checkpoint=path).run("toy", SETTINGS, tasks)
    assert results == {"square 1": 1, "square 2": 4}


def test_a_worker_of_another_release_is_refused(monkeypatch):
    monkeypatch.setattr(runner, "_release", lambda: "99")  # here, but not in the workers
    with pytest.raises(InputError, match=r"A worker has rparity .*; install 99 there"):
        Runner(2).run("toy", SETTINGS, squares(1))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"PRAGMA user_version = {checkpoint.VERSION + 1}", "upgrade rparity"),
        ("PRAGMA application_id = 0", "not a study's checkpoint"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_and_untouched(path, statement, message):
    Runner(1, checkpoint=path).run("toy", SETTINGS, squares(1))
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(statement)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Runner(1, checkpoint=path).run("toy", SETTINGS, squares(2))
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_refused_and_untouched(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("Not a checkpoint.\n")
    with pytest.raises(InputError, match=r"notes\.txt.*not a database"):
        Runner(1, checkpoint=path).run("toy", SETTINGS, squares(1))
    assert path.read_text() == "Not a checkpoint.\n"


def test_two_runs_may_share_a_checkpoint(path):
    run = partial(Runner(1, checkpoint=path).run, "toy", SETTINGS)
    tasks = {"other run": lambda: run(squares(2, 3))["square 3"], **squares(2)}
    assert run(tasks) == {"other run": 9, "square 2": 4}


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_task_has_one_thread_and_the_callers_limits_return(jobs):
    def look():
        return os.getpid(), max(pool["num_threads"] for pool in threadpool_info())

    runner.thread_pools()
    with threadpool_limits(2):
        before = threadpool_info()
        seen = Runner(jobs).run("toy", {}, dict.fromkeys("abcd", look)).values()
        assert threadpool_info() == before
    assert {threads for _, threads in seen} == {1}
    assert (os.getpid() in {process for process, _ in seen}) == (jobs == 1)


def test_progress_goes_to_standard_error_and_only_on_request(path, capsys):
    Runner(1, checkpoint=path).run("toy", SETTINGS, squares(1))
    assert capsys.readouterr() == ("", "")
    Runner(1, checkpoint=path, progress=True).run("toy", SETTINGS, squares(1, 2, 3))
    out, err = capsys.readouterr()
    assert not out
    assert "1 of 3 tasks are already in" in err
    assert "2 of 2 tasks in" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [({"jobs": 0}, "jobs=0"), ({"jobs": 2, "dask": "tcp://127.0.0.1:1"}, "omit jobs")],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        Runner(**options)


def test_a_silent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(runner, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at '{address}'"):
            Runner(dask=address).run("toy", {}, squares(1))
