"""Golden files: what real R answered for a case, so that an audit needs no R."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyimpl.errors import InputError
from pyimpl.files import write_files
from rbridge import Transcript

from .cases import Case
from .storage import NewerFormatError, read_json

VERSION = 1


class StaleGoldenError(InputError):
    """A golden file is missing, or was recorded for another case or other data."""


@dataclass(frozen=True)
class Golden:
    hashes: dict[str, str]
    transcript: Transcript
    record: dict[str, Any]


def golden_path(case: Case) -> Path:
    """Beside the case: in `golden` next to a folder `cases`, and otherwise in the same folder."""
    if case.path is None:
        raise StaleGoldenError(f"The case '{case.name}' has no file, so audit it live.")
    folder = case.path.absolute().parent
    if folder.name == "cases":
        return folder.with_name("golden") / f"{case.name}.json"
    return folder / f"{case.name}.golden.json"


def read_golden(path: Path) -> Golden:
    document = read_json(path, VERSION, "a golden file")
    try:
        return Golden(document["hashes"], Transcript(**document["r"]), document["record"])
    except (KeyError, TypeError) as error:
        raise InputError(
            f"The golden file '{path}' is damaged ({error}); record it again."
        ) from None


def fresh_golden(case: Case, path: Path, remedy: str) -> Golden:
    if not path.exists():
        raise StaleGoldenError(f"The case '{case.name}' has no golden file '{path}'; {remedy}.")
    golden = read_golden(path)
    if changed := [part for part, hash_ in case.hashes.items() if golden.hashes.get(part) != hash_]:
        raise StaleGoldenError(
            f"The golden file '{path}' is stale: the {' and the '.join(changed)} changed since it "
            f"was recorded; {remedy}."
        )
    return golden


def recorded(case: Case) -> Golden:
    return fresh_golden(case, golden_path(case), f"run: rparity record {case.path}")


def write_golden(golden: Golden, path: Path) -> None:
    document = {
        "version": VERSION,
        "hashes": golden.hashes,
        "r": asdict(golden.transcript) | {"seconds": round(golden.transcript.seconds, 3)},
        "record": golden.record,
    }
    write_files({path: _readable_json(document)})


def _readable_json(document: Any) -> str:
    """Indented, but with each list of numbers on one line, which keeps diffs short."""
    text = json.dumps(document, indent=1, ensure_ascii=False)
    numbers = r"\[\n[^\[\]{}\"]*\]"  # A string holds no raw line end, so this cannot begin in one.
    return re.sub(numbers, lambda found: f"[{' '.join(found[0][1:-1].split())}]", text) + "\n"


def changes_to_file(path: Path, new: Golden) -> list[str]:
    """What writing `new` would change, a line for each thing. Times are not changes."""
    if not path.exists():
        return ["new"]
    try:
        old = read_golden(path)
    except NewerFormatError:
        raise
    except InputError:
        return ["the old file was damaged"]
    lines = [
        f"the {part} changed" for part in new.hashes if old.hashes.get(part) != new.hashes[part]
    ]
    for part in ("versions", "warnings"):
        lines += _changes(part, getattr(old.transcript, part), getattr(new.transcript, part))
    if old.transcript.statements != new.transcript.statements:
        lines.append("the calls to R changed")
    return lines + list(_changes("record", old.record, new.record))


def _changes(where: str, old: Any, new: Any) -> Iterator[str]:
    if json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changes(f"{where}.{key}", old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        try:
            gaps = np.abs(np.array(new) - np.array(old))
            yield f"{where}: {gaps.size} values, moved by up to {np.fmax.reduce(gaps, None):.3g}"
        except (TypeError, ValueError):  # They are not plain arrays of numbers.
            for index, pair in enumerate(zip(old, new, strict=True)):
                yield from _changes(f"{where}[{index}]", *pair)
    else:
        yield f"{where}: {_brief(old)} -> {_brief(new)}"


def _brief(value: Any) -> str:
    if isinstance(value, list | dict) and len(str(value)) > 200:
        return f"{len(value)} items"
    return "absent" if value is None else str(value)
