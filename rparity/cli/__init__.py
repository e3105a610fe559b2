"""The `rparity` command. Each command imports what it needs itself, so that help is instant."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from pyimpl.errors import InputError
from rbridge.errors import RError
from rparity.keywords import as_options
from rparity.status import Status

from .audit import audit
from .doctor import doctor
from .gamm import gamm
from .mixture import mixture
from .record import record
from .study import app as study

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


class _Commands(TyperGroup):
    def invoke(self, context: Any) -> Any:
        """Typer passes on Pydantic's complaints, which leave out the value at fault."""
        try:
            return super().invoke(context)
        except typer.BadParameter as error:
            faults: list[Any] = getattr(error.__cause__, "errors", list)()
            if faults and faults[0]["type"] != "value_error":
                error.message = f"{faults[0]['input']!r}. {error.message}."
            raise


# Plain help spares the import of Rich, and a plain traceback shows no row of anyone's data.
app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(audit)
app.command()(record)
app.command()(doctor)
app.command()(gamm)
app.command()(mixture)
app.add_typer(study, name="study")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rparity {version('rparity')}")
        raise typer.Exit


@app.callback()
def _rparity(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """GAMMs and normal mixtures in Python, with a harness that checks them against R.

    Exit status: 0 fine, 1 a difference, 2 bad input, 3 no usable answer from R, 4 a fit that did
    not converge.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. This is the one place where errors become one."""
    if arguments is None:  # The process is ours.
        _spare_collections()
        warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a letter of some label.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="rparity")
    except SystemExit as ending:
        return int(ending.code or 0)
    except InputError as error:
        return _fail(as_options(str(error)), Status.BAD_INPUT)
    except OSError as error:
        cause = (
            f"Cannot use '{error.filename}': {error.strerror}." if error.filename else str(error)
        )
        return _fail(cause, Status.BAD_INPUT)
    except RError as error:
        return _fail(str(error), Status.NO_REFERENCE)
    return Status.FINE


def _spare_collections() -> None:
    """Searching the libraries for garbage, as they load and at exit, outlasts a small fit."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _fail(message: str, status: Status) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return int(status)
