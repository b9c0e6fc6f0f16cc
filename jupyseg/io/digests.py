"""Digests of files and Zarr stores. They are kept in projects and journals, so their values must never change."""

import os
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

_SHORT = 16  # hexadecimal digits


class Stamp(NamedTuple):
    """What the file system says of a file or a store. It differs after any write."""

    text: str
    changed: float
    """When it was last written to, in seconds since the epoch."""


def short_digest(content: str | bytes | memoryview) -> str:
    return sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:_SHORT]


def digest(path: Path) -> str:
    """The SHA-256 of a file's bytes; for a store, which may be huge, that of its `listing`."""
    if path.is_dir():
        return sha256(repr(listing(path)).encode()).hexdigest()
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def content_digest(path: Path) -> str:
    """A short digest of a file's bytes, or of the names and bytes of a store's files."""
    if path.is_dir():
        return short_digest(repr([(name, content_digest(path / name)) for name in _files(path)]))
    return digest(path)[:_SHORT]


def listing(path: Path) -> list[tuple[str, int, int]]:
    """The name, size and modification time of each file in a store, or of one file."""
    return [(name, status.st_size, status.st_mtime_ns) for name, status in _files(path).items()]


def stamp(path: Path) -> Stamp:
    files = _files(path)
    # The change time also moves when a tool puts the old modification time back, as `cp -p` and `unzip` do.
    facts = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in files.items()]
    return Stamp(short_digest(repr(facts)), max((status.st_ctime for status in files.values()), default=0))


def fingerprint(path: Path) -> str:
    """A digest of a file's size and three of its pages, or of a store's sizes, to find it under another name."""
    if path.is_dir():
        return short_digest(repr([(name, status.st_size) for name, status in _files(path).items()]))
    size, pages = path.stat().st_size, []
    with path.open("rb") as file:
        for offset in (0, size // 2, max(0, size - 4096)):
            file.seek(offset)
            pages.append(file.read(4096))
    return short_digest(repr((size, sha256(b"".join(pages)).hexdigest())))


def _files(path: Path) -> dict[str, os.stat_result]:
    """The status of each file in a store, by its path within it; or of one file, under ""."""
    if not path.is_dir():
        return {"": path.stat()}
    return {part.relative_to(path).as_posix(): part.stat() for part in sorted(path.rglob("*")) if part.is_file()}
