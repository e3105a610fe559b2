"""Sums of cubic kernels, and piecewise cubics, in time linear in the number of points."""

import numpy as np

from pyimpl.arrays import Floats, Ints
from pyimpl.compiled import kernel


@kernel
def radial_sums(points: Floats, weights: Floats, cubes: Floats, distances: Floats) -> None:
    """Set cubes[i] = Σⱼ wⱼ |xᵢ − xⱼ|³ and distances[i] = Σⱼ wⱼ |xᵢ − xⱼ|, for sorted points.

    A sweep from each end carries the moments of the points passed, about the current point.
    Moving that origin adds only positive multiples, so it is as accurate as the plain sum.
    """
    size = len(points)
    cubes[:] = 0.0
    distances[:] = 0.0
    for step in (1, -1):
        i = 0 if step == 1 else size - 1
        total = first = second = third = 0.0
        for _ in range(size - 1):
            total += weights[i]
            gap = abs(points[i + step] - points[i])
            third += gap * (3.0 * second + gap * (3.0 * first + gap * total))
            second += gap * (2.0 * first + gap * total)
            first += gap * total
            i += step
            cubes[i] += third
            distances[i] += first


@kernel
def write_cubics(
    knots: Floats,
    values: Floats,
    curvatures: Floats,
    x: Floats,
    intervals: Ints,
    multiplier: Floats,
    out: Floats,
    places: Ints,
) -> None:
    """Set out[i, places[j]] to multiplier[i] times spline j at x[i], linear beyond the knots."""
    span = knots[-1] - knots[0]
    for i in range(len(x)):
        left = intervals[i]
        width = knots[left + 1] - knots[left]
        along = (x[i] - knots[left]) / width
        back = (knots[left + 1] - x[i]) / width
        if along < 0.0:
            bend_left, bend_right = -2.0 * along, -along
        elif back < 0.0:
            bend_left, bend_right = -back, -2.0 * back
        else:
            bend_left, bend_right = back * back * back - back, along * along * along - along
        factor = (width / span) ** 2 / 6.0
        for j in range(len(places)):
            line = back * values[left, j] + along * values[left + 1, j]
            bend = bend_left * curvatures[left, j] + bend_right * curvatures[left + 1, j]
            out[i, np.uint64(places[j])] = multiplier[i] * (line + factor * bend)
