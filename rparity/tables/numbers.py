"""Numbers as people write them: with a decimal point or comma, and perhaps in groups of three."""

import contextlib
import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

MISSING = frozenset({"", "NA", "NaN", "nan", "."})
OTHER_MARK = {".": ",", ",": "."}
_GROUP_SPACES = " \u00a0\u202f\u2009'’"


@functools.cache
def _pattern(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]}{_GROUP_SPACES}][0-9]{{3}})+"
    digits = rf"(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?"
    return re.compile(rf"[+−-]?(?:{digits}|{grouped}(?:[{mark}][0-9]*)?|inf(?:inity)?)", re.I)


@functools.cache
def _translation(mark: str) -> dict[int, str | None]:
    return str.maketrans({mark: ".", "−": "-", **dict.fromkeys(OTHER_MARK[mark] + _GROUP_SPACES)})


def parse_number(text: str, mark: str) -> int | float | None:
    """The number that `text` spells with the decimal `mark`; an integer keeps every digit."""
    if not _pattern(mark).fullmatch(text):
        return None
    plain = text.translate(_translation(mark))
    return int(plain) if len(plain) < 300 and plain.lstrip("+-").isdigit() else float(plain)


def parse_numbers(texts: Sequence[str], mark: str) -> Sequence[int | float | None]:
    """`parse_number` on each text, and much faster where all are written plainly."""
    joined = "\n".join(texts)
    with contextlib.suppress(ValueError):
        if re.fullmatch(r"[0-9+\n-]+", joined):
            return list(map(int, texts))
        if re.fullmatch(rf"[0-9eE{mark}+\n-]+", joined):
            return [float(text.replace(",", ".")) for text in texts]
    return [parse_number(text, mark) for text in texts]


def looks_numeric(text: str) -> bool:
    return bool(_pattern(".").fullmatch(text) or _pattern(",").fullmatch(text))


def evident_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark of most of those `texts` that can be read in only one way."""
    votes: Counter[str] = Counter()
    for text in texts:
        if "." in text or "," in text:
            readings = [mark for mark in OTHER_MARK if _pattern(mark).fullmatch(text)]
            votes.update(readings if len(readings) == 1 else ())
            if votes.total() == 100:
                break
    return votes.most_common(1)[0][0] if votes else None


def is_ambiguous(text: str) -> bool:
    """Whether `text`, like 3,260, is a different number under each decimal mark."""
    return ("." in text or "," in text) and all(_pattern(m).fullmatch(text) for m in OTHER_MARK)
