"""The parts of objects that lie in one tile, and the whole objects that those of many tiles make."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from ..backend.cpu.jit import compiled
from ..core.window import Extent, Window, triple
from .pins import NO_OBJECT

PIXELS, BORDER, SUMS = 0, 1, 2
"""Columns of `Fragments.sums`: the pixels, those at the edge of the data, then the sums of `Description`."""


class Fragments(NamedTuple):
    """A row for each object that has pixels in a tile. They are numbered from 1, and row 0 is the first."""

    firsts: np.ndarray
    """The flat position in the image of its first pixel."""
    pins: np.ndarray
    sums: np.ndarray
    """What adds up over the parts of an object."""
    faces: dict[tuple[int, int], np.ndarray]
    """By (axis, side): the numbers on that face of the tile, where the object goes on beyond it."""


def cut_out(
    objects: np.ndarray,
    pin_of: np.ndarray,
    labels: np.ndarray,
    window: Window,
    core: Window,
    extent: Extent,
    deep: bool,
) -> tuple[np.ndarray, Fragments]:
    """The `core` of the objects in a `window`, numbered in reading order, and their fragments.

    `pin_of` has an entry for each of the old numbers. Objects are `deep` if they reach across slices.
    """
    inner = core.within(window)
    numbers, new = np.empty(core.shape, np.int32), np.where(pin_of == NO_OBJECT, -1, 0).astype(np.int32)
    new[0] = -1
    found = np.zeros((len(pin_of), 4), np.int64)
    count = _renumber(objects, inner.start, new, numbers, found)
    old, firsts, sums = found[:count, 0], found[:count, 1], np.zeros((count + 1, SUMS))
    sums[1:, PIXELS] = found[:count, 2]
    faces = {}
    for axis in range(0 if deep else 1, 3):
        for side in (0, 1):
            if core[side][axis] == side * extent[axis]:
                sums[numbers.take(-side, axis), BORDER] = 1
            else:
                last, beyond = (_layer(objects, inner, axis, inner[side][axis] - k) for k in (side, 1 - side))
                faces[axis, side] = np.where(last == beyond, numbers.take(-side, axis), 0).ravel()
    if not labels.all():
        from scipy.ndimage import binary_dilation

        sums[numbers[binary_dilation(labels == 0, np.ones((1, 3, 3), bool))[inner.slices]], BORDER] = 1
    at = np.add(np.unravel_index(firsts, core.shape), np.array(core.start)[:, None])
    return numbers, Fragments(np.ravel_multi_index(tuple(at), extent), pin_of[old], sums[1:], faces)


def _layer(planes: np.ndarray, window: Window, axis: int, at: int) -> np.ndarray:
    return planes[tuple(at if own == axis else part for own, part in enumerate(window.slices))]


@compiled
def _renumber(objects: np.ndarray, corner: Extent, new: np.ndarray, out: np.ndarray, found: np.ndarray) -> int:
    """`new` is -1 for numbers to leave out, else 0. `found` gets each one's old number, first pixel and size."""
    count, (slices, rows, cols) = 0, out.shape
    for z in range(slices):
        for y in range(rows):
            line, target = objects[corner[0] + z, corner[1] + y, corner[2] :], out[z, y]
            for x in range(cols):
                number = new[np.uint32(line[x])]
                if number == 0:
                    found[count, 0], found[count, 1] = line[x], (z * rows + y) * cols + x
                    count = number = new[line[x]] = count + 1
                if number > 0:
                    found[number - 1, 2] += 1
                target[x] = max(number, 0)
    return count


