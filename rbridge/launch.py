"""The command and the environment variables that start the worker on each stack."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from . import managed
from .errors import RError
from .stack import Stack

RPY2 = "'rpy2>=3.5.11,<3.6'"
_WORKER = str(Path(__file__).with_name("worker.py"))


class Launch(NamedTuple):
    command: list[str]
    variables: dict[str, str]


def launch(stack: Stack) -> Launch:
    """`R CMD` gives Python the R_HOME and library path of exactly that R."""
    # One BLAS thread makes R's sums repeatable; English makes its warnings comparable.
    variables = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "LANGUAGE": "en"}
    return _managed(variables) if stack is Stack.MANAGED else _system(variables)


def _managed(inherited: dict[str, str]) -> Launch:
    programs = managed.ensure_installed() / "bin"
    # The user's own R libraries would shadow the pinned packages.
    variables = {
        name: value for name, value in inherited.items() if not name.startswith(("R_", "RPY2_"))
    }
    variables["R_LIBS_USER"] = "NULL"
    variables["PATH"] = os.pathsep.join([str(programs), inherited.get("PATH", os.defpath)])
    command = [str(programs / "R"), "CMD", str(programs / "python"), "-I", _WORKER, "--vanilla"]
    return Launch(command, variables)


def _system(variables: dict[str, str]) -> Launch:
    program = shutil.which("R")
    if program is None:
        raise RError("There is no R on the PATH; install one, or use --r managed.")
    if find_spec("rpy2") is None:
        raise RError(f"The system's R needs the extra rparity[system-r]; run: pip install {RPY2}")
    return Launch([program, "CMD", sys.executable, "-P", _WORKER, "--no-init-file"], variables)
