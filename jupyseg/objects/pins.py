"""How marks and pins overrule the objects that were found. Arrays are (slices, rows, cols)."""

from typing import Any

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array, csgraph

from ..backend.arrays import to_host
from ..core.marks import Marks
from .flooding import areas_and_edges, regions, spread

NO_OBJECT = -1
"""The pin for pixels that belong to no object."""

_COVERED = 0.6  # pins that cover this much of an object are outlines, whatever their shape
_THICK = 0.6  # so is a pin that reaches an object's edge and is this thick beside it
_LEFT = 0.25  # what outlines leave of an object stays one if it has this much of its area, and is not a rim


def check_numbering(numbers: Any, shape: tuple[int, ...], what: str = "pins", least: int = NO_OBJECT) -> np.ndarray:
    """Pins or instances as an array of whole numbers, which may be the caller's own: never write to it."""
    array = to_host(numbers.filled(0) if isinstance(numbers, np.ma.MaskedArray) else numbers)
    if array.dtype.kind not in "biuf":
        given = f"an array of {array.dtype}" if array.ndim else type(numbers).__name__
        raise TypeError(f"The {what} are an array of whole numbers (0 for none, 1, 2, ... for objects), not {given}.")
    if array.shape != tuple(shape):
        raise ValueError(f"The {what} have shape {array.shape}, but the image's pixels {tuple(shape)}.")
    if array.dtype.kind == "f" and (fractions := array[~(np.floor(array) == array)]).size:
        raise ValueError(f"The {what} are whole numbers, but these hold {fractions[0]}. Use 0 for none.")
    low, high = array.min(), 0 if np.can_cast(array.dtype, np.int32) else array.max()
    if low < least or high >= 2**31:
        raise ValueError(f"The {what} run from {least} to {2**31 - 1}, but these hold {low if low < least else high}.")
    return array.astype(np.int32, copy=False)


def obey_marks(objects: np.ndarray, inside: np.ndarray, marks: Marks, counted: np.ndarray, linked: bool) -> None:
    """Change `objects` so that each mark of a `counted` value is in one, no other is, and none has two classes.

    Where a stroke says that the objects are wrong, the pixel classifier has its way: `inside` is its answer.
    """
    flat, wanted = objects.reshape(-1), np.isin(marks.values, counted)
    flat[_reclaimed(objects, inside, marks[~wanted], False, linked)] = 0
    marks = marks[wanted]
    take_in(objects, _reclaimed(objects, inside, marks, True, linked), linked)
    pairs = np.unique(flat[marks.positions].astype(np.int64) << 8 | marks.values) >> 8
    if len(mixed := np.unique(pairs[1:][np.diff(pairs) == 0])):
        values, last, boxes = np.zeros_like(objects), objects.max(), ndimage.find_objects(objects)
        values.reshape(-1)[marks.positions] = marks.values
        for number in mixed:
            box = boxes[number - 1]
            own = objects[box] == number
            parts = regions(_shared(own, values[box]), linked)
            objects[box][parts > 0] = parts[parts > 0] + last
            last += parts.max()


def join_along_strokes(objects: np.ndarray, marks: Marks, linked: bool) -> np.ndarray:
    """The objects, with all that one unbroken stroke runs through as one."""
    drawn = np.zeros_like(objects)
    drawn.reshape(-1)[marks.positions] = marks.values
    strokes, under = (own.reshape(-1)[marks.positions] for own in (regions(drawn, linked), objects))
    count, on = int(objects.max()) + 1, under > 0
    graph = coo_array((np.ones(on.sum()), (under[on], count + strokes[on])), (count + len(marks) + 1,) * 2)
    return csgraph.connected_components(graph, directed=False)[1].astype(np.int32).take(objects)


def _reclaimed(objects: np.ndarray, inside: np.ndarray, marks: Marks, counted: bool, linked: bool) -> np.ndarray:
    """The positions of the marks that the objects contradict, and of the regions of their class around them.

    A region counts if the marks lie deep in it. One that only lines an outline is the network's to decide.
    """
    wrong = marks[(objects.reshape(-1)[marks.positions] > 0) != counted]
    if len(wrong) < 2:
        return wrong.positions
    disputed = (inside == counted) & ((objects > 0) != counted)
    z, y, x = wrong.coordinates()
    deep = np.ones(len(wrong), bool)
    for dy, dx in ((0, 2), (0, -2), (2, 0), (-2, 0)):
        deep &= disputed[z, (y + dy).clip(0, objects.shape[1] - 1), (x + dx).clip(0, objects.shape[2] - 1)]
    if not deep.any():
        return wrong.positions
    parts = regions(disputed, linked).reshape(-1)
    return np.union1d(wrong.positions, np.flatnonzero(np.isin(parts, parts[wrong.positions[deep]])))


