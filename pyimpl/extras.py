"""Libraries that a plain install leaves out."""

import importlib
from types import ModuleType

from pyimpl.errors import InputError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say that `purpose` needs the `extra` of rparity that brings it.

    The command names the library, since rparity itself is not on a package index.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        library = module.partition(".")[0].replace("_", "-")
        raise InputError(
            f"{purpose} needs the extra rparity[{extra}]; run: pip install {library}"
        ) from None
