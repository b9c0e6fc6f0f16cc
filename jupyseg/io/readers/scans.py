"""What the readers of medical scans share: showing a stored grid the usual way up."""

from typing import Any

from ...image import Image
from ...image.scan import Scan
from . import lazy
from .request import Request


def scan_image(data: Any, letters: str, scan: Scan, request: Request, color: str = "channels", **known: Any) -> Image:
    """The image of an array whose axes are named i, j and k for those of `scan`, and t or c for any others."""
    flips = [letters.index("ijk"[axis]) for axis in scan.flipped]
    shown = letters.translate(str.maketrans("ijk", scan.axes))
    known |= {"spacing": scan.spacing, "unit": scan.unit, "has_depth": True, "scan": scan}
    return request.image(lazy.flipped(data, flips), shown, color, **known)
