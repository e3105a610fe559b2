import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyimpl
from pyimpl.mixture.criteria import FLIC_NOTE
from rparity.cli import main

VALUES = pyimpl.NormalMixture([0.3, 0.7], [2000, 3400], [300, 400]).rvs(400, 1).round()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"grams": VALUES, "n": 2}).to_csv("births.csv", index=False)

    def run(*options, file="births.csv", column="grams"):
        status = main(["mixture", file, "--column", column, "--max-components", "3", *options])
        return status, *capsys.readouterr()

    return run


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_it_prints_the_summary(run):
    status, out, _ = run()
    assert status == 0
    assert pyimpl.select_mixture(pd.Series(VALUES, name="grams"), 3).summary() in out
    assert FLIC_NOTE in out


def test_json_holds_every_part(run):
    parts = ["--bootstrap", "19", "--samples", "4", "--pool-all", "--competitors"]
    status, out, _ = run("--json", "--bounds", "500", "inf", *parts)
    answer = strict_json(out)
    fit = pyimpl.fit_mixture(VALUES, 2, bounds=(500, None))
    assert (status, answer["k"], answer["k_by_bootstrap"], answer["bounds"]) == (
        0,
        2,
        2,
        [500, None],
    )
    assert [row["mean"] for row in answer["components"]] == list(fit.means)
    assert sum(row["flic"] for row in answer["votes"]) == 4
    assert {row["k"] for row in answer["pooled"]} == {1, 2, 3}
    assert answer["contaminated"]["proportions"]["lower"] > 0.1


def test_counts_and_a_given_order(run):
    answer = strict_json(run("--json", "--weights", "n", "--components", "1")[1])
    assert (answer["k"], answer["n"]) == (1, 800)
    assert answer["components"][0]["sd"] == pytest.approx(VALUES.std())


def test_files_are_written(run):
    assert run("--out", "report", "--save", "births.fit", "--competitors")[0] == 0
    assert "Contaminated normal" in Path("report/report.html").read_text(encoding="utf-8")
    written = pd.read_csv("report/components.csv")
    np.testing.assert_allclose(written["mean"], pyimpl.load("births.fit").best.means)


def test_a_fit_that_cannot_be_saved_leaves_the_earlier_report(run):
    run("--out", "report")
    before = {path: path.read_bytes() for path in Path("report").iterdir()}
    assert run("--out", "report", "--components", "1", "--save", "births.csv/fit")[0] == 2
    assert {path: path.read_bytes() for path in Path("report").iterdir()} == before


def test_a_given_order_is_saved_alone(run):
    run("--components", "1", "--save", "births.fit")
    assert pyimpl.load("births.fit").means == pytest.approx([VALUES.mean()])


def test_an_earlier_run_s_files_are_named_and_kept(run):
    assert run("--out", "report", "--samples", "2")[2] == ""
    rows = Path("report/reproduce/mixture.csv.gz")
    rows.parent.mkdir()
    rows.touch()
    Path("report/audit.json").touch()
    Path("report/mine.csv").touch()
    status, _, error = run("--out", "report")
    assert status == 0
    assert "describe: audit.json, pooled.csv, reproduce, votes.csv. " in error
    assert "rows of data" in error
    assert rows.exists()


def test_a_code_for_unknown_stops_the_fit_until_it_is_declared(run):
    pd.DataFrame({"grams": [*VALUES, 9999, 9999]}).to_csv("coded.csv", index=False)
    status, _, error = run(file="coded.csv")
    assert status == 2
    assert "--missing 9999" in error
    clean, declared = run("--json"), run("--json", "--missing", "9999", file="coded.csv")
    assert strict_json(declared[1])["components"] == strict_json(clean[1])["components"]
    assert strict_json(run("--json", "--keep-outliers", file="coded.csv")[1])["n"] == 402


@pytest.mark.parametrize(
    ("options", "where", "quoted"),
    [
        ([], {"column": "gram"}, "gram"),
        ([], {"file": "empty.csv"}, "empty.csv"),
        (["--bounds", "5500", "500"], {}, "5500"),
        (["--components", "5"], {}, "5"),
        (["--pool-all"], {}, "--samples"),
        (["--reference", "grams=3000"], {}, "--reference has no use"),
        (["--max-components", "31"], {}, "Cannot use --max-components 31;"),
        (["--include-data", "--out", "report"], {}, "--against-r"),
        (["--save", "births.csv"], {}, "overwrite"),
    ],
)
def test_bad_input_gets_one_line(run, options, where, quoted):
    Path("empty.csv").touch()
    status, out, error = run(*options, **where)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert quoted in error


@pytest.mark.parametrize(
    "options",
    [["--seed", "-17"], ["--seed", "1.7"], ["--bounds", "0", "5kg"], ["--criterion", "dic"]],
)
def test_an_option_s_bad_value_is_quoted_once(run, options):
    status, _, error = run(*options)
    assert (status, error.count(options[-1])) == (2, 1)


def test_a_report_takes_letters_that_matplotlib_s_font_lacks(run, recwarn):
    pd.DataFrame({"体重": VALUES}).to_csv("births.csv", index=False)
    assert run("--out", "report", column="体重")[0] == 0
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_a_fit_with_no_maximum_has_its_own_status(run):
    pd.DataFrame({"x": np.random.default_rng(8).beta(0.5, 3, 500)}).to_csv("j.csv", index=False)
    assert run("--bounds", "0", "inf", "--components", "1", file="j.csv", column="x")[0] == 4


@pytest.mark.live
def test_against_r(run):
    status, out, _ = run("--against-r", "--competitors", "--max-components", "2", "--json")
    cases = strict_json(out)["audit"]["cases"]
    assert status == 0
    assert [(c["name"], c["verdict"]) for c in cases] == [
        ("mixture", "agree"),
        ("contaminated", "agree"),
    ]


def test_json_keeps_rows_apart_from_the_observations_that_they_count(run):
    pd.DataFrame({"grams": [*VALUES, np.nan], "n": 3}).to_csv("births.csv", index=False)
    answer = strict_json(run("--weights", "n", "--json")[1])
    assert (answer["rows"]["dropped"], sum(answer["dropped"].values())) == ({}, 3)
