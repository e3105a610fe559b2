"""A study's finished tasks, in one SQLite file that a kill cannot leave half written."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyimpl.errors import InputError

VERSION = 1
APPLICATION_ID = int.from_bytes(b"rpar")
LOCK_SECONDS = 60  # several runs may share a file, and each holds the lock for one row
_ELSEWHERE = "choose another folder for the results"


def encode(data: Any) -> str:
    """JSON, which keeps every float exactly. NumPy's arrays and scalars become Python's."""
    return json.dumps(data, default=lambda array: array.tolist())


@dataclass(frozen=True)
class Checkpoint:
    """Each task's result as JSON, by the task's name."""

    connection: sqlite3.Connection

    def releases(self) -> dict[str, str]:
        """For each saved task, the version of rparity that computed it."""
        return dict(self.connection.execute("SELECT task, rparity FROM results"))

    def save(self, task: str, result: str, release: str) -> None:
        row = (task, result, release)
        self.connection.execute("INSERT OR IGNORE INTO results VALUES (?, ?, ?)", row)

    def load(self, task: str) -> Any:
        query = self.connection.execute("SELECT result FROM results WHERE task = ?", (task,))
        return json.loads(query.fetchone()[0])


@contextmanager
def open_checkpoint(path: Path | None, settings: Mapping[str, Any]) -> Iterator[Checkpoint]:
    """Create or reopen the file, which must be of these `settings`. With no path, use memory."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    place = path.absolute() if path else ":memory:"
    try:
        with closing(
            sqlite3.connect(place, timeout=LOCK_SECONDS, isolation_level=None)
        ) as connection:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                _check_format(connection, path)
                _check_settings(connection, path, settings)
            yield Checkpoint(connection)
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot use the checkpoint '{path}' ({error}); {_ELSEWHERE}.") from None


def _check_format(connection: sqlite3.Connection, path: Path | None) -> None:
    if not connection.execute("SELECT name FROM sqlite_master").fetchall():
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {VERSION}")
        connection.execute("CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
        connection.execute(
            "CREATE TABLE results (task TEXT PRIMARY KEY, result TEXT NOT NULL, rparity TEXT)"
        )
    if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise InputError(f"'{path}' is not a study's checkpoint; {_ELSEWHERE}.")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise InputError(
            f"'{path}' has format version {version}, and this rparity reads only {VERSION}; "
            "upgrade rparity."
        )


def _check_settings(
    connection: sqlite3.Connection, path: Path | None, settings: Mapping[str, Any]
) -> None:
    asked = {name: encode(value) for name, value in settings.items()}
    saved = dict(connection.execute("SELECT name, value FROM settings"))
    changed = [name for name in asked | saved if _value(asked, name) != _value(saved, name)]
    if not changed:
        return
    if not saved:
        connection.executemany("INSERT INTO settings VALUES (?, ?)", asked.items())
        return
    changes = ", ".join(
        f"{name}={saved.get(name, 'unset')} rather than {name}={asked.get(name, 'unset')}"
        for name in (["study"] if "study" in changed else changed)
    )
    raise InputError(
        f"'{path}' was started with {changes}; repeat its settings to resume it, or {_ELSEWHERE}."
    )


def _value(settings: Mapping[str, str], name: str) -> Any:
    return json.loads(settings.get(name, "null"))
