"""Writing labels as NIfTI and NRRD, on the grid of the scan's own file."""

import gzip
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...image import Image
from ...image.scan import LPS_TO_RAS, Scan
from ...image.units import convert
from .atomic import atomic_path

_NIFTI_UNITS = {"m": "meter", "mm": "mm", "µm": "micron"}


def write_nifti(path: Path, labels: np.ndarray, image: Image) -> None:
    nibabel = require("nibabel", "medical", "Writing NIfTI")
    scan = _scan(image)
    unit = scan.unit if scan.unit in _NIFTI_UNITS else "µm"
    factor = convert(1, scan.unit, unit)
    affine = np.diag([*[factor or 1] * 3, 1]) @ scan.affine
    file = nibabel.Nifti1Image(_stored(labels, image, scan), affine)
    file.set_sform(affine, scan.code)
    file.set_qform(affine, scan.code)
    file.header.set_xyzt_units(_NIFTI_UNITS[unit] if factor else None, "sec" if image.interval else None)
    file.header.set_intent("label")
    file.header["pixdim"][4] = image.interval or 1
    packed = path.suffix.lower() == ".gz"
    with (
        atomic_path(path, durable=False) as draft,
        draft.open("wb") as plain,
        gzip.GzipFile("", "wb", 1, plain, mtime=0) if packed else nullcontext(plain) as stream,
    ):
        file.to_stream(stream)


def write_nrrd(path: Path, labels: np.ndarray, image: Image) -> None:
    nrrd = require("nrrd", "medical", "Writing NRRD")
    scan = _scan(image)
    affine = LPS_TO_RAS @ scan.affine
    timed = image.is_time or image.time is None
    header: dict[str, Any] = {
        "space": "left-posterior-superior",
        "space directions": [*affine[:3, :3].T, *[np.full(3, np.nan)] * timed],
        "space origin": affine[:3, 3],
        "space units": [(scan.unit or "px").replace("µ", "u").replace("Å", "angstrom")] * 3,
        "kinds": ["domain"] * 3 + ["time"] * timed,
    }
    if image.interval:
        header |= {"spacings": [np.nan] * 3 + [image.interval], "units": ["", "", "", "s"]}
    with atomic_path(path, durable=False) as draft, draft.open("wb") as file:
        nrrd.write(file, _stored(labels, image, scan), header, compression_level=1)


def _scan(image: Image) -> Scan:
    """The image's geometry. One that is no scan is given as axial slices, so that it shows the same way up."""
    if image.scan:
        return image.scan
    return Scan(LPS_TO_RAS @ np.diag([*(image.spacing or (1, 1, 1))[::-1], 1]), unit=image.unit)


def _stored(labels: np.ndarray, image: Image, scan: Scan) -> np.ndarray:
    """The labels as (i, j, k), or as (i, j, k, time)."""
    if not image.is_time and image.time is not None:
        return scan.stored(labels.reshape(image.extent))
    return np.stack([scan.stored(frame.reshape(-1, *frame.shape[-2:])) for frame in labels], -1)
