"""Reading part of a TIFF, by decoding only the tiles or strips that it touches.

tifffile's own way to that is a Zarr store, which zarr 3.5 cannot read.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import groupby, product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from . import lazy

Flags = tuple[tuple[str, bool], ...]
"""Keywords of `tifffile.TiffFile`."""


@contextmanager
def open_tiff(path: Path, flags: Flags = ()) -> Iterator[Any]:
    """An open file. What tifffile logs about it stays off the user's screen."""
    thread, logger = threading.get_ident(), logging.getLogger("tifffile")

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(from_elsewhere)
    try:
        with tifffile.TiffFile(path, **dict[str, Any](flags)) as tiff:
            yield tiff
    finally:
        logger.removeFilter(from_elsewhere)


@contextmanager
def by_pieces(path: Path, flags: Flags, index: int, level: int) -> Iterator[lazy.Planes]:
    """What `OnDisk` opens for one level of a series."""
    status = path.stat()
    yield _levels(path, (status.st_size, status.st_mtime_ns), flags, index)[level]


@lru_cache(maxsize=4)  # a header takes longer to parse than a tile to decode
def _levels(path: Path, stamp: tuple[int, int], flags: Flags, index: int) -> list[lazy.Planes]:
    with open_tiff(path, flags) as tiff:
        return [planes_of(level) for level in tiff.series[index].levels]


def planes_of(series: Any) -> lazy.Planes:
    """A series of an open file as an array, which goes on working when the file is closed."""
    shape, pages = series.shape, list(series)
    leading = next(n for n in range(len(shape)) if prod(shape[n:]) == series.keyframe.size)
    decoders = {id(page.keyframe): page.keyframe.decode for page in pages}

    def plane(position: tuple[int, ...], ranges: list[range]) -> np.ndarray:
        page = pages[np.ravel_multi_index(position, shape[:leading]) if leading else 0]
        # A page is (planes of samples, depth, rows, cols, samples), of which a series leaves out those of length 1.
        long = (part for part, length in zip(ranges, shape[leading:], strict=True) if length > 1)
        wanted = [next(long) if length > 1 else range(1) for length in page.keyframe.shaped]
        decode = partial(decoders[id(page.keyframe)], jpegtables=page.jpegtables, jpegheader=page.keyframe.jpegheader)
        return _part(page, decode, wanted)

    return lazy.Planes(shape, series.dtype, leading, plane)


def _part(page: Any, decode: Any, wanted: list[range]) -> np.ndarray:
    key = page.keyframe
    box = (key.tiledepth, key.tilelength, key.tilewidth) if key.is_tiled else (1, key.rowsperstrip, key.imagewidth)
    piece = (1, *box, key.shaped[-1])
    grid = [-(-length // size) for length, size in zip(key.shaped, piece, strict=True)]
    out = np.full([len(part) for part in wanted], key.nodata, key.dtype)
    with Path(page.parent.filehandle.path).open("rb") as file:
        for cuts in product(*map(_cuts, wanted, piece)):
            place, inside, outside = zip(*cuts, strict=True)
            number = int(np.ravel_multi_index(place, grid))
            if page.dataoffsets[number] and page.databytecounts[number]:  # a sparse file leaves out blank tiles
                file.seek(page.dataoffsets[number])
                out[outside] = decode(file.read(page.databytecounts[number]), number)[0][None][inside]
    return out


def _cuts(wanted: range, size: int) -> list[tuple[int, slice, slice]]:
    """Each piece that `wanted` meets along one axis: its number, the part of it, and the place of that part."""
    cuts, done = [], 0
    for number, group in groupby(wanted, lambda at: at // size):
        inside = [at - number * size for at in group]
        cuts.append((number, slice(inside[0], inside[-1] + 1, wanted.step), slice(done, done + len(inside))))
        done += len(inside)
    return cuts
