"""The one decorator through which Numba compiles and caches a kernel."""

import contextlib
import functools
import hashlib
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    # These let sums vectorise. The flags that assume away infinities and NaN stay off.
    "fastmath": dict.fromkeys(("reassoc", "contract", "nsz", "arcp"), True),
}
_KERNELS: set[Callable[..., Any]] = set()


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and cache it under a digest of its whole folder.

    Numba's own cache notices an edit to the kernel's file but not to a callee in another one.
    Kernels therefore live in `kernels` packages and call only their neighbours.
    """
    return _compile(function, _OPTIONS)


def large_kernel(function: Function) -> Function:
    """A `kernel` that is called rather than inlined, which would compile it again at each call."""
    return _compile(function, _OPTIONS | {"forceinline": False})


def _compile(function: Function, options: dict[str, Any]) -> Function:
    _KERNELS.add(function)
    root = _cache_folder()
    if root is None:
        return cast(Function, numba.njit(**options)(function))
    config: Any = numba.config
    configured = config.CACHE_DIR
    config.CACHE_DIR = str(root / _digest(Path(inspect.getfile(function)).parent))
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    finally:
        config.CACHE_DIR = configured


@functools.cache
def _cache_folder() -> Path | None:
    """NUMBA_CACHE_DIR or the user's cache, else a private temporary folder; never the install."""
    usual = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("rparity") / "kernels"
    with contextlib.suppress(OSError):
        return _writable(Path(usual))
    if hasattr(os, "getuid"):
        with contextlib.suppress(OSError):
            folder = _writable(Path(tempfile.gettempdir(), f"rparity-kernels-{os.getuid()}"))
            # What is loaded from it is run, so nobody else may have written there.
            status = folder.lstat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o077:
                return folder
    return None


def _writable(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


@functools.cache
def _digest(folder: Path) -> str:
    sources = b"".join(source.read_bytes() for source in sorted(folder.glob("*.py")))
    return hashlib.sha256(repr(_OPTIONS).encode() + sources).hexdigest()[:16]


class _Announcer(event.Listener):
    """Explains the wait. Numba calls it only when the cache has no answer."""

    announced = False

    def on_start(self, compilation: event.Event) -> None:
        if self.announced or compilation.data["dispatcher"].py_func not in _KERNELS:
            return
        self.announced = True
        folder = _cache_folder()
        ending = (
            f"Each is compiled once, and kept in {folder}."
            if folder
            else "Set NUMBA_CACHE_DIR to a writable folder to keep them for the next run."
        )
        print(f"Compiling the numerical routines that this needs. {ending}", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
