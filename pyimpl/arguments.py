"""Checks of the arguments that many functions share."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from pyimpl.errors import InputError


def checked_count(value: Any, name: str, least: int = 1) -> int:
    """The keyword `name`'s value, which must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"Cannot use {name}={value!r}; give a whole number of {least} or more.")
    return int(value)


def checked_choices(given: Iterable[str], known: Collection[str], kind: str) -> list[str]:
    """The names once each, in the order of `known`, so that the order asked changes no table."""
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in known:
            raise InputError(f"There is no {kind} {name!r}; choose from {', '.join(known)}.")
    if not names:
        raise InputError(f"No {kind} was given; choose from {', '.join(known)}.")
    return [name for name in known if name in names]
