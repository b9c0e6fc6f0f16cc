"""The small pieces of one class in a plane of labels, found by joining its runs from row to row."""

import numpy as np

from .jit import compiled, inner
from .simd import FLOATS, lanes, lowest_bit, put, read

_TOP, _LEFT, _RIGHT, _AREA, _AROUND, _LEAD, _FIELDS = range(7)  # of a piece


def drop_islands(
    plane: np.ndarray, value: int, widest: int, most: float, held: np.ndarray, cut: tuple[bool, ...] = (False,) * 4
) -> None:
    """Give each island of a class in contiguous (rows, cols) uint8 labels to the class around it, in place.

    An island is an 8-connected piece of at most `widest` rows and cols. It reaches one side of the plane at most,
    and none that is `cut` (top, bottom, left, right), no pixel with label 0, and none at the flat positions `held`.
    Nothing changes if islands have more than the share `most` of the class.
    """
    rows, cols = plane.shape
    inside = np.zeros((rows, cols + 2), bool)  # so that no run goes on in the next row
    np.equal(plane, value, out=inside[:, 1:-1])
    if not plane.min():
        inside[:, 1:-1] |= plane == 0
        held = np.append(held, np.flatnonzero(plane == 0))
    flat, held = inside.reshape(-1), held + 2 * (held // cols)
    ends = np.empty(len(flat), np.int64)
    runs = ends[: _changes(flat.view(np.uint8), ends)].reshape(-1, 2)
    kept = np.zeros(len(runs), bool)
    kept[np.searchsorted(runs.reshape(-1), held[flat[held + 1]], "right") // 2] = True
    roots, pieces = np.arange(len(runs)), np.empty((len(runs), _FIELDS), np.int32)
    _drop(plane, runs, roots, pieces, kept, widest, most, np.array(cut))


@compiled
def _changes(flat: np.ndarray, out: np.ndarray) -> int:
    """List the places whose byte differs from the next one, and count them."""
    count, last = 0, len(flat) - 1
    for at in range(0, last, FLOATS):
        bits = lanes(read(flat, at, last - at) == read(flat, at + 1, last - at)) ^ ((1 << FLOATS) - 1)
        while bits:
            put(out, count, at + lowest_bit(bits))
            count, bits = count + 1, bits & bits - 1
    return count


@compiled
def _drop(
    plane: np.ndarray,
    runs: np.ndarray,
    roots: np.ndarray,
    pieces: np.ndarray,
    kept: np.ndarray,
    widest: int,
    most: float,
    cut: np.ndarray,
) -> None:
    """`runs` are (start, stop), in rows that are 2 longer than the plane's. A piece is known by its first run."""
    rows, cols = plane.shape
    pitch = cols + 2
    above = total = loose = 0
    for run in range(len(runs)):
        while runs[above, 1] < runs[run, 0] - pitch:
            above += 1
        other = above
        while runs[other, 0] <= runs[run, 1] - pitch:
            one, two = find_root(roots, other), find_root(roots, run)
            roots[max(one, two)] = min(one, two)
            other += 1

    for run in range(len(runs)):
        root, row = roots[roots[run]], np.uint32(runs[run, 0]) // np.uint32(pitch)
        left, right = runs[run, 0] - row * pitch, runs[run, 1] - row * pitch
        if root == run:
            pieces[run, _TOP], pieces[run, _LEFT], pieces[run, _RIGHT] = row, left, right
            pieces[run, _AREA] = pieces[run, _LEAD] = 0
        roots[run], total = root, total + right - left
        if kept[root]:
            continue
        left, right = min(left, pieces[root, _LEFT]), max(right, pieces[root, _RIGHT])
        top, pieces[root, _LEFT], pieces[root, _RIGHT] = pieces[root, _TOP], left, right
        sides = (top == 0) * (1 + cut[0]) + (row + 1 == rows) * (1 + cut[1])
        sides += (left == 0) * (1 + cut[2]) + (right == cols) * (1 + cut[3])
        kept[root] = kept[run] | (sides > 1) | (max(row + 1 - top, right - left) > widest)
        pieces[root, _AREA] += runs[run, 1] - runs[run, 0]
        if not kept[root]:
            # The commonest class at the ends of its runs, by Boyer and Moore's majority vote.
            start, stop = runs[run, 0] - row * pitch, runs[run, 1] - row * pitch
            label = plane[row, stop if start == 0 or (row % 2 and stop < cols) else start - 1]
            if pieces[root, _LEAD] == 0:
                pieces[root, _AROUND] = label
            pieces[root, _LEAD] += 1 if label == pieces[root, _AROUND] else -1

    for run in range(len(runs)):
        loose += pieces[run, _AREA] * ((roots[run] == run) > kept[run])
    for run in range(len(runs) * (loose <= most * total)):
        if not kept[roots[run]]:
            row = runs[run, 0] // pitch
            for col in range(runs[run, 0] - row * pitch, runs[run, 1] - row * pitch):
                plane[row, col] = pieces[roots[run], _AROUND]


@inner
def find_root(parents: np.ndarray, member: int) -> int:
    """The root of a member's set in a union-find forest. Halves the path to it."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member
