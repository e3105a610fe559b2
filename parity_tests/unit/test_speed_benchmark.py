"""The benchmark runs, and calls a target met only when it is. Nothing here depends on a time."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def racing(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("benchmarks.speed.racing")


@pytest.mark.parametrize(
    ("changes", "ratio", "verdict"),
    [
        ({}, "3 (GPBoost)", "met"),
        ({"seconds": 1.9}, "1.9 (GPBoost)", "**missed**"),
        ({"answer": {"Log-likelihood": -9.9}}, "3 (GPBoost)", "**missed**: a worse fit"),
        ({"finished": False}, "over 3 (GPBoost)", "met"),
        ({"seconds": 1.5, "finished": False}, "over 1.5 (GPBoost)", "undecided"),
        (None, "10 (lme4)", "undecided"),
    ],
)
def test_a_target_is_judged_against_every_peer(racing, changes, ratio, verdict):
    race = importlib.import_module("benchmarks.speed.races").RACES["slopes-gaussian"]
    ours, *others, gpboost = race.contestants
    answer = {"Log-likelihood": -10.0}
    timings = {ours: racing.Timing(1, answer)} | dict.fromkeys(others, racing.Timing(10, answer))
    if changes is not None:
        timings[gpboost] = racing.Timing(**{"seconds": 3} | changes)
    row = racing.judge(racing.Outcome(race, 0, timings, {}, {}), race.targets[0])
    assert (row["One thread"], row["Verdict"]) == (ratio, verdict)


def test_a_run_times_our_fit_and_names_a_missing_peer(tmp_path):
    options = ["--scale=0.05", "--cores=1", "--skip", "GPBoost", "--rscript", tmp_path / "none"]
    command = [sys.executable, "-m", "benchmarks.speed", "intercepts-gaussian", *options]
    report = subprocess.check_output(
        [*command, "--out", tmp_path / "speed.md"], cwd=ROOT, text=True
    )
    assert report == (tmp_path / "speed.md").read_text()
    assert "| Log-likelihood |" in report
    assert "lme4 is not installed: run `micromamba create" in report
    assert "| not timed |" in report
