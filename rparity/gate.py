"""The release gate: what got worse, or moved, since an earlier audit.json."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyimpl.errors import InputError

from .storage import read_json
from .tolerances import Tolerance, element_label, shares_of_tolerance, show
from .validation import VERSION
from .verdicts import Verdict

Record = dict[str, Any]

# A gap allowed in Monte Carlo errors varies from run to run, but typically by far less than this.
LOOSER = 1.5


@dataclass(frozen=True)
class Change:
    """A line of Markdown for a changelog. One that `blocks` fails the gate."""

    text: str
    blocks: bool = True


def read_baseline(path: Path) -> Record:
    baseline = read_json(path, VERSION, "an audit.json")
    try:
        changes_since(baseline, baseline)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"'{path}' is not a whole audit.json ({error!r}); rparity audit --out writes one."
        ) from None
    return baseline


def changes_since(old: Record, new: Record) -> list[Change]:
    changes = list(_tolerance_changes(old["tolerances"], new["tolerances"]))
    before, after = _by_name(old["cases"]), _by_name(new["cases"])
    for name, case in before.items():
        if name in after:
            changes += _case_changes(case, after[name])
        else:
            changes.append(Change(f"`{name}`: the case is gone."))
    changes += [
        Change(f"`{name}`: a new case, `{case['verdict']}`.", blocks=False)
        for name, case in after.items()
        if name not in before
    ]
    return changes


def changelog(changes: list[Change]) -> str:
    parts = []
    for heading, blocks in (("Fails the release gate", True), ("Other changes", False)):
        if lines := [f"- {change.text}" for change in changes if change.blocks == blocks]:
            parts.append("\n".join([f"### {heading}", "", *lines]))
    return "\n\n".join(parts) or "Nothing has moved since the baseline."


def _by_name(records: list[Record]) -> dict[str, Record]:
    return {record["name"]: record for record in records}


def _tolerance_changes(old: Record, new: Record) -> Iterator[Change]:
    for name in sorted(old.keys() & new.keys()):
        before, after = Tolerance(**old[name]), Tolerance(**new[name])
        limits = ("absolute", "relative", "scaled", "one_sided")
        if any(getattr(after, limit) > getattr(before, limit) for limit in limits):
            yield Change(f"The tolerance `{name}` was widened from {before} to {after}.")
        elif any(getattr(after, limit) < getattr(before, limit) for limit in limits):
            text = f"The tolerance `{name}` was tightened from {before} to {after}."
            yield Change(text, blocks=False)


def _case_changes(old: Record, new: Record) -> Iterator[Change]:
    name = old["name"]
    before, after = Verdict(old["verdict"]), Verdict(new["verdict"])
    if before != after:
        yield Change(f"`{name}`: `{before}` became `{after}`.", blocks=after.rank > before.rank)
    for part, hash_ in old["hashes"].items():
        if new["hashes"][part] != hash_:
            yield Change(f"`{name}`: the {part} changed.", blocks=False)
    if not new["quantities"]:  # The verdict has said it.
        return
    now = _by_name(new["quantities"])
    for quantity in old["quantities"]:
        for finding in _quantity_changes(quantity, now.get(quantity["name"])):
            yield Change(f"`{name}`: `{quantity['name']}` {finding}.")


def _quantity_changes(old: Record, new: Record | None) -> Iterator[str]:
    if new is None:
        yield "is no longer compared"
        return
    before, after = old["python"], new["python"]
    if len(before) != len(after):
        yield f"went from {len(before)} values to {len(after)}"
        return
    if old["tolerance"] != new["tolerance"] and np.any(
        np.array(new["allowed"]) > np.array(old["allowed"])
    ):
        yield f"went from the tolerance `{old['tolerance']}` to the wider `{new['tolerance']}`"
    elif _is_looser(old["allowed"], new["allowed"]):
        yield f"is allowed over {LOOSER:g} times the gap that it was"
    if new["excused_by"] and float(old["share"]) <= 1:
        yield f"was within tolerance, and now needs the excuse `{new['excused_by']}`"
    shares = _movement(before, after, old["allowed"])
    if shares.max(initial=0) > 1:
        worst = int(shares.argmax())
        where = f" at `{element_label(new['labels'], worst, len(after))}`" * (len(after) > 1)
        size = f", {shares[worst]:,.1f} times its tolerance" * bool(np.isfinite(shares[worst]))
        yield f"moved{where} from {show(before[worst])} to {show(after[worst])}{size}"


def _is_looser(before: list[float], after: list[float]) -> bool:
    """Whether most gaps allowed grew, as they do when a quantity is given a larger scale."""
    if not before or len(before) != len(after):
        return False
    return bool(np.mean(np.array(after) > LOOSER * np.array(before)) > 0.5)


def _movement(before: list[Any], after: list[Any], allowed: list[float]) -> np.ndarray:
    """How far each of Python's values moved, either way, in units of its old tolerance."""
    if not any(allowed) or len(allowed) != len(before):
        return np.array([0.0 if a == b else np.inf for a, b in zip(before, after, strict=True)])
    return shares_of_tolerance(np.array(after, float), np.array(before, float), np.array(allowed))
