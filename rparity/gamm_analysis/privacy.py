"""A diagnosis or an error may quote a cluster's label. The terminal shows it; a report does not."""

import re
from dataclasses import replace

from pyimpl.errors import InputError
from rbridge.privacy import HIDDEN

from .runs import Run, Stratum

# A string's repr, which is in double quotes only if it holds an apostrophe.
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"[^"'\n]*'[^"\n]*")""")


def without_labels(stratum: Stratum) -> Stratum:
    """The stratum with nothing quoted in its diagnoses and errors but the names of columns."""
    names = {repr(name) for name in stratum.table.columns}

    def hide(message: str) -> str:
        return _QUOTED.sub(lambda quoted: quoted[0] if quoted[0] in names else HIDDEN, message)

    def hidden(run: Run) -> Run:
        if isinstance(run.outcome, InputError):
            return replace(run, outcome=InputError(hide(str(run.outcome))))
        diagnoses = tuple(replace(each, cause=hide(each.cause)) for each in run.outcome.diagnoses)
        return replace(run, outcome=replace(run.outcome, diagnoses=diagnoses))

    return replace(stratum, runs=tuple(map(hidden, stratum.runs)))
