"""What an audit or an analysis leaves behind: a table, report.html, audit.json and JUnit XML."""

from .console import print_audit
from .outputs import write_outputs
from .sections import Section, Verbatim

__all__ = ["Section", "Verbatim", "print_audit", "write_outputs"]
