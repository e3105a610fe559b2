"""Guards against a comparison that matches no row because of a slip."""

import difflib
import warnings
from collections.abc import Sequence

from pyimpl.errors import DataError, FitWarning

from .calls import listing
from .factors import Factor, level_label, meaning

_CLOSE = 0.7


def check_spelling(name: str, factor: Factor, wanted: Sequence[float | str]) -> None:
    """Refuse a constant that is a level in another spelling, or a number among words."""
    absent, others = _unmatched(factor, wanted)
    spellings = {meaning(level): level for level in others}
    for value in absent:
        label = level_label(value)
        if spelling := spellings.get(meaning(label)):
            raise DataError(
                f"{name} is never {label!r}, but it is {spelling!r} as the data were read; "
                "write that, in quotes."
            )
        if not isinstance(value, str) and not any(level[-1:].isdigit() for level in factor.levels):
            raise DataError(_never(name, factor, [value]))


def check_presence(name: str, factor: Factor, wanted: Sequence[float | str]) -> None:
    """A list of codes may well name some that these data lack, so that only draws a warning.

    It is refused if none occurs, or if a word is close to one that does.
    """
    absent, others = _unmatched(factor, wanted)
    words = [level for level in others if not any(map(str.isdigit, level))]
    if len(absent) == len(wanted) or any(
        difflib.get_close_matches(level_label(value), words, cutoff=_CLOSE) for value in absent
    ):
        raise DataError(_never(name, factor, absent))
    if absent:
        warnings.warn(_never(name, factor, absent), FitWarning, stacklevel=2)


def _unmatched(
    factor: Factor, wanted: Sequence[float | str]
) -> tuple[list[float | str], list[str]]:
    """The constants that are no level and, if there are any, the levels that are no constant."""
    levels, labels = set(factor.levels), set(map(level_label, wanted))
    absent = [value for value in wanted if level_label(value) not in levels]
    return absent, [level for level in factor.levels if level not in labels] if absent else []


def _never(name: str, factor: Factor, absent: Sequence[float | str]) -> str:
    return (
        f"{name} is never {listing([level_label(value) for value in absent])}; its labels are "
        f"{listing(factor.levels)}, so compare it only with those, in quotes."
    )
