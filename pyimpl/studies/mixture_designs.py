"""Designs A to E of Charnigo, Chesnut, LoBianco and Kirby (2010), Table 3, in grams."""

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.errors import InputError
from pyimpl.mixture.distribution import Bounds, NormalMixture, Seed

BOUNDS: Bounds = (500.0, 5500.0)
GRAMS_PER_OUNCE = 28.349523125

# As printed. The proportions of C, D and E miss one by 0.001, and are rescaled.
DESIGNS = {
    "A": NormalMixture([0.120, 0.880], [2601, 3186], [947, 457]),
    "B": NormalMixture([0.041, 0.871, 0.088], [1673, 3162, 3537], [617, 455, 575]),
    "C": NormalMixture([0.007, 0.182, 0.758, 0.052], [832, 2772, 3170, 3804], [210, 740, 417, 413]),
    "D": NormalMixture(
        [0.007, 0.086, 0.678, 0.214, 0.014],
        [803, 2323, 3114, 3441, 4142],
        [193, 631, 419, 441, 428],
    ),
    "E": NormalMixture(
        [0.006, 0.032, 0.268, 0.586, 0.099, 0.010],
        [752, 1737, 2829, 3215, 3762, 4337],
        [160, 471, 442, 373, 353, 387],
    ),
}


def draw_design(name: str, size: int, seed: Seed = 0, bounds: Bounds | None = BOUNDS) -> Floats:
    """Birthweights from a design, by default cut to 500–5500 g as in the paper."""
    if name not in DESIGNS:
        raise InputError(f"There is no design {name!r}; choose from {', '.join(DESIGNS)}.")
    design = DESIGNS[name]
    return NormalMixture(design.proportions, design.means, design.sds, bounds).rvs(size, seed)


def heap_on_ounces(grams: Floats, share: float = 0.5, seed: Seed = 0) -> Floats:
    """Whole grams, a `share` of them weighed in whole ounces and converted, as on US records."""
    in_ounces = np.random.default_rng(seed).random(len(grams)) < share
    converted: Floats = np.rint(grams / GRAMS_PER_OUNCE) * GRAMS_PER_OUNCE
    return np.where(in_ounces, converted, grams).round()
