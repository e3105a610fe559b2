"""`rparity study mixture-simulation`: the birthweight paper's Tables 4 and 5."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .shared import Dask, Folder, Jobs, Seed, publish, runner_for


def mixture_simulation(
    design: Annotated[
        list[str] | None, Option(metavar="A..E", show_default="all", help="May be repeated.")
    ] = None,
    size: Annotated[
        list[int] | None,
        Option(metavar="N", show_default="5000 to 100000", help="Of a sample; may be repeated."),
    ] = None,
    scenario: Annotated[
        list[str] | None,
        Option(metavar="paper|truncated|uncut", show_default="all", help="May be repeated."),
    ] = None,
    samples: Annotated[int, Option(help="For each design and size, and in each pool.")] = 25,
    repetitions: Annotated[int, Option(help="Of the calibration; 0 leaves it out.")] = 10,
    calibration_size: Annotated[int, Option(help="Of each sample that is pooled.")] = 50_000,
    seed: Seed = 0,
    out: Folder = Path("mixture-simulation"),
    jobs: Jobs = None,
    dask: Dask = None,
) -> None:
    """How often the true number of components is chosen, and how well intervals cover."""
    from pyimpl.studies.mixture_simulation import mixture_simulation

    chosen: dict[str, Any] = {"designs": design, "sizes": size, "scenarios": scenario}
    study = mixture_simulation(
        **{name: values for name, values in chosen.items() if values},
        samples=samples,
        repetitions=repetitions,
        calibration_size=calibration_size,
        seed=seed,
        runner=runner_for(out, jobs, dask),
    )
    publish(study, out, ("calibration.csv", "coverage*.csv", "intervals.csv"))
