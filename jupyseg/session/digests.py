"""Digests of pictures and of files. Saved marks are named by `picture_digest`, so its values must never change."""

import os
from collections.abc import Iterable
from hashlib import file_digest, sha256
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Window, scattered_windows
from ..image import Image

# In bytes of pixels. A Dask array has less, since it may be costly to compute and its digest cannot be remembered.
_READ_WHOLE, _COMPUTED_WHOLE = 1 << 30, 1 << 27
_BAND_BYTES = 1 << 26
_SMALL_STORE = 1 << 26  # bytes on disk


class Stamp(NamedTuple):
    """What the file system says of a file or a store. It differs after any write."""

    text: str
    changed: float
    """When it was last written to, in seconds since the epoch."""


def picture_digest(image: Image) -> str:
    """A name for an image's pixels, whatever their file, format, chunks, axis order, scale or missing data.

    An image that is too large to read is named "SAMPLE~STORAGE": by some of its pixels, and by what holds the rest.
    """
    slices, rows, cols = image.extent
    if _is_too_large(image) and (storage := _storage(image)):
        sample = _pixels_digest(image, scattered_windows(image.extent, 16, 256))
        return f"{sample}~{_short(repr((storage, image.time)))}"
    pixels = _BAND_BYTES // (image.stored_channels * image.dtype.itemsize)
    band = (min(slices, max(1, pixels // (rows * cols))), max(1, pixels // cols), cols)
    return _pixels_digest(image, Window.whole(image.extent).tiles(band, image.extent))


def time_point_digests(image: Image) -> list[str]:
    """A digest for each time point. Of a series that is too large to read, all come from a sample of the first."""
    times = range(image.time_points)
    if not (_is_too_large(image) and (storage := _storage(image))):
        return [picture_digest(image.at(time)) for time in times]
    sample = _pixels_digest(image.at(0), scattered_windows(image.extent, 16, 256))
    return [f"{_short(f'{sample} {time}')}~{_short(repr(storage))}" for time in times]


def sample_of(digest: str) -> str | None:
    """The part of a very large image's digest that its copies share. Other digests have none."""
    return digest.partition("~")[0] if "~" in digest else None


def content_digest(path: Path) -> str:
    """A digest of a file's bytes, or of the names and bytes of a store's files."""
    if path.is_dir():
        return _short(repr([(name, content_digest(path / name)) for name in _files(path)]))
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:16]


def stamp(path: Path) -> Stamp:
    files = _files(path)
    # The change time also moves when a tool puts the old modification time back, as `cp -p` and `unzip` do.
    facts = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in files.items()]
    return Stamp(_short(repr(facts)), max((status.st_ctime for status in files.values()), default=0))


def fingerprint(path: Path) -> str:
    """A digest of a file's size and three of its pages, or of a store's sizes, to find it under another name."""
    if path.is_dir():
        return _short(repr([(name, status.st_size) for name, status in _files(path).items()]))
    size, pages = path.stat().st_size, []
    with path.open("rb") as file:
        for offset in (0, size // 2, max(0, size - 4096)):
            file.seek(offset)
            pages.append(file.read(4096))
    return _short(repr((size, sha256(b"".join(pages)).hexdigest())))


def _pixels_digest(image: Image, windows: Iterable[Window]) -> str:
    """Each channel is hashed by itself, in reading order, so that it does not matter how `windows` are cut."""
    hashes, last_values = [sha256() for _ in range(image.stored_channels)], set()
    for window in windows:
        planes = to_host(image.read_stored(window))
        for hashed, plane in zip(hashes, planes, strict=True):
            hashed.update(np.ascontiguousarray(plane).data)
        if len(planes) in (2, 4):
            last_values |= {planes[-1].min(), planes[-1].max()}
    # Readers differ on whether they keep an opaque alpha channel, and on whether grey is one channel or three.
    channels = [hashed.hexdigest() for hashed in (hashes[:-1] if len(last_values) == 1 else hashes)]
    channels = channels[:1] if len(set(channels)) == 1 else channels
    return _short(" ".join([*map(str, image.extent), image.dtype.name, *channels]))


def _is_too_large(image: Image) -> bool:
    size = prod(image.pixel_shape) * image.stored_channels * image.dtype.itemsize
    return image.lazy and size > (_COMPUTED_WHOLE if hasattr(image.data, "dask") else _READ_WHOLE)


def _storage(image: Image) -> list[str]:
    """Digests of what an image is read from, if that is known. Those of files stay the same when they are moved."""
    digests = [image.data.name] if hasattr(image.data, "dask") else []
    for path in filter(Path.exists, image.inputs):
        facts = [(name, status.st_size, status.st_mtime_ns) for name, status in _files(path).items()]
        small = sum(size for _, size, _ in facts) <= _SMALL_STORE
        digests.append(content_digest(path) if small else _short(repr(facts)))
    return sorted(set(digests))


def _files(path: Path) -> dict[str, os.stat_result]:
    """The status of each file in a store, by its path within it; or of one file, under ""."""
    if not path.is_dir():
        return {"": path.stat()}
    return {part.relative_to(path).as_posix(): part.stat() for part in sorted(path.rglob("*")) if part.is_file()}


def _short(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]
