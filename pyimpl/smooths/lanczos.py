"""The leading eigenvectors of a symmetric matrix that is known only by its products."""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from pyimpl.arrays import Floats

TOLERANCE = 1e-10
STEPS_BETWEEN_CHECKS = 4
SMALLEST_RATIO = np.finfo(float).eps


def leading_eigenvectors(multiply: Callable[[Floats], Floats], size: int, k: int) -> Floats:
    """The k eigenvectors of largest absolute eigenvalue, as rows, by falling signed eigenvalue.

    Lanczos' iteration, with full reorthogonalisation and no restarts: a spline's eigenvalues fall
    so fast that about 1.7k steps suffice.
    """
    limit = min(size, 4 * k + 40)
    basis = np.empty((limit, size))
    diagonal, beside = np.empty((2, limit))
    vector = np.random.default_rng(0).standard_normal(size)
    vector /= np.linalg.norm(vector)
    for steps in range(1, limit + 1):
        basis[steps - 1] = vector
        known = basis[:steps]
        vector = multiply(vector)
        overlaps = known @ vector
        vector -= overlaps @ known
        vector -= (known @ vector) @ known
        diagonal[steps - 1], beside[steps - 1] = overlaps[-1], np.sqrt(vector @ vector)
        if steps == limit or (steps >= 1.6 * k and steps % STEPS_BETWEEN_CHECKS == 0):
            values, vectors = scipy.linalg.eigh_tridiagonal(diagonal[:steps], beside[: steps - 1])
            leading = np.sort(np.argsort(np.abs(values))[-k:])[::-1]
            residuals = beside[steps - 1] * np.abs(vectors[-1, leading])
            if (residuals <= TOLERANCE * np.abs(values[leading])).all():
                break
        vector /= beside[steps - 1] or 1.0
    if not np.abs(values[leading]).min() > SMALLEST_RATIO * np.abs(values).max():
        raise np.linalg.LinAlgError("the last eigenvectors are lost in rounding")
    return vectors[:, leading].T @ known
