"""Measure the mixture search, the choice of order and the intervals.

    python benchmarks/mixture_accuracy.py search | truncation | recording | errors | pooled | wald
    python benchmarks/mixture_accuracy.py starts | births FILE

`search` asks R for 4,000 fits and takes minutes. FILE holds NCHS records with the columns
birthweight, gestation and plurality.
"""

import argparse
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import pyimpl
from pyimpl.arrays import Floats
from pyimpl.mixture.distribution import NormalMixture
from pyimpl.mixture.likelihood import Likelihood
from pyimpl.mixture.pooling import Match
from pyimpl.mixture.sample import build_sample
from pyimpl.studies.mixture_designs import BOUNDS, DESIGNS, draw_design, heap_on_ounces
from pyimpl.studies.mixture_simulation import stream_for
from rbridge import Session, mixtools

SEEDS = range(1000, 1025)
# The fit of four to real births, whose two main components share a centre.
CONCENTRIC = NormalMixture(
    [0.003, 0.017, 0.41, 0.57], [765, 1680, 3340, 3343], [162, 453, 368, 553]
)


def varied_sample(index: int) -> Floats:
    """Mixtures, whole and rounded, birthweights, and shapes that are no mixture at all."""
    random = np.random.default_rng([2010, index])
    n, k = random.choice([40, 80, 150, 300, 600, 1000]), random.integers(1, 6)
    shares, sds = random.dirichlet(np.full(k, 1.5)), random.lognormal(0, 0.7, k)
    mixture = NormalMixture(shares, random.uniform(-6, 6, k), sds).rvs(n, random)
    grams = draw_design(random.choice(list(DESIGNS)), n, random)
    return [
        mixture,
        mixture.round(1),
        mixture * 1e3 + 1e5,
        grams.round(),
        heap_on_ounces(grams, seed=random),
        random.lognormal(0, 0.5, n),
        random.laplace(size=n),
        random.uniform(size=n),
        random.beta(0.7, 2, n),
        random.poisson(30, n).astype(float),
    ][index % 10]


def gains_over_mixtools(r: Session, index: int) -> pd.DataFrame:
    """By k, our log-likelihood less that of the best admissible run, and of the best converged."""
    r.begin()
    values = varied_sample(index)
    likelihood = Likelihood(build_sample(values, keep_outliers=True))
    ours = pyimpl.select_mixture(values, 5, keep_outliers=True).table["loglik"]
    gains = {}
    for k in range(2, 6):
        runs = [
            run
            for run in mixtools.default_runs(r, pd.Series(values), k, 20, seed=index)["runs"]
            if likelihood.admits(
                likelihood.theta_of(NormalMixture(*np.transpose(run["parameters"])))
            )
        ]
        kinds = {"any run": runs, "converged runs": [run for run in runs if run["converged"]]}
        gains[index, k] = {
            kind: ours[k] - max((run["loglik"] for run in kept), default=-np.inf)
            for kind, kept in kinds.items()
        }
    return pd.DataFrame(gains).T


def search() -> None:
    """Our search against the best admissible fit of 20 mixtools starts, on 50 samples."""
    with Session() as r:
        gains = pd.concat(gains_over_mixtools(r, index) for index in range(50))
    found = np.isfinite(gains)
    counts = {
        "R has a fit": found,
        "ours as good": gains >= -1e-5,
        "ours better": found & (gains > 0.01),
    }
    print(pd.DataFrame({name: which.sum() for name, which in counts.items()}))
    print(f"Of {len(gains)} fits, ours is lower in:", gains[gains.min(axis=1) < -1e-5], sep="\n")


def truncation() -> None:
    """Design A cut to 500–5500 g, n = 100,000."""
    samples = [draw_design("A", 100_000, seed) for seed in SEEDS]
    print("With bounds:", Counter(pyimpl.select_mixture(x, bounds=BOUNDS).k for x in samples))
    plain = [pyimpl.select_mixture(x) for x in samples]
    print("Without:", Counter(selection.k for selection in plain))
    print("Order given beside it:", Counter(one.truncated and one.truncated.k for one in plain))


