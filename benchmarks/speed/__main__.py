"""Time rparity beside its peers, at growing sizes and at start-up, and print Markdown tables."""

import argparse
import os
import platform
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pyimpl.files import write_files

from . import growth, racing, startup
from .features import FEATURES
from .markdown import table
from .races import RACES

JOBS = (*RACES, "growth", "start-up")
_LEGEND = (
    "† It cannot use a second core, so it was timed once. "
    "‡ A chain uses one core, so it was timed once, and is credited with a chain on every core."
)


def reports(jobs: Sequence[str], settings: racing.Settings) -> Iterator[str]:
    """The whole report so far, after each job."""
    targets, races, features, commands = [], [], [], []

    def report() -> str:
        sections = {
            "Targets": targets and table(targets),
            "Each job": races and "\n\n".join([_LEGEND, *races]),
            "Growth": features and table(features),
            "Start-up": commands and table(commands),
        }
        filled = (f"## {title}\n\n{text}" for title, text in sections.items() if text)
        return "\n\n".join([_machine(settings), *filled]) + "\n"

    for job in jobs:
        print(job, file=sys.stderr)
        if job == "growth":
            for name, feature in FEATURES.items():
                features.append(growth.measure(name, feature, settings.scale))
                yield report()
        elif job == "start-up":
            commands += startup.measure()
        else:
            outcome = racing.run(RACES[job], settings)
            races.append(racing.details(job, outcome))
            targets += [{"Job": job} | racing.judge(outcome, t) for t in outcome.race.targets]
        yield report()


def _machine(settings: racing.Settings) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Cores used: {settings.cores} ({models[0] if models else platform.machine()}). "
        f"Memory: {gigabytes:.0f} GB. Python {platform.python_version()}."
    )


def main(arguments: Sequence[str] | None = None) -> None:
    usual = racing.Settings()
    peers = sorted({peer.name for r in RACES.values() for t in r.targets for peer in t.peers})
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", metavar="JOB", help=f"by default all: {', '.join(JOBS)}")
    add("--rscript", default=usual.rscript, help="of the R that has glmmTMB, lme4 and mclust")
    add("--skip", nargs="+", default=(), choices=peers, metavar="PEER", help=", ".join(peers))
    add("--time-limit", type=float, default=usual.time_limit, help="seconds for each contestant")
    add(
        "--cores",
        type=int,
        default=usual.cores,
        choices=range(1, usual.cores + 1),
        metavar="N",
        help="1 times each contestant once",
    )
    add("--scale", type=float, default=usual.scale, help="multiplies the rows, for a quick trial")
    add("--out", type=Path, default=Path("build/speed.md"), help="rewritten after each job")
    options = vars(parser.parse_args(arguments))
    jobs, out = options.pop("jobs") or JOBS, options.pop("out")
    for job in set(jobs) - set(JOBS):
        parser.error(f"there is no job {job!r}; choose from {', '.join(JOBS)}")
    for report in reports(jobs, racing.Settings(**options)):
        write_files({out: report})
    print(report, end="")


if __name__ == "__main__":
    main()
