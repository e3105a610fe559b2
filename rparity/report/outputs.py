"""The files that `--out` receives."""

import gzip
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from pyimpl.files import write_files
from rparity.auditing import Audit
from rparity.validation import as_text

from .junit import junit_xml
from .sections import Section


def write_outputs(
    out: Path,
    *,
    title: str,
    audit: Audit | None = None,
    sections: Sequence[Section] = (),
    files: Mapping[str, str | bytes] | None = None,
    include_data: bool = False,
) -> None:
    """Write report.html, an audit's own files and `files`. Rows are written only if asked for."""
    from .page import render_page

    contents = dict(files or {})
    record = audit.to_json() if audit else None
    contents["report.html"] = render_page(title, sections, audit, record)
    if audit:
        contents["audit.json"] = as_text(record) + "\n"
        contents["junit.xml"] = junit_xml(audit)
    if audit and include_data:
        for outcome in audit.outcomes:
            stem = f"reproduce/{quote(outcome.case.name, safe=' ')}"
            rows = outcome.case.table.to_csv(index=False).encode()
            contents[f"{stem}.R"] = outcome.transcript.script()
            # Labels must reach R unaltered, so this is not left where a spreadsheet would open it.
            contents[f"{stem}.csv.gz"] = gzip.compress(rows, mtime=0)
    write_files({out / name: content for name, content in contents.items()})
