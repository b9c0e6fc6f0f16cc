"""Small pictures of one slice."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
import PIL.Image
from scipy.ndimage import binary_dilation

from ..core.classes import LabelClass
from ..core.window import Window
from ..image import Image
from ..io.rendering import as_rgba, overlay, palette

_SIDE = 700  # pixels, at most


def view_of(image: Image, z: int) -> tuple[Window, int]:
    """The window of a slice, and the step at which it is small enough to send."""
    _, rows, cols = image.extent
    return Window((z, 0, 0), (z + 1, rows, cols)), -(-max(rows, cols) // _SIDE)


def size_within(pixels: np.ndarray, width: int, height: int) -> tuple[int, int]:
    """The (width, height) at which a picture just fits."""
    rows, cols = pixels.shape[:2]
    zoom = min(height / rows, width / cols)
    return max(1, round(cols * zoom)), max(1, round(rows * zoom))


def labelled(image: Image, z: int, labels: np.ndarray, classes: Sequence[LabelClass]) -> np.ndarray:
    """(rows, cols, 3) uint8: a slice under (rows, cols) labels that are at the step of `view_of`.

    The slice is grey, so that every colour is a class's.
    """
    grey = PIL.Image.fromarray(as_rgba(image, *view_of(image, z))[0]).convert("L").convert("RGBA")
    return overlay(np.array(grey)[None], labels[None], classes)[0, ..., :3]


def with_strokes(image: Image, z: int, seeds: np.ndarray, classes: Sequence[LabelClass]) -> np.ndarray:
    """Like `labelled`, for seeds. A dark rim shows them on their own colour."""
    picture, drawn = as_rgba(image, *view_of(image, z))[0, ..., :3], binary_dilation(seeds)
    picture[drawn] = palette(classes)[seeds[drawn]]
    return picture


def mixed(shares: np.ndarray, values: np.ndarray, classes: Sequence[LabelClass]) -> np.ndarray:
    """(rows, cols, 3) uint8: the colours of the classes with these `values`, each by its (rows, cols) share."""
    colours = palette(classes)[values].astype(np.float32)
    return np.einsum("kyx,kc->yxc", shares, colours).clip(0, 255).round().astype(np.uint8)


def shaded(plane: np.ndarray) -> np.ndarray:
    """0 as black and 1 as white."""
    return (255 * plane.clip(0, 1)).round().astype(np.uint8)


def png(pixels: np.ndarray) -> bytes:
    file = BytesIO()
    PIL.Image.fromarray(pixels).save(file, "png", compress_level=1)
    return file.getvalue()
