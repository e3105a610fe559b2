"""The twin study's tables and figures, and what must be said beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from pyimpl.gamm.bayes.priors import NAMED
from pyimpl.studies.study import Drawing, Study, Table

from . import figures
from .findings import CONDITIONAL, DEFAULT, WITHIN_BETWEEN, Findings, bayes_name
from .paper import SIMILAR, TABLE_2


def lay_out(findings: Findings, priors: bool) -> Study:
    exhibits = [
        *_of_cohort(findings),
        *_of_odds_ratios(findings),
        *_on_request(findings, priors),
        *_of_models(findings),
    ]
    title = "Birth order and death in twins"
    if findings.simulated:
        title, exhibits = f"{title}: a simulated cohort", list(map(_as_simulated, exhibits))
    failed = findings.estimates[findings.estimates["status"] == "failed"]
    failures = [f"Failed: {row.stratum}, {row.model}. {row.note}" for row in failed.itertuples()]
    return Study(title, tuple(_notes(findings)), tuple(exhibits), tuple(failures))


def _notes(findings: Findings) -> Iterator[str]:
    cohort = findings.cohort
    if findings.simulated:
        yield (
            "These data are simulated, and say nothing about real twins. The planted odds ratios "
            "and variances are the paper's Bayesian estimates."
        )
    yield (
        f"The analysis of Mullah, Hanley and Benedetti (2019), on {len(cohort.births) // 2:,} "
        f"pairs with {cohort.births['died'].sum():,.0f} deaths. Odds ratios are of the second-born "
        "over the first-born, with 95% intervals. The weight difference is a share of the lighter "
        "twin's weight."
    )
    yield from cohort.limits
    if findings.collinear.any():
        sizes = findings.counts["collinearity"][findings.collinear].abs()
        yield (
            f"In {len(sizes)} of the 7 strata, birth order is almost the same variable as the "
            f"weight difference (correlations of {sizes.min():.2f} to {sizes.max():.2f} in size). "
            "There the adjusted odds ratio rests on the weight curve: it assumes that weighing "
            "less than one's twin matters as much as belonging to a lighter pair. The "
            "within-between model (within_between=True) drops that assumption."
        )
    if findings.reversed.any():
        strata = "; ".join(findings.counts.index[findings.reversed])
        yield (
            f"Adjustment reverses the matched odds ratio in: {strata}. Do not report either ratio "
            "there as the effect of birth order alone."
        )
    estimates = findings.estimates
    noted = estimates[(estimates["status"] == "fitted") & (estimates["note"] != "")]
    yield from (f"Note on {row.stratum}, {row.model}: {row.note}" for row in noted.itertuples())


def _of_cohort(findings: Findings) -> Iterator[Table]:
    cohort = findings.cohort
    yield Table(
        "exclusions",
        "Exclusions",
        "A birth that meets an exclusion takes its whole set with it, at the first step that it "
        "meets.",
        cohort.exclusions,
        printed=True,
    )
    yield Table("cohort", "The cohort", "The paper's Table 1.", cohort.characteristics())
    rates = findings.counts.filter(regex="^(pairs|deaths|per_1000)")
    yield Table("deaths", "Deaths", "By stratum and birth order.", rates.reset_index())


def _of_odds_ratios(findings: Findings) -> Iterator[Table | Drawing]:
    counts, adjusted = findings.counts, findings.of(DEFAULT)
    caution = pd.Series("", counts.index).mask(findings.collinear, "collinear")
    table = pd.DataFrame(
        {
            "discordant": counts["only_second_died"].astype(str)
            + " to "
            + counts["only_first_died"].astype(str),
            "matched": _intervals(findings.matched),
            "conditional": _intervals(findings.of(CONDITIONAL)),
            "adjusted": _intervals(adjusted),
            "collinearity": counts["collinearity"].round(2) + 0.0,  # never -0
            "caution": caution.mask(findings.reversed, (caution + ", reversed").str.lstrip(", ")),
            "pair_variance": _variances(adjusted),
        }
    )
    yield Table(
        "odds_ratios",
        "Odds ratios of death, second-born over first-born",
        "The paper's Table 2. Discordant: pairs in which only the second died, to those in which "
        "only the first did. Matched: their ratio, with exact limits. Conditional: logistic "
        "regression within pairs, adjusted for size only by small for gestational age. Adjusted: "
        "the paper's model, by quadrature. Collinearity: the correlation of birth order with log "
        "weight about the pair's mean.",
        table.reset_index(),
        printed=True,
    )
    if findings.simulated:
        recovery = {
            "planted_ratio": TABLE_2["odds_ratio"],
            "adjusted": table["adjusted"],
            "planted_variance": TABLE_2["pair_variance"],
            "pair_variance": table["pair_variance"],
        }
        caption = "By chance alone, one interval in twenty misses its planted value."
        frame = pd.DataFrame(recovery).reset_index()
        yield Table("recovery", "Planted and estimated", caption, frame, printed=True)
    yield Drawing(
        "odds_ratios",
        "Odds ratios by stratum",
        "Each analysis, with its 95% interval.",
        partial(figures.plot_odds_ratios, findings),
    )
    yield Drawing(
        "curves",
        "The curves of birthweight and gestation",
        f"The paper's Figure 1, for twins whose weights are {SIMILAR}. Each curve is centred over "
        "the births; the band is pointwise, at 95%.",
        partial(figures.plot_curves, findings),
    )


def _on_request(findings: Findings, priors: bool) -> Iterator[Table]:
    half_cauchy, *other_priors = map(bayes_name, NAMED)
    methods = [name for name in findings.methods if name not in other_priors]
    if len(methods) > 1:
        caption = (
            "The same model by each estimator. On pairs with rare deaths, PQL and Laplace can "
            "inflate the pair variance many times over, and bias the odds ratio with it."
        )
        yield Table("methods", "Methods", caption, _side_by_side(findings, methods), printed=True)
    if priors:
        yield Table(
            "priors",
            "Sensitivity to the prior",
            "Posterior medians and credible intervals under half-Cauchy(25) and uniform(0, 100) "
            "priors on each SD, and inverse gamma(0.001, 0.001) on each variance.",
            _side_by_side(findings, [half_cauchy, *other_priors]),
            printed=True,
        )
    if not (split := findings.of(WITHIN_BETWEEN)).empty:
        heavier = ("heavier_odds_ratio", "heavier_lower", "heavier_upper")
        table = {
            "second_born": _intervals(split),
            "10%_heavier_than_twin": _intervals(split, heavier),
            "pair_variance": _variances(split),
        }
        yield Table(
            "within_between",
            "Separate effects of weight within and between pairs",
            "Odds ratios from a model with a curve in the pair's mean weight and a slope in each "
            "twin's weight relative to it. That of birth order is extrapolated to twins of equal "
            "weight, so its width shows how little a stratum alone can tell the two apart.",
            pd.DataFrame(table).reset_index(),
            printed=True,
        )


def _of_models(findings: Findings) -> Iterator[Table]:
    estimates = findings.estimates
    formulas = estimates[estimates["status"] == "fitted"].groupby("formula", sort=False)
    yield Table(
        "models",
        "Models",
        "Knots are at evenly spaced quantiles of the distinct values.",
        formulas["model"]
        .agg(models=lambda names: ", ".join(names.unique()), fits="size")
        .reset_index(),
    )
    sources = pd.DataFrame(findings.cohort.sources.items(), columns=["role", "source"])
    yield Table("columns", "Column map", "Where each role was read from.", sources)

    matched = findings.matched.reset_index().assign(model="matched", status="counted")
    pairing = findings.counts[["only_second_died", "only_first_died", "collinearity"]]
    numbers = pd.concat([estimates, matched]).join(pairing, on="stratum")
    numbers = numbers.sort_values("stratum", key=TABLE_2.index.get_indexer, kind="stable")
    yield Table(
        "estimates",
        "Every estimate",
        "Unrounded, a row for each stratum and model.",
        numbers.reset_index(drop=True),
        in_report=False,
    )
    caption = "For every stratum and model."
    yield Table("curves", "Points of the curves", caption, findings.curves, in_report=False)


def _side_by_side(findings: Findings, models: Sequence[str]) -> pd.DataFrame:
    chosen = findings.estimates[findings.estimates["model"].isin(models)]
    table = chosen[["stratum", "model"]].assign(
        odds_ratio=_intervals(chosen), pair_variance=_variances(chosen)
    )
    return table.reset_index(drop=True)


def _variances(table: pd.DataFrame) -> pd.Series:
    return _intervals(table, ("pair_variance", "variance_lower", "variance_upper"), decimals=1)


def _intervals(
    table: pd.DataFrame,
    columns: Sequence[str] = ("odds_ratio", "lower", "upper"),
    decimals: int = 2,
) -> pd.Series:
    def number(value: float) -> str:
        return f"{value:.1g}" if 0 < value < 0.01 or value > 1e5 else f"{value:.{decimals}f}"

    def cell(row: pd.Series) -> str:
        estimate, lower, upper = row[list(columns)]
        if pd.isna(estimate):
            return "failed" if row.get("status") == "failed" else ""
        return number(estimate) + ("" if pd.isna(lower) else f" ({number(lower)}–{number(upper)})")

    return table.apply(cell, axis="columns")


def _as_simulated(exhibit: Table | Drawing) -> Table | Drawing:
    """A CSV file travels without its caption, so each row carries the label too."""
    if isinstance(exhibit, Table):
        exhibit = replace(exhibit, frame=exhibit.frame.assign(data="simulated"))
    return replace(exhibit, title=f"{exhibit.title} (simulated)")
