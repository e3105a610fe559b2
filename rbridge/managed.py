"""The managed R: a pinned conda-forge environment in the user's cache, installed on first use."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from .errors import RError

CHANNEL = "conda-forge"
PINS = (
    "jags=4.3.2",
    "python=3.12",
    "r-base=4.3.3",
    "r-gamm4=0.2_6",
    "r-lme4=1.1_37",
    "r-mass=7.3_60.0.1",
    "r-matrix=1.6_5",
    "r-mgcv=1.9_3",
    "r-mixtools=2.0.0.1",
    "r-nlme=3.1_168",
    "r-rjags=4_17",
    "rpy2=3.5.11",
)
# Written last. An environment cannot be built aside and renamed, since its files hold its path.
_COMPLETE = "rparity-complete"


def location() -> Path:
    """Where the environment lives. Other pins get another folder, so releases do not collide."""
    home = Path(os.environ.get("RPARITY_HOME") or user_cache_path("rparity"))
    digest = hashlib.sha256(" ".join(PINS).encode()).hexdigest()
    return home.expanduser().absolute() / f"r-{digest[:8]}"


def is_installed() -> bool:
    return (location() / _COMPLETE).exists()


def ensure_installed() -> Path:
    """The environment's folder, after installing it if need be."""
    prefix = location()
    if is_installed():
        return prefix
    if " " in str(prefix):
        raise RError(
            f"R cannot run from '{prefix}', which has a space in it; set RPARITY_HOME to a folder "
            "that has none."
        )
    # In a process of its own, because the installer needs an event loop and a notebook has one.
    command = [sys.executable, "-P", "-m", __name__]
    cause = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    if not is_installed():
        raise RError(
            f"R could not be installed from {CHANNEL} into '{prefix}' "
            f"({' '.join(cause.split()) or 'interrupted'}); check the network and the disk, set "
            "RPARITY_HOME to another folder, or use your own R with --r system."
        )
    return prefix


async def _install(prefix: Path) -> None:
    """One process installs while the others wait. An interrupted install is begun again."""
    from filelock import FileLock
    from rattler import Gateway, VirtualPackage, install, solve

    downloads = prefix.parent / "downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if is_installed():
            return
        print(f"Installing R from {CHANNEL} into {prefix}. This happens once.", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        gateway = Gateway(cache_dir=downloads / "index", show_progress=True)
        records = await solve([CHANNEL], PINS, gateway, virtual_packages=VirtualPackage.detect())
        await install(records, prefix, cache_dir=downloads / "packages", execute_link_scripts=True)
        (prefix / _COMPLETE).touch()


if __name__ == "__main__":
    import asyncio

    try:
        asyncio.run(_install(location()))
    except (Exception, KeyboardInterrupt) as error:  # py-rattler's errors share no narrower base.
        print(error)
