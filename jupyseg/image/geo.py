"""Where an image lies on a map."""

from math import hypot
from typing import NamedTuple

import numpy as np


class Geo(NamedTuple):
    """Georeferencing, as GDAL reads it."""

    transform: tuple[float, ...] | None
    """(a, b, c, d, e, f), with x = a·col + b·row + c and y = d·col + e·row + f at pixel corners.
    None when the image is tied to the map by control points alone."""
    epsg: int | None
    unit: str | None
    crs: str | None = None
    """The coordinate system as WKT, which it has even without an EPSG code."""
    control_points: tuple[tuple[float, ...], ...] = ()
    """Each is (row, col, x, y, z)."""
    rpcs: dict[str, str] | None = None
    """A satellite's camera model, as GDAL names its terms."""

    @property
    def pixel_size(self) -> tuple[float, float] | None:
        """The length on the map of one step down the rows, and of one along the columns."""
        if self.transform is None:
            return None
        a, b, _, d, e, _ = self.transform
        return hypot(b, e), hypot(a, d)

    def matches(self, other: "Geo", rows: int, cols: int) -> bool:
        """Whether both put an image of this size in one place, to half a pixel. What is not stated agrees."""
        if not (size := other.pixel_size) or self.transform is None:
            return True
        if self.epsg and other.epsg and self.epsg != other.epsg:
            return False
        corners = np.array([[0, cols, 0, cols], [0, 0, rows, rows], [1, 1, 1, 1]])
        return bool(np.hypot(*(self.matrix - other.matrix) @ corners).max() < min(size) / 2)

    @property
    def matrix(self) -> np.ndarray:
        """The transform as a (2, 3) array."""
        if self.transform is None:
            raise ValueError("The image has control points but no map transform; warp it first (gdalwarp).")
        return np.reshape(self.transform, (2, 3))
