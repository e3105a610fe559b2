"""The files that `--out` receives."""

import gzip
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from pyimpl.files import write_files
from rparity.auditing import Audit
from rparity.validation import as_text

from .junit import junit_xml
from .sections import Section

_AUDIT_FILES = ("audit.json", "junit.xml", "changes.md", "reproduce/*")


def write_outputs(
    out: Path,
    *,
    title: str,
    audit: Audit | None = None,
    sections: Sequence[Section] = (),
    files: Mapping[str, str | bytes] | None = None,
    occasional: Sequence[str] = (),
    include_data: bool = False,
) -> None:
    """Write report.html, an audit's own files and `files`. Rows are written only if asked for.

    `occasional` names the files that the caller writes only under some options.
    """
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
            rows = outcome.case.rows_as_csv().encode()
            contents[f"{stem}.R"] = outcome.transcript.script(len(outcome.case.table))
            # Labels must reach R unaltered, so this is not left where a spreadsheet would open it.
            contents[f"{stem}.csv.gz"] = gzip.compress(rows, mtime=0)
    write_files({out / name: content for name, content in contents.items()})
    _name_leftovers(out, [*_AUDIT_FILES, *occasional], contents)


def _name_leftovers(out: Path, patterns: Iterable[str], written: Collection[str]) -> None:
    """An earlier run's verdicts or rows would pass for this one's, but are not ours to delete."""
    found = (path.relative_to(out).as_posix() for each in patterns for path in out.glob(each))
    if left := {name.partition("/")[0] for name in found if name not in written}:
        rows = " The folder reproduce can hold rows of data." * ("reproduce" in left)
        print(
            f"Warning: '{out}' also has files from an earlier run, which report.html does not "
            f"describe: {', '.join(sorted(left))}.{rows}",
            file=sys.stderr,
        )
