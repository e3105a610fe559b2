"""The state of each R stack, and how to mend it. Looking installs nothing."""

import shutil
from dataclasses import dataclass, field

from . import managed
from .errors import RError
from .launch import RPY2
from .session import Session
from .stack import Stack

PACKAGES = ("gamm4", "lme4", "MASS", "Matrix", "mgcv", "mixtools", "nlme", "rjags")


@dataclass(frozen=True)
class Health:
    """`remedy` is empty when nothing needs mending."""

    state: str
    versions: dict[str, str] = field(default_factory=dict)
    remedy: str = ""


def examine(stack: Stack) -> Health:
    if stack is Stack.MANAGED and not managed.is_installed():
        return Health(f"not installed yet; its first use installs it into {managed.location()}")
    try:
        with Session(stack, time_limit=120) as r:
            versions = r.call(["packages.R"], "package_versions", packages=PACKAGES)
    except RError as error:
        return Health(f"not usable. {error}", remedy=_remedy(stack, []))
    if missing := [name for name in PACKAGES if name not in versions]:
        return Health(f"cannot load {', '.join(missing)}", versions, _remedy(stack, missing))
    place = managed.location() if stack is Stack.MANAGED else shutil.which("R")
    return Health(f"ready, at {place}", versions)


def _remedy(stack: Stack, missing: list[str]) -> str:
    if stack is Stack.MANAGED:
        return f"Delete {managed.location()}, then run: rparity doctor --install"
    if not missing:
        return (
            "--r system needs R on the PATH, and an rpy2 that was built for that R: "
            f"pip install --no-cache-dir --force-reinstall {RPY2}"
        )
    names = ", ".join(f'"{name}"' for name in missing)
    jags = " (rjags needs the program JAGS first)" if "rjags" in missing else ""
    return f"In R, run{jags}: install.packages(c({names}))"
