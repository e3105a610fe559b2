"""Orthogonal polynomials, for poly() and for the contrasts of ordered factors."""

import numpy as np

from pyimpl.arrays import Floats


def fit_recurrence(x: Floats, degree: int) -> list[float]:
    """Stieltjes' three-term recurrence for polynomials that are orthonormal over the points `x`.

    The result is the constant polynomial's value, then a centre and a norm for each degree.
    """
    x = np.sort(x)
    previous, current, norm = np.zeros_like(x), np.full_like(x, len(x) ** -0.5), 0.0
    recurrence = [float(current[0])]
    for _ in range(degree):
        centre = float(x @ current**2)
        following = (x - centre) * current - norm * previous
        norm = float(np.linalg.norm(following))
        previous, current = current, following / norm
        recurrence += [centre, norm]
    return recurrence


def orthogonal_polynomials(x: Floats, recurrence: list[float]) -> Floats:
    """The polynomials of degree 1 and up at `x`, with shape (len(x), degree)."""
    columns, norm = [np.zeros_like(x), np.full_like(x, recurrence[0])], 0.0
    for centre, next_norm in zip(recurrence[1::2], recurrence[2::2], strict=True):
        columns.append(((x - centre) * columns[-1] - norm * columns[-2]) / next_norm)
        norm = next_norm
    return np.column_stack(columns[2:])
