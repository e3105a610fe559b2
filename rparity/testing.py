"""`assert_parity`: your own Python estimator against your own R function."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from operator import length_hint
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyimpl.errors import InputError
from rbridge import RError, Session
from rbridge.session import DEFAULT_TIME_LIMIT

from .auditing import Audit, judge
from .cases import Case
from .comparison import Comparison, Layer, Quantity
from .golden import Golden, changes_to_file, fresh_golden, write_golden
from .live import ask_r
from .report import write_outputs
from .storage import digest
from .tolerances import tolerances as known_tolerances
from .verdicts import Outcome

_LAYERS = {
    "exact": Layer.DATA,
    "design": Layer.DESIGN,
    "objective": Layer.OBJECTIVE,
    "standard-error": Layer.INFERENCE,
    "edf": Layer.INFERENCE,
}


class ParityError(AssertionError):
    """The two sides did not agree, or R gave no answer."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.explain())
        self.outcome = outcome


def assert_parity(
    estimator: Callable[..., Mapping[str, Any]],
    r_file: str | Path,
    r_function: str,
    data: pd.DataFrame,
    *,
    tolerances: Mapping[str, str | tuple[str, str]],
    golden: str | Path,
    arguments: Mapping[str, Any] | None = None,
    live: bool = False,
    record: bool = False,
    session: Session | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    out: str | Path | None = None,
) -> Outcome:
    """Raise ParityError unless `estimator(data, **arguments)` gives what the R function gives.

    Both return named results: a mapping, and a list. `tolerances` maps each result to be compared
    to a name in tolerances.toml or, for a scaled tolerance, to that name and the result of R's
    that holds the standard errors. A vector from R is compared by position, a named list by name.

    R's answer comes from the file `golden`, or from R itself if `live`. With `record` it comes
    from R and is written to that file. `out` is a folder for report.html and audit.json.
    """
    __tracebackhide__ = True
    path, source = Path(golden), Path(r_file)
    if path.suffix != ".json":  # Recording replaces whatever is there.
        raise InputError(f"The golden file '{path}' is not a .json file; give it such a name.")
    _refuse_rows(arguments or {}, len(data))
    rules = {name: _rule(name, rule) for name, rule in tolerances.items()}
    kind = _OwnFunctions(estimator, source, r_function, dict(arguments or {}), rules)
    reference = {
        "function": r_function,
        "source": digest(source.read_text(encoding="utf-8-sig")),
        "results": kind.wanted,
    }
    case = Case(
        path.stem, "custom", data, kind.arguments, reference=reference, time_limit=time_limit
    )
    if live or record:
        with nullcontext(session) if session else Session() as r:
            answer = ask_r(case, kind, r)
    else:
        answer = fresh_golden(case, path, "pass record=True once, or run pytest --rparity-record")
    if record and isinstance(answer, Golden) and (changes := changes_to_file(path, answer)):
        print(path, *changes, sep="\n  ")
        write_golden(answer, path)
    outcome = judge(case, kind, answer, live=live or record)
    if out:
        write_outputs(Path(out), title=f"{case.name}: Python against R", audit=Audit([outcome]))
    if not outcome.passes():
        raise ParityError(outcome)
    return outcome


def _refuse_rows(arguments: Mapping[str, Any], rows: int) -> None:
    """Arguments are written out in the golden file and the report, and `data` is not."""
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            _refuse_rows(value, rows)
        elif isinstance(value, pd.DataFrame | pd.Series) or (
            isinstance(value, list | tuple | np.ndarray) and length_hint(value) == rows
        ):
            raise InputError(
                f"The argument '{name}' holds rows, which would be written into the golden file "
                "and the report; make it a column of the data."
            )


def _rule(name: str, rule: str | tuple[str, str]) -> tuple[str, str | None]:
    tolerance, scale = (rule, None) if isinstance(rule, str) else rule
    if tolerance not in known_tolerances():
        known = ", ".join(known_tolerances())
        raise InputError(f"'{name}' has the unknown tolerance '{tolerance}'; use one of {known}.")
    if known_tolerances()[tolerance].scaled and scale is None:
        raise InputError(
            f"The tolerance '{tolerance}' of '{name}' is in standard errors; name R's result that "
            f"holds them, as in ('{tolerance}', 'bse')."
        )
    return tolerance, scale


@dataclass(frozen=True)
class _OwnFunctions:
    """The kind of comparison that two functions with like results make."""

    estimator: Callable[..., Mapping[str, Any]]
    r_file: Path
    r_function: str
    arguments: dict[str, Any]
    rules: dict[str, tuple[str, str | None]]

    @property
    def wanted(self) -> list[str]:
        return sorted({*self.rules, *(scale for _, scale in self.rules.values() if scale)})

    def record(self, case: Case, r: Session) -> dict[str, Any]:
        results = r.call([self.r_file], self.r_function, data=case.table, **self.arguments)
        for name in self.wanted:
            if not isinstance(results, dict) or results.get(name) is None:
                raise RError(f"R's {self.r_function}() did not return a list with '{name}'.")
        # Other results, such as residuals, may be rows, and stay out of the golden file.
        return {name: results[name] for name in self.wanted}

    def fit(self, case: Case) -> Mapping[str, Any]:
        return self.estimator(case.table.copy(), **self.arguments)

    def compare(self, _: Case, fit: Mapping[str, Any], record: dict[str, Any]) -> Comparison:
        quantities = []
        for name, (tolerance, scale) in self.rules.items():
            if name not in fit:
                raise InputError(f"The estimator's results lack '{name}'; return it.")
            python, labels = _aligned(name, fit[name], record[name])
            errors = _values(record[scale]) if scale else None
            layer = _LAYERS.get(tolerance, Layer.OPTIMUM)
            quantities.append(
                Quantity(layer, name, python, _values(record[name]), tolerance, errors, labels)
            )
        return Comparison(quantities)


def _values(result: Any) -> Any:
    return list(result.values()) if isinstance(result, dict) else result


def _aligned(name: str, python: Any, r: Any) -> tuple[Any, list[str]]:
    """Python's values in R's order, and their labels."""
    if not isinstance(python, pd.Series | Mapping):
        return python, list(r) if isinstance(r, dict) else []
    labelled = pd.Series(python).rename(str)
    if isinstance(r, dict):
        if odd := sorted(set(labelled.index) ^ set(r)):
            raise InputError(f"Only one side's '{name}' has {odd}; give both the same labels.")
        labelled = labelled[list(r)]
    return labelled.to_numpy(), list(labelled.index)
