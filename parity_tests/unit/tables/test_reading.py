import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

from pyimpl.errors import InputError
from rparity.tables import ReadOptions, load_rows, read_table

SAMPLES = Path(__file__).with_name("samples")
CLEAN = "pair,sex,poids né,age\n1,male,3260,27.5\n1,female,,0.1\n2,male,980,1234.25\n"
VALUES = {
    "pair": [1, 1, 2],
    "sex": ["male", "female", "male"],
    "poids né": [3260, None, 980],
    "age": [27.5, 0.1, 1234.25],
}
PLAIN = pd.DataFrame(VALUES).rename(columns={"poids né": "weight"})


def values(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.fixture
def save(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Twins, 1995\n\n" + CLEAN,
    "padded title": "Twins,,,\n,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces round quotes": CLEAN.replace("female", ' "female" '),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "thousands": CLEAN.replace("3260", '"3,260"').replace("1234", "1\u202f234"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "R's row names": "".join(
        f"{number};" * (number > 0) + line
        for number, line in enumerate(CLEAN.replace(",", ";").splitlines(keepends=True))
    ),
}


@pytest.mark.parametrize("columns", [None, list(VALUES)], ids=["all", "named"])
@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(save, text, columns):
    assert values(read_table(save(text), columns=columns)) == VALUES


WRITERS = {
    "csv.gz": lambda path: PLAIN.to_csv(path, index=False),
    "tsv.zip": lambda path: PLAIN.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda path: PLAIN.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda path: PLAIN.set_index("pair").to_parquet(path),
    "dta": lambda path: PLAIN.astype({"age": "float32"}).to_stata(path, write_index=False),
    "xpt": lambda path: pyreadstat.write_xport(PLAIN, str(path)),
    "rds": lambda path: rdata.write_rds(path, PLAIN.astype({"sex": "category"})),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_values_and_says_when_it_is_damaged(tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    WRITERS[suffix](path)
    assert values(read_table(path)) == values(PLAIN)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="cannot be read"):
        read_table(path)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("births.*")), ids=lambda path: path.suffix)
def test_files_that_other_programs_wrote(path):
    """By xlwt, pyxlsbwriter, odfpy, PyArrow, ReadStat, and R's saveRDS on a tibble."""
    assert values(read_table(path)) == values(PLAIN)


def test_a_zip_must_hold_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
        archive.writestr("__MACOSX/._data.csv", "")
    assert values(read_table(tmp_path / "data.zip")) == VALUES
    with zipfile.ZipFile(tmp_path / "data.zip", "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(tmp_path / "data.zip")


def test_a_quoted_cell_may_hold_separators_and_line_ends(save):
    table = read_table(save('a,note,b\n1,"x,\r\n\r\ny",2\n"","",""\n3,z,4\n'))
    assert values(table) == {"a": [1, 3], "note": ["x,\n\ny", "z"], "b": [2, 4]}
    assert table.index.tolist() == [2, 4]


def test_a_trailing_separator_in_some_rows_shifts_nothing(save):
    for text in ("a,b\n1,2,,\n3,4\n", "a,b\n1,2\n3,4,,\n"):
        assert values(read_table(save(text))) == {"a": [1, 3], "b": [2, 4]}
        assert values(read_table(save(text), columns=["b"])) == {"b": [2, 4]}


def test_long_integers_and_truths_survive_a_missing_value(save):
    table = read_table(save("a,b,c\n9007199254740993,TRUE,1\n,,1\n2,false,1\n"), columns=["a", "b"])
    assert values(table) == {"a": [9007199254740993, None, 2], "b": [True, None, False]}


def test_a_single_column_keeps_its_decimal_commas(save):
    assert values(read_table(save("kg\n3,26\n2,5\n"))) == {"kg": [3.26, 2.5]}


def test_r_s_write_table_needs_no_option(save):
    path = save('"y" "birth place"\n"1" 0.5 "New York"\n"2" NA "Leeds"\n')
    table = read_table(path, columns=["y", "birth place"])
    assert values(table) == {"y": [0.5, None], "birth place": ["New York", "Leeds"]}


def test_prose_is_not_split_at_its_spaces(save):
    assert values(read_table(save("birth place\nNew York\n"))) == {"birth place": ["New York"]}


def test_rows_keep_their_numbers_all_through_a_long_file(save):
    lines = ["a,b", *(f"{row},x" if row % 7 else "" for row in range(2, 1500))]
    table = read_table(save("\n".join(lines)))
    assert table["a"].tolist() == table.index.tolist() == [r for r in range(2, 1500) if r % 7]
    with pytest.raises(InputError, match="but 1 in row 1500"):
        read_table(save("\n".join([*lines, "9"])))


def test_floats_are_read_exactly(save):
    x = np.random.default_rng(0).normal(size=500)
    assert read_table(save(pd.DataFrame({"x": x}).to_csv(index=False)))["x"].tolist() == x.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n", "has a header but no data"),
        ("1,2\n3,4\n", "has numbers in row 1, not a header"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "but 3 in row 3"),
        ("a,b\n1,2\n3,4\n5", "but 1 in row 4"),
        ('a,b\n1,"x\n2,y\n', "quotation in line 2"),
        ("a,a\n1,2\n", "Several columns are named 'a'"),
        ('a,b\n"3,260",1\n980,2\n', "'3,260' in row 2, where the mark could be"),
        ("a;b\n3.260;1\n980;2\n", "--decimal"),
        ("a;b\n1,5;1\n2,5;1\n3.5;2\n", "'3.5' in row 4, among numbers"),
        ("t\n\na,b\n" + "1,2\n" * 19 + "n/a,2\n", "Column 'a' has 'n/a' in row 23, among numbers"),
        ("a\n" + "".join(f"{j}\n#N/A\n" for j in range(30)), "'#N/A' in row 3, among numbers"),
        ("a,b\n1.5,1\n(0.5),2\n(0.7),2\n", "leading minus"),
    ],
    ids=range(14),
)
def test_a_faulty_or_ambiguous_file_gets_a_sentence(save, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_table(save(text))


@pytest.mark.parametrize(("decimal", "first"), [(",", 3.26), (".", 3260)])
def test_the_decimal_option_settles_an_ambiguous_number(save, decimal, first):
    table = read_table(save('a,b\n"3,260",1\n980,2\n'), options=ReadOptions(decimal=decimal))
    assert table["a"].tolist() == [first, 980]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(save, encoding):
    path = save(CLEAN, encoding)
    with pytest.raises(InputError, match="--encoding"):
        read_table(path)
    assert values(read_table(path, options=ReadOptions(encoding=encoding))) == VALUES


def test_a_stray_word_is_allowed_in_a_factor_and_in_an_unused_column(save):
    path = save("y,x,z\n" + "1,2,3\n" * 30 + "0,unknown,4\n")
    assert load_rows(path, formula="y ~ factor(x)").data["x"].iloc[-1] == "unknown"
    assert len(load_rows(path, formula="y ~ . - x").data) == 31
    rows = load_rows(path, formula="y ~ x", options=ReadOptions(missing=["unknown"]))
    assert rows.data["x"].isna().sum() == 1


@pytest.mark.parametrize(
    "ids",
    [
        ["9007199254740993", "9007199254740992", ""],
        ["123456789012345678901234", "123456789012345678901235", ""],
        ["007", "7", ""],
        ["1.1", "1.10", ""],
    ],
)
def test_identifiers_stay_distinct(save, ids):
    path = save("y,g\n" + "".join(f"1,{name}\n" for name in ids))
    assert load_rows(path, formula="y ~ (1 | g)").data["g"].nunique() == 2


def test_an_identifier_that_a_spreadsheet_rounded_is_refused(save):
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        load_rows(save("y,g\n1,1.23457E+15\n"), formula="y ~ (1 | g)")


@pytest.mark.parametrize(
    "codes",
    ["dose=8,9", "8, 9", "dose=8 9", "c(8,9)", "c(9)", "7:9", "7-9", "c('NK', 'U')", "NK;U"],
)
def test_a_list_of_missing_codes_is_refused_rather_than_fitted(save, codes):
    path = save("dose,arm\n8.9,a\n8,NK\n9,U\n")
    with pytest.raises(InputError, match="repeat --missing"):
        read_table(path, options=ReadOptions(missing=[codes]))


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        *((code, "repeat --missing") for code in ("dose==9", "dose>7", "8/9", "8|9", "dose 9")),
        ("nk", "write it as 'NK'"),
        ("dose=unknown", "leave it out"),
    ],
)
def test_a_missing_code_that_is_a_slip_is_refused(save, code, remedy):
    with pytest.raises(InputError, match=remedy):
        read_table(save("dose,arm\n8,NK\n9,U\n"), options=ReadOptions(missing=[code]))


