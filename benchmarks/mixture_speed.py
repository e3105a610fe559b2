"""Time fits of 1 to 7 components beside mixtools, scikit-learn and mclust, on one thread.

    python benchmarks/mixture_speed.py [--peers mixtools scikit-learn mclust] [--rscript PATH]

mixtools takes minutes. scikit-learn must be installed, and mclust in the R of `--rscript`.
Each peer runs at its defaults. Times are CPU seconds, after a warm-up.
"""

import argparse
import subprocess
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import pyimpl
from pyimpl.arrays import Floats
from pyimpl.studies.mixture_designs import draw_design
from rbridge import Session, mixtools

ORDERS = range(1, 8)
MCLUST = """
suppressMessages(library(mclust)); x <- scan(file("stdin"), quiet = TRUE); set.seed(1)
spent <- system.time(bic <- mclustBIC(x, G = 1:7, modelNames = "V", verbose = FALSE))
loglik <- (bic[, 1] + (3 * 1:7 - 1) * log(length(x))) / 2
cat(sprintf("%.4f", c(spent[["user.self"]] + spent[["sys.self"]], loglik)))
"""
Timing = tuple[float, list[float]]


def median_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    job()
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        job()
        seconds.append(time.process_time() - started)
    return float(np.median(seconds))


def time_ours(grams: Floats) -> Timing:
    seconds = median_seconds(lambda: pyimpl.select_mixture(grams))
    return seconds, list(pyimpl.select_mixture(grams).table["loglik"])


def time_scikit_learn(grams: Floats) -> Timing:
    from sklearn.mixture import GaussianMixture

    def fits() -> list[GaussianMixture]:
        return [GaussianMixture(k, random_state=0).fit(grams[:, None]) for k in ORDERS]

    return median_seconds(fits), [len(grams) * fit.score(grams[:, None]) for fit in fits()]


def time_mixtools(grams: Floats) -> Timing:
    """mixtools cannot fit one component, and is not charged for it."""
    with Session(time_limit=3600) as r:
        answers = [mixtools.default_runs(r, pd.Series(grams), k, 1, seed=1) for k in ORDERS[1:]]
    values = [answer["runs"][0]["loglik"] if answer["runs"] else np.nan for answer in answers]
    return sum(answer["seconds"] for answer in answers), [np.nan, *values]


def time_mclust(grams: Floats, rscript: str) -> Timing:
    text = "\n".join(map(str, grams))
    output = subprocess.check_output([rscript, "-e", MCLUST], input=text, text=True)
    seconds, *values = map(float, output.replace("NA", "nan").split())
    return seconds, values


def growth() -> pd.DataFrame:
    """Our seconds by size of sample, with and without ties."""
    rows = {}
    for size in (200, 2_000, 50_000, 2_000_000):
        exact = draw_design("C", size, seed=11)
        rows[size] = {
            name: median_seconds(lambda values=values: pyimpl.select_mixture(values), 3)
            for name, values in (("whole grams", exact.round()), ("no ties", exact))
        }
    return pd.DataFrame(rows).T


def main() -> None:
    peers: dict[str, Callable[[Floats], Timing]] = {
        "mixtools": time_mixtools,
        "scikit-learn": time_scikit_learn,
        "mclust": lambda grams: time_mclust(grams, arguments.rscript),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=peers, default=["mixtools"])
    parser.add_argument("--rscript", default="Rscript")
    arguments = parser.parse_args()
    grams = draw_design("C", 50_000, seed=11).round()
    timers = {"rparity": time_ours} | {name: peers[name] for name in arguments.peers}
    timings = {name: timer(grams) for name, timer in timers.items()}
    table = pd.DataFrame({name: values for name, (_, values) in timings.items()}, ORDERS).T
    table.insert(0, "seconds", [seconds for seconds, _ in timings.values()])
    table.insert(1, "ratio", table["seconds"] / table.loc["rparity", "seconds"])
    print("Design C, 50,000 whole grams: time, then the log-likelihood at each k")
    print(table.round(3).to_string())
    print(
        "Our time includes a second, truncated search:",
        bool(pyimpl.select_mixture(grams).truncated),
    )
    print(growth().round(3).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore", pyimpl.FitWarning)
    with threadpool_limits(1):
        main()
