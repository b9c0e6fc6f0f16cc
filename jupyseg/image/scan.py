"""Where a medical scan lies in the body, and how its stored grid is turned to be shown."""

from __future__ import annotations

from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np

from ..core.window import Extent
from .units import convert

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""DICOM and ITK count toward the patient's left, back and head; NIfTI toward the right, front and head."""

# By the body axis that slices cross: the body axis and sense of slices, rows and columns, as radiologists view them.
_VIEWS = {
    0: {0: ("z", 1), 2: ("y", -1), 1: ("x", -1)},  # sagittal: head up, face left
    1: {1: ("z", -1), 2: ("y", -1), 0: ("x", -1)},  # coronal: head up, the patient's right on the left
    2: {2: ("z", 1), 1: ("y", -1), 0: ("x", -1)},  # axial: front up, the patient's right on the left
}


class Scan(NamedTuple):
    """A scan's geometry. The file's own three axes are (i, j, k)."""

    affine: np.ndarray
    """4×4, from (i, j, k, 1) to the right, front and head, in `unit`, as in NIfTI."""
    axes: str = "xyz"
    """Which of the image's axes each of i, j and k is."""
    flipped: tuple[int, ...] = ()
    """Which of i, j and k the image runs against."""
    unit: str | None = "mm"
    code: int = 1
    """NIfTI's number for the space: 1 is the scanner's."""

    @classmethod
    def upright(cls, affine: np.ndarray, shape: tuple[int, ...], across: int | None = None, **known: Any) -> Scan:
        """The usual way to show a grid whose slices cross its axis `across`.

        By default that is an axis of one voxel or of thick ones. A scan without either is shown in axial slices.
        """
        sizes = np.linalg.norm(affine[:3, :3], axis=0)
        cosines = affine[:3, :3] / sizes
        body = max(permutations(range(3)), key=lambda order: abs(cosines[order, range(3)]).sum())
        if across is None:
            thick = sizes.max() > 1.5 * np.median(sizes)
            across = shape.index(1) if 1 in shape else int(sizes.argmax()) if thick else body.index(2)
        view = [_VIEWS[body[across]][axis] for axis in body]
        flipped = tuple(n for n, (_, sense) in enumerate(view) if sense * cosines[body[n], n] < 0)
        return cls(affine, "".join(letter for letter, _ in view), flipped, **known)

    @property
    def spacing(self) -> tuple[float, float, float]:
        """A voxel's (depth, height, width). The depth is at right angles to the slices, even if they are sheared."""
        z, y, x = (self.affine[:3, self.axes.index(letter)] for letter in "zyx")
        normal = np.cross(y, x)
        return float(abs(z @ normal) / np.linalg.norm(normal)), float(np.linalg.norm(y)), float(np.linalg.norm(x))

    def stored(self, values: np.ndarray) -> np.ndarray:
        """(slices, rows, cols) values on the file's own grid."""
        return np.flip(values.transpose(["zyx".index(letter) for letter in self.axes]), self.flipped)

    def laid_on(self, other: Scan, extent: Extent, values: np.ndarray) -> np.ndarray | None:
        """This scan's (slices, rows, cols) `values`, turned onto another's grid; None if the voxels lie elsewhere."""
        own, target = self._corners(values.shape), other._corners(extent)
        tolerance = min(other.spacing) * other._millimetres / 2
        for order, senses in product(permutations(range(3)), product((1, -1), repeat=3)):
            turn = tuple(slice(None, None, sense) for sense in senses)
            turned = values.transpose(order)[turn]
            if turned.shape == extent and abs(own.transpose(*order, 3)[turn] - target).max() < tolerance:
                return turned
        return None

    @property
    def _millimetres(self) -> float:
        return convert(1, self.unit, "mm") or 1

    def _corners(self, extent: tuple[int, ...]) -> np.ndarray:
        """The (2, 2, 2, 3) places, in millimetres, of the corner voxels of the image as it is shown."""
        ends = [(0, extent["zyx".index(letter)] - 1) for letter in self.axes]
        places = np.reshape([self.affine[:3] @ (*corner, 1) for corner in product(*ends)], (2, 2, 2, 3))
        return np.flip(places, self.flipped).transpose(*map(self.axes.index, "zyx"), 3) * self._millimetres
