from pathlib import Path

import pandas as pd
import pytest

from rparity.cases import Case, find_cases, load_case
from rparity.cli import main


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("version = 1", "", "would have version = 1"),
        ("version = 1", 'version = "1"', "version = 1, not '1'"),
        ("version = 1", "version = 2", "upgrade rparity"),
        ("version = 1", "version = ", "not UTF-8 TOML"),
        ('kind = "line"', "", "lacks 'kind'"),
        ('kind = "line"', 'kind = "os.path"', "The kind 'os.path' is unknown"),
        ("covers", "cover", "unknown key 'cover'"),
        ('["straight line"]', "[1]", "covers = [1]; give a list of text"),
        ("[data]", 'pace = "fast"\n[data]', "pace = 'fast'"),
        ("[data]", "time_limit = 0\n[data]", "time_limit = 0"),
        ("line.csv", "absent.csv", "absent.csv"),
        ('line.csv"', 'line.csv"\nfactors = ["h"]', "'h'"),
        ("", "", "no golden file"),
    ],
)
def test_a_bad_case_gets_one_sentence(write_case, capsys, right, wrong, words):
    path = write_case("bad")
    path.write_text(path.read_text().replace(right, wrong))
    assert main(["audit", str(path)]) == 2
    printed = capsys.readouterr()
    assert words in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_a_case_saved_by_a_windows_editor_is_the_same_case(write_case):
    path = write_case("plain")
    hashes = load_case(path).hashes
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_case(path).hashes == hashes


def test_a_column_that_the_model_does_not_use_is_neither_checked_nor_hashed(write_case, line_table):
    path = write_case("plain")
    path.write_text(path.read_text() + '[model]\nformula = "y ~ x"\n')
    hashes = load_case(path).hashes
    line_table.assign(g=[*range(29), "stray"]).to_csv("line.csv", index=False)
    assert load_case(path).hashes == hashes


def test_the_data_hash_sees_values_names_and_the_order_of_levels(line_table):
    def data_hash(table):
        return Case("a", "line", table).hashes["data"]

    levels = sorted(set(line_table.g))
    assert data_hash(line_table.astype({"g": "category"})) == data_hash(line_table)
    others = [
        line_table,
        line_table[::-1],
        line_table.rename(columns={"x": "z"}),
        line_table.assign(g=pd.Categorical(line_table.g, levels[::-1])),
    ]
    assert len(set(map(data_hash, others))) == len(others)


def test_cases_are_found_once_and_their_names_are_unique(write_case, capsys):
    first, second = write_case("a"), write_case("b")
    assert find_cases(["cases", first]) == [first, second]
    Path("a.toml").write_text(first.read_text())
    assert main(["audit", "cases", "a.toml"]) == 2
    assert "2 cases are named 'a'" in capsys.readouterr().err


def test_a_misspelt_bundled_case_suggests_the_right_one(capsys):
    name = find_cases()[0].stem
    assert find_cases([name]) == find_cases()[:1]
    assert main(["audit", f"x{name}"]) == 2
    assert f"did you mean '{name}'?" in capsys.readouterr().err
