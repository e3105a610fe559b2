"""A case: data, a model, an estimator and a reference, read from a TOML file or made in memory."""

import difflib
import hashlib
import importlib
import pkgutil
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from pyimpl.errors import InputError
from rbridge.session import DEFAULT_TIME_LIMIT

from . import comparisons
from .comparison import Kind
from .storage import check_version, digest
from .tables import load_rows

VERSION = 1
BUNDLED = Path(str(files("rparity.fixtures"))) / "cases"
PACES = ("quick", "routine", "long")

_SETTINGS = ("model", "estimator", "reference")
_KEYS = {
    "version": int,
    "kind": str,
    "title": str,
    "covers": list,
    "pace": str,
    "time_limit": (int, float),
    "data": dict,
    **dict.fromkeys(_SETTINGS, dict),
}
_COLUMN_KEYS = ("column", "weights")
_DATA_KEYS = {"file": str, "factors": list, "credit": str}


@dataclass(frozen=True, eq=False)
class Case:
    """`model`, `estimator` and `reference` are for the kind of comparison to interpret."""

    name: str
    kind: str
    table: pd.DataFrame = field(repr=False)
    model: Mapping[str, Any] = field(default_factory=dict)
    estimator: Mapping[str, Any] = field(default_factory=dict)
    reference: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""
    covers: Sequence[str] = ()
    pace: str = "routine"
    time_limit: float = DEFAULT_TIME_LIMIT
    credit: str = ""
    path: Path | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """All but the data that can change an answer."""
        return {"kind": self.kind, **{part: dict(getattr(self, part)) for part in _SETTINGS}}

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Of values rather than of files, so that comments and line ends change nothing."""
        columns = [[str(name), _column_hash(column)] for name, column in self.table.items()]
        return {"case": digest(self.settings), "data": digest(columns)}

    def rows_as_csv(self) -> str:
        """Missing values are spelt out, since a lone column's would be skipped as blank lines."""
        return self.table.to_csv(index=False, na_rep="NA")


def _column_hash(column: pd.Series) -> str:
    if is_numeric_dtype(column):
        numbers = column.to_numpy("<f8", na_value=np.nan)
        return hashlib.sha256(np.where(np.isnan(numbers), np.nan, numbers).tobytes()).hexdigest()
    labels = pd.Categorical(column)
    parts = [list(map(str, labels.categories)), labels.codes.tolist()]
    return digest([*parts, "ordered"] if labels.ordered else parts)


def comparison_for(kind: str) -> Kind:
    kinds = [module.name for module in pkgutil.iter_modules(comparisons.__path__)]
    if kind not in kinds:
        raise InputError(f"The kind '{kind}' is unknown; use one of {', '.join(kinds)}.")
    return cast(Kind, importlib.import_module(f"{comparisons.__name__}.{kind}"))


def find_cases(wanted: Iterable[str | Path] = ()) -> list[Path]:
    """Case files by path, folder or bundled name (* is a wildcard); by default all bundled."""
    found = [path for item in list(wanted) or [BUNDLED] for path in _matching(Path(item))]
    paths = list({path.resolve(): path for path in found}.values())
    for name, count in Counter(path.stem for path in paths).items():
        if count > 1:
            raise InputError(f"{count} cases are named '{name}'; rename one of the files.")
    return paths


def _matching(item: Path) -> list[Path]:
    if item.is_file():
        return [item]
    # A folder of results may well be named after the bundled case that it came from.
    if paths := sorted(path for path in item.glob("*.toml") if path.name != "pyproject.toml"):
        return paths
    if len(item.parts) == 1 and (paths := sorted(BUNDLED.glob(f"{item}.toml"))):
        return paths
    close = difflib.get_close_matches(str(item), [path.stem for path in BUNDLED.glob("*.toml")], 1)
    remedy = f"did you mean '{close[0]}'?" if close else "give a .toml file or a folder of them."
    raise InputError(f"There is no case '{item}'; {remedy}")


def unnamed_long_cases(cases: Iterable[Case], wanted: Iterable[str]) -> set[str]:
    """Those that a folder or a wildcard swept in. Hours of R are spent only on request."""
    named = {Path(item).name.removesuffix(".toml") for item in wanted}
    return {case.name for case in cases if case.pace == "long"} - named


def load_case(path: Path) -> Case:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"'{path}' is not a case: it is not UTF-8 TOML ({error}).") from None
    check_version(document, VERSION, path, "a case")
    _check_keys(document, _KEYS, ["kind", "data"], f"'{path}'")
    data = document.pop("data")
    _check_keys(data, _DATA_KEYS, ["file"], f"[data] of '{path}'")
    del document["version"]
    factors = data.get("factors", [])
    try:
        table = _read_rows(path.parent / data["file"], document.get("model", {}), factors)
    except InputError as error:
        raise InputError(f"In the case '{path}': {error}") from None
    case = Case(path.stem, table=table, credit=data.get("credit", ""), path=path, **document)
    if case.pace not in PACES:
        raise InputError(f"'{path}' has pace = '{case.pace}'; use one of {', '.join(PACES)}.")
    if not 0 < case.time_limit < np.inf:
        raise InputError(f"'{path}' has time_limit = {case.time_limit}; give seconds above 0.")
    return case


def _read_rows(file: Path, model: Mapping[str, Any], factors: list[str]) -> pd.DataFrame:
    """The columns that the model names, or all if it names none."""
    texts = {key: value for key, value in model.items() if isinstance(value, str)}
    formula, columns = texts.get("formula"), [texts[key] for key in _COLUMN_KEYS if key in texts]
    rows = load_rows(
        file, formula=formula, columns=columns if formula or columns else None, labels=factors
    )
    return rows.data.reset_index(drop=True).astype(dict.fromkeys(factors, "category"))


def _check_keys(
    table: Mapping[str, Any], types: Mapping[str, Any], required: list[str], where: str
) -> None:
    for key, value in table.items():
        if key not in types:
            raise InputError(f"{where} has the unknown key '{key}'; use {', '.join(types)}.")
        if not isinstance(value, types[key]) or (
            isinstance(value, list) and not all(isinstance(item, str) for item in value)
        ):
            wanted = {str: "text", list: "a list of text", dict: "a table"}.get(types[key])
            raise InputError(f"{where} has {key} = {value!r}; give {wanted or 'a number'}.")
    for key in required:
        if key not in table:
            raise InputError(f"{where} lacks '{key}'; add it.")