def test_a_missing_code_that_no_cell_holds_is_noted(save):
    options = ReadOptions(missing=["0000-00-00", "died=99", "died=NA", "unused=x"])
    path = save("died,born,unused\n0,0000-00-00,a\n1,1995-01-01,b\n")
    assert load_rows(path, columns=["died", "born"], options=options).notes == (
        "born: 1 coded as missing.",
        "No cell holds the missing code 'died=99'.",
    )


def test_a_note_quotes_no_label_of_a_column_that_could_identify_people(save):
    path = save("id,y\nfam0,0\n" + "".join(f"FAM{i},{i}\n" for i in range(200)))
    described = load_rows(path, where=["id != 'FAM7' & y != 9", "y < 150"]).describe()
    assert "fam" not in " ".join(described).lower()
    assert described[1:4] == [
        "Dropped 1: excluded by a filter on id.",
        "Dropped 1: excluded by a filter on y.",
        "Dropped 50: not y < 150.",
    ]


def test_a_workbook_s_dates_are_spelt_as_dates(tmp_path):
    path = tmp_path / "book.xlsx"
    pd.DataFrame({"born": pd.date_range("2020-01-01", periods=3)}).to_excel(path, index=False)
    assert len(load_rows(path, where=["born != '2020-01-01'"]).data) == 2


