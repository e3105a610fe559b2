import pytest

from pyimpl.files import write_files


def test_a_failed_write_leaves_every_earlier_file_whole(tmp_path):
    report, blocked = tmp_path / "report.html", tmp_path / "report.html" / "inside"
    write_files({report: "old é"})
    with pytest.raises(OSError, match="inside"):
        write_files({report: "new", blocked: b"new"})
    assert list(tmp_path.iterdir()) == [report]
    assert report.read_text(encoding="utf-8") == "old é"
