"""A kernel is compiled once, says so, needs no writable install or home, and never runs stale."""

import os
import subprocess
import sys

import pytest

HEADER = "from pyimpl.compiled import kernel\n"
PROGRAM = [sys.executable, "-B", "-c", "from kernels.outer import outer; print(outer())"]


@pytest.fixture
def run(tmp_path):
    """Runs a kernel whose callee, in another file, returns `value`. Gives what it said."""
    kernels = tmp_path / "kernels"
    kernels.mkdir()
    (kernels / "outer.py").write_text(
        f"{HEADER}from kernels.inner import inner\n@kernel\ndef outer():\n    return inner() + 1\n"
    )

    def run(value, cache):
        source = f"{HEADER}@kernel\ndef inner():\n    return {value}\n"
        if not (kernels / "inner.py").exists() or (kernels / "inner.py").read_text() != source:
            (kernels / "inner.py").write_text(source)
        variables = os.environ | {"NUMBA_CACHE_DIR": str(cache), "TMPDIR": str(tmp_path)}
        ended = subprocess.run(
            PROGRAM, cwd=tmp_path, env=variables, text=True, capture_output=True, check=True
        )
        assert int(ended.stdout) == value + 1
        assert not (kernels / "__pycache__").exists()
        return ended.stderr

    return run


def test_an_edit_to_a_callee_recompiles_its_caller(run, tmp_path):
    for value in (1, 20):
        assert run(value, tmp_path / "cache").count("Compiling") == 1


def test_without_a_usable_cache_it_is_still_compiled_only_once(run, tmp_path):
    (tmp_path / "file").touch()
    unusable = tmp_path / "file" / "cache"
    assert f"kept in {tmp_path / 'rparity-kernels-'}" in run(1, unusable)
    assert run(1, unusable) == ""


def test_a_temporary_folder_that_others_can_write_to_is_not_used(run, tmp_path):
    (tmp_path / "file").touch()
    shared = tmp_path / f"rparity-kernels-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    assert "Set NUMBA_CACHE_DIR" in run(1, tmp_path / "file" / "cache")
    assert not list(shared.iterdir())
