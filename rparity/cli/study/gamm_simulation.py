"""`rparity study gamm-simulation`: the twin paper's Table 3 and Figure 2."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pyimpl.errors import InputError

from .shared import Dask, Folder, Jobs, Seed, publish, runner_for


def gamm_simulation(
    pairs: Annotated[int, Option(help="In each data set.")] = 1000,
    prevalence: Annotated[
        list[float] | None,
        Option(metavar="SHARE", show_default="0.05 and 0.5", help="Of events; may be repeated."),
    ] = None,
    variance: Annotated[float, Option(help="Of the pairs' random intercepts.")] = 0.75,
    replicates: Annotated[int, Option(min=1, help="Data sets for each prevalence.")] = 1000,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=N]",
            show_default="all",
            help="default, laplace, dpql-ml, dpql-reml, bayes-hc, bayes-unif or bayes-ig, with its "
            "own number of replicates if given. May be repeated.",
        ),
    ] = None,
    profile_all: Annotated[
        bool,
        Option(
            "--profile-all/--profile-default-only",
            help="Which likelihood fits get an interval for the variance; it is slow.",
        ),
    ] = True,
    seed: Seed = 0,
    out: Folder = Path("gamm-simulation"),
    jobs: Jobs = None,
    dask: Dask = None,
) -> None:
    """Bias, error and coverage of each GAMM estimator on simulated twin pairs."""
    from pyimpl.studies.gamm_replicate import METHODS
    from pyimpl.studies.gamm_simulation import PREVALENCES, gamm_simulation

    study = gamm_simulation(
        pairs=pairs,
        prevalence=prevalence or PREVALENCES,
        variance=variance,
        methods=dict(_with_count(text, replicates) for text in method or METHODS),
        profile_all=profile_all,
        seed=seed,
        runner=runner_for(out, jobs, dask),
    )
    publish(study, out)


def _with_count(text: str, replicates: int) -> tuple[str, int]:
    name, equals, count = text.partition("=")
    if equals and not count.isdecimal():
        raise InputError(f"--method {text!r} has no whole number after '='; write {name}=250.")
    return name, int(count) if equals else replicates
