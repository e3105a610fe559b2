"""What passed between Python and R for one case, and the plain R script that repeats it."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).with_name("r")

_PREAMBLE = """\
# Save this as reference.R and run:  Rscript reference.R DATA.csv
rows <- read.csv(commandArgs(trailingOnly = TRUE)[1], colClasses = "character",
                 check.names = FALSE, na.strings = c("", "NA"), encoding = "UTF-8")
if (nrow(rows) != %d) {
  stop("the analysis had other rows than this file's ", nrow(rows), "; --include-data writes them.")
}

# Levels are given by rank, so that this script holds no label.
labelled <- function(x, by = identity, ranks = TRUE, ordered = FALSE) {
  labels <- unique(x[!is.na(x)])
  factor(x, labels[order(by(labels), method = "radix")][ranks], ordered = ordered)
}
"""


@dataclass
class Transcript:
    """It holds no row and no label of any table, and is plain JSON through `dataclasses.asdict`."""

    versions: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)
    bundled_files: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)

    def add_call(self, files: Sequence[str | Path], function: str, arguments: Any) -> None:
        for file in files:
            if isinstance(file, str):
                _extend(self.bundled_files, [file])
            else:
                _extend(self.statements, [file.read_text(encoding="utf-8")])
        call = f"do.call({_quote(function)}, {_literal(arguments)})"
        self.statements.append(f"str({call}, digits.d = 10, vec.len = 20)\n")

    def add_warnings(self, warnings: Iterable[str]) -> None:
        _extend(self.warnings, warnings)

    def script(self, rows: int) -> str:
        """R code that needs neither Python nor this package, for a table of so many `rows`."""
        sources = [(SOURCES / name).read_text(encoding="utf-8") for name in self.bundled_files]
        return "\n".join([_PREAMBLE % rows, *sources, *self.statements])


def _extend(known: list[str], items: Iterable[str]) -> None:
    known.extend(item for item in items if item not in known)


def _quote(text: str) -> str:
    """Every escape that JSON writes means the same in R."""
    return json.dumps(text, ensure_ascii=False)


def _literal(node: dict[str, Any] | None, indent: str = "") -> str:
    """R's source for an encoded value, with each table read from `rows`."""
    if node is None:
        return "NULL"
    kind, values = node["type"], node["values"]
    if kind == "data.frame":
        columns = map(_column, node["names"], values)
        return f"list2DF({_list(list(columns), node['names'], indent)})"
    if kind == "list":
        return _list([_literal(item, indent + "  ") for item in values], node.get("names"), indent)
    atoms = [_atom(value) for value in values]
    vector = atoms[0] if len(atoms) == 1 else f"c({', '.join(atoms)})" if atoms else "numeric()"
    return f"array({vector}, c{tuple(node['dim'])})" if "dim" in node else vector


def _list(items: list[str], names: list[str] | None, indent: str) -> str:
    if names:
        items = [f"{_quote(name)} = {item}" for name, item in zip(names, items, strict=True)]
    if sum(map(len, items)) <= 70:
        return f"list({', '.join(items)})"
    return "list(\n" + ",\n".join(f"{indent}  {item}" for item in items) + f"\n{indent})"


def _atom(value: str | bool | int | float) -> str:
    if isinstance(value, str):
        return _quote(value)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int):
        return f"{value}L"
    return "NA_real_" if math.isnan(value) else repr(value).replace("inf", "Inf")


def _column(name: str, node: dict[str, Any]) -> str:
    text = f"rows[[{_quote(name)}]]"
    if node["type"] != "factor":
        return f"as.{node['type']}({text})"
    levels = [node["levels"][code - 1] for code in sorted(set(node["values"]) - {None})]
    arguments = [text]
    if levels != sorted(levels):
        if all(map(str.isdecimal, levels)) and levels == sorted(levels, key=int):
            arguments.append("by = as.numeric")
        else:
            rank = {level: position for position, level in enumerate(sorted(levels), start=1)}
            arguments.append(f"ranks = c({', '.join(str(rank[level]) for level in levels)})")
    if node["ordered"]:
        arguments.append("ordered = TRUE")
    return f"labelled({', '.join(arguments)})"
