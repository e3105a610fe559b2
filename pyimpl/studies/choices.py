"""Check a selection from a study's named options."""

from collections.abc import Collection, Iterable

from pyimpl.errors import InputError


def checked_choices(given: Iterable[str], known: Collection[str], kind: str) -> list[str]:
    """The names once each, in the order of `known`, so that the order asked changes no table."""
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in known:
            raise InputError(f"There is no {kind} {name!r}; choose from {', '.join(known)}.")
    if not names:
        raise InputError(f"No {kind} was given; choose from {', '.join(known)}.")
    return [name for name in known if name in names]
