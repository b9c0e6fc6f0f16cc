"""What `jupyseg predict` has written to a folder: each output's name, and whether it is up to date."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

NAME = ".jupyseg-predict.jsonl"


class Ledger:
    """A file that only grows by whole lines, so that a killed run loses at most its last one.

    A name is claimed before its file is written. Files that were never claimed are someone else's.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.entries: dict[str, dict[str, Any]] = {}
        with suppress(FileNotFoundError):
            for line in (folder / NAME).read_bytes().splitlines():
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    self.entries[entry["output"]] = entry

    def wrote(self, path: Path) -> bool:
        """Whether `path` is an earlier run's output, unchanged."""
        entry = self.entries.get(path.name, {}) if path.parent.resolve() == self.folder else {}
        return "digest" in entry and path.exists() and entry["digest"] == digest(path)

    def claim(self, suffixes: dict[Path, str], what: str, inputs: list[Path]) -> dict[Path, Path]:
        """An output for each source that is nobody else's, and is the same as in earlier runs."""
        mine = {(e["source"], e["what"], Path(name).suffix): name for name, e in self.entries.items()}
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

    def record(self, output: Path, fields: dict[str, str]) -> None:
        self._append([self.entries[output.name] | fields])

    def _key(self, source: Path) -> str:
        # Relative, so that a project folder can move.
        source = source.resolve()
        return os.path.relpath(source, self.folder) if source.drive == self.folder.drive else str(source)

    def _append(self, entries: list[dict[str, Any]]) -> None:
        self.entries |= {entry["output"]: entry for entry in entries}
        with (self.folder / NAME).open("a") as file:
            file.writelines("\n" + json.dumps(entry) for entry in entries)  # after a torn line too


def _stems(source: Path, what: str) -> Iterator[str]:
    """Names for a source's output, plainest first."""
    stem, full = source.stem.removesuffix(".ome"), source.name.replace(".", "_")
    yield from (stem, f"{stem}_{what}", full, f"{source.absolute().parent.name}_{full}")
    yield f"{stem}_{hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:8]}_{what}"


def digest(path: Path) -> str:
    """A hash of a file's content, or of the names, sizes and times of a Zarr store's files."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    parts = ((part.relative_to(path), part.stat()) for part in sorted(path.rglob("*")) if part.is_file())
    listing = [(str(name), status.st_size, status.st_mtime_ns) for name, status in parts]
    return hashlib.sha256(repr(listing).encode()).hexdigest()
