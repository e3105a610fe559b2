"""No command writes over the file that it read."""

from collections.abc import Iterable
from pathlib import Path

from pyimpl.errors import InputError


def refuse_overwriting(source: Path, outputs: Iterable[Path]) -> None:
    """Links and other spellings of the same file count too."""
    for path in outputs:
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"Writing '{path}' would overwrite the data; choose another place.")
