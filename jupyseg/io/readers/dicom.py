"""Reading a DICOM file, or a series of them, with pydicom."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...core.memory import require_room
from ...image import Image
from ...image.errors import DamagedError, ImageError
from ...image.scan import Scan
from . import dicom_geometry as geometry
from .request import Request
from .scans import scan_image


def read(path: Path, request: Request) -> Image:
    return read_series([path], request)


def read_series(paths: Sequence[Path], request: Request) -> Image:
    """One of the series in these files, in order of position, with each frame's rescaling applied."""
    pydicom = require("pydicom", "medical", "Reading DICOM")
    # pydicom warns of each value that breaks the standard, as those of most scanners do somewhere.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        found = request.once(paths[0], lambda: _series(pydicom, paths))
        labels = [f"{frames[0].header.get('SeriesDescription') or 'series'} of {len(frames)}" for frames in found]
        grid, affine = geometry.arranged(found[request.pick(labels)])
        first, shape = grid[0][0], (len(grid), len(grid[0]))
        _, time = request.layout("tzyx", (*shape, 1, 1))  # before the pixels are decoded
        if request.time is not None and time is not None:
            grid, request = [grid[time]], request._replace(time=None)
        data = _pixels(pydicom, list(chain(*grid)), request.by_index)
        data = data.reshape(len(grid), shape[1], *data.shape[1:])
        known: dict[str, Any] = {"files": tuple(paths), "interval": float(first.value("FrameTime") or 0) / 1000}
        known["nodata"] = _padding(first, data.dtype)
        if affine is None:
            return request.image(data, "tzyxc"[: data.ndim], "rgb", **known, **geometry.flat_pixel_size(first))
    scan = Scan.upright(affine, data.shape[3:0:-1], across=2)
    return scan_image(data, "tkjic"[: data.ndim], scan, request, "rgb", **known)


def _series(pydicom: Any, paths: Sequence[Path]) -> list[list[geometry.Frame]]:
    """The frames in these files, by series. Frames of another size or direction, like a localiser, are another."""
    series: dict[Any, list[geometry.Frame]] = defaultdict(list)
    for path in paths:
        header = pydicom.dcmread(path, defer_size=1 << 16, force=True)
        if "Rows" in header:
            frames = [geometry.Frame(path, header, n) for n in range(int(header.get("NumberOfFrames") or 1))]
            series[header.get("SeriesInstanceUID"), header.Rows, header.Columns, frames[0].facing] += frames
        elif "Image" in _kind(header):  # and not a report, a plan or an index beside the images
            raise DamagedError(f"{path.name} is truncated or damaged: it holds no pixels.")
    return sorted(series.values(), key=lambda frames: int(frames[0].header.get("SeriesNumber") or 0))


def _kind(header: Any) -> str:
    uid = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
    return uid.name if uid else "Image"


def _pixels(pydicom: Any, frames: list[geometry.Frame], by_index: bool) -> np.ndarray:
    """The values of these frames. If any is rescaled, they are float32."""
    header = frames[0].header
    size = len(frames) * header.Rows * header.Columns * 4
    require_room(size, f"Reading {len(frames)} DICOM frames", "Convert them to .nii, which is read in parts.")
    places: dict[Path, dict[int, int]] = defaultdict(dict)
    for place, frame in enumerate(frames):
        places[frame.path][frame.number] = place
    rescaled = any(frame.rescaling != (1, 0) or "ModalityLUTSequence" in frame.header for frame in frames)
    out = None
    for path, wanted in places.items():
        dataset, numbers = pydicom.dcmread(path, force=True), sorted(wanted)
        for number, stored in zip(numbers, _decoded(pydicom, dataset, numbers), strict=True):
            values = _values(pydicom, stored, frames[wanted[number]], rescaled, by_index)
            out = np.empty((len(frames), *values.shape), values.dtype) if out is None else out
            out[wanted[number]] = values
    return np.asarray(out)


def _decoded(pydicom: Any, dataset: Any, numbers: list[int]) -> Iterator[np.ndarray]:
    try:
        yield from pydicom.pixels.iter_pixels(dataset, indices=numbers)
    except RuntimeError as error:  # pydicom's, when no decoder takes the frame
        compression, reason = dataset.file_meta.TransferSyntaxUID.name, " ".join(str(error).split())
        raise ImageError(f"Its pixels, stored as {compression}, cannot be decoded ({reason}).") from error


def _values(pydicom: Any, stored: np.ndarray, frame: geometry.Frame, rescaled: bool, by_index: bool) -> np.ndarray:
    header, values = frame.header, stored
    if header.PhotometricInterpretation == "PALETTE COLOR" and not by_index:
        return pydicom.pixels.apply_color_lut(stored, header)[..., :3]
    if header.PhotometricInterpretation == "MONOCHROME1" and not by_index:  # the lowest value is white
        values = ~stored if stored.dtype.kind == "i" else stored ^ stored.dtype.type((1 << header.BitsStored) - 1)
    if not rescaled:
        return values
    slope, intercept = frame.rescaling
    values = pydicom.pixels.apply_modality_lut(values, header) if "ModalityLUTSequence" in header else values
    return (values * slope + intercept).astype(np.float32)


def _padding(frame: geometry.Frame, dtype: np.dtype) -> float | None:
    """The value of pixels outside a CT's circle. Scanners that pad with 0 or more use that value for air as well."""
    padding = frame.header.get("PixelPaddingValue")
    if not isinstance(padding, int) or not frame.header.PixelRepresentation:
        return None
    slope, intercept = frame.rescaling
    signed = int(np.array(padding).astype(np.int16))  # it is often stored without its sign
    return float(dtype.type(signed * slope + intercept)) if signed < 0 else None
