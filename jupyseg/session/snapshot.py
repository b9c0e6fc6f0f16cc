"""A still picture of what a session has on show."""

import numpy as np
import PIL.Image

from ..core.window import Window
from ..io import rendering
from ..project.state import DONE, SEEDS
from .session import Session

_LONGEST_SIDE = 1024


def snapshot(session: Session) -> PIL.Image.Image:
    """The image and slice on show, with its labels and marks."""
    session.identify([session.index])
    image = session.gallery.image(session.index)
    z = min(session.slice, image.extent[0] - 1)
    window = Window((z, 0, 0), (z + 1, *image.extent[1:]))
    step = 1 << ((max(image.extent[1:]) - 1) // _LONGEST_SIDE).bit_length()
    seeds, classes = session.annotations.raster(SEEDS, session.index).read(window, step), session.state.classes
    labelled = session.inputs().solvable or session.index in session.annotations.having(DONE)
    labels = session.results()[session.index].labels_in(window, step) if labelled else np.zeros_like(seeds)
    rgb = rendering.overlay(rendering.as_rgba(image, window, step), labels, classes)
    rgb[seeds > 0] = rendering.palette(classes)[seeds[seeds > 0]]
    return PIL.Image.fromarray(rgb[0])
