"""The rule that tells a real component from a spike of the unbounded likelihood."""

import math

from pyimpl.arrays import Floats
from pyimpl.compiled import kernel
from pyimpl.mixture.kernels.likelihood import truncated_moments

COVER = 5.0  # a component covers the means within this many of its SDs
SD_RATIO = 0.02  # of the largest SD that covers it
COVERED_COUNT = 10.0
ISOLATED_COUNT = 3.0
MASS_WITHIN_BOUNDS = 1e-3


@kernel
def is_admissible(
    theta: Floats, n: float, gap: float, lower: float, upper: float, slack: float
) -> bool:
    """Whether every component is wide enough, large enough and not lost beyond a bound.

    `gap` is the smallest between distinct values. A `slack` of 1 gives the rule itself; a
    smaller one loosens it, to tell when a climb is past saving.
    """
    for j in range(len(theta)):
        sd = math.exp(theta[j, 2])
        cover = 0.0
        for other in range(len(theta)):
            other_sd = math.exp(theta[other, 2])
            if other != j and abs(theta[j, 1] - theta[other, 1]) <= COVER * other_sd:
                cover = max(cover, other_sd)
        least_count = min(COVERED_COUNT, n / 5) if cover > 0 else ISOLATED_COUNT
        mass = truncated_moments(theta[j, 1], sd, lower, upper)[0]
        if not (
            sd >= slack * max(gap / 2, SD_RATIO * cover)
            # An isolated cluster of exactly three values must not fail by rounding.
            and n * math.exp(theta[j, 0]) >= slack * slack * least_count - 1e-6
            and mass >= slack**8 * MASS_WITHIN_BOUNDS
        ):
            return False
    return True
