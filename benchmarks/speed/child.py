"""Time one Python contestant: python -m benchmarks.speed.child MODULE.FUNCTION [WORD...] FOLDER."""

import json
import sys
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path

from .contestants import MISSING_PEER
from .protocol import Task, peak_megabytes

if __name__ == "__main__":
    entry, *words, folder = sys.argv[1:]
    module, function = entry.split(".")
    contestant = getattr(import_module(f".{module}", __package__), function)
    try:
        timing = contestant(Task.read(Path(folder)), *words)
    except ModuleNotFoundError:
        sys.exit(MISSING_PEER)
    timing = replace(timing, megabytes=timing.megabytes or peak_megabytes())
    Path(folder, "timing.json").write_text(json.dumps(asdict(timing), default=float))
