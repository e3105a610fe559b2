"""Linear algebra on one thread."""

import functools
from contextlib import AbstractContextManager

from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[object]:
    """A fit makes thousands of small products, which threads cannot speed up.

    On a busy machine each would wait for a thread that has no core, hundreds of times as long.
    """
    return thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, seen only once it is loaded)

    return ThreadpoolController()
