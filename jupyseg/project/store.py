"""The project file: one SQLite database, described in docs/projects.md.

SQLite gives atomic saves that write only what changed, and a lock between kernels. A connection lasts
for one transaction, so that the file can be copied, moved or deleted between strokes.
"""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from .work import Edit, Work, apply, check, difference

FORMAT = 1
SUFFIX = ".project"
_APPLICATION = int.from_bytes(b"jseg")
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE revision (token TEXT)",
    "INSERT INTO revision VALUES ('')",
    "CREATE TABLE entries (section TEXT, name TEXT, data BLOB, PRIMARY KEY (section, name))",
    "CREATE TABLE steps (id TEXT UNIQUE, label TEXT)",
    "CREATE TABLE changes (step TEXT, section TEXT, name TEXT, old BLOB, new BLOB)",
    "CREATE INDEX changes_by_step ON changes (step)",
)


class Step(NamedTuple):
    """What one undo takes back."""

    id: str
    label: str
    edit: Edit


class DamagedError(ValueError):
    """The file cannot be read as a project."""


class NewerFormatError(ValueError):
    """The file was written by a later release."""


class Transaction:
    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self._sql = database.execute
        self._name = name

    def revision(self) -> str | None:
        """A token that every save changes; None if nothing was ever saved here."""
        (application,) = self._sql("PRAGMA application_id").fetchone()
        if application == 0 and not self._sql("SELECT 1 FROM sqlite_master").fetchone():
            return None
        if application != _APPLICATION:
            raise DamagedError("it is another program's database")
        (version,) = self._sql("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise NewerFormatError(
                f"{self._name} has project format {version}, and this jupyseg reads up to {FORMAT}: upgrade jupyseg."
            )
        return str(self._sql("SELECT max(token) FROM revision").fetchone()[0])

    def work(self) -> Work:
        if self._sql("PRAGMA quick_check").fetchone() != ("ok",):
            raise DamagedError("its pages are inconsistent")
        rows = self._sql("SELECT section, name, data FROM entries")
        return apply(Work(), _checked({(section, name): (None, data) for section, name, data in rows}))

    def steps(self) -> list[Step]:
        edits: dict[str, Edit] = defaultdict(dict)
        for step, section, name, old, new in self._sql("SELECT step, section, name, old, new FROM changes"):
            edits[step][section, name] = old, new
        rows = self._sql("SELECT id, label FROM steps ORDER BY rowid")
        return [Step(step, label, _checked(edits[step])) for step, label in rows]

    def write(self, edit: Edit, steps: Iterable[Step], dropped: Iterable[str]) -> str:
        """Make `edit`, add or replace `steps`, forget the `dropped` ones, and return the new revision."""
        if self.revision() is None:
            for statement in _SCHEMA:
                self._sql(statement)
        for key, (_, data) in edit.items():
            if data is None:
                self._sql("DELETE FROM entries WHERE section = ? AND name = ?", key)
            else:
                self._sql("REPLACE INTO entries VALUES (?, ?, ?)", (*key, data))
        for gone in dropped:
            self._sql("DELETE FROM steps WHERE id = ?", (gone,))
            self._sql("DELETE FROM changes WHERE step = ?", (gone,))
        for step in steps:
            self._sql("INSERT OR IGNORE INTO steps VALUES (?, ?)", (step.id, step.label))
            self._sql("DELETE FROM changes WHERE step = ?", (step.id,))
            for key, sides in step.edit.items():
                self._sql("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", (step.id, *key, *sides))
        token = token_hex(8)
        self._sql("UPDATE revision SET token = ?", (token,))
        return token


def _checked(edit: Edit) -> Edit:
    try:
        check(edit)
    except (ValueError, TypeError, AttributeError, zlib.error) as error:
        raise DamagedError(str(error)) from error
    return edit


@contextmanager
def transaction(path: Path, *, writing: bool) -> Iterator[Transaction]:
    """All of it happens or none. Raises `DamagedError`, `NewerFormatError` or `OSError`."""
    try:
        with closing(sqlite3.connect(path, isolation_level=None, timeout=2)) as database:
            database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield Transaction(database, str(path))
            database.execute("COMMIT")
    except sqlite3.Error as error:
        # A missing table is a plain ERROR, and text that is not UTF-8 has no code at all.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise DamagedError(str(error)) from error
        raise OSError(str(error)) from error


def was_project(path: Path) -> bool:
    """Whether a file that cannot be read was meant to be a project, going by its name or its header."""
    with path.open("rb") as file:
        return path.suffix == SUFFIX or int.from_bytes(file.read(72)[68:]) == _APPLICATION


def as_bytes(work: Work) -> bytes:
    """A project file that holds `work`, and no undo steps."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        Transaction(database, "").write(difference(Work(), work), (), ())
        return database.serialize()
