from pathlib import Path

import pandas as pd
import pytest

from pyimpl.errors import DataError
from pyimpl.studies.twins import read_nchs, simulate_cohort
from rparity.cli import main

BIRTHS = simulate_cohort(300)[["pair", "second", "birthweight", "died"]]
# Positions and codes as the NCHS documents them, written out apart from the reader's layout.
LIVE_TWIN = {1: "1", 7: "2", 8: "000012", 22: "0", 24: "1", 102: "37", 105: "1", 106: "2500"}
LIVE_TWIN |= {124: "1", 170: "2", 228: "   "}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BIRTHS.to_csv("births.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(*arguments, status):
        found = main(["study", "twins", "--jobs", "1", *arguments])
        output = capsys.readouterr()
        assert found == status, output.err
        return output.out + output.err

    return run


def write_nchs(*changes, ending="\n", width=260):
    lines = []
    for change in changes:
        line = ["0"] * 260
        for position, text in (LIVE_TWIN | change).items():
            line[position - 1 : position - 1 + len(text)] = text
        lines.append("".join(line)[:width] + ending)
    Path("nchs.dat").write_bytes("".join(lines).encode())
    return "nchs.dat"


def test_without_data_it_writes_a_simulated_study(run):
    assert "simulated" in run("--pairs", "15000", status=0)
    assert pd.read_csv("twins/deaths.csv")["pairs"].sum() == 15000
    assert {path.stem for path in Path("twins").glob("*.png")} == {"curves", "odds_ratios"}
    assert "first heavier 15 to &lt;25%" in Path("twins/report.html").read_text(encoding="utf-8")


def test_a_mapped_file_gives_the_same_estimates_and_failed_strata_set_the_status(run):
    assert "Failed: " in run("births.csv", "--out", "plain", status=4)
    theirs = BIRTHS.rename(columns={"pair": "Set", "died": "Died"}).assign(
        second=BIRTHS["second"].add(1).fillna(9), remark=[*range(len(BIRTHS) - 1), "twins!"]
    )
    theirs.to_csv("theirs.csv", sep=";", decimal=",", index=False)
    mapping = ["--column", "pair=Set", "--column", "second=second == 2", "--missing", "second=9"]
    run("theirs.csv", *mapping, "--out", "mapped", status=4)
    for name in ("exclusions.csv", "estimates.csv"):
        assert Path("mapped", name).read_bytes() == Path("plain", name).read_bytes()
    assert "was started with cohort" in run("--pairs", "200", "--out", "plain", status=2)


def test_a_missing_role_names_the_option_that_maps_it(run):
    BIRTHS.rename(columns={"pair": "set"}).to_csv("theirs.csv", index=False)
    assert "pair=COLUMN (after --column" in run("theirs.csv", status=2)


def test_the_data_are_never_overwritten(run):
    before = Path("births.csv").rename("cohort.csv").read_bytes()
    assert "would overwrite" in run("cohort.csv", "--where", "pair < 9", "--out", ".", status=2)
    assert Path("cohort.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["births.csv", "--column", "died"], "ROLE=SOURCE"),
        (["births.csv", "--column", "died=a", "--column", "died=b"], "twice"),
        (["births.csv", "--column", "died=dead"], "no column 'dead'"),
        (["births.csv", "--death-within", "7"], "needs --nchs"),
        (["births.csv", "--reference", "died=1"], "no use here"),
        (["births.csv", "--nchs"], "Line 1 has 'p' at position 1, which is no code for outcome"),
        (["births.csv", "--nchs", "--missing", "9"], "--missing needs a table"),
        (["--where", "male == 1"], "--where needs a table"),
        (["--nchs"], "give the file"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(run, arguments, message):
    assert message in run(*arguments, status=2)
    assert not Path("twins").exists()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_nchs_codes_are_decoded(ending):
    second = {1: "3", 24: "2", 105: "2", 106: "0712", 124: "4", 170: "1"}
    unknown = {22: "2", 24: "0", 102: "99", 106: "9999", 124: "5", 170: "9"}
    births = read_nchs(write_nchs({}, second, unknown, ending=ending)).astype(float)
    roles = ["second", "birthweight", "gestation", "male", "breech", "caesarean", "died", "matched"]
    assert births[roles].fillna(-1).to_numpy().tolist() == [
        [0, 2500, 37, 1, 0, 0, 0, 1],
        [1, 712, 37, 0, 1, 1, 1, 1],
        [-1, -1, -1, 1, -1, -1, 0, 0],
    ]
    assert births["pair"].value_counts().tolist() == [2]


def test_an_age_limit_chooses_the_infant_deaths():
    records = ({}, {1: "3"}, {1: "2", 228: "006"}, {1: "2", 228: "007"})
    assert read_nchs(write_nchs(*records))["died"].tolist() == [False, True, True, True]
    assert read_nchs("nchs.dat", 7)["died"].tolist() == [False, True, True, False]
    with pytest.raises(DataError, match=r"Line 3 .* only the 1995–2000 file"):
        read_nchs(write_nchs(*records, width=200), 7)


@pytest.mark.parametrize(
    ("change", "message"),
    [({105: "3"}, "'3' at position 105"), ({106: "25 0"}, "106–109"), ({102: "61"}, "gestation")],
)
def test_an_unknown_nchs_code_is_refused(change, message):
    with pytest.raises(DataError, match=f"Line 2 .*{message}"):
        read_nchs(write_nchs({}, change))


def test_the_nchs_report_says_that_the_layout_is_untried(run):
    path = write_nchs({}, {24: "2", 1: "3"}, {8: "000013", 22: "1"})
    run(path, "--nchs", status=4)
    assert "not been tried on the real file" in Path("twins/report.html").read_text("utf-8")
    assert pd.read_csv("twins/exclusions.csv")["births_left"].tolist() == [3, 3, 3] + [2] * 6


def test_a_table_that_only_an_earlier_run_wrote_is_named(run):
    Path("twins").mkdir()
    Path("twins/within_between.csv").touch()
    assert "does not describe: within_between.csv" in run("births.csv", status=4)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("outcome %in% c('fetal death', 'infant death')", "missing in 1 rows, where %in% would"),
        ("outcome == 'stillborn'", "outcome is never 'stillborn'"),
    ],
)
def test_a_map_that_would_miscount_the_deaths_is_refused(run, condition, message):
    outcomes = ["fetal death", "infant death", None, *["alive"] * (len(BIRTHS) - 3)]
    BIRTHS.assign(outcome=outcomes).to_csv("births.csv", index=False)
    assert message in run("births.csv", "--column", f"died={condition}", status=2)
