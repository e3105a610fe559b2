from threadpoolctl import threadpool_info, threadpool_limits

import pyimpl
from pyimpl.gamm import linear


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_a_fit_uses_one_blas_thread_and_gives_the_others_back(line_table, monkeypatch):
    seen, fit = [], linear.fit

    def watched(*arguments, **options):
        seen.append(blas_threads())
        return fit(*arguments, **options)

    monkeypatch.setattr(linear, "fit", watched)
    with threadpool_limits(2, "blas"):
        pyimpl.fit_gamm("y ~ x", line_table)
        assert (seen, blas_threads()) == ([{1}], {2})
