"""The priors that a user can ask for. A parameter left unset takes the twin paper's value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Literal, Self

from pyimpl.errors import InputError

Scale = Literal["sd", "variance"]
# What a prior is put on is the SD to this power.
POWERS = {"sd": 1, "variance": 2}


@dataclass(frozen=True)
class HalfCauchy:
    """A half-Cauchy prior on a variance component. The default `scale` is 25."""

    scale: float | None = None
    on: Scale = "sd"

    def __post_init__(self) -> None:
        _check(self.on, scale=self.scale)

    def in_units(self, unit: float) -> Self:
        """This prior with its defaults filled in, for an SD measured in `unit`."""
        return replace(self, scale=self.scale or 25 * unit ** POWERS[self.on])

    def log_density(self, value: float) -> float:
        """Up to a constant."""
        assert self.scale is not None
        return -2 * math.log(math.hypot(1, value / self.scale))

    def __str__(self) -> str:
        return f"half-Cauchy({self.scale or 25:.4g}) on the {_name(self.on)}"


@dataclass(frozen=True)
class Uniform:
    """A uniform prior from zero to `upper`, by default 100."""

    upper: float | None = None
    on: Scale = "sd"

    def __post_init__(self) -> None:
        _check(self.on, upper=self.upper)

    def in_units(self, unit: float) -> Self:
        return replace(self, upper=self.upper or 100 * unit ** POWERS[self.on])

    def log_density(self, value: float) -> float:
        assert self.upper is not None
        return 0.0 if value < self.upper else -math.inf

    def __str__(self) -> str:
        return f"Uniform(0, {self.upper or 100:.4g}) on the {_name(self.on)}"


@dataclass(frozen=True)
class InverseGamma:
    """An inverse gamma prior. `shape` and `scale` are 0.001 by default."""

    shape: float = 0.001
    scale: float | None = None
    on: Scale = "variance"

    def __post_init__(self) -> None:
        _check(self.on, shape=self.shape, scale=self.scale)

    def in_units(self, unit: float) -> Self:
        return replace(self, scale=self.scale or 0.001 * unit ** POWERS[self.on])

    def log_density(self, value: float) -> float:
        assert self.scale is not None
        return -(self.shape + 1) * math.log(value) - self.scale / value

    def __str__(self) -> str:
        return f"inverse gamma({self.shape:.4g}, {self.scale or 0.001:.4g}) on the {_name(self.on)}"


VariancePrior = HalfCauchy | Uniform | InverseGamma
NAMED: dict[str, type[VariancePrior]] = {
    "half-cauchy": HalfCauchy,
    "uniform": Uniform,
    "inverse-gamma": InverseGamma,
}


@dataclass(frozen=True)
class Priors:
    """Every prior of a model.

    Attributes:
        variances: The prior of each variance component that `components` does not name.
        coefficient_sd: The SD of the fixed coefficients' normal prior; by default 1,000.
        components: Priors of single components, by their labels in `fit.variances`.
    """

    variances: VariancePrior | str = "half-cauchy"
    coefficient_sd: float | None = None
    components: Mapping[str, VariancePrior | str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _check("sd", coefficient_sd=self.coefficient_sd)
        for prior in (self.variances, *self.components.values()):
            _variance_prior(prior)

    @classmethod
    def of(cls, prior: "PriorLike") -> "Priors":
        """Read any spelling of `prior=`."""
        if prior is None:
            return cls()
        return prior if isinstance(prior, Priors) else cls(prior)

    def component(self, label: str) -> VariancePrior:
        return _variance_prior(self.components.get(label, self.variances))


PriorLike = Priors | VariancePrior | str | None


def log_density_of_log_sd(prior: VariancePrior, log_sd: float) -> float:
    """The prior's log density, up to a constant, carried over to the logarithm of the SD."""
    log_value = POWERS[prior.on] * log_sd
    return prior.log_density(math.exp(log_value)) + log_value


def _variance_prior(prior: VariancePrior | str) -> VariancePrior:
    if isinstance(prior, VariancePrior):
        return prior
    name = "-".join(str(prior).lower().replace("_", " ").split())
    if name not in NAMED:
        raise InputError(
            f"The prior {prior!r} is not known; use 'half-cauchy', 'uniform' or 'inverse-gamma'."
        )
    return NAMED[name]()


def _check(on: str, **parameters: float | None) -> None:
    if on not in POWERS:
        raise InputError(f"A prior cannot be put on {on!r}; use on='sd' or on='variance'.")
    for name, value in parameters.items():
        if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
            raise InputError(f"A prior's {name} cannot be {value!r}; give a positive number.")


def _name(on: Scale) -> str:
    return "SD" if on == "sd" else on
