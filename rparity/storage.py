"""What the stored formats share: versions and hashes."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pyimpl.errors import InputError


class NewerFormatError(InputError):
    """A file written by a later rparity, which must be neither misread nor overwritten."""


def check_version(document: Any, supported: int, path: Path, what: str) -> None:
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        found = "" if version is None else f", not {version!r}"
        raise InputError(f"'{path}' is not {what}, which would have version = {supported}{found}.")
    if version > supported:
        raise NewerFormatError(
            f"'{path}' has format version {version}, and this rparity reads only {supported}; "
            "upgrade rparity."
        )


def read_json(path: Path, supported: int, what: str) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"'{path}' is not {what}: it is not JSON ({error}).") from None
    check_version(document, supported, path, what)
    return document


def digest(document: Any) -> str:
    """SHA-256 of plain data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(document, sort_keys=True, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    # An array's text is rounded and, if long, cut short.
    return value.tolist() if hasattr(value, "tolist") else str(value)
