"""audit.json: what was compared, by which code, on which machine, and with what result."""

import hashlib
import json
import math
import platform
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_info

import pyimpl
import rbridge

from .differences import register
from .storage import digest
from .tolerances import tolerances
from .verdicts import Outcome

if TYPE_CHECKING:
    from .auditing import Audit

VERSION = 1
_NUMERICAL_PACKAGES = ("rparity", "numpy", "scipy", "pandas", "numba", "llvmlite", "arviz-stats")


def validation_record(audit: "Audit") -> dict[str, Any]:
    cases = [_case_record(outcome) for outcome in audit.outcomes]
    limits = {name: asdict(tolerance) for name, tolerance in tolerances().items()}
    differences = {name: asdict(entry) for name, entry in register().items()}
    coverage: dict[str, list[str]] = {}
    for case in cases:
        for feature in case["covers"]:
            coverage.setdefault(feature, []).append(case["name"])
    record = {
        "version": VERSION,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "strict": audit.strict,
        "counts": audit.counts,
        "platform": platform.platform(),
        "blas": _blas(),
        "versions": {
            "Python": platform.python_version(),
            **{name: version(name) for name in _NUMERICAL_PACKAGES},
        },
        "hashes": {
            "code": _code_hash(),
            "cases": digest({case["name"]: case["hashes"]["case"] for case in cases}),
            "data": digest({case["name"]: case["hashes"]["data"] for case in cases}),
            "tolerances": digest(limits),
            "known_differences": digest(differences),
        },
        "tolerances": limits,
        "known_differences": differences,
        "lapsed_differences": audit.lapsed_differences,
        "coverage": dict(sorted(coverage.items())),
        "cases": cases,
    }
    return _strict_json(record)


def as_text(value: Any, indent: str = "") -> str:
    """JSON with each innermost object, such as a quantity, on one line."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not any(isinstance(item, dict) for item in items):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    inner = f"{indent} "
    lines = [as_text(item, inner) for item in items]
    if isinstance(value, dict):
        lines = [f"{as_text(key)}: {line}" for key, line in zip(value, lines, strict=True)]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def _case_record(outcome: Outcome) -> dict[str, Any]:
    case, transcript, seconds = outcome.case, outcome.transcript, outcome.python_seconds
    return {
        "name": case.name,
        "verdict": outcome.verdict,
        "finding": outcome.finding,
        "first_layer": outcome.first_layer and str(outcome.first_layer),
        "title": case.title,
        "covers": case.covers,
        "settings": case.settings,
        "seeds": outcome.comparison.seeds,
        "hashes": case.hashes,
        "python": {"seconds": seconds and round(seconds, 4), "warnings": outcome.python_warnings},
        "r": {
            "live": outcome.live,
            "versions": transcript.versions,
            "seconds": round(transcript.seconds, 3),
            "warnings": transcript.warnings,
        },
        "evidence": [
            {**asdict(evidence), "holds": bool(evidence.holds)}
            for evidence in outcome.comparison.evidence
        ],
        "notes": outcome.comparison.notes,
        "quantities": [{**vars(check), "layer": str(check.layer)} for check in outcome.checks],
    }


def _blas() -> list[str]:
    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    described = "{internal_api} {version}, {num_threads} threads"
    return sorted({described.format_map(library) for library in libraries})


def _code_hash() -> str:
    hashes = {}
    for module_file in (pyimpl.__file__, rbridge.__file__, __file__):
        package = Path(module_file).parent
        for path in [*package.rglob("*.py"), *package.rglob("*.R")]:
            name = path.relative_to(package.parent).as_posix()
            if not name.startswith("rparity/fixtures/"):  # So a wheel hashes as its checkout does.
                hashes[name] = hashlib.sha256(path.read_text("utf-8").encode()).hexdigest()
    return digest(hashes)


def _strict_json(value: Any) -> Any:
    """JSON has no NaN or infinity, so those are written as the text that `float` reads back."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): _strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict_json(item) for item in value]
    if hasattr(value, "tolist"):
        return _strict_json(value.tolist())
    return value if value is None or isinstance(value, int) else str(value)
