"""Reading NRRD, with pynrrd."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...core.memory import require_room
from ...image import Image
from ...image.scan import Scan
from ...image.units import convert, unit_name
from .request import Request
from .scans import scan_image

# The signs that turn each anatomical space into NIfTI's.
_SPACES = {
    "left-posterior-superior": (-1, -1, 1), "lps": (-1, -1, 1), "right-anterior-superior": (1, 1, 1),
    "ras": (1, 1, 1), "left-anterior-superior": (-1, 1, 1), "las": (-1, 1, 1),
}  # fmt: skip


def read(path: Path, request: Request) -> Image:
    request.only_image()
    nrrd = require("nrrd", "medical", "Reading NRRD")
    header = nrrd.read_header(str(path))
    require_room(2 * int(np.prod(header["sizes"], dtype=float)), f"Reading {path.name}", "Save it as .nii.")
    data, header = request.once(path, lambda: nrrd.read(str(path)))
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * data.ndim)]
    if "space directions" in header:
        directions = np.asarray(header["space directions"], float)
        spatial = ~np.isnan(directions).any(axis=1)
        steps, unit = directions[spatial], header.get("space units", ["mm"])[0]
    else:
        spatial = np.isin(kinds, ("domain", "space", "???", "none"))
        sizes = header.get("spacings", np.full(data.ndim, np.nan))[spatial]
        steps, unit = np.diag(sizes), header.get("units", [""] * data.ndim)[spatial.argmax()]
    inner = iter("ijk")
    letters = "".join(
        next(inner, "t") if own else "t" if kind == "time" else "c" for own, kind in zip(spatial, kinds, strict=True)
    )
    color = "rgb" if {"rgb-color", "rgba-color"} & set(kinds) else "channels"
    detached = header.get("data file", header.get("datafile"))
    files = (path.parent / detached,) if detached else ()
    known: dict[str, Any] = {"files": files}
    if "t" in letters and {"spacings", "units"} <= header.keys():
        step, name = (header[field][letters.index("t")] for field in ("spacings", "units"))
        known["interval"] = convert(float(step), unit_name(name), "s") if step > 0 else None
    if np.isnan(steps).any():
        return request.image(data, letters.translate(str.maketrans("ijk", "xyz")), color, **known)

    affine, (count, space) = np.eye(4), steps[:3, :3].shape
    affine[:space, :count] = steps[:3, :3].T
    affine[:space, 3] = header.get("space origin", np.zeros(space))[:space]
    if count == 2:
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        affine[:3, 2], data, letters = normal / np.linalg.norm(normal), data[..., None], letters + "k"
    signs = _SPACES.get(header.get("space", "").lower())
    affine = np.diag([*(signs or _SPACES["lps"]), 1]) @ affine  # ITK takes any other space for LPS
    shape = tuple(data.shape[letters.index(letter)] for letter in "ijk")
    scan = Scan.upright(affine, shape, unit=unit_name(unit)) if signs else Scan(affine, unit=unit_name(unit))
    return scan_image(data, letters, scan, request, color, **known)
