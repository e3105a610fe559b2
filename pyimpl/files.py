"""Writes that are whole or not at all."""

import errno
import os
import secrets
from collections.abc import Mapping
from pathlib import Path


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file aside before any replaces its old self, so that a failure loses nothing."""
    drafts = {path: path.parent / f".{secrets.token_hex(8)}.partial" for path in contents}
    try:
        for path, content in contents.items():
            if path.is_dir():  # Replacing it would fail only after others had been replaced.
                raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:  # Name the user's file, not the draft.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
