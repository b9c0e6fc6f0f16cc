"""A still picture of what a session has on show."""

from collections import Counter
from math import prod
from typing import NamedTuple

import numpy as np
import PIL.Image

from ..backend.pool import parallel_map
from ..core.window import Extent, Window
from ..io import rendering
from ..model import Model
from ..project.regions import outside_in, region_of
from ..project.state import DONE, SEEDS
from ..result import Result
from . import reduction
from .display import Style, composite, is_upside_down, pixel_sizes
from .objects import MOST_COUNTED, KeyedObjects
from .session import Session

# As in js/stage.js and js/colors.js.
_DIMMED, _RIM, _WITHIN_RIM, _LINE_OPACITY, _OBJECT_OPACITY = 0.35, 0.45, 0.4, 2.2, 1.6


class Snapshot(NamedTuple):
    picture: PIL.Image.Image
    shares: dict[int, float]
    """Of each class that the slice has."""
    objects: dict[int, int]
    """The number in the image of each counted class, unless it is too large to count them."""
    too_large: bool
    """Whether the labels are missing, since solving them would take too long."""


def snapshot(session: Session, style: Style, side: int, most_solved: int) -> Snapshot:
    """The image and plane on show, with its labels and marks, at most `side` pixels long."""
    index, annotations, classes = session.index, session.annotations, session.state.classes
    session.identify([index])
    image = session.gallery.image(index)
    plane = session.plane
    window, sides = plane.whole(image.extent), plane.turned(image.extent)[1:]
    step = 1 << ((max(sides) - 1) // side).bit_length()
    picture, cell = composite(image, session.display.channels_of(image), plane, step), plane.cell(step)
    outside = region_of(session.state, annotations.catalogue.key(index), image.pixel_shape)
    picture[plane.flat(outside_in(outside, window, cell))] *= _DIMMED
    colors, shown = rendering.palette(classes), [c.value for c in classes if c.value not in style.hidden]
    labelled = style.overlay and (session.inputs().solvable or index in annotations.having(DONE))
    too_large = labelled and reduction.solved_pixels(window, image.extent, plane.axis) > most_solved
    counts = Counter[int]()
    objects: dict[int, int] = {}
    if labelled and not too_large:
        result = session.results()[index]
        shares = _shares(result, window, cell, counts)
        picture += sum(
            _opacity(plane.flat(share), style)[..., None] * (colors[value] - picture)
            for value, share in shares.items()
            if value in shown
        )
        if result.counted and prod(image.extent) <= min(most_solved, MOST_COUNTED):
            keyed = KeyedObjects(result)
            objects = keyed.counts()
            _draw_objects(picture, plane.flat(reduction.sampled(keyed.read, window, cell)), colors, style)
    if style.overlay:
        seeds = plane.flat(annotations.raster(SEEDS, index).blocks(window, cell))
        marked = np.isin(seeds, shown)
        rim = _edges(seeds)[marked][:, None]
        ink, opacity = colors[seeds[marked]] * np.where(rim, _RIM, 1), min(1, _LINE_OPACITY * style.opacity)
        picture[marked] += opacity * np.where(rim, 1, _WITHIN_RIM) * (ink - picture[marked])
    rgb = PIL.Image.fromarray(picture.round().clip(0, 255).astype(np.uint8))
    high, wide = np.delete(pixel_sizes(image), plane.axis)
    if high != wide:
        size = np.array([rgb.width * wide, rgb.height * high]) / min(high, wide)
        width, height = np.ceil(size * min(1, side / size.max()) - 1e-6).astype(int).tolist()
        rgb = rgb.resize((width, height), PIL.Image.Resampling.BOX)
    if plane.axis and is_upside_down(image):
        rgb = rgb.transpose(PIL.Image.Transpose.FLIP_TOP_BOTTOM)
    return Snapshot(rgb, {value: count / counts.total() for value, count in counts.items()}, objects, too_large)


def _shares(result: Result[Model], window: Window, cell: Extent, counts: Counter[int]) -> dict[int, np.ndarray]:
    """Each class's share of each block, from 0 to 255. Its pixels are added to `counts`."""
    mosaic, values = reduction.Mosaic(window, cell), [entry.value for entry in result.classes]

    def add(piece: Window) -> dict[int, int]:
        present = reduction.class_counts(labels := result.labels_in(piece), values)
        mosaic.add(piece, reduction.block_shares(labels, present, cell))
        return present

    first, *rest = reduction.pieces(window, result.image.extent, max(cell))
    # The first goes alone, since it also makes what all pieces share.
    for present in (add(first), *parallel_map(add, rest)):
        counts.update(present)
    return mosaic.planes


def _draw_objects(picture: np.ndarray, keys: np.ndarray, colors: np.ndarray, style: Style) -> None:
    """Fill each object with a colour of its own, or outline it in a pale shade of its class's: see js/outline.js."""
    shown = (keys > 0) & ~np.isin(keys & 255, style.hidden)
    if style.coloured:
        hues = ((keys[shown] >> 8) * np.uint32(0x9E3779B1) >> 24)[:, None] / 256
        own = 150 + 105 * np.cos(2 * np.pi * (hues - np.arange(3) / 3))
        picture[shown] += min(1, _OBJECT_OPACITY * style.opacity) * (own - picture[shown])
        return
    lines = _edges(keys) & shown
    pale = (colors[keys[lines] & 255] + 255.0) / 2
    picture[lines] += min(1, _LINE_OPACITY * style.opacity) * (pale - picture[lines])


def _opacity(share: np.ndarray, style: Style) -> np.ndarray:
    if style.outlined:
        return share * (_edges(share) | (share < 255)) * np.float32(min(1, _LINE_OPACITY * style.opacity) / 255)
    return share * np.float32(style.opacity / 255)


def _edges(plane: np.ndarray) -> np.ndarray:
    """The pixels that differ from one of their four neighbours."""
    around = np.pad(plane, 1, "edge")
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    return np.logical_or.reduce([plane != other for other in neighbours])
