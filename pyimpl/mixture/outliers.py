"""Values that a normal mixture cannot absorb: far outliers, and lone spikes such as 9999."""

import re

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.errors import DataError

FAR = 1.5  # an outlier's gap, in units of the distance from the median to where the gap begins
STRAY_SHARE = 0.001  # beyond such a gap, more than this share and two values make a cluster
SPIKE_WINDOW = 1.5  # robust SDs on each side
SPIKE_RATIO = 10  # times the count of every other value in the window
MOST_NAMED = 5
NINES = re.compile(r"99|99+[789]")  # the digits of the usual codes for unknown and refused


def refuse_outliers(values: Floats, counts: Floats) -> None:
    """Stop at suspect values, given rising distinct `values` and their `counts`."""
    # Capping the two largest counts keeps a code for "unknown" from setting the scale itself.
    running = np.cumsum(np.minimum(counts, np.partition(counts, -3)[-3]))
    low, median, high = values[np.searchsorted(running, running[-1] * np.array([0.25, 0.5, 0.75]))]
    spread = (high - low) / 1.349
    last = len(values) - 1
    far = np.concatenate([
        last - _far_above(-values[::-1], counts[::-1], -median, spread),
        _far_above(values, counts, median, spread),
    ])  # fmt: skip
    window = max(SPIKE_WINDOW * spread, 3 * float(np.median(np.diff(values))))
    suspects = np.unique([*far, *_lone_spikes(values, counts, window), *_far_codes(values, window)])
    if not suspects.size:
        return
    named = suspects[np.argsort(-counts[suspects], kind="stable")[:MOST_NAMED]]
    codes = [f"{value:.15g}" for value in values[named]]
    listed = ", ".join(
        code + (f" ({count:,.0f} times)" if count > 1 else "")
        for code, count in zip(codes, counts[named], strict=True)
    )
    if len(suspects) > len(named):
        listed += f" and {len(suspects) - len(named)} more"
    subject, it = ("value", "it") if len(suspects) == 1 else ("values", "them")
    raise DataError(
        f"The {subject} {listed} would distort the fit, as an extreme outlier or a lone spike; "
        f"declare {it} missing with missing=[{', '.join(codes)}], "
        f"or keep {it} with keep_outliers=True."
    )


def _far_above(values: Floats, counts: Floats, median: float, spread: float) -> Ints:
    """Positions of the few values beyond a wide gap at the top."""
    n = counts.sum()
    strays = np.searchsorted(np.cumsum(counts[::-1]), STRAY_SHARE * n)
    first = np.arange(len(values) - max(2, strays), len(values))
    inner = values[first - 1]
    # Wide gaps come by chance in a small sample.
    wide = values[first] - inner > (FAR + 30 / n) * np.maximum(inner - median, spread)
    wide &= inner > median
    return first[np.logical_or.accumulate(wide)]


def _far_codes(values: Floats, window: float) -> list[int]:
    """Positions of nines that stand clear of the rest. A long tail hides one from other rules."""
    ends = np.unique(np.arange(-3, 3) % len(values))
    codes = [end for end in ends if NINES.fullmatch(f"{abs(values[end]):.15g}".replace(".", ""))]
    if len(codes) in (0, len(values)):
        return []
    lowest, highest = np.delete(values, codes)[[0, -1]]
    return [code for code in codes if not lowest - window <= values[code] <= highest + window]


def _lone_spikes(values: Floats, counts: Floats, window: float) -> Ints:
    """Positions of values far more frequent than any near them. Heaps on ounces have peers."""
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    peaks = np.flatnonzero((counts >= 3 * counts.min()) & (counts > beside))
    starts = np.searchsorted(values, values[peaks] - window)
    stops = np.searchsorted(values, values[peaks] + window, side="right")
    # Only a peak that towers over its window's mean count needs a look at the whole window.
    below = np.append(0, np.cumsum(counts))
    others = below[stops] - below[starts] - counts[peaks]
    tall = counts[peaks] * (stops - starts - 1) >= SPIKE_RATIO * others
    spikes = [
        peak
        for peak, start, stop in zip(peaks[tall], starts[tall], stops[tall], strict=True)
        if np.count_nonzero(SPIKE_RATIO * counts[start:stop] >= counts[peak]) == 1
    ]
    return np.array(spikes, dtype=np.int64)
