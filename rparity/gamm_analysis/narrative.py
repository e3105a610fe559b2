"""The analysis in reading order, for the terminal and for the report alike."""

import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd

from pyimpl.gamm.results.summary import WIDTH, describe
from rparity.auditing import Audit
from rparity.report import Section, Verbatim

from .advice import RULE, advise, agreement
from .runs import Stratum
from .tables import side_by_side

_PARITY_IS_NOT_ACCURACY = (
    "A verdict compares one method in Python with the same method in R. It does not say that the "
    "method suits these data: a biased method is biased in both."
)


def narrate(
    notes: Sequence[str], strata: Sequence[Stratum], audit: Audit | None, *, in_full: bool
) -> list[Section]:
    """`in_full` adds the plots, and each fit's summary where several are compared."""
    sections = [Section("Data", notes)]
    for stratum in strata:
        sections += (
            Section(stratum.qualified(section.title), section.blocks)
            for section in _stratum_sections(stratum, in_full)
        )
    if len(strata) > 1:
        trusted = {
            f"{stratum.name} ({label})": stratum.fits[label]
            for stratum in strata
            if (label := advise(stratum.fits).trusted)
        }
        if trusted:
            sections.append(Section("Each stratum's trusted fit", [side_by_side(trusted)]))
    if audit:
        caveats = dict.fromkeys(note for stratum in strata for note in stratum.notes)
        verdicts = "; ".join(f"{o.case.name}: {o.verdict}" for o in audit.outcomes)
        blocks = [f"{verdicts}.", _PARITY_IS_NOT_ACCURACY, *caveats]
        sections.append(Section("Does Python match R?", blocks))
    return sections


def as_plain_text(sections: Sequence[Section]) -> str:
    def render(block: object) -> str:
        if isinstance(block, pd.DataFrame):
            return block.to_string()
        return block.text if isinstance(block, Verbatim) else textwrap.fill(str(block), WIDTH)

    return "\n\n".join(
        f"{section.title}\n{'=' * len(section.title)}\n" + "\n\n".join(map(render, section.blocks))
        for section in sections
    )


def _stratum_sections(stratum: Stratum, in_full: bool) -> Iterator[Section]:
    fits = stratum.fits
    if stratum.failures:
        yield Section("Failed", [f"{label}: {error}" for label, error in stratum.failures.items()])
    if not fits:
        return
    advice = advise(fits)
    if len(fits) > 1:
        yield Section("Estimates, with 95% intervals", _comparison(stratum))
        if advice.trusted:
            gaps = agreement(fits, advice.trusted).round(2)
            lead = f"The largest departures from {advice.trusted}. {RULE}"
            yield Section("Do the methods match each other?", [lead, gaps])
    if len(fits) > 1 or advice.doubtful:
        yield Section("Which estimate to trust", [str(advice)])
    if in_full:
        from pyimpl.gamm.results.plots import plot_fits

        trusted_first = sorted(fits, key=lambda label: label != advice.trusted)
        yield Section("Plot", [plot_fits({label: fits[label] for label in trusted_first})])
    if len(fits) == 1 or in_full:
        for label, fit in fits.items():
            yield Section(f"Fit by {label}", [Verbatim(fit.summary())])


def _comparison(stratum: Stratum) -> list[Verbatim | str | pd.DataFrame]:
    facts = describe(next(iter(stratum.fits.values())))
    shared = [
        f"{name + ':':<10}{facts[name]}" for name in ("Formula", "Family", "Rows", "Clusters")
    ]
    warnings = [
        f"! {label}, {diagnosis.name}: {diagnosis}"
        for label, fit in stratum.fits.items()
        for diagnosis in fit.diagnoses
    ]
    return [Verbatim("\n".join(shared)), *warnings, side_by_side(stratum.fits)]
