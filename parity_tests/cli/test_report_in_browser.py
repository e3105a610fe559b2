"""report.html as Chromium shows and prints it. Needs `chromium` and `pdftotext` on the PATH."""

import os
import subprocess

import pytest

from rparity.cli import main

OFFLINE = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.mark.release
def test_the_printed_report_opens_with_the_verdicts(tmp_path):
    cases = ["laplace-binary", "mixture-nile"]
    assert main(["audit", *cases, "--out", str(tmp_path)]) == 0
    printed = tmp_path / "report.pdf"
    options = [f"--user-data-dir={tmp_path / 'profile'}", f"--print-to-pdf={printed}"]
    options += ["--no-sandbox"] * (os.geteuid() == 0)
    page = (tmp_path / "report.html").as_uri()
    subprocess.run(["chromium", *OFFLINE.split(), *options, page], check=True, timeout=300)

    pages = subprocess.check_output(["pdftotext", printed, "-"], text=True).split("\f")
    assert all(word in pages[0] for word in [*cases, "agree"])
    assert "s(dose)" in "".join(pages[1:])
