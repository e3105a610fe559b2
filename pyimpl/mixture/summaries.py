"""Results as text."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyimpl.errors import Diagnosis
from pyimpl.mixture.criteria import FLIC_NOTE
from pyimpl.mixture.distribution import NormalMixture
from pyimpl.mixture.histogram import Histogram

if TYPE_CHECKING:
    from pyimpl.mixture.bootstrap import OrderTest
    from pyimpl.mixture.contaminated import ContaminatedNormal
    from pyimpl.mixture.pooling import PooledMixture
    from pyimpl.mixture.resampling import Resampling
    from pyimpl.mixture.results import MixtureFit, MixtureSelection

WIDTH = 88


def components_in_words(k: int) -> str:
    return "1 component" if k == 1 else f"{k} components"


def of_fit(fit: "MixtureFit") -> str:
    return _paragraphs(
        _heading(fit, fit.histogram),
        f"{components_in_words(fit.k)}: log-likelihood {fit.llf:.2f}, "
        f"AIC {fit.aic:.2f}, BIC {fit.bic:.2f}",
        _components(fit),
        *_notes(fit.diagnoses),
    )


def of_selection(selection: "MixtureSelection") -> str:
    best, table = selection.best, selection.table
    shown = table.map("{:.2f}".format).assign(df=table["df"])
    for criterion, k in selection.orders.items():
        shown[criterion] += np.where(table.index == k, " *", "  ")
    shown.columns = ["log-likelihood", "df", "AIC  ", "BIC  ", "FLIC  "]
    remarks = [f"* The smallest. {FLIC_NOTE}"]
    for name, remark in (
        ("no-better-fit", "No admissible fit beats the one before it"),
        ("not-converged", "The fit did not converge"),
    ):
        orders = [k for k, fit in selection.fits.items() if name in {d.name for d in fit.diagnoses}]
        if orders:
            remarks.append(f"{remark} at k = {', '.join(map(str, orders))}.")
    return _paragraphs(
        _heading(best, best.histogram),
        "\n".join([_text(shown), *remarks]),
        f"{selection.criterion.upper()} chooses {components_in_words(best.k)}.",
        _components(best),
        *_notes(selection.diagnoses + best.diagnoses),
    )


def of_order_test(test: "OrderTest") -> str:
    table = test.table
    shown = pd.DataFrame(
        {
            "against": table.index + 1,
            "statistic": table["statistic"].map("{:.2f}".format),
            "p-value": table["p_value"].map("{:.3g}".format),
        }
    )
    limit = ", the most that were tried" if test.k > len(table) else ""
    return _paragraphs(
        f"Bootstrap likelihood-ratio tests, {test.simulated.shape[1]} replicates each",
        _text(shown),
        f"At level {test.level:g} the tests choose {components_in_words(test.k)}{limit}.",
    )


def of_votes(resampling: "Resampling") -> str:
    return _paragraphs(
        f"Votes of {len(resampling.fits)} samples of {resampling.size:,} values, "
        f"each {resampling.fraction:.1%} of the data",
        _text(resampling.votes.rename(columns=str.upper)) + "\n" + FLIC_NOTE,
    )


def of_pooled(pooled: "PooledMixture") -> str:
    table = pooled.table
    is_share = table.index.get_level_values("parameter") == "proportion"
    decimals = np.where(is_share, 4, _decimals(pooled))
    shown = table.apply(
        lambda column: [f"{x:.{d}f}" for x, d in zip(column, decimals, strict=True)]
    )
    heading = f"Pooled fit of {components_in_words(pooled.k)} from {len(pooled.estimates)} samples"
    if pooled.left_out:
        heading += (
            f"\n{pooled.left_out} reached another optimum: they count in all but the estimate."
        )
    else:
        shown = shown.drop(columns="mean_of_all")
    return _paragraphs(
        heading,
        _text(shown) + ("\nProportions are before truncation." if pooled.is_truncated else ""),
        *_notes(pooled.diagnoses),
    )


def of_contaminated(fit: "ContaminatedNormal") -> str:
    shares, (lower, upper) = fit.proportions, fit.thresholds
    digits = _decimals(fit.predominant)
    lines = [
        f"Contaminated normal, {len(fit.residual)} bins of {fit.bin_width:g}",
        f"  predominant     {shares['predominant']:8.3%}  "
        f"mean {fit.mean:.{digits}f}, SD {fit.sd:.{digits}f}",
    ]
    for side, bins, where in (
        ("lower", fit.lower_bins, f"below {lower:g}"),
        ("upper", fit.upper_bins, f"from {upper:g}"),
    ):
        lines.append(f"  {side} residual  {shares[side]:8.3%}  {where if bins else 'none'}")
    lines.append(f"Binned log-likelihood {fit.llf:.2f} on {fit.df} parameters, chosen by BIC.")
    if fit.predominant.is_truncated:
        lines.append("Proportions are after truncation.")
    if not fit.converged:
        lines.append("The fit did not converge.")
    return "\n".join(lines)


def _heading(mixture: NormalMixture, histogram: Histogram) -> str:
    heading = f"Normal mixture of {histogram.name}: {histogram.n:,} values"
    if mixture.is_truncated:
        heading += f", truncated to [{mixture.bounds[0]:g}, {mixture.bounds[1]:g}]"
    dropped = ", ".join(f"{count:,} {why}" for why, count in histogram.dropped.items())
    return heading + (f" (dropped: {dropped})" if dropped else "")


def _components(fit: "MixtureFit") -> str:
    shown, errors = fit.components.map("{:.4f}".format), fit.standard_errors
    for name in errors:
        digits = 4 if name == "proportion" else _decimals(fit)
        pairs = zip(fit.components[name], errors[name], strict=True)
        shown[name] = [
            f"{x:.{digits}f}" + (f" ({se:.{digits}f})" if np.isfinite(se) else "")
            for x, se in pairs
        ]
    lines = [_text(shown)]
    if np.isfinite(fit.covariance).all():
        lines.append("Standard errors are in brackets.")
    if fit.is_truncated:
        lines.append("proportion is before truncation, and proportion_within after it.")
    return "\n".join(lines)


def _decimals(mixture: NormalMixture) -> int:
    """Enough to show the smallest SD to four figures."""
    return max(3 - int(np.floor(np.log10(mixture.sds.min()))), 0)


def _text(table: pd.DataFrame) -> str:
    flat = table.reset_index()
    widths = {name: 2 + max(len(name), *map(len, flat[name].astype(str))) for name in flat}
    return "\n".join(map(str.rstrip, flat.to_string(index=False, col_space=widths).splitlines()))


def _notes(diagnoses: Iterable[Diagnosis]) -> list[str]:
    return [textwrap.fill(f"Note: {diagnosis}", WIDTH) for diagnosis in diagnoses]


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(parts)