@compiled
def look_up(table: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with `table[numbers]`. NumPy would first widen the numbers, and then copy its answer."""
    for z in range(out.shape[0]):
        for y in range(out.shape[1]):
            for x in range(out.shape[2]):
                out[z, y, x] = table[np.uint32(numbers[z, y, x])]


def with_sums(fragments: Fragments, more: np.ndarray) -> Fragments:
    return fragments._replace(sums=np.hstack([fragments.sums, more]))


def class_counts(numbers: np.ndarray, values: np.ndarray, counted: tuple[int, ...], count: int) -> np.ndarray:
    """(count, counted): how many of the pixels with each number from 1 have each value."""
    return np.transpose([np.bincount(numbers[values == value], minlength=count + 1)[1:] for value in counted])


class Joined(NamedTuple):
    """Whole objects, in reading order."""

    owners: dict[Window, np.ndarray]
    """For each tile, the index of the object of each of its fragments."""
    pins: np.ndarray
    sums: np.ndarray


def joined(tiles: Mapping[Window, Fragments]) -> Joined:
    """Put together the fragments that meet at a seam, or have one pin."""
    ends = np.cumsum([0, *(len(own.pins) for own in tiles.values())])
    offsets = {core.start: (first, own) for first, (core, own) in zip(ends, tiles.items(), strict=False)}
    firsts, pins, sums = (np.concatenate([own[part] for own in tiles.values()]) for part in range(3))
    seams = []
    for core, own in tiles.items():
        for axis in range(3):
            if (axis, 1) in own.faces and (other := offsets.get(_corner_after(core, axis))):
                seams.append((own.faces[axis, 1], other[1].faces[axis, 0], offsets[core.start][0], other[0]))
    groups = _groups(_matches(*zip(*seams, strict=True)) if seams else np.empty((2, 0), int), pins)
    order = np.argsort(firsts, kind="stable")
    names, first_seen = np.unique(groups[order], return_index=True)
    rank = np.zeros(groups.max(initial=0) + 1, np.int32)
    rank[names[np.argsort(first_seen)]] = np.arange(len(names))
    owners, total, pin = rank[groups], np.zeros((len(names), sums.shape[1])), np.zeros(len(names), np.int32)
    np.add.at(total, owners, sums)
    np.maximum.at(pin, owners, pins)
    return Joined(dict(zip(tiles, np.split(owners, ends[1:-1]), strict=True)), pin, total)


def _corner_after(core: Window, axis: int) -> Extent:
    return triple((*core.start[:axis], core.stop[axis], *core.start[axis + 1 :]))


def _matches(
    ones: Sequence[np.ndarray], others: Sequence[np.ndarray], firsts: Sequence[int], other_firsts: Sequence[int]
) -> np.ndarray:
    """(2, pairs) of fragments that face each other, for most of the shorter one's length: tiles can differ a little.

    Each seam has a face on either side, and the index of the fragment that has number 1 there.
    """
    faces, ends = np.array([np.concatenate(ones), np.concatenate(others)]), np.cumsum([len(own) for own in ones])
    at = np.flatnonzero(faces[0] | faces[1])
    seam, faces = np.searchsorted(ends, at, "right"), faces[:, at]
    # One fragment may lie on several seams, and has a length on each.
    (_, one, one_lengths), (_, other, other_lengths) = (
        np.unique(seam << 32 | face, return_inverse=True, return_counts=True) for face in faces
    )
    _, where, lengths = np.unique(one << 32 | other, return_index=True, return_counts=True)
    long = 2 * lengths > np.minimum(one_lengths[one[where]], other_lengths[other[where]])
    where = where[long & faces[:, where].all(axis=0)]
    return faces[:, where] - 1 + np.array([firsts, other_firsts])[:, seam[where]]


def _groups(links: np.ndarray, pins: np.ndarray) -> np.ndarray:
    """A number for each fragment, shared by those that are linked. One that reaches several pins joins the nearest."""
    count = len(pins)
    groups = np.arange(count)
    if links.size:
        graph = coo_array((np.ones(links.shape[1]), links.astype(np.int32)), shape=(count, count)).tocsr()
        groups = csgraph.connected_components(graph, directed=False)[1]
        if len(held := np.flatnonzero(pins)):
            nearest = csgraph.dijkstra(graph, False, held, return_predecessors=True, min_only=True)[2]
            pins = np.where(nearest >= 0, pins[nearest.clip(0)], 0)
    return np.where(pins > 0, count + np.unique(pins, return_inverse=True)[1], groups)
