"""R's random sample, by which mgcv chooses the points of a basis from larger data."""

from collections.abc import Iterator

import numpy as np

from pyimpl.arrays import Ints

# Above this population R redraws repeats instead of shuffling.
_LARGE_POPULATION = 10_000_000


def sample_as_r(population: int, size: int) -> Ints:
    """What `set.seed(1); sample(population, size) - 1` gives in R 3.6 and later."""
    stream = _sixteen_bit_stream(seed=1)
    if population > _LARGE_POPULATION:
        distinct: dict[int, None] = {}
        while len(distinct) < size:
            distinct[_draw_below(population, stream)] = None
        return np.array(list(distinct))
    chosen = []
    moved: dict[int, int] = {}  # the last item left takes the place of each one drawn
    for left in range(population, population - size, -1):
        place = _draw_below(left, stream)
        chosen.append(moved.get(place, place))
        moved[place] = moved.get(left - 1, left - 1)
    return np.array(chosen)


def _draw_below(bound: int, stream: Iterator[int]) -> int:
    """A uniform integer, by rejection from the next power of two."""
    bits = (bound - 1).bit_length()
    while True:
        draw = 0
        for _ in range(bits // 16 + 1):
            draw = draw << 16 | next(stream)
        if (draw := draw % (1 << bits)) < bound:
            return draw


def _sixteen_bit_stream(seed: int) -> Iterator[int]:
    """The top bits of the Mersenne Twister, its state filled by R's congruential generator."""
    words = [seed := (69069 * seed + 1) % 2**32 for _ in range(51 + 624)]
    twister = np.random.MT19937(0)
    key = np.array(words[51:], dtype=np.uint32)
    twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
    while True:
        yield from (twister.random_raw(4096) >> 16).tolist()