def test_one_code_may_look_like_a_list(save):
    path = save("dose;arm\n99,9;a\n9;a, or b\n")
    table = read_table(path, options=ReadOptions(missing=["99,9", "a, or b", "-9"]))
    assert values(table) == {"dose": [None, 9], "arm": ["a", None]}


def test_missing_codes_apply_to_their_own_column_and_are_counted(save):
    options = ReadOptions(missing=["weeks=99", "-1"])
    rows = load_rows(save("id,weeks\n99,99.0\n-1,40\n"), columns=None, options=options)
    assert values(rows.data) == {"id": [99, None], "weeks": [None, 40]}
    assert rows.notes == ("id: 1 coded as missing.", "weeks: 1 coded as missing.")


def test_odd_labels_are_reported(save):
    notes = load_rows(save("sex,x\nMale,1\nmale,2\nmale,?\n"), columns=None).notes
    assert "'Male' in row 2 and 'male' in row 3 differ only by case" in notes[0]
    assert "'?' in row 4, so it was read as labels" in notes[1]


def test_a_label_typed_in_wide_letters_is_reported(save):
    (note,) = load_rows(save("sex\nmale\nｍａｌｅ\n"), columns=None).notes
    assert "'ｍａｌｅ' in row 3 differ only" in note


def test_a_reference_level_comes_first(save):
    rows = load_rows(save(CLEAN), formula="age ~ sex", references=["sex=male"])
    assert rows.data["sex"].cat.categories.tolist() == ["male", "female"]
    with pytest.raises(InputError, match="choose from 'female', 'male'"):
        load_rows(save(CLEAN), formula="age ~ sex", references=["sex=m"])


def test_a_sheet_is_found_by_its_columns_or_must_be_named(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="about", index=False)
        pd.DataFrame({"kg": [3.125]}).to_excel(book, sheet_name="births", index=False)
    assert read_table(path, columns=["kg"], options=ReadOptions(decimal=","))["kg"].item() == 3.125
    with pytest.raises(InputError, match="'about', 'births'; choose one with --sheet"):
        read_table(path)
    assert list(read_table(path, options=ReadOptions(sheet="about"))) == ["note"]


def test_a_sheet_is_refused_for_a_file_that_has_none(save):
    with pytest.raises(InputError, match="has no sheet 'births'; omit --sheet"):
        read_table(save(CLEAN), options=ReadOptions(sheet="births"))


def test_statas_labels_make_a_factor_only_where_every_value_has_one(tmp_path):
    path = tmp_path / "data.dta"
    labels = {"sex": {1: "male", 2: "female", 9: "unknown"}, "grams": {9999: "unknown"}}
    frame = pd.DataFrame({"sex": [2, 1, 9], "grams": [3000, 9999, 2500]})
    frame.to_stata(path, write_index=False, value_labels=labels)
    table = read_table(path, options=ReadOptions(missing=["sex=9", "grams=9999"]))
    assert values(table) == {"sex": ["female", "male", None], "grams": [3000, None, 2500]}
    assert table["sex"].dtype == pd.CategoricalDtype(["male", "female"], ordered=False)


def test_a_missing_extra_is_named_with_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    (tmp_path / "data.rds").write_bytes(b"x")
    with pytest.raises(InputError, match=re.escape("rparity[rds]; run: pip install rdata")):
        read_table(tmp_path / "data.rds")
