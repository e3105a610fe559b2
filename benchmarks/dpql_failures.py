"""R's glmmPQL, with its default controls, beside our DPQL on the GAMM simulation's 5% design.

python benchmarks/dpql_failures.py [--replicates 20]
"""

import argparse
from pathlib import Path

from pyimpl.studies.gamm_replicate import Setting, run_replicate
from pyimpl.studies.twin_design import FORMULA
from rbridge import Session
from rparity.comparisons.gamm.description import describe

SETTING = Setting(pairs=1000, prevalence=0.05, variance=0.75, seed=0)
R_FILES = ["design.R", "solution.R", "nlme.R", Path(__file__).with_suffix(".R")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=20)
    replicates = parser.parse_args().replicates
    print("replicate  our variance  R's passes  R's variance")
    with Session() as r:
        for replicate in range(1, replicates + 1):
            r.begin()
            sample = SETTING.sample(replicate)
            knots = {name: values.tolist() for name, values in sample.knots.items()}
            given = describe(
                sample.data, {"formula": FORMULA, "family": "binomial", "knots": knots}
            )
            theirs = r.call(R_FILES, "default_glmmpql", data=given.data, model=given.model)
            ours = run_replicate(SETTING, replicate, "dpql-ml", profile=False)
            our_answer = ours["failure"] or f"{ours['variance']:.2f}"
            their_answer = theirs.get("error") or f"{theirs['variance']:.2f}"
            row = f"{replicate:9}  {our_answer:>12}  {theirs['passes']:10.0f}  {their_answer}"
            print(row, flush=True)


if __name__ == "__main__":
    main()
