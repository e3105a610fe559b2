"""The audit: ask R or its golden file, fit in Python, and judge. Every front end comes here."""

import time
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyimpl.errors import InputError
from rbridge import Session, Stack
from rbridge.privacy import hide_labels

from .cases import Case, comparison_for
from .comparison import Kind
from .differences import excuse, register
from .golden import Golden, recorded
from .live import NoAnswer, ask_r, ask_r_for_all
from .progress import tracked
from .status import Status
from .tolerances import measure
from .validation import validation_record
from .verdicts import Outcome, Verdict


@dataclass(frozen=True)
class Audit:
    """The outcomes of some cases. With `strict`, only `agree` passes."""

    outcomes: Sequence[Outcome]
    strict: bool = False

    @property
    def counts(self) -> dict[Verdict, int]:
        counts = Counter(outcome.verdict for outcome in self.outcomes)
        return {verdict: counts[verdict] for verdict in Verdict}

    @property
    def status(self) -> Status:
        failed = {o.verdict for o in self.outcomes if not o.passes(strict=self.strict)}
        if failed - {Verdict.REFERENCE_FAILED}:
            return Status.DIFFERENCE
        return Status.NO_REFERENCE if failed else Status.FINE

    @property
    def lapsed_differences(self) -> list[str]:
        """Entries of the register whose own cases all ran, and of which no case gave evidence."""
        compared = {outcome.case.name for outcome in self.outcomes if outcome.checks}
        shown = {e.difference for o in self.outcomes for e in o.comparison.evidence if e.holds}
        return [
            name
            for name, entry in register().items()
            if entry.seen_in and compared >= set(entry.seen_in) and name not in shown
        ]

    def to_json(self) -> dict[str, Any]:
        """The content of audit.json."""
        return validation_record(self)


def audit_cases(
    cases: Sequence[Case],
    *,
    live: bool = False,
    stack: Stack = Stack.MANAGED,
    strict: bool = False,
    fits: Mapping[str, Any] | None = None,
    replay: Collection[str] = (),
    jobs: int | None = 1,
) -> Audit:
    """Audit each case, against a fresh R if `live` and against its golden file otherwise.

    `fits` holds Python fits that are already made, by case name. The cases named in `replay`
    keep to their golden files even in a live audit. `jobs` R processes run at once; None picks a
    number for this machine.
    """
    # Faults in the input come out before the first long fit.
    kinds = {case: comparison_for(case.kind) for case in cases}
    goldens = {case: recorded(case) for case in cases if not live or case.name in replay}
    fresh = dict(ask_r_for_all([case for case in cases if case not in goldens], stack, jobs))
    answers, fits = fresh | goldens, fits or {}
    outcomes = [
        judge(case, kinds[case], answers[case], live=case in fresh, fit=fits.get(case.name))
        for case in tracked(cases, len(cases), "Comparing")
    ]
    return Audit(outcomes, strict)


def audit_case(case: Case, r: Session | None = None) -> Outcome:
    """One case, against `r` if it is given and against the golden file otherwise."""
    kind = comparison_for(case.kind)
    return judge(case, kind, ask_r(case, kind, r) if r else recorded(case), live=r is not None)


def judge(
    case: Case, kind: Kind, answer: Golden | NoAnswer, *, live: bool, fit: Any = None
) -> Outcome:
    outcome = Outcome(case, live, answer.transcript)
    if isinstance(answer, NoAnswer):
        return replace(outcome, r_error=answer.error)
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", UserWarning)
        try:
            if fit is None:
                started = time.perf_counter()
                fit = kind.fit(case)
                outcome = replace(outcome, python_seconds=time.perf_counter() - started)
            said = list(dict.fromkeys(hide_labels(str(w.message), [case.table]) for w in heard))
            comparison = kind.compare(case, fit, answer.record)
            checks = sorted(map(measure, comparison.quantities), key=lambda check: check.layer)
            checks = excuse(checks, comparison.evidence)
        except Exception as error:  # R answered and Python did not; the other cases must still run.
            cause = str(error) if isinstance(error, InputError) else repr(error)
            cause = hide_labels(cause, [case.table])
            return replace(outcome, python_error=f"Python stopped: {cause}")
    return replace(outcome, checks=checks, comparison=comparison, python_warnings=said)
