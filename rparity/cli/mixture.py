"""`rparity mixture`: choose and fit a normal mixture for one column, and optionally ask R."""

import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from pyimpl.errors import FitWarning, InputError
from rparity.status import Status

from .data_options import Source, reads_data
from .options import AgainstR, AsJson, IncludeData, Out, RStack, Stack
from .safety import check_outputs


class Criterion(StrEnum):
    FLIC = "flic"
    BIC = "bic"
    AIC = "aic"


@reads_data
def mixture(
    source: Source,
    column: Annotated[str, Option(metavar="NAME", help="The column of values.")],
    bounds: Annotated[
        tuple[float, float] | None,
        Option(metavar="LO HI", help="Where the data were cut off; -inf or inf for an open end."),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="Each value's count; never survey weights.")
    ] = None,
    keep_outliers: Annotated[
        bool, Option("--keep-outliers", help="Fit extreme outliers and lone spikes as they are.")
    ] = False,
    max_components: Annotated[int, Option(metavar="M", min=1, help="The largest order.")] = 7,
    criterion: Annotated[
        Criterion, Option(case_sensitive=False, help="What chooses the order.")
    ] = Criterion.FLIC,
    components: Annotated[
        int | None, Option(metavar="K", min=1, help="Report this order, whichever is chosen.")
    ] = None,
    bootstrap: Annotated[
        int | None,
        Option(metavar="B", min=19, help="Test the order with B replicates, such as 199."),
    ] = None,
    samples: Annotated[
        int | None,
        Option(metavar="N", help="Votes and pooled intervals from N samples, such as 25."),
    ] = None,
    sample_size: Annotated[
        int | None,
        Option(metavar="SIZE", min=10, show_default="50,000 or half", help="Of each sample."),
    ] = None,
    pool_all: Annotated[
        bool, Option("--pool-all", help="Pool the samples at every order.")
    ] = False,
    competitors: Annotated[
        bool, Option("--competitors", help="Add the contaminated normal and two components.")
    ] = False,
    bin_width: Annotated[
        float | None, Option(show_default="about 0.4 SD", help="Of the contaminated normal.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="For the search and any samples.")] = 0,
    jobs: Annotated[int, Option(min=1, help="Processes for replicates and samples.")] = 1,
    against_r: AgainstR = False,
    r: RStack = Stack.MANAGED,
    time_limit: Annotated[
        float, Option(min=1, metavar="SECONDS", help="R's time for each model.")
    ] = 600,
    out: Out = None,
    include_data: IncludeData = False,
    save: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Save the fits for pyimpl.load.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit normal mixtures to a column, and choose the number of components."""
    import pyimpl
    from pyimpl import saving
    from pyimpl.files import write_files
    from pyimpl.mixture.results import stored
    from rparity.auditing import audit_cases
    from rparity.cases import Case
    from rparity.mixture_analysis.analysis import CSV_FILES, Analysis
    from rparity.report import Section, print_audit, write_outputs

    if source.reference:
        raise InputError("--reference has no use here, since a mixture has no factor; omit it.")
    if samples is None and (pool_all or sample_size is not None):
        raise InputError("--pool-all and --sample-size describe samples; add --samples 25.")
    if components and components > max_components:
        raise InputError(f"--components is {components}; raise --max-components to at least that.")
    if include_data and not (out and against_r):
        raise InputError("--include-data writes the rows that R read; add --against-r and --out.")
    check_outputs(source.path, out, CSV_FILES, save)
    rows = source.load(columns=[column, weights] if weights else [column])
    values = rows.data[column]
    counts = rows.data[weights] if weights else None
    given: dict[str, Any] = {"weights": counts, "bounds": bounds, "keep_outliers": keep_outliers}
    estimator: dict[str, Any] = {
        "max_components": max_components,
        "criterion": criterion.value,
        "seed": seed,
    }

    contaminated = test = resampling = None
    pooled = []
    # The summaries carry every diagnosis.
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        selection = pyimpl.select_mixture(values, **estimator, **given)
        if samples is not None:
            resampling = pyimpl.resample_mixture(
                values, samples=samples, size=sample_size, jobs=jobs, **estimator, **given
            )
            pooled = [resampling.pooled(k) for k in (selection.fits if pool_all else [components])]
    fit = selection.fits[components] if components else selection.best
    if competitors or bin_width is not None:
        contaminated = pyimpl.fit_contaminated_normal(values, bin_width, **given)
    if bootstrap is not None:
        test = pyimpl.bootstrap_mixture_order(
            values, max_components, replicates=bootstrap, seed=seed, jobs=jobs, **given
        )
    analysis = Analysis(selection, fit, test, resampling, tuple(pooled), contaminated)

    audit = None
    if against_r:
        model = {"column": column, **given, "weights": weights}
        model = {key: value for key, value in model.items() if value}
        cases = [Case("mixture", "mixture", rows.data, model, estimator, time_limit=time_limit)]
        if contaminated:
            model = model | {"bin_width": contaminated.bin_width}
            cases += [Case("contaminated", "contaminated", rows.data, model, time_limit=time_limit)]
        fits = {"mixture": selection, "contaminated": contaminated}
        audit = audit_cases(cases, live=True, stack=r, fits=fits)

    notes = rows.describe()
    saved = (
        {save.absolute(): saving.pack(*stored(fit if components else selection))} if save else {}
    )
    if out:
        write_outputs(
            out,
            title=f"{source.path.name}: a normal mixture of {column}",
            audit=audit,
            sections=[Section("Data", notes), *analysis.sections()],
            files=analysis.csv_files() | {str(path): data for path, data in saved.items()},
            occasional=CSV_FILES,
            include_data=include_data,
        )
    else:
        write_files(saved)
    if as_json:
        data = {"read": rows.n_read, "dropped": rows.dropped, "notes": notes}
        print(analysis.to_json({"rows": data, "audit": audit and audit.to_json()}))
        for diagnosis in analysis.diagnoses:
            print(f"Note: {diagnosis}", file=sys.stderr)
    else:
        print("\n".join(notes), *analysis.texts().values(), sep="\n\n")
        if audit:
            print()
            print_audit(audit)
    if not analysis.converged:
        raise typer.Exit(Status.NOT_CONVERGED)
    raise typer.Exit(audit.status if audit else Status.FINE)
