"""The file that holds a saved fit: a zip of one JSON document and its arrays, with no pickle."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pyimpl.errors import InputError
from pyimpl.files import write_files

FORMAT = "rparity fit"
VERSION = 1
_DOCUMENT = "fit.json"
_ARRAY = "$array"
# What zipfile, NumPy, json and a fit's own `restore` raise on bytes that they did not write.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save(path: str | os.PathLike[str], kind: str, content: Mapping[str, Any]) -> None:
    """Write `content`, which is JSON data with NumPy arrays anywhere inside it."""
    write_files({Path(path): pack(kind, content)})


def pack(kind: str, content: Mapping[str, Any]) -> bytes:
    """The bytes of a saved fit; the same content always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def set_aside(array: np.ndarray | np.generic) -> Any:
            if isinstance(array, np.generic):
                return array.item()
            name = f"{len(archive.namelist())}.npy"
            # Compressing estimates is slow, and saves almost nothing.
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
            return {_ARRAY: name}

        document = {"format": FORMAT, "version": VERSION, "kind": kind, "content": content}
        text = json.dumps(document, default=set_aside)
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def load(path: str | os.PathLike[str]) -> Any:
    """Read back a fit that its `save` method wrote. Nothing in the file is run."""
    name = repr(os.fspath(path))
    buffer = io.BytesIO(Path(path).read_bytes())
    try:
        document = _unpack(buffer)
        if document["format"] != FORMAT:
            raise ValueError(document["format"])
        if document["version"] <= VERSION:
            return _restore(document["kind"], document["content"])
    except _UNREADABLE as error:
        raise InputError(
            f"The file {name} is damaged or is not a saved fit; write it again with fit.save()."
        ) from error
    raise InputError(
        f"The file {name} has format version {document['version']}, and this rparity reads "
        f"version {VERSION}; upgrade rparity."
    )


def _unpack(buffer: io.BytesIO) -> Any:
    with zipfile.ZipFile(buffer) as archive:

        def bring_back(item: dict[str, Any]) -> Any:
            if item.keys() != {_ARRAY} or not isinstance(item[_ARRAY], str):
                return item
            return np.load(io.BytesIO(archive.read(item[_ARRAY])), allow_pickle=False)

        return json.loads(archive.read(_DOCUMENT), object_hook=bring_back)


def _restore(kind: str, content: dict[str, Any]) -> Any:
    match kind:
        case "gamm":
            from pyimpl.gamm.results.stored import restore

            return restore(content)
        case "mixture-fit":
            from pyimpl.mixture.results import restore_fit

            return restore_fit(content)
        case "mixture-selection":
            from pyimpl.mixture.results import restore_selection

            return restore_selection(content)
    raise ValueError(kind)
