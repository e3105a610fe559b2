"""No command writes over the file that it read."""

from collections.abc import Iterable
from pathlib import Path

from pyimpl.errors import InputError


def refuse_overwriting(source: Path, outputs: Iterable[Path]) -> None:
    """Links and other spellings of the same file count too."""
    for path in outputs:
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"Writing '{path}' would overwrite the data; choose another place.")


def check_outputs(source: Path, out: Path | None, tables: Iterable[str], save: Path | None) -> None:
    """Neither a report with these `tables` nor a saved fit may replace the data or the other."""
    reported = []
    if out:
        names = ["report.html", "audit.json", "junit.xml", *tables]
        reported = [out, *(out / name for name in names), *out.glob("reproduce/*")]
    refuse_overwriting(source, [*reported, save] if save else reported)
    if save and save.resolve() in {path.resolve() for path in reported}:
        raise InputError(f"--out already writes '{save}'; give --save another name.")
