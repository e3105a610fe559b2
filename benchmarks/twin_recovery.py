"""How well the twin study recovers the planted odds ratios, over many simulated cohorts.

python benchmarks/twin_recovery.py [--cohorts 10] [--stratum NAME]
"""

import argparse

import numpy as np
import pandas as pd

from pyimpl.studies.twins import simulate_cohort
from pyimpl.studies.twins.adjusted import Model, fit_adjusted
from pyimpl.studies.twins.cohort import build_cohort
from pyimpl.studies.twins.paper import STRATA, TABLE_2


def measure(seed: int, strata: list[str]) -> list[dict[str, object]]:
    cohort = build_cohort(simulate_cohort(seed=seed), {})
    rows = []
    for stratum in strata:
        fit = fit_adjusted(cohort.stratum(stratum), Model("default", {}))
        planted = np.log(TABLE_2.loc[stratum, "odds_ratio"])
        lower, upper = fit.conf_int().loc["second"]
        rows.append(
            {
                "stratum": stratum,
                "error": fit.params["second"] - planted,
                "se": fit.bse["second"],
                "covered": lower <= planted <= upper,
                "variance": fit.variances["pair"],
            }
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=10)
    parser.add_argument("--stratum", action="append", choices=STRATA)
    arguments = parser.parse_args()
    strata = arguments.stratum or list(STRATA)
    fits = pd.DataFrame(row for seed in range(arguments.cohorts) for row in measure(seed, strata))
    summary = fits.groupby("stratum", sort=False).agg(
        bias=("error", "mean"),
        its_error=("error", "sem"),
        spread=("error", "std"),
        mean_se=("se", "mean"),
        covered=("covered", "sum"),
        variance=("variance", "mean"),
    )
    summary["odds_ratio"] = TABLE_2["odds_ratio"] * np.exp(summary["bias"])
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()
