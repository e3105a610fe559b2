"""Named reasons to doubt a fit. Each check returns its diagnoses, usually none."""

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.errors import Diagnosis
from pyimpl.gamm.criterion import Point
from pyimpl.gamm.estimate import OptimiserRecord
from pyimpl.gamm.model import Model

# A standard error on the link's scale that estimable coefficients hardly ever reach.
_SUSPICIOUS_SE = 10.0
_SINGULAR = 1e-6
# Clusters with fewer of their rarer outcome than this have far from normal posteriors.
_FEW_EVENTS = 2.0


def convergence(method: str, record: OptimiserRecord) -> tuple[Diagnosis, ...]:
    if record.converged:
        return ()
    if method == "pql":
        cause = (
            f"PQL had not settled after {record.iterations} passes, as is common with rare events."
        )
        remedy = "Do not report these estimates; use the default method."
    else:
        cause = f"The search stopped after {record.iterations} steps without reaching a maximum."
        remedy = (
            "Do not report these estimates; a variance may be infinite because the outcome never "
            'varies within clusters. Simplify the random terms, or use method="bayes".'
        )
    return (Diagnosis("no-convergence", cause, remedy),)


def boundaries(model: Model, theta: Floats) -> tuple[Diagnosis, ...]:
    """Random terms whose covariance matrix is singular."""
    found = []
    for term, named in zip(model.layout.terms, model.design.blueprint.random_terms, strict=True):
        root, columns = term.block.root(theta), term.factor.columns[:, term.effects]
        spreads = np.linalg.eigvalsh(root.T @ (columns.T @ columns) @ root)
        if not root.any():
            cause = f"The variance of {named.label} is estimated as zero."
            remedy = (
                "The other estimates are those of the model without this term; report the "
                "variance with its interval, which may be wide."
            )
            found.append(Diagnosis("variance-at-zero", cause, remedy))
        elif spreads[0] < _SINGULAR * spreads[-1]:
            cause = (
                f"The effects of {named.label} have a singular covariance: a variance is zero or "
                "a correlation is -1 or 1."
            )
            remedy = "The data cannot support them all; drop a slope, or write || for |."
            found.append(Diagnosis("variance-at-zero", cause, remedy))
    return tuple(found)


def separation(model: Model, point: Point) -> tuple[Diagnosis, ...]:
    """Looked for where a huge standard error raises the suspicion."""
    fixed = slice(model.layout.n_fixed)
    variances = point.covariance[fixed, fixed].diagonal() / point.scale
    if not (variances > _SUSPICIOUS_SE**2).any():
        return ()
    return separation_by_columns(model) or _separation_by_curves(model, point)


def separation_by_columns(model: Model) -> tuple[Diagnosis, ...]:
    """Fixed columns along which the likelihood rises for ever, by linear programme (Konis 2007)."""
    layout, fixed = model.layout, slice(model.layout.n_fixed)
    if model.family.name == "gaussian" or (direction := _separating_direction(model)) is None:
        return ()
    sizes = np.abs(layout.to_design(direction)) * np.linalg.norm(layout.fixed_root, axis=0)
    names = np.array(model.design.blueprint.column_names[fixed])[sizes > 1e-6 * sizes.max()]
    culprits = [name for name in names if name != "(Intercept)"] or list(names)
    listed = ", ".join(culprits[:12]) + f" and {len(culprits) - 12} more" * (len(culprits) > 12)
    cause = (
        f"The outcome is predicted perfectly in some rows by {listed}, so the "
        "estimates of these coefficients are infinite."
    )
    remedy = (
        "Do not report them; merge the levels that have no events (or only events), or drop the "
        "term."
    )
    return (Diagnosis("separation", cause, remedy),)


def _separation_by_curves(model: Model, point: Point) -> tuple[Diagnosis, ...]:
    """The penalty keeps the estimates finite, but nothing in the data sets their size."""
    if model.family.distribution != "binomial":
        return ()
    layout = model.layout
    eta = layout.offset + layout.apply(point.coefficients[: layout.n_columns])
    guessed = (model.family.mean(np.clip(eta, -30, 30)) > 0.5) == layout.response
    if not guessed[layout.weights > 0].all():
        return ()
    curves = ", ".join(smooth.label for smooth in model.design.blueprint.smooths)
    cause = f"The outcome is predicted perfectly in every row with the help of {curves}."
    remedy = "Do not report these estimates; check whether the outcome is defined by a covariate."
    return (Diagnosis("separation", cause, remedy),)


def laplace_bias(model: Model) -> tuple[Diagnosis, ...]:
    """Where the default had to use Laplace's approximation on clusters that say little."""
    layout = model.layout
    if not layout.nested:
        return ()
    first, events = layout.nested[0], model.cluster_events
    if np.median(events) >= _FEW_EVENTS * first.q:
        return ()
    cause = (
        f"Quadrature does not apply to {first.label}, whose typical cluster has only "
        f"{np.median(events):g} events, so Laplace's approximation may be biased."
    )
    return (Diagnosis("laplace-bias", cause, 'Use method="bayes".'),)


def _separating_direction(model: Model) -> Floats | None:
    """Coefficients that move no row away from its outcome, and some row toward it."""
    from scipy.optimize import linprog

    layout = model.layout
    if not layout.n_fixed:
        return None
    used = layout.weights > 0
    columns, response = layout.columns[used, : layout.n_fixed], layout.response[used]
    signs = np.where(response == 0, -1.0, 0.0)
    if model.family.distribution == "binomial":
        signs[response == 1] = 1.0
    toward = np.unique(columns[signs != 0] * signs[signs != 0, None], axis=0)
    pinned = np.linalg.qr(columns[signs == 0], mode="r")
    solution = linprog(
        -toward.sum(axis=0),
        A_ub=-toward,
        b_ub=np.zeros(len(toward)),
        A_eq=pinned,
        b_eq=np.zeros(len(pinned)),
        bounds=(-1, 1),
    )
    return solution.x if solution.success and -solution.fun > 1e-4 else None
