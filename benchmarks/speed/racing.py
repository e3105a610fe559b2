"""Run a race, and judge it against its targets."""

import json
import os
import sys
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from pyimpl.studies.twin_design import CURVES, quantile_knots

from .contestants import Contestant, Cores, NoTiming, measure
from .markdown import figure, table, verdict
from .protocol import Timing
from .races import Race, Target

# How far a log-likelihood may fall below a peer's and count as equal.
_TIE = 0.01

Timings = dict[Contestant, Timing]


@dataclass(frozen=True)
class Settings:
    rscript: str = "Rscript"
    time_limit: float = 600
    skip: Collection[str] = ()
    scale: float = 1
    cores: int = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Outcome:
    """`absent` completes a sentence about each contestant that has no timing."""

    race: Race
    rows: int
    one_thread: Timings
    all_cores: Timings
    absent: dict[Contestant, str]


def run(race: Race, settings: Settings) -> Outcome:
    data = race.table(round(race.rows * settings.scale))
    knots = {name: list(quantile_knots(data[name])) for name in CURVES if name in data}
    task = {"formula": race.formula, "family": race.family, "knots": knots}
    outcome = Outcome(race, len(data), {}, {}, {})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data.to_csv(folder / "data.csv", index=False)

        def timing(contestant: Contestant, threads: int) -> Timing:
            if contestant.name in settings.skip:
                raise NoTiming("was skipped")
            (folder / "task.json").write_text(json.dumps(task | {"threads": threads}))
            found = measure(contestant, folder, threads, settings.rscript, settings.time_limit)
            print(f"  {contestant.name} on {threads}: {_seconds(found)} s", file=sys.stderr)
            return found

        for contestant in race.contestants:
            try:
                alone = outcome.one_thread[contestant] = timing(contestant, 1)
                if settings.cores == 1:
                    continue
                if contestant.cores is Cores.THREADS:
                    outcome.all_cores[contestant] = timing(contestant, settings.cores)
                else:
                    share = settings.cores if contestant.cores is Cores.CHAINS else 1
                    outcome.all_cores[contestant] = replace(alone, seconds=alone.seconds / share)
            except NoTiming as reason:
                outcome.absent[contestant] = str(reason)
    return outcome


def details(job: str, outcome: Outcome) -> str:
    """Each contestant's time, memory and answer."""
    rows, first = [], outcome.race.contestants[0]
    for contestant, timing in outcome.one_thread.items():
        row = {"Contestant": contestant.name, "Seconds": _seconds(timing)}
        if first in outcome.one_thread:
            row["Ratio"] = _ratio(timing, outcome.one_thread[first])
        if contestant in outcome.all_cores:
            mark = {Cores.THREADS: "", Cores.NOTHING: " †", Cores.CHAINS: " ‡"}[contestant.cores]
            row["On all cores"] = _seconds(outcome.all_cores[contestant]) + mark
        row["Peak MB"] = f"{timing.megabytes:,.0f}" if timing.megabytes else ""
        for name, value in timing.answer.items():
            row[name] = f"{value:.2f}" if name in outcome.race.criteria else figure(value, 4)
        rows.append(row)
    notes = [f"{contestant.name} {reason}." for contestant, reason in outcome.absent.items()]
    heading = f"### {job}\n\n{outcome.race.title}; {outcome.rows:,} rows."
    return "\n\n".join(filter(None, [heading, rows and table(rows), " ".join(notes)]))


def judge(outcome: Outcome, target: Target) -> dict[str, str]:
    """A row of the table of targets. A target is met only against every one of its peers."""
    goal = f"{target.ratio:,g} times {', '.join(peer.name for peer in target.peers)}"
    row = {"Contestant": target.ours.name, "Target": goal, "One thread": "", "All cores": ""}
    if target.megabytes:
        row["Target"] += f", in {target.megabytes:,g} MB"
    timed = [peer for peer in target.peers if peer in outcome.one_thread]
    if target.ours not in outcome.one_thread or not timed:
        return row | {"Verdict": "not timed"}
    for column, timings in (("One thread", outcome.one_thread), ("All cores", outcome.all_cores)):
        if target.ours in timings and (peers := [peer for peer in timed if peer in timings]):
            fastest = min(peers, key=lambda peer: timings[peer].seconds)
            row[column] = f"{_ratio(timings[fastest], timings[target.ours])} ({fastest.name})"
    ours, theirs = outcome.one_thread[target.ours], [outcome.one_thread[peer] for peer in timed]
    return row | {"Verdict": _verdict(target, ours, theirs, outcome.race.criteria)}


def _verdict(target: Target, ours: Timing, theirs: list[Timing], criteria: Collection[str]) -> str:
    shortfalls = [
        peer.answer[name] - ours.answer[name]
        for peer in theirs
        for name in peer.answer.keys() & ours.answer.keys() & set(criteria)
    ]
    if max(shortfalls, default=0) > _TIE:
        return f"{verdict(False)}: a worse fit"
    if target.megabytes and (ours.megabytes or 0) > target.megabytes:
        return f"{verdict(False)}: memory"
    too_close = [peer for peer in theirs if peer.seconds < target.ratio * ours.seconds]
    if not ours.finished or any(peer.finished for peer in too_close):
        return verdict(False)
    return "undecided" if too_close or len(theirs) < len(target.peers) else verdict(True)


def _seconds(timing: Timing) -> str:
    return ("" if timing.finished else "over ") + figure(timing.seconds)


def _ratio(timing: Timing, ours: Timing) -> str:
    return ("" if timing.finished else "over ") + figure(timing.seconds / ours.seconds)
