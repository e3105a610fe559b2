"""The register of known differences from R, and the narrow way in which it excuses a gap."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from .comparison import Evidence, Layer
from .tolerances import Check


@dataclass(frozen=True)
class KnownDifference:
    """An entry of differences.toml, whose head explains the fields."""

    cause: str
    versions: str
    excuses: Sequence[str]
    requires: Sequence[str] = ()
    seen_in: Sequence[str] = ()

    def is_supported_by(self, checks: Sequence[Check], waived: Sequence[Check]) -> bool:
        groups = [[c for c in checks if _matches(c, [pattern])] for pattern in self.requires]
        return all(group and all(c.passes or c in waived for c in group) for group in groups)

    def bears_on(self, check: Check) -> bool:
        excusable = _matches(check, self.excuses) and not _matches(check, self.requires)
        return check.layer > Layer.DESIGN and excusable


@cache
def register() -> dict[str, KnownDifference]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: KnownDifference(**entry) for name, entry in entries.items()}


def excuse(checks: Sequence[Check], evidence: Sequence[Evidence]) -> list[Check]:
    """The checks, with each failure that a known difference accounts for marked with its name."""
    offered = [(item, register()[item.difference]) for item in evidence]
    shown = {item.difference: entry for item, entry in offered if item.holds}
    inexcusable = [c for c in checks if not any(entry.bears_on(c) for entry in shown.values())]

    def reason(check: Check) -> str | None:
        # Such a failure makes the verdict `differ` anyway, and is then traced to its own layer.
        later = [c for c in inexcusable if c.layer > check.layer]
        for name, entry in shown.items():
            if entry.bears_on(check) and entry.is_supported_by(checks, later):
                return name
        return None

    return [c if c.passes else replace(c, excused_by=reason(c)) for c in checks]


def _matches(check: Check, patterns: Sequence[str]) -> bool:
    # Not fnmatch, to which the brackets in a term's name would mean something.
    return any(
        re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), check.name) for pattern in patterns
    )
