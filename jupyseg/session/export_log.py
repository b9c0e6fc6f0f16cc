"""What a widget has exported to a folder: each file's image, and whether anyone has changed the file since."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..io.digests import content_digest
from ..io.readers.outputs import EXPORT_LOG
from ..io.writers.journal import append_to_journal, read_journal


class Entry(NamedTuple):
    name: str
    """Of the exported file."""
    source: str
    """The image's path from the folder, or "" for an array."""
    picture: str
    """The image's key."""
    content: str
    """The `content_digest` of the file as it was written."""


class ExportLog:
    """A hidden file that only grows by whole lines. `entries` are by name in lower case, as macOS compares."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.entries: dict[str, Entry] = {}
        with suppress(OSError):
            for fields in read_journal(folder / EXPORT_LOG):
                with suppress(TypeError, AttributeError):
                    entry = Entry(*fields)
                    self.entries[entry.name.casefold()] = entry

    def is_unchanged(self, name: str) -> bool:
        """Whether the file of this name is one that was exported, as it was then."""
        entry = self.entries.get(name.casefold())
        return entry is not None and entry.content == content_digest(self._folder / name)

    def add(self, name: str, source: str, picture: str) -> None:
        """Record the file that has just been written."""
        entry = Entry(name, source, picture, content_digest(self._folder / name))
        if self.entries.get(name.casefold()) != entry:
            self.entries[name.casefold()] = entry
            append_to_journal(self._folder / EXPORT_LOG, [entry])
