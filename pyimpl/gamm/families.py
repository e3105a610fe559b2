"""Response distributions and their links."""

import re
from dataclasses import dataclass

import numpy as np
from scipy import special

from pyimpl.arrays import Floats
from pyimpl.errors import InputError

_BINOMIAL_LINKS = ("logit", "probit", "cloglog")
# The first link of a family is its default.
_LINKS = {
    "gaussian": ("identity",),
    "binomial": _BINOMIAL_LINKS,
    "quasibinomial": _BINOMIAL_LINKS,
    "poisson": ("log",),
    "quasipoisson": ("log",),
}
# Under the cloglog link an event is certain long before this, and exp overflows soon after.
_CERTAIN = 700.0
_SPELLING = re.compile(r"""(\w+)(?:\((?:link=)?["']?(\w*)["']?\))?""")


@dataclass(frozen=True)
class Family:
    """A distribution and a link, by R's names."""

    name: str
    link: str

    @classmethod
    def parse(cls, text: str) -> "Family":
        """Read "binomial", or R's longer spellings such as 'binomial(link = "probit")'."""
        match = _SPELLING.fullmatch("".join(str(text).lower().split()))
        if match is None or match[1] not in _LINKS:
            raise InputError(f"The family {text!r} is not supported; use {_listed(*_LINKS)}.")
        name, links = match[1], _LINKS[match[1]]
        link = match[2] or links[0]
        if link not in links:
            raise InputError(
                f"The link {link!r} is not supported for the {name} family; use {_listed(*links)}."
            )
        return cls(name, link)

    def __str__(self) -> str:
        return f"{self.name}(link={self.link})"

    @property
    def distribution(self) -> str:
        """ "gaussian", "binomial" or "poisson": the family whose variance function this has."""
        return self.name.removeprefix("quasi")

    @property
    def is_quasi(self) -> bool:
        return self.name.startswith("quasi")

    def mean(self, eta: Floats) -> Floats:
        """The inverse link."""
        match self.link:
            case "logit":
                return special.expit(eta)
            case "probit":
                return special.ndtr(eta)
            case "cloglog":
                return -np.expm1(-np.exp(np.minimum(eta, _CERTAIN)))
            case "log":
                return np.exp(eta)
        return eta

    def mean_slope(self, eta: Floats) -> Floats:
        """The derivative of the inverse link."""
        match self.link:
            case "logit":
                return special.expit(eta) * special.expit(-eta)
            case "probit":
                return np.exp(-0.5 * eta**2) / np.sqrt(2 * np.pi)
            case "cloglog":
                return np.exp(eta - np.exp(np.minimum(eta, _CERTAIN)))
            case "log":
                return np.exp(eta)
        return np.ones_like(eta)

    def linear_predictor(self, mean: Floats) -> Floats:
        """The link."""
        match self.link:
            case "logit":
                return special.logit(mean)
            case "probit":
                return special.ndtri(mean)
            case "cloglog":
                return np.log(-np.log1p(-mean))
            case "log":
                return np.log(mean)
        return mean

    def variance(self, mean: Floats) -> Floats:
        """The variance function: of one trial, and before any scale."""
        match self.distribution:
            case "binomial":
                return mean * (1 - mean)
            case "poisson":
                return mean
        return np.ones_like(mean)

    def unit_deviance(self, response: Floats, mean: Floats) -> Floats:
        """Each row's deviance at a prior weight of one; a binomial response is a proportion."""
        match self.distribution:
            case "binomial":
                return 2 * (special.kl_div(response, mean) + special.kl_div(1 - response, 1 - mean))
            case "poisson":
                return 2 * special.kl_div(response, mean)
        return (response - mean) ** 2


def _listed(*names: str) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
