"""`rparity record` and `rparity audit`, end to end against real R."""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pytest

from rbridge import managed
from rparity.cases import comparison_for
from rparity.cli import main

pytestmark = pytest.mark.live


def verdicts(folder="out"):
    cases = json.loads(Path(folder, "audit.json").read_text())["cases"]
    return {case["name"]: case["verdict"] for case in cases}


@pytest.fixture
def recorded(write_case, capsys):
    write_case("plain")
    write_case("short", "stop early")
    assert main(["record", "cases"]) == 0
    capsys.readouterr()


def plant(monkeypatch, part, factor):
    line = comparison_for("line")
    right = line.fit
    monkeypatch.setattr(line, "fit", lambda case: right(case) | {part: right(case)[part] * factor})


def test_a_recorded_audit_needs_no_r(recorded, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("RPARITY_HOME", str(tmp_path / "no-r"))
    assert main(["audit", "cases", "--out", "out"]) == 0
    assert verdicts() == {"plain": "agree", "short": "explained"}
    assert "2 cases: 1 agree, 1 explained." in capsys.readouterr().out
    assert not (tmp_path / "no-r").exists()


def test_the_validation_record_says_what_ran_and_is_strict_json(recorded, monkeypatch):
    plant(monkeypatch, "errors", float("nan"))
    assert main(["audit", "cases", "--out", "out"]) == 1
    record = json.loads(Path("out/audit.json").read_text(), parse_constant=pytest.fail)
    assert record["coverage"] == {"straight line": ["plain", "short"]}
    assert {"code", "cases", "data", "tolerances"} <= set(record["hashes"])
    assert record["versions"]["numpy"] == np.__version__
    case = record["cases"][0]
    assert (case["seeds"], case["r"]["versions"]["R"]) == ({"R": 7}, "4.3.3")
    assert case["quantities"][-1]["python"] == ["nan", "nan"]


def test_rows_that_were_asked_for_need_a_folder(capsys):
    assert main(["audit", "mixture-nile", "--include-data"]) == 2
    assert "add --out" in capsys.readouterr().err


def test_strict_accepts_only_agree(recorded):
    assert main(["audit", "cases/plain.toml", "--strict"]) == 0
    assert main(["audit", "cases", "--strict", "--out", "out"]) == 1
    assert ET.parse("out/junit.xml").find("testsuite").get("failures") == "1"


def test_a_fault_cannot_hide_behind_an_explanation(recorded, monkeypatch, capsys):
    plant(monkeypatch, "errors", 1.01)
    assert main(["audit", "cases", "--json"]) == 1
    cases = json.loads(capsys.readouterr().out)["cases"]
    assert [(case["verdict"], case["first_layer"]) for case in cases] == [
        ("differ", "inference")
    ] * 2


def test_an_exception_in_python_is_a_difference(recorded, monkeypatch, capsys):
    monkeypatch.setattr(comparison_for("line"), "fit", lambda case: 1 / 0)
    assert main(["audit", "cases", "--out", "out"]) == 1
    assert capsys.readouterr().out.count("Python stopped: ZeroDivisionError") == 2


def test_the_other_cases_outlive_a_crash_a_hang_and_a_missing_package(write_case, capsys):
    write_case("1-crash", "crash")
    write_case("2-hang", "hang", head="time_limit = 0.5")
    write_case("3-missing", "missing")
    write_case("4-fine")
    assert main(["audit", "cases", "--live", "--jobs", "1", "--out", "out"]) == 3
    assert list(verdicts().values()) == ["reference-failed"] * 3 + ["agree"]
    printed = capsys.readouterr().out
    for cause in ("R ended before it answered", "limit of 0.5 seconds", "'notInstalledAnywhere'"):
        assert cause in printed
    assert ET.parse("out/junit.xml").find("testsuite").get("errors") == "3"


def test_cases_run_in_several_r_processes_at_once(write_case):
    for name in ("one", "other"):
        write_case(name, "meet", head="time_limit = 60")
    assert main(["audit", "cases", "--live", "--jobs", "2"]) == 0


def test_the_case_that_took_longest_is_asked_first(recorded, capsys):
    golden = json.loads(Path("golden/short.json").read_text())
    golden["r"]["seconds"] = 1000
    Path("golden/short.json").write_text(json.dumps(golden))
    assert main(["record", "cases", "--jobs", "1"]) == 0
    assert capsys.readouterr().out == "short: unchanged\nplain: unchanged\n"


def test_a_long_case_meets_r_only_by_name(write_case, capsys):
    path = str(write_case("hours", head='pace = "long"'))
    assert main(["record", "cases"]) == 0
    assert not Path("golden").exists()
    assert main(["record", path]) == 0
    for cases, live in (("cases", False), (path, True)):
        capsys.readouterr()
        assert main(["audit", cases, "--live", "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["cases"][0]["r"]["live"] is live


def test_a_golden_file_goes_stale_with_its_values_not_its_layout(
    recorded, write_case, line_table, capsys
):
    line_table.to_csv("line.csv", index=False, lineterminator="\r\n", float_format="%.8f")
    write_case("plain", head='title = "Renamed"  # with a comment')
    assert main(["audit", "cases"]) == 0
    write_case("plain", "warn")
    assert main(["audit", "cases"]) == 2
    assert "stale: the case changed" in capsys.readouterr().err
    line_table.assign(y=line_table.y + 1e-9).to_csv("line.csv", index=False)
    assert main(["audit", "cases/short.toml"]) == 2
    assert "stale: the data changed" in capsys.readouterr().err


def test_record_shows_what_changes_and_touches_nothing_else(recorded, write_case, capsys):
    goldens = {path: path.read_bytes() for path in Path("golden").iterdir()}
    write_case("plain", "stop early")
    assert main(["record", "cases", "--dry-run"]) == 0
    printed = capsys.readouterr().out
    assert "record.coefficients: 2 values, moved by up to 0.2" in printed
    assert "short: unchanged" in printed
    write_case("plain", "crash")
    assert main(["record", "cases"]) == 3
    assert {path: path.read_bytes() for path in Path("golden").iterdir()} == goldens


def test_record_replaces_a_damaged_golden_file_but_not_a_newer_one(recorded, capsys):
    Path("golden/plain.json").write_text("<<<<<<< HEAD")
    assert main(["audit", "cases"]) == 2
    assert main(["record", "cases"]) == main(["audit", "cases"]) == 0
    Path("golden/plain.json").write_text('{"version": 2}')
    assert main(["record", "cases"]) == 2
    assert "upgrade rparity" in capsys.readouterr().err
    assert Path("golden/plain.json").read_text() == '{"version": 2}'


def test_a_known_difference_that_no_longer_applies_is_reported(write_case, capsys):
    write_case("short", "fine")
    assert main(["audit", "cases", "--live"]) == 0
    assert "short-of-the-line no longer applies" in capsys.readouterr().out


def test_the_gate_catches_what_a_fresh_golden_file_would_hide(recorded, line_table, capsys):
    assert main(["audit", "cases", "--out", "old"]) == 0
    gate = ["audit", "cases", "--baseline", "old/audit.json"]
    assert main(gate) == 0
    assert "Nothing has moved" in capsys.readouterr().out
    line_table.assign(y=line_table.y + 0.1).to_csv("line.csv", index=False)
    assert main(["record", "cases"]) == main(["audit", "cases"]) == 0
    assert main([*gate, "--out", "new"]) == 1
    assert "`plain`: `coefficients` moved at `(Intercept)`" in Path("new/changes.md").read_text()
    assert main([*gate, "--out", "old"]) == 2


def test_no_output_holds_a_row_or_a_label(recorded, line_table):
    assert main(["audit", "cases", "--live", "--out", "out"]) == 0
    written = [*Path("out").iterdir(), *Path("golden").iterdir()]
    assert len(written) == 5
    text = "".join(path.read_text() for path in written)
    assert [value for value in line_table.to_numpy().flat if str(value) in text] == []


def test_the_report_is_offline_and_keeps_text_as_text(write_case):
    write_case("loud", "warn", head='title = "<script>alert(1)</script>"')
    assert main(["audit", "cases", "--live", "--out", "out"]) == 0
    page = Path("out/report.html").read_text()
    assert "a &lt;b&gt;warning&lt;/b&gt; from R" in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "://" not in page
    assert page.count('src="data:image/svg+xml') == 1


def test_the_script_reproduces_the_reference_without_python(recorded, line_table):
    assert main(["audit", "cases", "--out", "out", "--include-data"]) == 0
    script, rows = "out/reproduce/plain.R", "out/reproduce/plain.csv.gz"
    assert line_table.g[0] in gzip.decompress(Path(rows).read_bytes()).decode()
    command = [managed.location() / "bin" / "Rscript", script, rows]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    record = json.loads(Path("golden/plain.json").read_text())["record"]
    assert f"{record['squares']:.10g}" in printed
    assert f"int {record['groups']}" in printed


def test_help_and_the_plugin_import_nothing_heavy():
    code = (
        "import sys, rparity.cli, rparity.pytest_plugin; rparity.cli.main(['--help']);"
        "sys.exit(' '.join({'numpy', 'pandas', 'rich', 'jinja2'} & set(sys.modules)) or None)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (0, "")
