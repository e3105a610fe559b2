"""The one decorator through which Numba compiles and caches a kernel."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# These let sums vectorise. The flags that assume away infinities and NaN stay off.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and cache it under a digest of its whole folder.

    Numba's own cache notices an edit to the kernel's file but not to a callee in another one.
    Kernels therefore live in `kernels` packages and call only their neighbours. The cache is in
    the user's cache folder, so a read-only install is compiled once too.
    """
    config: Any = numba.config
    configured = config.CACHE_DIR
    root = Path(configured) if configured else platformdirs.user_cache_path("rparity") / "kernels"
    config.CACHE_DIR = str(root / _digest(Path(inspect.getfile(function)).parent))
    try:
        jit = numba.njit(
            cache=True, nogil=True, forceinline=True, error_model="numpy", fastmath=FAST_MATH
        )
        return cast(Function, jit(function))
    finally:
        config.CACHE_DIR = configured


@functools.cache
def _digest(folder: Path) -> str:
    sources = [Path(__file__), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