def recording() -> None:
    """Design C, n = 50,000: whether the way the weights are written changes the order."""
    for label, cut, bounds in (
        ("uncut", None, None),
        ("cut", BOUNDS, None),
        ("bounds", BOUNDS, BOUNDS),
    ):
        orders: Counter[int] = Counter()
        same: Counter[str] = Counter()
        for seed in SEEDS:
            exact = draw_design("C", 50_000, seed, cut)
            k = pyimpl.select_mixture(exact, bounds=bounds).k
            orders[k] += 1
            heaped = np.clip(heap_on_ounces(exact, seed=seed + 1000), *(cut or (None, None)))
            for name, values, unit in (
                ("grams", exact.round(), 1),
                ("ounces", heaped, 1),
                ("kilograms", exact / 1000, 1000),
            ):
                limits = bounds and np.divide(bounds, unit)
                same[name] += pyimpl.select_mixture(values, bounds=limits).k == k
        print(f"{label}: orders {dict(orders)}; unchanged of {len(SEEDS)}: {dict(same)}")


def errors() -> None:
    """How often one normal is given more components, or called an outlier or cut off."""
    for n in (30, 100, 1_000, 10_000):
        tally: Counter[str] = Counter()
        for seed in range(200):
            try:
                selection = pyimpl.select_mixture(np.random.default_rng([n, seed]).normal(size=n))
            except pyimpl.DataError:
                tally["outlier"] += 1
                continue
            tally.update(name for name, k in selection.orders.items() if k > 1)
            tally["cut off"] += selection.truncated is not None
        print(f"n = {n}, of 200: {dict(tally)}")


def pooled() -> None:
    """Coverage of pooled intervals, from 25 samples that are each half the population."""
    designs = DESIGNS | {"concentric": CONCENTRIC}
    for name, size in (
        ("A", 600),
        ("B", 20_000),
        ("C", 50_000),
        ("D", 50_000),
        ("concentric", 50_000),
    ):
        design, repetitions = designs[name], []
        for seed in SEEDS:
            population = design.rvs(2 * size, seed).round()
            samples = pyimpl.resample_mixture(population, design.k, keep_outliers=True, seed=seed)
            fit = samples.pooled(design.k)
            truth, (lower, upper) = Match(fit, design).parameters.ravel(), fit.conf_int().T.values
            repetitions.append((np.mean((lower <= truth) & (truth <= upper)), fit.left_out))
        coverage, left_out = pd.DataFrame(repetitions).mean()
        error = pd.DataFrame(repetitions)[0].sem()
        print(f"{name}, {size}: coverage {coverage:.3f} ({error:.3f}), {left_out:.1f} left out")


def wald() -> None:
    """Coverage of one sample's Wald intervals on design A."""
    truth, hits = DESIGNS["A"].parameters.ravel(), []
    for seed in range(400):
        limits = pyimpl.fit_mixture(draw_design("A", 20_000, seed), 2, bounds=BOUNDS).conf_int()
        hits.append((limits["lower"] <= truth) & (truth <= limits["upper"]))
    print("Wald:", np.mean(hits, axis=0))


def starts() -> None:
    """BIC's order in the simulation's samples if EM starts only from the paper's own fits."""
    for name, size in (("A", 25_000), ("B", 10_000), ("C", 10_000)):
        orders, shortfalls = [], []
        for number in range(1, 26):
            grams = draw_design(name, size, stream_for(0, name, size, number))
            fits = [pyimpl.fit_mixture(grams, DESIGNS[s].k, start=DESIGNS[s]) for s in "ABC"]
            best = pyimpl.select_mixture(grams, 4).fits
            orders.append(min(fits, key=lambda fit: fit.bic).k)
            shortfalls.append([best[fit.k].llf - fit.llf for fit in fits])
        medians = np.median(shortfalls, axis=0).round(1)
        print(f"{name}, {size}: {Counter(orders)}; median shortfall at k = 2, 3, 4: {medians}")


def births(file: str) -> None:
    """The paper's filter, then the direct and the pooled fits."""
    keep = "plurality == 1 and 500 <= birthweight <= 5500 and 22 <= gestation < 99"
    grams = pd.read_csv(file).query(keep)["birthweight"]
    selection = pyimpl.select_mixture(grams)
    print(selection.summary())
    fit = pyimpl.resample_mixture(grams, size=50_000).pooled(4)
    gap = selection.fits[4].llf - fit.logpdf(grams).sum()
    print(f"The pooled fit of 4 is {gap:.2f} below the direct one; {fit.left_out} left out.")


if __name__ == "__main__":
    checks = {
        f.__name__: f for f in (search, truncation, recording, errors, pooled, wald, starts, births)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("file", nargs="*")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", pyimpl.FitWarning)
    with threadpool_limits(1):
        checks[arguments.check](*arguments.file)
