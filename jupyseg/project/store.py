"""The project file: one SQLite database, described in docs/projects.md.

SQLite gives atomic saves that write only what changed, and a lock between kernels. A connection lasts
for one transaction, so that the file can be copied, moved or deleted between strokes.
"""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from ..io.writers.atomic import atomic_path
from .pictures import FORMAT_1, Whereabouts
from .state import Edit, ProjectState, apply, check, difference

FORMAT = 2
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
# All that is needed to tell which pictures a project is about.
_OUTLINE = ("pictures", "starts", "superseded", "skipped", "digests", "calls")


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
    """Reads any format as the current one. Call `revision` first. The first write converts an older file."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self._database, self._sql, self._name = database, database.execute, name
        self.format = FORMAT

    def revision(self) -> str | None:
        """A token that every save changes; None if nothing was ever saved here."""
        (application,) = self._sql("PRAGMA application_id").fetchone()
        if application == 0 and not self._sql("SELECT 1 FROM sqlite_master").fetchone():
            return None
        if application != _APPLICATION:
            raise DamagedError("it is another program's database")
        (self.format,) = self._sql("PRAGMA user_version").fetchone()
        if self.format > FORMAT:
            raise NewerFormatError(
                f"{self._name} has project format {self.format}, and this jupyseg reads up to {FORMAT}: "
                "upgrade jupyseg."
            )
        return str(self._sql("SELECT max(token) FROM revision").fetchone()[0])

    def state(self) -> ProjectState:
        return self._entries(self._sql("SELECT section, name, data FROM entries"))

    def outline(self) -> ProjectState:
        """The few sections that say which pictures the project is about, without their layers."""
        query = "SELECT section, name, data FROM entries WHERE section = ?"
        return self._entries(row for section in _OUTLINE for row in self._sql(query, (section,)))

    def steps(self) -> list[Step]:
        """The undo history, oldest first. Raises `DamagedError` if it, or any page of the file, is damaged."""
        if self._sql("PRAGMA quick_check").fetchone() != ("ok",):
            raise DamagedError("its pages are inconsistent")
        edits: dict[str, Edit] = defaultdict(dict)
        with _decoding():
            for step, section, name, old, new in self._sql("SELECT step, section, name, old, new FROM changes"):
                edits[step][self._current(section, name)] = old, new
            for edit in edits.values():
                check(edit)
        return [
            Step(step, label, edits[step]) for step, label in self._sql("SELECT id, label FROM steps ORDER BY rowid")
        ]

    def write(self, edit: Edit, steps: Iterable[Step], dropped: Iterable[str]) -> str:
        """Make `edit`, add or replace `steps`, forget the `dropped` ones, and return the new revision."""
        if self.revision() is None:
            for statement in _SCHEMA:
                self._sql(statement)
        elif self.format == 1:
            self._convert()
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

    def _entries(self, rows: Iterable[tuple[str, str, bytes]]) -> ProjectState:
        with _decoding():
            edit: Edit = {self._current(section, name): (None, data) for section, name, data in rows}
            if self.format == 1:
                edit |= {key: (None, data) for key, data in self._missing_from_format_1().items()}
            check(edit)
        return apply(ProjectState(), edit)

    def _current(self, section: str, name: str) -> tuple[str, str]:
        """An entry's section and name in the current format."""
        if self.format == 1 and "/" in section:
            layer, shape, picture = section.split("/", 2)
            return f"{layer}/uint8/{shape}/{FORMAT_1}{picture}", name
        return section, FORMAT_1 + name if (self.format, section) == (1, "starts") else name

    def _missing_from_format_1(self) -> dict[tuple[str, str], bytes]:
        """The entries of `pictures`, with those marked only in the undo history; and a model's class values."""
        sections = self._sql("SELECT DISTINCT section FROM entries").fetchall()
        with suppress(sqlite3.DatabaseError):  # a damaged history is reported by `steps`
            sections += self._sql("SELECT DISTINCT section FROM changes WHERE section LIKE '%/%x%/%'").fetchall()
        keys = {FORMAT_1 + section.split("/", 2)[2] for (section,) in sections if "/" in section}
        # A model's classes had the project's values.
        values = self._sql("SELECT name FROM entries WHERE section = 'classes'") if ("model",) in sections else ()
        missing = {("model-classes", value): value.encode() for (value,) in values}
        return missing | {("pictures", key): json.dumps(Whereabouts()).encode() for key in keys}

    def _convert(self) -> None:
        """Keep a copy of a format 1 file beside it, and then rewrite it in the current format."""
        names = (Path(f"{self._name}.format-1" + f"-{number}" * (number > 1)) for number in count(1))
        with atomic_path(next(name for name in names if not name.exists())) as draft:
            # Not by opening the file: closing any handle on it would drop this process's locks.
            draft.write_bytes(self._database.serialize())
        missing = [(*key, data) for key, data in self._missing_from_format_1().items()]
        for table in ("entries", "changes"):
            for row, section, name in self._sql(f"SELECT rowid, section, name FROM {table}").fetchall():
                change = f"UPDATE {table} SET section = ?, name = ? WHERE rowid = ?"
                self._sql(change, (*self._current(section, name), row))
        self._database.executemany("INSERT INTO entries VALUES (?, ?, ?)", missing)
        self._sql(f"PRAGMA user_version = {FORMAT}")


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError, IndexError, zlib.error) as error:
        raise DamagedError(str(error)) from error


@contextmanager
def transaction(path: Path, *, writing: bool) -> Iterator[Transaction]:
    """One atomic transaction on the file. Raises `DamagedError`, `NewerFormatError` or `OSError`."""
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


def as_bytes(state: ProjectState) -> bytes:
    """A project file that holds `state`, without undo steps or what only this machine can use."""
    for section in ("digests", "received", "calls", "superseded"):
        state = state.with_entries(section, {})
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        Transaction(database, "").write(difference(ProjectState(), state), (), ())
        return database.serialize()
