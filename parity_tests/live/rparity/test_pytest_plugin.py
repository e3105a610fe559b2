"""The plugin, as a user's own project meets it."""

import json
from pathlib import Path

import pytest

from rparity.cli import main

pytestmark = pytest.mark.live


@pytest.fixture
def run(write_case, capsys):
    """Runs pytest in this process, where the toy kind is known.

    Not through pytester, which unloads modules afterwards: NumPy's cannot be loaded twice.
    """
    Path("pytest.ini").write_text("[pytest]\nrparity_cases = cases\n")

    def run(*options):
        capsys.readouterr()
        status = pytest.main(["--import-mode=importlib", "-p", "no:unraisableexception", *options])
        return pytest.RunResult(status, capsys.readouterr().out.splitlines(), [], 0)

    return run


def test_case_files_are_tests_and_the_pace_decides_which_go_live(run, write_case):
    write_case("brisk", head='pace = "quick"')
    write_case("short", "stop early")
    run().assert_outcomes(failed=2)
    assert main(["record", "cases"]) == 0
    run().assert_outcomes(passed=2)
    run("--rparity-live=routine", "-m", "live").assert_outcomes(passed=2, deselected=2)

    result = run("--rparity-live=quick", "--rparity-strict", "--rparity-out=out")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*optimum: coefficients*explained by short-of-the-line*"])
    cases = json.loads(Path("out/audit.json").read_text())["cases"]
    assert [(case["name"], case["r"]["live"]) for case in cases] == [
        ("brisk", True),
        ("short", False),
    ]


def test_a_failed_reference_fails_the_test(run, write_case):
    write_case("broken", "missing")
    result = run("--rparity-live=routine", "-m", "live")
    result.assert_outcomes(failed=1, deselected=1)
    result.stdout.fnmatch_lines(["*reference-failed*notInstalledAnywhere*"])


def test_a_skipped_live_test_is_an_error_only_in_ci(run, monkeypatch):
    Path("test_skips.py").write_text(
        "import pytest\n"
        "@pytest.mark.live\n@pytest.mark.skip\ndef test_marked(): pass\n"
        "def test_with_r(r_session): pytest.skip()\n"
        "def test_unrelated(): pytest.skip()\n"
    )
    monkeypatch.delenv("CI", raising=False)
    run().assert_outcomes(skipped=3)
    monkeypatch.setenv("CI", "true")
    run().assert_outcomes(skipped=1, failed=1, errors=1)


def test_the_assert_parity_fixture_keeps_its_golden_file_beside_the_test(run):
    Path("mean.R").write_text("average <- function(data) list(mean = mean(data$x))")
    Path("test_mean.py").write_text(
        "import pandas as pd\n"
        "def test_mean(assert_parity):\n"
        "    assert_parity(lambda data: {'mean': data.x.mean()}, 'mean.R', 'average',\n"
        "                  pd.read_csv('line.csv'), tolerances={'mean': 'objective'})\n"
    )
    run().assert_outcomes(failed=1)
    run("--rparity-record").assert_outcomes(passed=1)
    run("--rparity-out=out").assert_outcomes(passed=1)
    assert Path("golden/test_mean-test_mean.json").exists()
    assert "test_mean-test_mean" in Path("out/report.html").read_text()


def test_each_call_and_each_class_has_a_golden_file_of_its_own(run):
    Path("mean.R").write_text("average <- function(data) list(mean = mean(data$x))")
    Path("test_means.py").write_text(
        "import pandas as pd\n"
        "class TestA:\n"
        "    def test_it(self, assert_parity):\n"
        "        for x in (1.0, 2.0):\n"
        "            assert_parity(lambda data: {'mean': x}, 'mean.R', 'average',\n"
        "                          pd.DataFrame({'x': [x]}), tolerances={'mean': 'objective'})\n"
        "class TestB(TestA): pass\n"
    )
    run("--rparity-record").assert_outcomes(passed=2)
    run().assert_outcomes(passed=2)
    assert len(list(Path("golden").iterdir())) == 4


def test_parameters_that_differ_only_in_punctuation_have_a_golden_file_each(run):
    Path("mean.R").write_text("average <- function(data) list(mean = mean(data$x))")
    Path("test_means.py").write_text(
        "import pandas as pd, pytest\n"
        "@pytest.mark.parametrize('query', ['x > 5', 'x < 5'])\n"
        "def test_it(assert_parity, query):\n"
        "    rows = pd.read_csv('line.csv').query(query)\n"
        "    assert_parity(lambda data: {'mean': data.x.mean()}, 'mean.R', 'average',\n"
        "                  rows, tolerances={'mean': 'objective'})\n"
    )
    run("--rparity-record").assert_outcomes(passed=2)
    run().assert_outcomes(passed=2)


def test_a_project_file_among_the_cases_is_no_case(run):
    Path("cases/pyproject.toml").write_text("[project]")
    run().assert_outcomes()
