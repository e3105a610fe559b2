"""What can go wrong: errors in the input, and named findings about a fit."""

from dataclasses import dataclass


class InputError(ValueError):
    """Bad input. The message quotes the value at fault and says how to mend it."""


class FormulaError(InputError):
    """A formula that cannot be read, or that asks for something unsupported."""


class DataError(InputError):
    """Data that cannot support the fit that was asked for."""


class FitWarning(UserWarning):
    """A fit was returned, but one of its diagnoses needs attention."""


@dataclass(frozen=True)
class Diagnosis:
    """A finding about a fit. Programs match on `name`; people read the rest."""

    name: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"
