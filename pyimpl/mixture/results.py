"""A fitted mixture, and a choice among fits of several orders."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pyimpl import saving
from pyimpl.arrays import Floats
from pyimpl.errors import Diagnosis, InputError
from pyimpl.mixture import summaries
from pyimpl.mixture.criteria import criteria_table, preferred_orders
from pyimpl.mixture.distribution import PARAMETERS, NormalMixture
from pyimpl.mixture.histogram import Histogram

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class MixtureFit(NormalMixture):
    """A maximum-likelihood mixture. `starts` were tried, and the winner took `steps` steps."""

    llf: float
    covariance: Floats
    converged: bool
    starts: int
    steps: int
    diagnoses: tuple[Diagnosis, ...]
    histogram: Histogram

    @property
    def nobs(self) -> int:
        return self.histogram.n

    @property
    def dropped(self) -> dict[str, int]:
        return dict(self.histogram.dropped)

    @property
    def df(self) -> int:
        return 3 * self.k - 1

    @property
    def aic(self) -> float:
        return float(criteria_table([self], [self.llf], self.nobs).loc[self.k, "aic"])

    @property
    def bic(self) -> float:
        return float(criteria_table([self], [self.llf], self.nobs).loc[self.k, "bic"])

    @property
    def params(self) -> pd.Series:
        """Indexed by component and parameter."""
        return pd.Series(self.parameters.ravel(), self.parameter_labels, name="estimate")

    @property
    def bse(self) -> pd.Series:
        """Standard errors from the observed information, given k."""
        return pd.Series(np.sqrt(np.diag(self.covariance)), self.parameter_labels, name="se")

    @property
    def standard_errors(self) -> pd.DataFrame:
        """`bse`, laid out as `components` is."""
        return pd.DataFrame(self.bse.to_numpy().reshape(-1, 3), self.labels, list(PARAMETERS))

    def cov_params(self) -> pd.DataFrame:
        labels = self.parameter_labels
        return pd.DataFrame(self.covariance, labels, labels, copy=True)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald limits, formed for the logit of a proportion and the log of an SD."""
        if not 0 < alpha < 1:
            raise InputError(f"alpha is {alpha!r}; give a number between 0 and 1, such as 0.05.")
        p, mean, sd = self.parameters.T
        reach = np.multiply.outer(self.standard_errors.to_numpy().T, [-1, 1]) * ndtri(1 - alpha / 2)
        p, rest = p[:, None], np.maximum(1 - p[:, None], np.finfo(float).tiny)
        with np.errstate(over="ignore"):
            limits = [
                p / (p + rest * np.exp(-reach[0] / (p * rest))),
                mean[:, None] + reach[1],
                sd[:, None] * np.exp(reach[2] / sd[:, None]),
            ]
        table = np.stack(limits, axis=1).reshape(-1, 2)
        return pd.DataFrame(table, self.parameter_labels, ["lower", "upper"])

    def summary(self) -> str:
        return summaries.of_fit(self)

    def plot(self) -> "Figure":
        """The histogram with the fitted density and its components."""
        from pyimpl.mixture.plots import plot_mixture

        return plot_mixture(self, self.histogram)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit for `pyimpl.load`. The file holds a histogram, not the values."""
        saving.save(path, *stored(self))

    def __repr__(self) -> str:
        return f"<MixtureFit: k={self.k}, n={self.nobs}, log-likelihood {self.llf:.2f}>"


@dataclass(frozen=True, eq=False, repr=False)
class MixtureSelection:
    """Fits of 1 to M components. If the data look cut off, `truncated` allows for that."""

    ordered_fits: tuple[MixtureFit, ...]
    criterion: str
    diagnoses: tuple[Diagnosis, ...] = ()
    truncated: "MixtureSelection | None" = None

    @property
    def fits(self) -> dict[int, MixtureFit]:
        return {fit.k: fit for fit in self.ordered_fits}

    @property
    def table(self) -> pd.DataFrame:
        """Indexed by k: loglik, df, aic, bic, flic."""
        fits = self.ordered_fits
        return criteria_table(fits, [fit.llf for fit in fits], fits[0].nobs)

    @property
    def orders(self) -> dict[str, int]:
        """The k that each criterion prefers."""
        return dict(self._orders)

    @cached_property
    def _orders(self) -> dict[str, int]:
        return preferred_orders(self.table)

    @property
    def k(self) -> int:
        return self.orders[self.criterion]

    @property
    def best(self) -> MixtureFit:
        return self.fits[self.k]

    @property
    def converged(self) -> bool:
        return self.best.converged

    def summary(self) -> str:
        return summaries.of_selection(self)

    def plot(self) -> "Figure":
        """The chosen mixture over the histogram, beside the criteria."""
        from pyimpl.mixture.plots import plot_selection

        return plot_selection(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write every fit for `pyimpl.load`. The file holds a histogram, not the values."""
        saving.save(path, *stored(self))

    def __repr__(self) -> str:
        return f"<MixtureSelection: k={self.k} of {len(self.ordered_fits)} by {self.criterion}>"


def stored(result: MixtureFit | MixtureSelection) -> tuple[str, dict[str, Any]]:
    """The kind and the content of the file that holds `result`."""
    if isinstance(result, MixtureFit):
        return "mixture-fit", _fit_content(result)
    return "mixture-selection", _selection_content(result)


def _fit_content(fit: MixtureFit) -> dict[str, Any]:
    return asdict(fit) | {"bounds": np.array(fit.bounds)}  # JSON has no infinity


def _selection_content(selection: MixtureSelection) -> dict[str, Any]:
    return {
        "fits": [_fit_content(fit) for fit in selection.ordered_fits],
        "criterion": selection.criterion,
        "diagnoses": [asdict(diagnosis) for diagnosis in selection.diagnoses],
        "truncated": selection.truncated and _selection_content(selection.truncated),
    }


def restore_fit(content: Mapping[str, Any]) -> MixtureFit:
    mixture = NormalMixture(*(content[part] for part in ("proportions", "means", "sds", "bounds")))
    rebuilt = {
        "diagnoses": tuple(Diagnosis(**diagnosis) for diagnosis in content["diagnoses"]),
        "histogram": Histogram(**content["histogram"]),
    }
    return MixtureFit(**{**content, **vars(mixture), **rebuilt})


def restore_selection(content: Mapping[str, Any]) -> MixtureSelection:
    return MixtureSelection(
        tuple(restore_fit(fit) for fit in content["fits"]),
        content["criterion"],
        tuple(Diagnosis(**diagnosis) for diagnosis in content["diagnoses"]),
        content["truncated"] and restore_selection(content["truncated"]),
    )
