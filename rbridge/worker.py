"""The process that holds R: one JSON request a line in, one JSON reply a line out.

It runs under the R environment's own Python, so it imports only the standard library and rpy2.
Its arguments are R's start-up options. `encoding.py` describes the nodes that it is sent.
"""

import json
import math
import os
import queue
import signal
import sys
import threading
from pathlib import Path
from typing import Any, TextIO

# R prints to standard output and may read standard input, so the protocol moves off both.
REQUESTS = os.fdopen(os.dup(0), encoding="utf-8")
REPLIES = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)

from rpy2 import rinterface as r  # noqa: E402
from rpy2.rinterface_lib import embedded  # noqa: E402


def to_r(node: dict[str, Any] | None) -> Any:
    if node is None:
        return r.NULL
    kind, values = node["type"], node["values"]
    if kind in ("list", "data.frame"):
        result = r.ListSexpVector([to_r(item) for item in values])
    elif kind == "character":
        result = r.StrSexpVector(values)
    elif kind == "double":
        result = r.FloatSexpVector([r.NA_Real if math.isnan(x) else x for x in values])
    elif kind == "logical":
        result = r.BoolSexpVector([r.NA_Logical if x is None else x for x in values])
    else:
        result = r.IntSexpVector([r.NA_Integer if x is None else x for x in values])
    if node.get("names"):
        result.do_slot_assign("names", r.StrSexpVector(node["names"]))
    if "dim" in node:
        result.do_slot_assign("dim", r.IntSexpVector(node["dim"]))
    if kind == "factor":
        result.do_slot_assign("levels", r.StrSexpVector(node["levels"]))
        result.rclass = r.StrSexpVector(["ordered", "factor"] if node["ordered"] else ["factor"])
    return r.baseenv["list2DF"](result) if kind == "data.frame" else result


def from_r(value: Any) -> Any:
    """Plain data from what `plain` in worker.R returns: NULL, bare vectors and lists of them."""
    if value.typeof == r.RTYPES.NILSXP:
        return None
    attributes = list(value.list_attrs())
    if value.typeof == r.RTYPES.VECSXP:
        items = [from_r(item) for item in value]
        if "names" in attributes:
            return dict(zip(value.do_slot("names"), items, strict=True))
        return items
    if value.typeof == r.RTYPES.REALSXP:
        items = [float(item) for item in value]
    else:
        missing = r.baseenv["is.na"](value)
        items = [None if absent else item for item, absent in zip(value, missing, strict=True)]
    return items[0] if "scalar" in attributes else items


def listen(requests: TextIO, pending: "queue.Queue[str]") -> None:
    for line in requests:
        pending.put(line)
    # The caller is gone, perhaps killed: stop even in the middle of an hour's run.
    os.killpg(0, signal.SIGKILL)


def reply(message: Any) -> None:
    print(json.dumps(message), file=REPLIES, flush=True)


def main() -> None:
    pending: queue.Queue[str] = queue.Queue()
    threading.Thread(target=listen, args=(REQUESTS, pending), daemon=True).start()
    embedded.set_initoptions(("rparity", "--quiet", "--no-save", "--no-restore", *sys.argv[1:]))
    # Left interactive, R answers a crash with a menu instead of ending.
    r.initr(interactive=False)
    answer = r.evalr(Path(__file__).with_suffix(".R").read_text(encoding="utf-8"))
    reply("ready")
    while True:
        reply(from_r(answer(to_r(json.loads(pending.get())))))


if __name__ == "__main__":
    main()
