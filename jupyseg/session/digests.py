"""Digests of pictures. Saved marks are named by `picture_digest`, so its values must never change."""

from collections.abc import Iterable
from hashlib import sha256
from math import prod
from pathlib import Path

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Window, scattered_windows
from ..image import Image
from ..io.digests import content_digest, listing, short_digest

# In bytes of pixels. A Dask array has less, since it may be costly to compute and its digest cannot be remembered.
_READ_WHOLE, _COMPUTED_WHOLE = 1 << 30, 1 << 27
_BAND_BYTES = 1 << 26
_SMALL_STORE = 1 << 26  # bytes on disk


def picture_digest(image: Image) -> str:
    """A digest of an image's pixels, whatever their file, format, chunks, axis order, scale or missing data.

    An image that is too large to read is named "SAMPLE~STORAGE": by some of its pixels, and by what holds the rest.
    """
    slices, rows, cols = image.extent
    if _is_too_large(image) and (storage := _storage(image)):
        sample = _pixels_digest(image, scattered_windows(image.extent, 16, 256))
        return f"{sample}~{short_digest(repr((storage, image.time)))}"
    pixels = _BAND_BYTES // (image.stored_channels * image.dtype.itemsize)
    band = (min(slices, max(1, pixels // (rows * cols))), max(1, pixels // cols), cols)
    return _pixels_digest(image, Window.whole(image.extent).tiles(band, image.extent))


def time_point_digests(image: Image) -> list[str]:
    """A digest for each time point. Of a series that is too large to read, all come from a sample of the first."""
    times = range(image.time_points)
    if not (_is_too_large(image) and (storage := _storage(image))):
        return [picture_digest(image.at(time)) for time in times]
    sample = _pixels_digest(image.at(0), scattered_windows(image.extent, 16, 256))
    return [f"{short_digest(f'{sample} {time}')}~{short_digest(repr(storage))}" for time in times]


def sample_of(digest: str) -> str | None:
    """The part of a very large image's digest that its copies share. Other digests have none."""
    return digest.partition("~")[0] if "~" in digest else None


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
    return short_digest(" ".join([*map(str, image.extent), image.dtype.name, *channels]))


def _is_too_large(image: Image) -> bool:
    size = prod(image.pixel_shape) * image.stored_channels * image.dtype.itemsize
    return image.lazy and size > (_COMPUTED_WHOLE if hasattr(image.data, "dask") else _READ_WHOLE)


def _storage(image: Image) -> list[str]:
    """Digests of what an image is read from, if that is known. Those of files stay the same when they are moved."""
    digests = [image.data.name] if hasattr(image.data, "dask") else []
    for path in filter(Path.exists, image.inputs):
        facts = listing(path)
        small = sum(size for _, size, _ in facts) <= _SMALL_STORE
        digests.append(content_digest(path) if small else short_digest(repr(facts)))
    return sorted(set(digests))
