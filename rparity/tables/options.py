"""What settles a file that is ambiguous."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pyimpl.errors import InputError
from pyimpl.formula.calls import unknown_column

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name; None lets the file decide."""

    missing: Sequence[str] = ()
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}; give '.' or ','.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"--separator is {self.separator!r}; give one character, or tab.")
        if self.header_row is not None and self.header_row < 1:
            raise InputError(f"--header-row is {self.header_row}; rows count from 1.")

    @property
    def delimiter(self) -> str | None:
        return self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)

    def missing_codes(self, column: str, names: Collection[str]) -> list[str]:
        """The codes for `column`: those given as COLUMN=CODE, and those given for every column."""
        entries = (split_code(entry, names) for entry in self.missing)
        return [code for name, code in entries if name in (None, column)]


def split_code(entry: str, names: Collection[str]) -> tuple[str | None, str]:
    """The column and the code of COLUMN=CODE, or no column and a bare CODE."""
    return split_assignment(entry, names) if "=" in entry else (None, entry.strip())


def split_assignment(entry: str, names: Collection[str]) -> tuple[str, str]:
    """The two sides of COLUMN=VALUE, either of which may hold an = of its own."""
    for place in (place for place, letter in enumerate(entry) if letter == "="):
        if (name := entry[:place].strip(" `")) in names:
            return name, entry[place + 1 :].strip()
    if "=" not in entry:
        raise InputError(f"{entry!r} has no =; write it as COLUMN=VALUE.")
    raise InputError(unknown_column(entry.partition("=")[0].strip(), names))
