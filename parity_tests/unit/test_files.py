import pytest

from pyimpl.files import write_files


def test_a_failed_write_leaves_every_earlier_file_whole(tmp_path):
    report, blocked = tmp_path / "report.html", tmp_path / "report.html" / "inside"
    write_files({report: "old é"})
    with pytest.raises(OSError, match="inside"):
        write_files({report: "new", blocked: b"new"})
    assert list(tmp_path.iterdir()) == [report]
    assert report.read_text(encoding="utf-8") == "old é"


def test_a_folder_in_the_way_is_found_before_any_file_is_replaced(tmp_path):
    report, folder = tmp_path / "report.html", tmp_path / "curves.csv"
    report.write_text("old")
    folder.mkdir()
    with pytest.raises(IsADirectoryError, match="curves"):
        write_files({report: "new", folder: "new"})
    assert report.read_text() == "old"
