"""A file of JSON lines that only grows, so that a killed process loses at most its last line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any


def read_journal(path: Path) -> Iterator[Any]:
    """The lines that are whole; none if there is no such file."""
    with suppress(FileNotFoundError, NotADirectoryError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                yield json.loads(line)


def append_to_journal(path: Path, entries: Iterable[Any]) -> None:
    with path.open("a") as file:
        # The line break comes first, in case the last line was cut short.
        file.writelines("\n" + json.dumps(entry) for entry in entries)
