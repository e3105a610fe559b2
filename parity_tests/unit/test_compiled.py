"""A changed kernel never runs stale, even when the change is in a callee's file."""

import os
import subprocess
import sys

HEADER = "from pyimpl.compiled import kernel\n"


def test_an_edit_to_a_callee_recompiles_its_caller(tmp_path):
    kernels = tmp_path / "kernels"
    kernels.mkdir()
    (kernels / "outer.py").write_text(
        f"{HEADER}from kernels.inner import inner\n@kernel\ndef outer():\n    return inner() + 1\n"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for value in (1, 20):
        (kernels / "inner.py").write_text(f"{HEADER}@kernel\ndef inner():\n    return {value}\n")
        program = [sys.executable, "-c", "from kernels.outer import outer; print(outer())"]
        printed = subprocess.check_output(program, cwd=tmp_path, env=environment, text=True)
        assert int(printed) == value + 1
    assert len(list((tmp_path / "cache").iterdir())) == 2
