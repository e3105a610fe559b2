"""The exit statuses that every command shares."""

from enum import IntEnum


class Status(IntEnum):
    FINE = 0
    DIFFERENCE = 1
    BAD_INPUT = 2
    NO_REFERENCE = 3
    NOT_CONVERGED = 4
