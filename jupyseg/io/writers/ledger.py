"""What has been written to a folder: each output's name, and whether anyone has changed it since."""

import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...image.errors import DamagedError
from ..digests import digest
from ..readers.formats import suffix_of
from ..readers.images import read_image
from ..readers.outputs import LEDGER
from .atomic import atomic_path
from .journal import append_to_journal, read_journal


class Ledger:
    """A journal in a folder of outputs.

    A name is claimed before its file is written. Files that were never claimed are someone else's.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.entries: dict[str, dict[str, Any]] = {}
        self._names: dict[tuple[str, str, str], str] = {}
        for entry in read_journal(folder / LEDGER):
            with suppress(KeyError, TypeError):
                self._note(entry)
        # Names are compared without case, as macOS and Windows do.
        present = [path.name for path in folder.iterdir()] if folder.is_dir() else []
        self._taken = {name.casefold() for name in (*self.entries, *present)}

    def owns(self, name: str) -> bool:
        """Whether this is an earlier run's output, changed since or not."""
        return "digest" in self.entries.get(name, {})

    def wrote(self, name: str) -> bool:
        """Whether this is an earlier run's output, unchanged."""
        path = self.folder / name
        return self.owns(name) and path.exists() and not is_corrected(path, self.entries[name])

    def claimed(self, source: Path | str, what: str, suffix: str) -> str | None:
        """The name that an earlier run gave to this output of `source`, which is a file or an array's name."""
        return self._names.get((self._key(source), what, suffix))

    def claim(self, source: Path | str, what: str, names: Iterable[str], suffix: str, inputs: Collection[Path]) -> str:
        """The name that `source` had in earlier runs, or else the first of `names` that is nobody else's."""
        name = self.claimed(source, what, suffix)
        if name is None or (self.folder / name).resolve() in inputs:
            if (name := next((name for name in names if name.casefold() not in self._taken), None)) is None:
                raise FileExistsError(f"{self.folder} has no free name for {source}; use another folder.")
            self._taken.add(name.casefold())
            self.folder.mkdir(parents=True, exist_ok=True)
            self._append({"output": name, "source": self._key(source), "what": what})
        return name

    def publish(self, draft: Path, output: Path, fields: dict[str, Any]) -> bool:
        """Move the files in the folder `draft` into place, unless `output` was corrected meanwhile.

        The record comes first and names the old content too, so that wherever a run is killed, the next one
        does not take either for a correction.
        """
        entry = self.entries[output.name]
        if is_corrected(output, entry):
            return False
        self._append(entry | fields | {"replaces": digest(output) if output.exists() else None})
        for file in list(draft.iterdir()):
            with atomic_path(self.folder / file.name, durable=False) as place:
                shutil.move(file, place)
        draft.rmdir()
        return True

    def _key(self, source: Path | str) -> str:
        if isinstance(source, str):
            return source
        source = source.resolve()  # then relative, so that a project folder can move
        return os.path.relpath(source, self.folder) if source.drive == self.folder.drive else str(source)

    def _note(self, entry: dict[str, Any]) -> None:
        self._names[entry["source"], entry["what"], suffix_of(Path(entry["output"]))] = entry["output"]
        self.entries[entry["output"]] = entry

    def _append(self, entry: dict[str, Any]) -> None:
        self._note(entry)
        append_to_journal(self.folder / LEDGER, [entry])


def is_corrected(output: Path, entry: dict[str, Any]) -> bool:
    """Whether someone has changed an output. A picture that no longer opens is damaged, not corrected."""
    if not output.exists() or digest(output) in (entry.get("digest"), entry.get("replaces")):
        return False
    if output.suffix not in (".png", ".tif", ".npy"):
        return output.is_dir() or output.stat().st_size > 0
    try:
        read_image(output)
    except ValueError as error:
        return not isinstance(error, DamagedError)
    return True
