"""The outlines of objects, along pixel edges."""

from itertools import pairwise
from typing import Any

import numpy as np

from ..backend.cpu.jit import compiled
from .numbering import Numbered


def outlines(objects: Numbered, matrix: np.ndarray | None = None) -> list[list[Any]]:
    """The polygons of each object of a slice. A polygon is its shell and holes, each a closed list of (x, y).

    A valid polygon cannot hang together by a corner, so the parts of an object that do are traced apart.
    """
    from skimage.measure import label

    parts = label(np.pad(objects.map, 1), connectivity=1)
    edges = np.count_nonzero(parts[1:] != parts[:-1])
    points, ends = np.empty((5 * edges, 2), np.int32), np.zeros(edges + 1, np.int64)
    ends = ends[: 1 + _trace(parts, np.zeros(parts.shape, np.bool_), points, ends)]
    points = points[: ends[-1]]
    x, y = points[ends[:-1]].T
    placed = points.T if matrix is None else matrix[:, :2] @ points.T + matrix[:, 2:]
    corners = list(zip(*placed.tolist(), strict=True))
    # GeoJSON wants shells counterclockwise, and a north-up map mirrors the image.
    way = -1 if matrix is not None and np.linalg.det(matrix[:, :2]) < 0 else 1

    polygons: dict[int, list[Any]] = {}
    found: list[list[Any]] = [[] for _ in objects.values]
    owners = zip(parts[y + 1, x + 1].tolist(), objects.map[y, x].tolist(), strict=True)
    for (part, number), (start, stop) in zip(owners, pairwise(ends.tolist()), strict=True):
        if part not in polygons:  # in reading order, a part's shell comes before its holes
            polygons[part] = []
            found[number - 1].append(polygons[part])
        polygons[part].append(corners[start:stop][::way])
    return found


@compiled
def _trace(parts: np.ndarray, seen: np.ndarray, points: np.ndarray, ends: np.ndarray) -> int:
    """Walk round every part of a zero-padded map, with the part on the right; gives the number of rings.

    Each ring starts at the top left corner of one of the part's pixels. Turning left wherever possible keeps a
    ring from touching itself: a hole that meets the shell at a corner stays a ring of its own.
    """
    count = rings = 0
    for row in range(1, parts.shape[0] - 1):
        line, above = parts[row], parts[row - 1]
        for col in range(1, parts.shape[1] - 1):
            part = line[col]
            if part == above[col] or part == 0 or seen[row, col]:
                continue
            x, y, dx, dy, turned, closed = col, row, 1, 0, True, False
            while True:
                if turned:
                    points[count, 0], points[count, 1] = x - 1, y - 1
                    count += 1
                if closed:
                    break
                if dx == 1:
                    seen[y, x] = True
                x, y, turned = x + dx, y + dy, True
                if parts[y + (dy - dx - 1) // 2, x + (dx + dy - 1) // 2] == part:
                    dx, dy = dy, -dx
                elif parts[y + (dy + dx - 1) // 2, x + (dx - dy - 1) // 2] == part:
                    turned = False
                else:
                    dx, dy = -dy, dx
                closed = x == col and y == row
            rings += 1
            ends[rings] = count
    return rings
