"""The four verdicts, and the outcome of one case."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from rbridge.transcript import Transcript

from .cases import Case
from .comparison import Comparison, Layer
from .tolerances import Check


class Verdict(StrEnum):
    """From best to worst."""

    AGREE = "agree"
    EXPLAINED = "explained"
    REFERENCE_FAILED = "reference-failed"
    DIFFER = "differ"

    @property
    def rank(self) -> int:
        return list(Verdict).index(self)


@dataclass(frozen=True)
class Outcome:
    """Everything that the audit of one case found. The verdict follows from the rest."""

    case: Case
    live: bool
    transcript: Transcript
    checks: Sequence[Check] = ()
    comparison: Comparison = field(default_factory=lambda: Comparison(()))
    python_seconds: float | None = None
    python_warnings: Sequence[str] = ()
    python_error: str | None = None
    r_error: str | None = None

    @property
    def verdict(self) -> Verdict:
        if self.r_error:
            return Verdict.REFERENCE_FAILED
        if self.python_error or self.unexcused or not self.checks:
            return Verdict.DIFFER
        return Verdict.EXPLAINED if self.excuses else Verdict.AGREE

    @property
    def unexcused(self) -> list[Check]:
        return [check for check in self.checks if not (check.passes or check.excused_by)]

    @property
    def excuses(self) -> list[str]:
        """The known differences that accounted for a gap."""
        return list(dict.fromkeys(check.excused_by for check in self.checks if check.excused_by))

    @property
    def first_layer(self) -> Layer | None:
        """Where the difference begins: the unexplained one, if there are both."""
        failures = self.unexcused or [check for check in self.checks if not check.passes]
        return min((check.layer for check in failures), default=None)

    @property
    def worst_share(self) -> float | None:
        """The widest gap that nothing excuses, as a share of its tolerance."""
        return max((check.share for check in self.checks if not check.excused_by), default=None)

    @property
    def finding(self) -> str:
        """Why the verdict is not `agree`, in a line."""
        if error := self.r_error or self.python_error:
            return error
        if self.unexcused:
            widest = min(self.unexcused, key=lambda check: (check.layer, -check.share))
            return f"It begins in the {widest.layer} layer, with {widest}."
        return ", ".join(self.excuses) if self.checks else "Nothing was compared."

    def passes(self, *, strict: bool = False) -> bool:
        return self.verdict is Verdict.AGREE or (self.verdict is Verdict.EXPLAINED and not strict)

    def explain(self) -> str:
        """The verdict with every gap behind it, for a failing test."""
        lines = [f"{self.case.name}: {self.verdict}. {self.finding}"]
        for check in self.checks:
            if not check.passes:
                excuse = f" (explained by {check.excused_by})" if check.excused_by else ""
                lines.append(f"  {check.layer}: {check}{excuse}")
        lines += [f"  R said: {warning}" for warning in self.transcript.warnings]
        return "\n".join(lines)
