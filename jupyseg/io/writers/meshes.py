"""Objects and classes as triangle meshes: STL, OBJ and PLY. They are spooled to disk, so memory stays bounded."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np

from ...core.classes import LabelClass, class_mask
from ...core.window import Window
from ...image import Image
from ...image.scan import LPS_TO_RAS
from ...objects.surfaces import surfaces
from ..readable import Classes, Readable, object_classes
from .atomic import atomic_path

_VALUES = 256  # regions up to this number are whole classes, and those after it objects
_ROWS = 1 << 16  # vertices that are written at a time


class _Part(NamedTuple):
    entry: LabelClass
    number: int
    """The object's, or 0 for a whole class."""
    faces: list[np.ndarray]


def write_mesh(path: Path, suffix: str, result: Readable, classes: Classes = None) -> None:
    """Write a closed surface for each object of a counted class, and one for all of any other class."""
    image, chosen = result.image, object_classes(result.classes, result.counted, classes)
    plain, counted = [c for c in chosen if c not in result.counted], [c for c in chosen if c in result.counted]
    values = np.append(np.arange(_VALUES + 1), result.instance_classes if counted else np.empty(0, int))
    wanted = class_mask(values % _VALUES, counted) & (np.arange(len(values)) > _VALUES)

    def read(window: Window) -> np.ndarray:
        labels = result.labels_in(window)
        numbers = result.instances_in(window) + _VALUES if counted else 0
        return np.where(wanted[numbers], numbers, labels * class_mask(labels, plain))

    affine, note = _placement(image)
    by_value, spans = {entry.value: entry for entry in chosen}, defaultdict(list)
    with (
        atomic_path(path, durable=False) as draft,
        draft.open("wb") as file,
        TemporaryFile(dir=draft.parent) as points,
        TemporaryFile(dir=draft.parent) as triangles,
    ):
        for number, vertices, faces in surfaces(read, image.extent):
            points.write((vertices[:, ::-1] @ affine[:3, :3].T + affine[:3, 3]).astype("<f4").tobytes())
            spans[number].append(slice(start := triangles.tell() // 12, start + len(faces)))
            triangles.write(faces[:, :: 1 if np.linalg.det(affine) > 0 else -1].astype("<u4").tobytes())
        vertices, faces = _mapped(points, "<f4"), _mapped(triangles, "<u4")
        parts = [
            _Part(by_value[values[number]], max(0, number - _VALUES), [faces[span] for span in spans[number]])
            for number in sorted(spans)
        ]
        file.writelines({".stl": _stl, ".obj": _obj, ".ply": _ply}[suffix](vertices, parts, len(faces), note))


def _placement(image: Image) -> tuple[np.ndarray, str]:
    """The 4×4 matrix from (col, row, slice, 1) to a vertex, and what to say of it in the file."""
    if scan := image.scan:
        to_grid = np.eye(4)[[*("xyz".index(letter) for letter in scan.axes), 3]]
        for axis in scan.flipped:
            to_grid[axis] *= -1
            to_grid[axis, 3] = image.extent["zyx".index(scan.axes[axis])] - 1
        if np.allclose(scan.spacing, image.spacing or 0):  # 3D Slicer reads this note, and assumes LPS without one
            return LPS_TO_RAS @ scan.affine @ to_grid, f"jupyseg SPACE=LPS unit={_unit(scan.unit)}"
    if not (image.spacing and image.has_depth):  # as in the tables, a depth is not made up
        return np.eye(4), "jupyseg unit=px"
    return np.diag([*image.spacing[::-1], 1]), f"jupyseg unit={_unit(image.unit)}"


def _unit(unit: str | None) -> str:
    return _word((unit or "unit").replace("µ", "u").replace("Å", "angstrom"))[:20]


def _word(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text)


def _mapped(file: IO[bytes], dtype: str) -> np.ndarray:
    file.flush()
    return np.memmap(file, dtype, "r").reshape(-1, 3) if file.tell() else np.empty((0, 3), dtype)


def _stl(vertices: np.ndarray, parts: list[_Part], count: int, note: str) -> Iterator[bytes]:
    yield note.encode().ljust(80)[:80] + count.to_bytes(4, "little")
    for faces in (faces for part in parts for faces in part.faces):
        rows = np.zeros(len(faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
        rows["corners"] = corners = vertices[faces].astype(float)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        rows["normal"] = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
        yield rows.tobytes()


def _obj(vertices: np.ndarray, parts: list[_Part], count: int, note: str) -> Iterator[bytes]:
    yield f"# {note}\n".encode()
    yield from _lines("v %.9g %.9g %.9g\n", _in_rows(vertices))
    for entry, number, faces in parts:
        yield f"o {_word(entry.name)}{f'_{number}' * bool(number)}\n".encode()
        yield from _lines("f %d %d %d\n", (rows + 1 for own in faces for rows in _in_rows(own)))


def _ply(vertices: np.ndarray, parts: list[_Part], count: int, note: str) -> Iterator[bytes]:
    fields = [("uchar", "red"), ("uchar", "green"), ("uchar", "blue"), ("uchar", "class"), ("int", "object")]
    header = ["ply", "format binary_little_endian 1.0", f"comment {note}", f"element vertex {len(vertices)}"]
    header += [*(f"property float {axis}" for axis in "xyz"), f"element face {count}"]
    header += ["property list uchar uint vertex_indices", *(f"property {kind} {name}" for kind, name in fields)]
    yield "\n".join([*header, "end_header\n"]).encode()
    yield from (rows.tobytes() for rows in _in_rows(vertices))
    for entry, number, pieces in parts:
        for faces in pieces:
            rows = np.empty(len(faces), [("count", "u1"), ("at", "<u4", 3), ("class", "u1", 4), ("object", "<i4")])
            rows["count"], rows["at"], rows["object"] = 3, faces, number
            rows["class"] = *bytes.fromhex(entry.color[1:]), entry.value
            yield rows.tobytes()


def _in_rows(array: np.ndarray) -> Iterator[np.ndarray]:
    return (array[start : start + _ROWS] for start in range(0, len(array), _ROWS))


def _lines(line: str, parts: Iterable[np.ndarray]) -> Iterator[bytes]:
    return ((line * len(rows) % tuple(rows.ravel().tolist())).encode() for rows in parts)
