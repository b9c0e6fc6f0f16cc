"""A still picture of what a session has on show."""

from warnings import warn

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
from .session import Session

_LONGEST_SIDE = 1024
# As in the widget: the overlay's opacity, and the light that the picture keeps outside the region.
_OPACITY, _DIMMED = 0.45, 0.35


def snapshot(session: Session) -> PIL.Image.Image:
    """The image and slice on show, with its labels and marks."""
    index, annotations = session.index, session.annotations
    session.identify([index])
    image = session.gallery.image(index)
    window = reduction.slice_window(min(session.slice, image.extent[0] - 1), image.extent)
    step = 1 << ((max(image.extent[1:]) - 1) // _LONGEST_SIDE).bit_length()
    rgb = rendering.as_rgba(image, window, step)
    outside = region_of(session.state, annotations.catalogue.key(index), image.pixel_shape)
    dimmed = outside_in(outside, window, step)
    rgb[dimmed, :3] = rgb[dimmed, :3] * _DIMMED
    if session.inputs().solvable or index in annotations.having(DONE):
        if reduction.solved_pixels(window, image.extent) <= reduction.MOST_SOLVED:
            rgb = _with_labels(rgb, session.results()[index], window, step)
        else:
            warn("The snapshot has no labels, since the image is too large to solve for one.", stacklevel=3)
    rgb, seeds = rgb[..., :3], annotations.raster(SEEDS, index).read(window, step)
    rgb[seeds > 0] = rendering.palette(session.state.classes)[seeds[seeds > 0]]
    return PIL.Image.fromarray(rgb[0])


def _with_labels(rgba: np.ndarray, result: Result[Model], window: Window, step: int) -> np.ndarray:
    if step == 1:
        return rendering.overlay(rgba, result.labels_in(window), result.classes)
    mosaic, values = reduction.Mosaic(window, step), [entry.value for entry in result.classes]

    def add(piece: Window) -> None:
        labels = result.labels_in(piece)
        mosaic.add(piece, reduction.block_shares(labels, reduction.class_counts(labels, values), step))

    first, *rest = reduction.pieces(window, result.image.extent, step)
    add(first)  # alone, since it also makes what all pieces share
    parallel_map(add, rest)
    picture, colors = rgba[..., :3].astype(np.float32), rendering.palette(result.classes)
    tints = (
        share[..., None] * np.float32(_OPACITY / 255) * (colors[v] - picture) for v, share in mosaic.planes.items()
    )
    return sum(tints, picture).round().clip(0, 255).astype(np.uint8)
