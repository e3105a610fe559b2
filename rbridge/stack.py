"""The choice between the two Rs. It has a file of its own so that `--help` imports nothing else."""

from enum import StrEnum


class Stack(StrEnum):
    """Which R answers: the pinned one that we install, or the one on the user's PATH."""

    MANAGED = "managed"
    SYSTEM = "system"
