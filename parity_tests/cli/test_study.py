import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import pytest

from rparity.cli import main

GAMM = [
    *("study", "gamm-simulation", "--pairs", "150", "--prevalence", "0.4", "--replicates", "12"),
    *("--method", "default", "--method", "dpql-ml", "--method", "bayes-hc=1"),
]
TASKS = 25


def contents(folder):
    files = [path for path in Path(folder).iterdir() if path.suffix in (".csv", ".png", ".html")]
    return {path.name: path.read_bytes() for path in files}


def saved_tasks(folder):
    address = f"{(folder / 'checkpoint.sqlite').as_uri()}?mode=rw"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(address, uri=True)) as file:
        return file.execute("SELECT count(*) FROM results").fetchone()[0]
    return 0


@pytest.fixture(scope="module")
def left_alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("left-alone")
    assert main([*GAMM, "--jobs", "1", "--out", str(folder)]) == 0
    return folder


def test_the_gamm_simulation_writes_tables_a_figure_and_a_report(left_alone):
    files = contents(left_alone)
    tables = ["accuracy", "fits", "coefficient", "variance", "curves", "pointwise", "replicates"]
    assert set(files) == {*(f"{name}.csv" for name in tables), "curves-0.4.png", "report.html"}
    assert files["curves-0.4.png"].startswith(b"\x89PNG")
    assert b"data:image/svg+xml" in files["report.html"]
    fits = pd.read_csv(left_alone / "fits.csv", index_col="method")
    assert fits["replicates"].to_dict() == {"default": 12, "dpql-ml": 12, "bayes-hc": 1}


def test_a_study_killed_on_two_workers_and_resumed_on_one_is_the_same(left_alone, tmp_path, capsys):
    command = [sys.executable, "-m", "rparity", *GAMM, "--jobs", "2", "--out", str(tmp_path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while saved_tasks(tmp_path) < TASKS // 3:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
        process.communicate(timeout=120)  # The pipe closes only once the workers have gone too.
    saved = saved_tasks(tmp_path)
    assert TASKS // 3 <= saved < TASKS
    assert main([*GAMM, "--jobs", "1", "--out", str(tmp_path)]) == 0
    assert f"{saved} of {TASKS} tasks are already in" in capsys.readouterr().err
    assert contents(tmp_path) == contents(left_alone)


def test_a_dask_cluster_gives_the_same_study(left_alone, tmp_path):
    from distributed import Client, LocalCluster, get_task_stream

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster,
        Client(cluster) as client,
        get_task_stream(client) as stream,
    ):
        assert main([*GAMM, "--dask", cluster.scheduler_address, "--out", str(tmp_path)]) == 0
    assert len(stream.data) == TASKS
    assert contents(tmp_path) == contents(left_alone)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--seed", "1"], "--seed 0 rather than --seed 1"),
        (["--pairs", "151"], "--pairs 150 rather than --pairs 151"),
        (["--variance", "1"], "--variance 0.75 rather than --variance 1.0"),
        (["--prevalence", "0.2"], "--prevalence 0.4 rather than --prevalence 0.2 --prevalence 0.4"),
        (["--profile-default-only"], "profile_all=true rather than profile_all=false"),
    ],
)
def test_resuming_with_other_settings_is_refused(left_alone, capsys, change, message):
    before = contents(left_alone)
    assert main([*GAMM, *change, "--out", str(left_alone)]) == 2
    assert message in capsys.readouterr().err
    assert contents(left_alone) == before


def test_the_mixture_simulation_writes_the_papers_tables(tmp_path, capsys):
    small = "--design B --size 500 --samples 2 --repetitions 1 --calibration-size 500"
    options = [*small.split(), "--scenario", "truncated", "--jobs", "1", "--out", str(tmp_path)]
    assert main(["study", "mixture-simulation", *options]) == 0
    assert "Samples whose true order was chosen" in capsys.readouterr().out
    votes = pd.read_csv(tmp_path / "votes.csv")
    assert votes.filter(regex=r"^k\d").sum(axis=1).tolist() == [2, 2, 2]
    table = pd.read_csv(tmp_path / "calibration.csv")
    assert table["population"].unique().tolist() == [2000, 10_000, float("inf")]
    assert table["intervals"].tolist() == [12] * 42
    assert {"designs.png", "orders.png", "report.html"} < set(contents(tmp_path))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gamm-simulation --method pql", "no method 'pql'; choose from default, laplace"),
        ("gamm-simulation --method laplace=many", "'laplace=many'"),
        ("gamm-simulation --method laplace=0", "Cannot use laplace=0"),
        ("gamm-simulation --prevalence 5", "--prevalence 5.0 is not a share"),
        ("gamm-simulation --variance nan", "--variance nan"),
        ("gamm-simulation --pairs 3", "--pairs 3;"),
        ("mixture-simulation --design F", "no design 'F'"),
        ("mixture-simulation --size 10", "--size 10;"),
        ("mixture-simulation --samples 1", "--samples 1;"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, capsys, arguments, message):
    assert main(["study", *arguments.split(), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
