"""Rendering an image and its labels as 8-bit pictures."""

from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

import numpy as np

from ..backend.arrays import to_host
from ..core.classes import LabelClass, class_mask
from ..core.window import Window
from ..image import Image
from ..image.sampling import sample_values

_OPACITY = 0.4
_SAMPLE = 1 << 16  # pixels that contrast is taken from


def palette(classes: Sequence[LabelClass]) -> np.ndarray:
    """The (256, 3) uint8 colour of each label; black where there is no class."""
    table = np.zeros((256, 3), np.uint8)
    for entry in classes:
        table[entry.value] = tuple(bytes.fromhex(entry.color[1:]))
    return table


def display_ranges(image: Image) -> list[list[float]]:
    """Each channel's black and white point: all of 8 bits for a colour photo, otherwise all but the outliers."""
    if image.dtype == np.uint8 and image.color == "rgb":
        return [[0.0, 255.0]] * image.channels
    sample = sample_values(image, _SAMPLE, quick=True).astype(float)
    ranges = np.percentile(sample, [0.1, 99.9], axis=1).T
    if (flat := ranges[:, 0] == ranges[:, 1]).any():
        ranges[flat] = np.stack([sample.min(axis=1), sample.max(axis=1)], axis=1)[flat]
    if image.color == "rgb":
        low, high = ranges[:3].min(), ranges[:3].max()
        photo = image.dtype.kind == "f" and low >= 0 and 0.25 < high <= 1  # the usual range of floating-point photos
        ranges[:3] = (0, 1) if photo else (low, high)
    return [[low, high if high > low else low + max(1, abs(low))] for low, high in ranges.tolist()]


def as_rgba(image: Image, window: Window | None = None, step: int = 1, stretch: bool = False) -> np.ndarray:
    """A new, opaque (slices, rows, cols, 4) uint8 array of the first three channels.

    Eight-bit grey and colour keep their values, unless `stretch`; anything else is stretched over its `display_ranges`.
    """
    values, valid = image.read(window, step)
    planes = list(to_host(values[:3]))
    if values.dtype != np.uint8 or image.color == "channels" or (stretch and image.color == "gray"):
        planes = [_stretched(plane, *ends) for plane, ends in zip(planes, display_ranges(image), strict=False)]
        planes = planes if valid is None else [plane * to_host(valid) for plane in planes]
    out = np.full((*values.shape[1:], 4), 255, np.uint8)
    # Two channels show as magenta and green, which colour-blind eyes tell apart.
    for channel in range(3):
        out[..., channel] = planes[channel % len(planes)]
    return out


def _stretched(plane: np.ndarray, low: float, high: float) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):  # missing pixels hold anything
        level = (plane - np.result_type(plane, np.float32).type(low)) * (255 / (high - low))
        return level.clip(0, 255).round().astype(np.uint8)


def cut_out(rgba: np.ndarray, labels: np.ndarray, classes: Sequence[LabelClass]) -> np.ndarray:
    """Clear, in place, every pixel outside `classes`: its colour too, so that it is really gone."""
    rgba.view(np.uint32)[..., 0] *= class_mask(labels, classes)
    return rgba


def overlay(
    rgba: np.ndarray, labels: np.ndarray, classes: Sequence[LabelClass], instances: np.ndarray | None = None
) -> np.ndarray:
    """The (slices, rows, cols, 3) picture tinted by class, with solid lines where classes, or `instances`, meet."""
    import PIL.Image

    edges = np.zeros(labels.shape, bool)
    for planes in (labels,) if instances is None else (labels, instances):
        edges[:, 1:] |= planes[:, 1:] != planes[:, :-1]
        edges[:, :, 1:] |= planes[:, :, 1:] != planes[:, :, :-1]
    opacity = np.where(edges, np.uint8(255), np.uint8(255 * _OPACITY)) * (labels > 0)

    def flat(planes: np.ndarray) -> PIL.Image.Image:
        return PIL.Image.fromarray(planes.reshape(-1, *planes.shape[2:]))

    picture, tint = flat(rgba).convert("RGB"), flat(labels)
    tint.putpalette(palette(classes).tobytes())
    picture.paste(tint, mask=flat(opacity))
    return np.array(picture).reshape(*labels.shape, 3)


def thumbnail(
    image: Image,
    labels_in: Callable[[Window, int], np.ndarray] | None,
    classes: Sequence[LabelClass],
    side: int,
    format: str = "png",
    least: int = 0,
    instances_in: Callable[[Window, int], np.ndarray] | None = None,
) -> bytes:
    """A "png" or "jpeg" file of the middle slice under its labels, if any, at most `side` pixels long.

    `labels_in(window, step)` and `instances_in` are a result's methods. A tiny image is enlarged, to at most
    `least` pixels.
    """
    import PIL.Image

    slices, rows, cols = image.extent
    window, longest = Window((slices // 2, 0, 0), (slices // 2 + 1, rows, cols)), max(rows, cols)
    # Up to twice the pixels are read, and averaged afterwards, so that noise and outlines do not look coarse.
    step, zoom = -(-longest // (2 * side)), max(1, least // longest)
    rgba = as_rgba(image, window, step, stretch=True)  # as the widget shows it
    labels = labels_in(window, step) if labels_in else np.zeros(rgba.shape[:3], np.uint8)
    layers = [rgba, labels, instances_in(window, step) if instances_in else labels]
    rgba, labels, instances = (planes.repeat(zoom, axis=1).repeat(zoom, axis=2) for planes in layers)
    picture, file = PIL.Image.fromarray(overlay(rgba, labels, classes, instances)[0]), BytesIO()
    picture.thumbnail((side, side), PIL.Image.Resampling.HAMMING)
    options: dict[str, Any] = {"compress_level": 1} if format == "png" else {"quality": 80, "subsampling": 0}
    picture.save(file, format, **options)
    return file.getvalue()
