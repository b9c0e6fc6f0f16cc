"""Reading the frames of a video, with PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...image import Image
from ...image.errors import DamagedError, ImageError
from . import lazy
from .request import Request

_NEAR = 32  # frames: decoding on through this many is cheaper than going back to a key frame


def read(path: Path, request: Request) -> Image:
    request.only_image()
    if request.by_index:
        raise ImageError("Video compression alters pixel values, so it cannot hold seeds. Save them as TIFF.")
    with _open(path) as file:
        if not file.streams.video:
            raise ImageError("It holds no video.")
        stream = file.streams.video[0]
        packets = [(p.pts, p.dts, p.is_keyframe, p.is_discard, p.is_corrupt) for p in file.demux(stream) if p.size]
        # AVI stores no time of showing. It also counts frames that were dropped, which leave gaps in the times.
        is_avi = file.format.name == "avi"
        found = packets[-1][1] + 1 if is_avi else len(packets)
        if found < stream.frames or any(corrupt for *_, corrupt in packets):
            raise DamagedError(f"It is truncated or damaged: it declares {stream.frames} frames, and holds fewer.")
        times = sorted(pts for pts, _, _, hidden, _ in packets if not hidden) if not is_avi else None
        # In an AVI whose frames are stored out of order, only counting from the start finds a frame.
        if is_avi and not stream.codec_context.has_b_frames:
            times = [dts for _, dts, *_ in packets]
        rate = stream.average_rate
        file.seek(0)
        first = _pixels(next(file.decode(stream)))
    shape = (len(times or packets), *first.shape)
    data = lazy.OnDisk(partial(_frames, path, shape, first.dtype, times))
    return request.image(data, "tyxc"[: len(shape)], "rgb", interval=rate and float(1 / rate))


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    av = require("av", "video", "Reading video")
    try:
        with av.open(str(path)) as file:
            yield file
    except av.FFmpegError as error:  # some pass for a PermissionError or a MemoryError
        raise DamagedError(f"It is truncated or damaged, or its codec is unknown ({error.strerror}).") from error


def _pixels(frame: Any) -> np.ndarray:
    """A frame the way up that a player shows it, as RGB or as grey of its own depth."""
    components = frame.format.components
    gray = len(components) == 1 and not frame.format.has_palette
    wanted = ("gray16le" if components[0].bits > 8 else "gray") if gray else "rgb24"
    return np.rot90(frame.to_ndarray(format=wanted), round(frame.rotation / 90))


@contextmanager
def _frames(path: Path, shape: tuple[int, ...], dtype: np.dtype, times: list[int] | None) -> Iterator[lazy.Planes]:
    with _open(path) as file:
        stream = file.streams.video[0]
        decoded, upcoming = file.decode(stream), 0

        def plane(position: tuple[int], ranges: list[range]) -> np.ndarray:
            nonlocal decoded, upcoming
            (wanted,) = position
            if times and wanted - upcoming > _NEAR:
                file.seek(times[wanted], stream=stream)
                decoded = (frame for frame in file.decode(stream) if frame.pts >= times[wanted])
                upcoming = wanted
            frame = next(islice(decoded, wanted - upcoming, None), None)
            if frame is None:
                raise DamagedError(f"Frame {wanted} of {path.name} cannot be decoded.")
            upcoming = wanted + 1
            return _pixels(frame)[lazy.slices(ranges)]

        yield lazy.Planes(shape, dtype, 1, plane)
