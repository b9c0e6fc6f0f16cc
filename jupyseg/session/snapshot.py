"""A still picture of what a session has on show."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import PIL.Image

from ..backend.pool import parallel_map
from ..core.window import Window
from ..io import rendering
from ..model import Model
from ..project.regions import outside_in, region_of
from ..project.state import DONE, SEEDS
from ..result import Result
from . import reduction
from .display import Style, composite
from .session import Session

# As in js/stage.js and js/colors.js.
_DIMMED, _RIM, _LINE_OPACITY = 0.35, 0.3, 2.2


class Snapshot(NamedTuple):
    picture: PIL.Image.Image
    shares: dict[int, float]
    """Of each class that the slice has."""
    too_large: bool
    """Whether the labels are missing, since solving them would take too long."""


def snapshot(session: Session, style: Style, side: int, most_solved: int = reduction.MOST_SOLVED) -> Snapshot:
    """The image and slice on show, with its labels and marks, at most `side` pixels long."""
    index, annotations, classes = session.index, session.annotations, session.state.classes
    session.identify([index])
    image = session.gallery.image(index)
    window = reduction.slice_window(min(session.slice, image.extent[0] - 1), image.extent)
    step = 1 << ((max(image.extent[1:]) - 1) // side).bit_length()
    picture = composite(image, session.display.channels_of(image), window, step)
    outside = region_of(session.state, annotations.catalogue.key(index), image.pixel_shape)
    picture[outside_in(outside, window, step)[0]] *= _DIMMED
    colors, shown = rendering.palette(classes), [c.value for c in classes if c.value not in style.hidden]
    labelled = style.overlay and (session.inputs().solvable or index in annotations.having(DONE))
    too_large, counts = labelled and reduction.solved_pixels(window, image.extent) > most_solved, Counter[int]()
    if labelled and not too_large:
        shares = _shares(session.results()[index], window, step, counts)
        picture += sum(
            _opacity(share[0], style)[..., None] * (colors[value] - picture)
            for value, share in shares.items()
            if value in shown
        )
    if style.overlay:
        seeds = annotations.raster(SEEDS, index).read(window, step)[0]
        marked = np.isin(seeds, shown)
        ink = colors[seeds[marked]] * np.where(_edges(seeds)[marked], _RIM, 1)[:, None]
        picture[marked] += style.opacity * (ink - picture[marked])
    rgb = PIL.Image.fromarray(picture.round().clip(0, 255).astype(np.uint8))
    return Snapshot(rgb, {value: count / counts.total() for value, count in counts.items()}, too_large)


def _shares(result: Result[Model], window: Window, step: int, counts: Counter[int]) -> dict[int, np.ndarray]:
    """Each class's share of each block, from 0 to 255. Its pixels are added to `counts`."""
    mosaic, values = reduction.Mosaic(window, step), [entry.value for entry in result.classes]

    def add(piece: Window) -> dict[int, int]:
        present = reduction.class_counts(labels := result.labels_in(piece), values)
        mosaic.add(piece, reduction.block_shares(labels, present, step))
        return present

    first, *rest = reduction.pieces(window, result.image.extent, step)
    # The first goes alone, since it also makes what all pieces share.
    for present in (add(first), *parallel_map(add, rest)):
        counts.update(present)
    return mosaic.planes


def _opacity(share: np.ndarray, style: Style) -> np.ndarray:
    if style.outlined:
        return share * (_edges(share) | (share < 255)) * np.float32(min(1, _LINE_OPACITY * style.opacity) / 255)
    return share * np.float32(style.opacity / 255)


def _edges(plane: np.ndarray) -> np.ndarray:
    """The pixels that differ from one of their four neighbours."""
    around = np.pad(plane, 1, "edge")
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    return np.logical_or.reduce([plane != other for other in neighbours])
