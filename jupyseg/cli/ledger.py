"""What `jupyseg predict` has written to a folder: each output's name, and whether it is up to date."""

import hashlib
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..io.writers.journal import append_to_journal, read_journal

NAME = ".jupyseg-predict.jsonl"


class Ledger:
    """A journal in the folder of outputs.

    A name is claimed before its file is written. Files that were never claimed are someone else's.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.entries: dict[str, dict[str, Any]] = {}
        for entry in read_journal(folder / NAME):
            with suppress(KeyError, TypeError):
                self.entries[entry["output"]] = entry

    def owns(self, path: Path) -> bool:
        """Whether `path` is an earlier run's output, changed since or not."""
        return "digest" in self.entries.get(path.name, {}) and path.parent.resolve() == self.folder

    def wrote(self, path: Path) -> bool:
        """Whether `path` is an earlier run's output, unchanged."""
        return self.owns(path) and path.exists() and not is_corrected(path, self.entries[path.name])

    def claim(self, suffixes: dict[Path, str], what: str, inputs: list[Path]) -> dict[Path, Path]:
        """An output for each source that is nobody else's, and is the same as in earlier runs."""
        from ..io.readers.formats import suffix_of

        mine = {(e["source"], e["what"], suffix_of(Path(name))): name for name, e in self.entries.items()}
        protected = {path.resolve() for path in inputs}
        # Names are compared without case, as macOS and Windows do.
        taken = {name.casefold() for name in (*self.entries, *(path.name for path in self.folder.iterdir()))}
        names = {source: [stem + suffix for stem in _stems(source, what)] for source, suffix in suffixes.items()}
        wanted = Counter(name.casefold() for choices in names.values() for name in set(choices))
        outputs, claims = {}, []
        for source, suffix in suffixes.items():
            name = mine.get((self._key(source), what, suffix))
            if name is None or (self.folder / name).resolve() in protected:
                free = (n for n in names[source] if n.casefold() not in taken and wanted[n.casefold()] == 1)
                if (name := next(free, None)) is None:
                    raise FileExistsError(f"{self.folder} has no free name for {source}; use another folder.")
                claims.append({"output": name, "source": self._key(source), "what": what})
            outputs[source] = self.folder / name
        self._append(claims)
        return outputs

    def publish(self, draft: Path, output: Path, fields: dict[str, Any]) -> bool:
        """Move the files in the folder `draft` into place, unless `output` was corrected meanwhile.

        The record comes first and names the old content too, so that wherever a run is killed, the next one
        does not take either for a correction.
        """
        from ..io.writers.atomic import atomic_path

        entry = self.entries[output.name]
        if is_corrected(output, entry):
            return False
        self._append([entry | fields | {"replaces": digest(output) if output.exists() else None}])
        for file in list(draft.iterdir()):
            with atomic_path(self.folder / file.name, durable=False) as place:
                shutil.move(file, place)
        draft.rmdir()
        return True

    def _key(self, source: Path) -> str:
        # Relative, so that a project folder can move.
        source = source.resolve()
        return os.path.relpath(source, self.folder) if source.drive == self.folder.drive else str(source)

    def _append(self, entries: list[dict[str, Any]]) -> None:
        self.entries |= {entry["output"]: entry for entry in entries}
        append_to_journal(self.folder / NAME, entries)


def _stems(source: Path, what: str) -> Iterator[str]:
    """Names for a source's output, plainest first."""
    stem, full = source.absolute().stem.removesuffix(".ome").removesuffix(".nii"), source.name.replace(".", "_")
    yield from (stem, f"{stem}_{what}", full, f"{source.absolute().parent.name}_{full}")
    yield f"{stem}_{hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:8]}_{what}"


def is_corrected(output: Path, entry: dict[str, Any]) -> bool:
    """Whether someone has changed an output. A picture that no longer opens is damaged, not corrected."""
    from ..image.errors import DamagedError
    from ..io.readers.images import read_image

    if not output.exists() or digest(output) in (entry.get("digest"), entry.get("replaces")):
        return False
    if output.suffix not in (".png", ".tif", ".npy"):
        return output.is_dir() or output.stat().st_size > 0
    try:
        read_image(output)
    except ValueError as error:
        return not isinstance(error, DamagedError)
    return True


def digest(path: Path) -> str:
    """A hash of a file's content, or of the names, sizes and times of a folder's files."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    parts = ((part.relative_to(path), part.stat()) for part in sorted(path.rglob("*")) if part.is_file())
    listing = [(str(name), status.st_size, status.st_mtime_ns) for name, status in parts]
    return hashlib.sha256(repr(listing).encode()).hexdigest()
