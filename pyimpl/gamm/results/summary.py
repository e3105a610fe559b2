"""A fit as text."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from pyimpl.gamm.results.fit import GammFit

WIDTH = 100
_SMALLEST_P = 2e-16
_METHODS = {
    "exact": "exact linear mixed model",
    "laplace": "Laplace approximation",
    "quadrature": "adaptive quadrature over clusters",
    "pql": "penalised quasi-likelihood",
    "bayes": "posterior sampling",
}


class Summary(str):
    """Text that a prompt or a notebook shows as it prints."""

    def __repr__(self) -> str:
        return str(self)


def summarise(fit: "GammFit") -> Summary:
    """The model, then whatever is wrong with the fit, and only then its numbers."""
    warnings = [f"! {diagnosis.name}: {diagnosis}" for diagnosis in fit.diagnoses]
    blocks = [
        "\n".join(_wrapped(f"{name + ':':<11}{text}", 11) for name, text in describe(fit).items()),
        "\n".join(_wrapped(warning, 2) for warning in warnings),
        *(f"{title}\n{as_text(table)}" for title, table in _tables(fit).items() if len(table)),
        "\n".join(_wrapped(note, 0) for note in fit.notes),
    ]
    return Summary("\n\n".join(filter(None, blocks)))


def describe(fit: "GammFit") -> dict[str, str]:
    """What was fitted to what, and how."""
    blueprint = fit.blueprint
    family = str(fit.family)
    if blueprint.response_levels:
        other, event = blueprint.response_levels
        family += f", modelling {event!r} against {other!r}"
    method = f"{fit.method} ({_METHODS[fit.method]})"
    if fit.method != "bayes":
        method += ", REML" if fit.reml else ", ML"
    criterion = "none: this method maximises no likelihood, so there is no AIC"
    if fit.llf is not None:
        aic = "" if fit.aic is None else f"; AIC {fit.aic:.2f}"
        criterion = f"{fit.criterion} {fit.llf:.3f}{aic}"
    dropped = "".join(f"; {count:,} dropped: {reason}" for reason, count in fit.dropped.items())
    clusters = {term.factor: len(term.levels) for term in blueprint.random_terms}
    return {
        "Formula": blueprint.formula,
        "Family": family,
        "Method": method,
        "Criterion": criterion,
        "Converged": "yes" if fit.converged else "NO: do not rely on these estimates",
        "Rows": f"{fit.nobs:,} used{dropped}",
        "Clusters": "; ".join(f"{count:,} of {name}" for name, count in clusters.items()) or "none",
    }


def as_text(table: pd.DataFrame) -> str:
    cells = table.map(number)
    if "p_value" in table:
        cells["p_value"] = table["p_value"].map(p_value)
    return "\n".join(line.rstrip() for line in cells.to_string(col_space=9).splitlines())


def number(value: float, digits: int = 4) -> str:
    if np.isnan(value):
        return ""
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".rstrip(".") if value else "0"


def p_value(value: float) -> str:
    return f"<{_SMALLEST_P:g}" if value < _SMALLEST_P else number(value, 2)


def _tables(fit: "GammFit") -> dict[str, pd.DataFrame]:
    coefficients, smooths = fit.coef_table(), fit.smooth_table()
    if fit.method == "bayes":
        basis, limits = "posterior medians and SDs, 95% credible limits", "95% credible limits"
        coefficients = coefficients.drop(columns=["statistic", "p_value"])
    else:
        basis = "95% limits; standard errors " + (
            "allowing for the variances' error"
            if fit.method == "quadrature"
            else "given the variances"
        )
        limits = "95% profile limits" + (" of the working model" if fit.method == "pql" else "")
        known_scale = np.isinf(fit.df_resid)
        coefficients = coefficients.rename(columns={"statistic": "z" if known_scale else "t"})
        smooths = smooths.rename(columns={"statistic": "chi_squared" if known_scale else "F"})
    tables = {f"Coefficients ({basis})": coefficients}
    if fit.ratio_name:
        within = " within a cluster" if fit.blueprint.random_terms else ""
        title = f"{fit.ratio_name.replace('_', ' ').capitalize()}s{within}"
        tables[title] = fit.ratio_table().drop(columns="p_value")
    tables |= {
        "Smooths": smooths,
        f"Variances ({limits})": fit.variance_table(),
        "Correlations": fit.correlations.to_frame(),
    }
    if fit.diagnostics is not None:
        tables["Sampling"] = fit.diagnostics
    return tables


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False)
