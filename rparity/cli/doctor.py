"""`rparity doctor`."""

from typing import Annotated

import typer

from rparity.status import Status

from .options import RStack, Stack


def doctor(
    r: RStack = Stack.MANAGED,
    install: Annotated[
        bool, typer.Option("--install", help="Install the managed R now, not at its first use.")
    ] = False,
) -> None:
    """Show what is installed, and how to mend what is not."""
    import platform
    from importlib.metadata import version

    from rbridge import managed
    from rbridge.diagnosis import examine

    if install:
        managed.ensure_installed()
    print(
        f"rparity {version('rparity')}, Python {platform.python_version()}, {platform.platform()}"
    )
    health = examine(r)
    print(f"The {r} R: {health.state}")
    for name, number in health.versions.items():
        print(f"  {name:<10}{number}")
    if health.remedy:
        print(health.remedy)
        raise typer.Exit(Status.NO_REFERENCE)
