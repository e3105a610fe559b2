"""Which estimate to trust, and how far the other methods are from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyimpl.gamm.results import GammFit
from pyimpl.gamm.results.labels import effect_labels

# Either a bias of half a standard error, or one a fifth too small, takes the coverage of a 95%
# interval to about 90%.
MATERIAL_GAP = 0.5
MATERIAL_RATIO = 1.25
RULE = (
    f"A method differs if a coefficient or a curve is over {MATERIAL_GAP} of the trusted fit's "
    f"standard errors away, a standard error is out by a factor over {MATERIAL_RATIO}, or a "
    "cluster variance is outside the trusted fit's 95% limits."
)

_SMALL_CLUSTERS = (
    "It is biased where clusters are small or events are rare; check it with --method auto or "
    "--method bayes."
)
# From the most trusted to the least.
_REASONS = {
    "exact": "The likelihood of a Gaussian model is exact, so nothing is approximated.",
    "quadrature": (
        "It integrates each cluster's effect to a checked accuracy and needs no prior, whereas "
        "Laplace and PQL are biased where clusters are small or events are rare."
    ),
    "bayes": (
        "It integrates over every random effect and its chains converged. Where the data say "
        "little about a variance, repeat --prior to see how much the prior matters."
    ),
    "laplace": f"It maximises an approximate likelihood. {_SMALL_CLUSTERS}",
    "pql": f"It maximises no likelihood, only a linearised model's. {_SMALL_CLUSTERS}",
}


@dataclass(frozen=True)
class Advice:
    """`trusted` is a fit's label, or None if none deserves it."""

    trusted: str | None
    reason: str

    @property
    def doubtful(self) -> bool:
        return self.trusted is None or self.reason.endswith(_SMALL_CLUSTERS)

    def __str__(self) -> str:
        if self.trusted is None:
            return f"Trust none of these fits. {self.reason}"
        return f"{'Be wary of' if self.doubtful else 'Trust'} {self.trusted}. {self.reason}"


def advise(fits: Mapping[str, GammFit]) -> Advice:
    """From what is known of the methods and from the fits' diagnoses; never from R's verdict."""
    if any(d.name == "separation" for fit in fits.values() for d in fit.diagnoses):
        return Advice(None, "The outcome is separated, so some estimates are not finite.")
    sound = {label: fit for label, fit in fits.items() if fit.converged}
    if not sound:
        return Advice(None, "No fit converged.")
    label = min(sound, key=lambda label: _rank(sound[label]))
    return Advice(label, _reason(sound[label]))


def agreement(fits: Mapping[str, GammFit], trusted: str) -> pd.DataFrame:
    """For each other fit, its largest departures from the trusted one, and a verdict."""
    rows = {
        label: _departures(fit, fits[trusted]) for label, fit in fits.items() if label != trusted
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _rank(fit: GammFit) -> float:
    # Quadrature covers one grouping factor, and leaves any other to the Laplace approximation.
    partial = fit.method == "quadrature" and len({t.factor for t in fit.blueprint.random_terms}) > 1
    return list(_REASONS).index(fit.method) + 1.5 * partial


def _reason(fit: GammFit) -> str:
    if fit.family.is_quasi:
        return "It is the only method for a quasi family, which has no likelihood."
    if not fit.blueprint.random_terms and fit.method not in ("exact", "bayes"):
        return "The model has no cluster effects, which are what set the methods apart."
    return _REASONS[fit.method]


def _departures(fit: GammFit, trusted: GammFit) -> dict[str, float | str]:
    gaps = ((fit.params - trusted.params) / trusted.bse).abs()
    ratios = fit.bse / trusted.bse
    found = {
        "coefficient_gap": max(gaps, default=0.0),
        "curve_gap": max((_curve_gap(fit, trusted, s) for s in trusted.edf.index), default=0.0),
        "se_ratio": max(ratios, key=lambda ratio: abs(np.log(ratio)), default=1.0),
    }
    limits = trusted.variance_table()[: len(effect_labels(trusted.blueprint))]
    variances = fit.variances.to_numpy()[: len(limits)]
    # A posterior never reaches a variance of zero, which an optimum may.
    below = (variances < limits["lower"]) & ((variances > 0) | (trusted.method != "bayes"))
    material = {
        "coefficients": not found["coefficient_gap"] <= MATERIAL_GAP,
        "curves": not found["curve_gap"] <= MATERIAL_GAP,
        "standard errors": not 1 / MATERIAL_RATIO <= found["se_ratio"] <= MATERIAL_RATIO,
        "variances": bool((below | (variances > limits["upper"])).any()),
    }
    parts = ", ".join(part for part, differs in material.items() if differs)
    return found | {"verdict": f"differs in {parts}" if parts else "close"}


def _curve_gap(fit: GammFit, trusted: GammFit, label: str) -> float:
    """A ratio of root mean squares, since a straight line's band closes where it crosses zero."""
    own, reference = fit.smooth(label), trusted.smooth(label)
    gap, width = (
        np.linalg.norm(own["estimate"] - reference["estimate"]),
        np.hypot.reduce(reference["se"]),
    )
    return float(gap / width) if width else 0.0
