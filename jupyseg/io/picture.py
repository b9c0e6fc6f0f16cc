"""An image and its labels as something to look at."""

from collections.abc import Sequence

import numpy as np

from ..classes import LabelClass
from ..image import Image
from ..kernels import to_host
from ..window import Window

_OPACITY = 0.4


def palette(classes: Sequence[LabelClass]) -> np.ndarray:
    """The (256, 3) uint8 colour of each label; black where there is no class."""
    table = np.zeros((256, 3), np.uint8)
    for entry in classes:
        table[entry.value] = tuple(bytes.fromhex(entry.color[1:]))
    return table


def as_rgba(image: Image, window: Window | None = None, step: int = 1) -> np.ndarray:
    """A new, opaque (slices, rows, cols, 4) uint8 array of the first three channels.

    Eight-bit pictures keep their values; anything else is stretched to be seen.
    """
    values, valid = image.read(window, step)
    values = to_host(values[:3])
    out = np.full((*values.shape[1:], 4), 255, np.uint8)
    if values.dtype != np.uint8 or image.color == "channels":
        values = _stretched(values, None if valid is None else to_host(valid), image.color == "rgb")
    # Two channels show as magenta and green, which colour-blind eyes tell apart.
    for channel in range(3):
        out[..., channel] = values[channel % len(values)]
    return out


def _stretched(values: np.ndarray, valid: np.ndarray | None, together: bool) -> np.ndarray:
    step = 1 + int((values[0].size / 2**18) ** 0.5)
    sample = values[..., ::step, ::step].astype(float)
    sample = sample.reshape(len(values), -1) if valid is None else sample[:, valid[..., ::step, ::step]]
    out = np.zeros(values.shape, np.uint8)
    if not sample.size:
        return out
    for channel, plane in enumerate(values):
        pool = sample if together else sample[channel]
        low, high = np.percentile(pool, [0.1, 99.9])
        if together and values.dtype.kind == "f" and low >= 0 and 0.25 < high <= 1:
            low, high = 0, 1  # the usual range of a floating-point photo
        elif low == high:
            low, high = pool.min(), pool.max()
        with np.errstate(invalid="ignore", over="ignore"):  # missing pixels hold anything
            level = (plane - np.result_type(plane, np.float32).type(low)) * float(255 / (high - low or 1))
            out[channel] = level.clip(0, 255).round()
    return out if valid is None else out * valid


def cut_out(rgba: np.ndarray, labels: np.ndarray, classes: Sequence[LabelClass]) -> np.ndarray:
    """Clear, in place, every pixel outside `classes`: its colour too, so that it is really gone."""
    rgba.view(np.uint32)[..., 0] *= chosen(labels, classes)
    return rgba


def chosen(labels: np.ndarray, classes: Sequence[LabelClass]) -> np.ndarray:
    """Which pixels are of one of `classes`."""
    return np.isin(np.arange(256), [entry.value for entry in classes])[labels]


def overlay(rgba: np.ndarray, labels: np.ndarray, classes: Sequence[LabelClass]) -> np.ndarray:
    """The (slices, rows, cols, 3) picture tinted by class, with solid lines where classes meet."""
    import PIL.Image

    edges = np.zeros(labels.shape, bool)
    edges[:, 1:] = labels[:, 1:] != labels[:, :-1]
    edges[:, :, 1:] |= labels[:, :, 1:] != labels[:, :, :-1]
    opacity = np.where(edges, np.uint8(255), np.uint8(255 * _OPACITY)) * (labels > 0)

    def flat(planes: np.ndarray) -> PIL.Image.Image:
        return PIL.Image.fromarray(planes.reshape(-1, *planes.shape[2:]))

    picture, tint = flat(rgba).convert("RGB"), flat(labels)
    tint.putpalette(palette(classes).tobytes())
    picture.paste(tint, mask=flat(opacity))
    return np.array(picture).reshape(*labels.shape, 3)
