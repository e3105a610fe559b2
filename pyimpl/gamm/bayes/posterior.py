"""The draws of a Bayesian fit by name: `fit.posterior`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from pyimpl.arrays import Floats
from pyimpl.errors import InputError
from pyimpl.extras import require
from pyimpl.formula import Blueprint, Smooth
from pyimpl.gamm.results import clusters, labels
from pyimpl.gamm.results.draws import Draws

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure

_EXPORTED_POINTS = 21


@dataclass(frozen=True, eq=False)
class Posterior:
    """Every array begins (chains, draws). `names` picks among the keys of `parameters`."""

    blueprint: Blueprint
    draws: Draws

    @property
    def parameters(self) -> dict[str, Floats]:
        """The parametric coefficients, the SDs as "sd(pair)", then any correlations."""
        blueprint, draws = self.blueprint, self.draws
        names = blueprint.column_names[: blueprint.n_parametric]
        components = labels.variance_labels(blueprint, draws.scale is not None)
        found = dict(zip(names, draws.coefficients.T, strict=False))
        for label, variances in zip(components, draws.variance_draws.T, strict=True):
            found[f"sd({label})"] = np.sqrt(variances)
        for term, covariances in zip(blueprint.random_terms, draws.term_covariances, strict=True):
            for i, j in combinations(range(len(term.effects)), 2):
                name = f"cor({term.effects[i]}, {term.effects[j]} | {term.factor})"
                found[name] = clusters.correlation(covariances)[:, i, j]
        return {name: values.reshape(draws.chains, -1) for name, values in found.items()}

    def curve(self, smooth: Smooth, points: int) -> Floats:
        """A smooth at evenly spaced `points` over its covariate's range."""
        columns = smooth.evaluate(np.linspace(*smooth.range, points))
        coefficients = self.draws.coefficients[:, np.r_[smooth.fixed, smooth.penalised]]
        return (coefficients @ columns.T).reshape(self.draws.chains, -1, points)

    def reported(self, points: int) -> Floats:
        """The parameters and then each curve, along the last axis."""
        curves = [self.curve(smooth, points) for smooth in self.blueprint.smooths]
        return np.dstack([*self.parameters.values(), *curves])

    def to_arviz(self) -> "xarray.Dataset":
        """The parameters and curves over `chain` and `draw`, as ArviZ's functions take them."""
        xarray = require("xarray", "arviz", "to_arviz()")
        sample = ("chain", "draw")
        dataset = xarray.Dataset({name: (sample, x) for name, x in self.parameters.items()})
        for smooth in self.blueprint.smooths:
            axis = f"{smooth.covariate} in {smooth.label}"
            dataset[smooth.label] = ((*sample, axis), self.curve(smooth, _EXPORTED_POINTS))
            dataset.coords[axis] = np.linspace(*smooth.range, _EXPORTED_POINTS)
        return dataset.assign_coords({name: np.arange(dataset.sizes[name]) for name in sample})

    def plot_trace(self, names: Sequence[str] | None = None) -> "Figure":
        from pyimpl.gamm.bayes import plots

        return plots.panels(self._chosen(names), plots.trace)

    def plot_density(self, names: Sequence[str] | None = None) -> "Figure":
        from pyimpl.gamm.bayes import plots

        return plots.panels(self._chosen(names), plots.density)

    def plot_autocorrelation(self, names: Sequence[str] | None = None) -> "Figure":
        from pyimpl.gamm.bayes import plots

        return plots.panels(self._chosen(names), plots.autocorrelation)

    def _chosen(self, names: Sequence[str] | None) -> dict[str, Floats]:
        parameters = self.parameters
        wanted = [names] if isinstance(names, str) else names or list(parameters)
        if unknown := [name for name in wanted if name not in parameters]:
            raise InputError(f"There is no parameter {unknown[0]!r}; use {list(parameters)}.")
        return {name: parameters[name] for name in wanted}
