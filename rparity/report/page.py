"""report.html: one file, with no script and nothing to fetch."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from rparity.auditing import Audit
from rparity.comparison import Layer, Plot
from rparity.differences import register
from rparity.tolerances import tolerances
from rparity.verdicts import Outcome

from .console import show_seconds, show_share, tally
from .figures import image_address
from .sections import Section, Verbatim


def render_page(
    title: str, sections: Sequence[Section], audit: Audit | None, record: dict[str, Any] | None
) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "image": image_address,
        "layer_state": _layer_state,
        "seconds": show_seconds,
        "setting": _setting,
        "share": show_share,
        "table": _table,
        "tally": tally,
    }
    environment.tests |= {
        "plot": lambda block: isinstance(block, Plot),
        "table": lambda block: isinstance(block, pd.DataFrame),
        "verbatim": lambda block: isinstance(block, Verbatim),
    }
    return environment.get_template("report.html").render(
        title=title,
        sections=sections,
        audit=audit,
        record=record,
        layers=list(Layer),
        register=register(),
        tolerances=tolerances(),
    )


def _layer_state(outcome: Outcome, layer: Layer) -> str:
    """The verdict that one layer would get alone, or "" if nothing was compared in it."""
    checks = [check for check in outcome.checks if check.layer == layer]
    if any(check.layer == layer for check in outcome.unexcused):
        return "differ"
    return "explained" if any(check.excused_by for check in checks) else "agree" * bool(checks)


def _setting(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _table(table: pd.DataFrame) -> str:
    """Escaped HTML. An index that merely counts the rows is left out."""
    counts_rows = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    return table.to_html(
        index=not counts_rows, border=0, na_rep="", float_format=_number, escape=True
    )


def _number(value: float) -> str:
    # Four digits would hide the gaps between large log-likelihoods.
    return f"{value:,.2f}" if 100 <= abs(value) < 1e12 else f"{value:.4g}"
