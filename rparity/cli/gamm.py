"""`rparity gamm`: fit a user's table by one method or several, and optionally ask R."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .data_options import Source, reads_data
from .options import AgainstR, AsJson, IncludeData, Out, RStack, Stack
from .safety import check_outputs, refuse_overwriting


class Method(StrEnum):
    AUTO = "auto"
    QUADRATURE = "quadrature"
    LAPLACE = "laplace"
    PQL = "pql"
    BAYES = "bayes"


@reads_data
def gamm(
    source: Source,
    formula: Annotated[
        str, Argument(metavar="FORMULA", help="As in R: 'y ~ x + s(z, k=10) + (1 | g)'.")
    ],
    family: Annotated[
        str, Option(metavar="NAME", help="Such as binomial, poisson or 'binomial(link=probit)'.")
    ] = "gaussian",
    method: Annotated[
        list[Method] | None,
        Option(case_sensitive=False, show_default="auto", help="Repeat it to compare methods."),
    ] = None,
    random: Annotated[
        str | None, Option(metavar="TERMS", help="Random terms as in nlme or gamm4: '~1 | g'.")
    ] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Fit each stratum alone.")] = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="Trials or precisions; never survey weights.")
    ] = None,
    knots: Annotated[
        list[str] | None,
        Option(metavar="X=VALUES", help="A smooth's knots: x=1,2.5,4 or x=quantiles."),
    ] = None,
    reml: Annotated[
        bool | None, Option("--reml/--ml", show_default="REML for gaussian", help="The criterion.")
    ] = None,
    dispersion: Annotated[float | None, Option(help="Fix PQL's dispersion; gamm uses 1.")] = None,
    prior: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="half-cauchy, uniform, inverse-gamma, 'half-cauchy(5)'. May be repeated.",
        ),
    ] = None,
    sampler: Annotated[str | None, Option(metavar="NAME", help="native or pymc.")] = None,
    chains: Annotated[int | None, Option(min=1, help="The sampler's chains.")] = None,
    iterations: Annotated[int | None, Option(min=1, help="Each chain's length.")] = None,
    burn_in: Annotated[int | None, Option(min=0, help="Iterations to discard.")] = None,
    thin: Annotated[int | None, Option(min=1, metavar="N", help="Keep every Nth draw.")] = None,
    seed: Annotated[int | None, Option(min=0, help="The sampler's seed.")] = None,
    against_r: AgainstR = False,
    r: RStack = Stack.MANAGED,
    time_limit: Annotated[
        float | None, Option(min=1, metavar="SECONDS", help="R's time for each method.")
    ] = None,
    out: Out = None,
    include_data: IncludeData = False,
    save: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Save the fit for pyimpl.load.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a generalized additive mixed model, by one method or by several side by side."""
    from pyimpl.errors import InputError
    from pyimpl.files import write_files
    from pyimpl.gamm.families import Family
    from rparity.gamm_analysis import narrative, notations, runs, tables
    from rparity.gamm_analysis.analysis import Analysis, audit_strata, fit_strata
    from rparity.gamm_analysis.privacy import without_labels
    from rparity.gamm_analysis.strata import shifted_references, split
    from rparity.report import print_audit, write_outputs

    if include_data and not (out and against_r):
        raise InputError("--include-data writes the rows that R read; add --against-r and --out.")
    check_outputs(source.path, out, tables.CSV_FILES, save)
    formula = notations.with_random(formula, random)
    given_knots = notations.read_knots(knots or ())
    model = {"formula": formula, "family": family, "weights": weights, "knots": given_knots}
    sampling = {"sampler": sampler, "seed": seed}
    lengths = {"chains": chains, "iterations": iterations, "burn_in": burn_in, "thin": thin}
    estimators = runs.plan_estimators(
        [each.value for each in method or [Method.AUTO]],
        [notations.read_prior(text) for text in prior or ()],
        Family.parse(family),
        {"reml": reml, "dispersion": dispersion, **sampling, **lengths},
    )
    rows = source.load(
        formula=formula,
        columns=[] if weights is None else [weights],
        labels=[] if by is None else [by],
    )
    parts, unplaced = split(rows.data, by, formula, weights)

    strata = fit_strata(parts, model, estimators)
    if against_r:
        strata = [runs.with_cases(stratum, time_limit) for stratum in strata]
    analysis = Analysis(strata, audit_strata(strata, r) if against_r else None)
    audit = analysis.audit
    notes = [
        *rows.describe(),
        *(f"Dropped {count:,}: {reason}." for reason, count in unplaced.items()),
        *shifted_references(strata),
    ]

    saved = analysis.saved_fits(save.absolute()) if save else {}
    refuse_overwriting(source.path, saved)
    if out:
        write_outputs(
            out,
            title=f"GAMM analysis of {source.path.name}",
            audit=audit,
            sections=narrative.narrate(notes, [*map(without_labels, strata)], audit, in_full=True),
            files=tables.csv_files(strata) | {str(path): data for path, data in saved.items()},
            include_data=include_data,
        )
    else:
        write_files(saved)

    if as_json:
        data = {"read": rows.n_read, "dropped": {**rows.dropped, **unplaced}, "notes": notes}
        print(tables.to_json(strata, {"rows": data, "audit": audit and audit.to_json()}))
    else:
        print(narrative.as_plain_text(narrative.narrate(notes, strata, audit, in_full=False)))
        if audit:
            print()
            print_audit(audit)
    for problem in analysis.problems:
        print(problem, file=sys.stderr)
    raise typer.Exit(analysis.status)
