"""Installing the managed R, and what `rparity doctor` says about either stack."""

import os
import signal
import subprocess
import sys
import time

import pytest

from rbridge import RError, Session, diagnosis, managed
from rparity.cli import main

pytestmark = pytest.mark.live


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RPARITY_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def test_doctor_is_content_before_the_first_use_and_installs_nothing(home, capsys):
    assert main(["doctor"]) == 0
    assert "not installed yet" in capsys.readouterr().out
    assert not home.exists()


def test_doctor_names_versions_and_the_cure_for_a_missing_package(r_session, monkeypatch, capsys):
    r_session.start()
    monkeypatch.setattr(diagnosis, "PACKAGES", ("MASS", "notInstalledAnywhere"))
    assert main(["doctor", "--r", r_session.stack]) == 3
    printed = capsys.readouterr().out
    assert "MASS      7.3" in printed
    assert "cannot load notInstalledAnywhere" in printed


def test_doctor_says_how_to_mend_a_gutted_install(home, capsys):
    managed.location().mkdir(parents=True)
    (managed.location() / "rparity-complete").touch()
    assert main(["doctor"]) == 3
    assert f"Delete {managed.location()}" in capsys.readouterr().out


def test_doctor_says_when_there_is_no_system_r(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["doctor", "--r", "system"]) == 3
    assert "no R on the PATH" in capsys.readouterr().out


def test_a_failed_install_gives_its_cause_and_a_remedy(home):
    home.write_text("a file, where a folder is needed")
    with Session() as r, pytest.raises(RError, match=r"Not a directory.*set RPARITY_HOME"):
        r.start()


def test_the_users_r_libraries_and_profile_stay_out_of_the_managed_r(tmp_path, monkeypatch):
    (tmp_path / ".Rprofile").write_text("options(spoilt = TRUE)")
    source = tmp_path / "look.R"
    source.write_text('look <- function() list(.libPaths(), getOption("spoilt"))')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("R_LIBS", str(tmp_path))
    monkeypatch.setenv("R_HOME", str(tmp_path))
    with Session() as r:
        assert r.call([source], "look") == [str(managed.location() / "lib/R/library"), None]


@pytest.mark.release
def test_two_installs_at_once_recover_from_a_killed_one(home, capsys):
    command = [sys.executable, "-m", "rparity", "doctor", "--install"]
    with subprocess.Popen(command, start_new_session=True) as killed:
        while not (managed.location() / "bin").exists():
            assert killed.poll() is None
            time.sleep(0.01)
        os.killpg(killed.pid, signal.SIGKILL)
    assert not managed.is_installed()

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    rivals = [subprocess.Popen(command, **pipes) for _ in range(2)]
    printed = "".join(rival.communicate()[0] for rival in rivals)
    assert [rival.returncode for rival in rivals] == [0, 0]
    assert (printed.count("Installing R"), printed.count("R: ready")) == (1, 2)