def take_in(objects: np.ndarray, positions: np.ndarray, linked: bool, taken: int = 0) -> None:
    """Add pixels to the objects that they touch. Those that touch none become objects, numbered above `taken`."""
    if len(missing := positions[objects.reshape(-1)[positions] == 0]):
        mask = np.zeros(objects.shape, bool)
        mask.reshape(-1)[missing] = True
        spread(objects, mask, linked)
        if (alone := mask & (objects == 0)).any():
            objects[alone] = regions(alone, linked)[alone] + max(taken, objects.max())


def pinned(objects: np.ndarray, pins: Marks, linked: bool, marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """New objects that obey the pins, and the pin of each number: 0 for none, or `NO_OBJECT`.

    A pin is either an outline, which is the object, or a pointer, which takes the objects that it lies on. The
    `marks` are those of the counted classes.
    """
    dense = np.zeros_like(objects)
    dense.reshape(-1)[pins.positions] = pins.values
    pieces = regions(dense, linked)
    piece, under = pieces.reshape(-1)[pins.positions], objects.reshape(-1)[pins.positions]
    areas, edges = areas_and_edges(objects)
    covered = np.bincount(under, minlength=len(areas)) / np.maximum(areas, 1)
    marked = np.isin(pins.positions, marks.positions)
    points = (under > 0) & ~_outlines(pieces, piece, under, marked, areas, edges, covered, objects, pins)[piece]
    names, rank = np.unique(pins.values, return_inverse=True)
    out, pointers, first = objects.copy(), np.zeros_like(objects), len(areas)
    out.reshape(-1)[pins.positions] = first + rank
    pointers.reshape(-1)[pins.positions[points]] = first + rank[points]
    last, pointed = first + len(names) - 1, set(under[points].tolist())
    changed = pointed | set(np.flatnonzero((covered > 0) & (covered < 1)).tolist()) - {0}
    boxes = ndimage.find_objects(objects) if changed else []
    for number in sorted(changed):
        box = boxes[number - 1]
        rest = out[box] == number
        if number in pointed:
            out[box][rest] = _shared(objects[box] == number, pointers[box])[rest]
        elif covered[number] > _LEFT:
            parts = regions(rest, linked)
            sizes, rims = areas_and_edges(parts)
            stays = sizes >= np.maximum(_LEFT * areas[number], 0.45 * rims * areas[number] / edges[number])
            out[box][rest] = (stays[parts] * (parts + last))[rest]
            last += len(sizes)
    pin_of = np.zeros(last + 1, np.int32)
    pin_of[first : first + len(names)] = names
    return out, pin_of


def _outlines(
    pieces: np.ndarray,
    piece: np.ndarray,
    under: np.ndarray,
    marked: np.ndarray,
    areas: np.ndarray,
    edges: np.ndarray,
    covered: np.ndarray,
    objects: np.ndarray,
    pins: Marks,
) -> np.ndarray:
    """Which connected `pieces` of the pins are outlines. `piece`, `under` and `marked` are of the pinned pixels."""
    sizes, own_edges = np.maximum(areas_and_edges(pieces), 1)
    pairs, overlaps = np.unique((piece.astype(np.int64) << 32 | under)[under > 0], return_counts=True)
    main = np.zeros(len(sizes), int)  # the object that each lies on most
    pairs = pairs[np.argsort(overlaps, kind="stable")]
    main[pairs >> 32] = pairs & 0xFFFFFFFF
    z, y, x = pins.coordinates()
    outer = under == 0
    for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
        outer |= objects[z, (y + dy).clip(0, objects.shape[1] - 1), (x + dx).clip(0, objects.shape[2] - 1)] != under
    thickness = sizes / own_edges * edges[main] / np.maximum(areas[main], 1)
    on_objects = np.bincount(piece, under > 0) / sizes
    follows_edge = np.bincount(piece, outer) >= 0.15 * own_edges
    # A selected object has marks on all of its pin, and is more than a dot.
    selected = (2 * np.bincount(piece, marked) > sizes) & ((covered[main] >= _LEFT) | (sizes >= 3 * own_edges))
    return selected | (main == 0) | (covered[main] >= _COVERED) | (follows_edge & (thickness >= _THICK * on_objects))


def _shared(region: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """A region divided among the numbers that lie in it. Narrow places are slow to cross, so it parts at necks."""
    from skimage.graph import MCP_Geometric

    claims = claims * region
    if len(names := np.unique(claims[claims > 0])) == 1:
        return region * names[0]
    padded = np.pad(region, [(int(n > 1),) * 2 for n in region.shape])
    depth = ndimage.distance_transform_edt(padded)[tuple(slice(1, -1) if n > 1 else slice(None) for n in region.shape)]
    paths = MCP_Geometric(1 / (depth + 0.1))
    out, least = np.zeros_like(claims), np.full(region.shape, np.inf)
    for name in names:
        costs = paths.find_costs(np.argwhere(claims == name))[0]
        out[costs < least], least = name, np.minimum(least, costs)
    return out * region
