"""Which axis of an array is which.

A layout has one letter an axis: t (time), z (slices), y, x, c (channels), or "-" for an axis of length 1 to drop.
"""

from numbers import Integral

import numpy as np

from .errors import ImageError

Shape = tuple[int, ...]

_FEW = 4  # grey + alpha, RGB, RGBA: no image worth painting on is this narrow


class AmbiguousAxesError(ImageError):
    """Nothing says which axis holds channels."""


def layout(
    shape: Shape,
    *,
    channel_axis: int | None = None,
    seeds_shape: Shape | None = None,
    channels: int | None = None,
    stack: bool = False,
    time_axis: int | None = None,
    gray: bool = False,
) -> str:
    """The layout of a bare array, from the strongest evidence at hand.

    `channels` is the count that a model expects; `stack` says that the user spoke of slices, and `gray` that
    there are no channels. Without a `time_axis`, time comes first if there is an axis more than a stack can have.
    """
    if not 2 <= len(shape) <= 5:
        raise ImageError(
            "An image is (rows, cols[, channels]) or ([time points, ]slices, rows, cols[, channels]), but this "
            f"array's shape is {shape}." + (" Index it to pick one scene." if len(shape) > 5 else "")
        )
    if 0 in shape:
        raise ImageError(f"The image is empty: its shape is {shape}.")
    if time_axis is None and len(shape) == 4 and channel_axis is None and shape[-1] > _FEW and 1 not in shape:
        time_axis = 0 if gray or channels == 1 or seeds_shape == shape else None
    if time_axis is not None or len(shape) == 5:
        time = checked_axis(time_axis or 0, shape, "time_axis")
        if channel_axis is not None and (channel_axis := checked_axis(channel_axis, shape)) == time:
            raise ImageError(f"Axis {time} of an image of shape {shape} cannot hold both time and channels.")
        rest = shape[:time] + shape[time + 1 :]
        try:
            axes = layout(
                rest,
                channel_axis=None if channel_axis is None else channel_axis - (channel_axis > time),
                seeds_shape=seeds_shape and seeds_shape[shape[time] > 1 :],
                channels=channels,
                stack=gray,
            )
        except AmbiguousAxesError:
            raise AmbiguousAxesError(
                f"Cannot tell which axis holds channels in the time points of an image of shape {shape}: "
                + ("pass channel_axis." if len(rest) > 3 else 'pass channel_axis, or color="gray" if none does.')
            ) from None
        axes = axes.replace("z", "-") if "z" in axes and rest[axes.index("z")] == 1 else axes
        return axes[:time] + ("t" if shape[time] > 1 else "-") + axes[time:]
    if channel_axis is not None:
        return _with_channels(shape, checked_axis(channel_axis, shape))
    if len(shape) == 2:
        return "yx"
    if seeds_shape is not None and (found := _from_seeds(shape, tuple(seeds_shape))):
        return found
    if channels is not None and (found := _from_count(shape, channels)):
        return found
    return _from_shape(shape, stack)


def upright(data: np.ndarray, axes: str, orientation: int) -> tuple[np.ndarray, str]:
    """A view and its layout, with a TIFF or EXIF orientation applied."""
    flipped = {2: "x", 3: "yx", 4: "y", 6: "y", 7: "yx", 8: "x"}.get(orientation, "")
    data = np.flip(data, tuple(axes.index(axis) for axis in flipped))
    return data, axes.translate(str.maketrans("yx", "xy")) if orientation in (5, 6, 7, 8) else axes


def checked_axis(axis: object, shape: Shape, name: str = "channel_axis") -> int:
    """The setting `name`, counted from the front."""
    if not isinstance(axis, Integral) or isinstance(axis, bool):
        raise TypeError(f"{name} is the number of an axis, like 0 or -1, not {axis!r}.")
    if len(shape) == 2:
        raise ImageError(f"An image of shape {shape} has no {name.replace('_', ' ')}; leave {name} out.")
    if not -len(shape) <= int(axis) < len(shape):
        raise ImageError(f"{name}={axis} is not an axis of an image of shape {shape}.")
    return int(axis) % len(shape)


def _with_channels(shape: Shape, axis: int) -> str:
    pixels = "zyx"[4 - len(shape) :]
    return pixels[:axis] + "c" + pixels[axis:]


def _from_seeds(shape: Shape, seeds_shape: Shape) -> str | None:
    # Seeds painted in colour have the shape of their photo, which does not make it a stack three columns wide.
    if len(shape) == 3 and seeds_shape == shape and (shape[2] > _FEW or shape[1] <= _FEW):
        return "zyx"
    last = len(shape) - 1
    fits = [axis for axis in range(len(shape)) if shape[:axis] + shape[axis + 1 :] == seeds_shape]
    # Channels between rows and columns are rare enough to lose any tie.
    fits = [axis for axis in fits if axis != last - 1] or fits
    if len(fits) == 1 or (last in fits and shape[last] <= _FEW) or (fits and shape[fits[0]] == 1):
        return _with_channels(shape, fits[-1])
    if fits:
        raise _ambiguous(shape, f" and seeds of shape {seeds_shape}")
    return None


def _from_count(shape: Shape, channels: int) -> str | None:
    last = len(shape) - 1
    if channels == 1:
        return "zyx" if len(shape) == 3 and shape[0] > 1 and shape[last] > _FEW else None
    fits = [axis for axis, length in enumerate(shape) if length == channels and axis != last - 1]
    if len(fits) == 1 or (last in fits and channels <= _FEW):
        return _with_channels(shape, fits[-1])
    if fits:
        raise _ambiguous(shape)
    # The count is wrong either way; the shortest axis gives the error that makes most sense.
    return _with_channels(shape, min(reversed(range(len(shape))), key=shape.__getitem__))


def _from_shape(shape: Shape, stack: bool) -> str:
    *_, rows, cols, last = shape
    if len(shape) == 3 and stack and last > _FEW:
        return "zyx"
    if last <= _FEW or 4 * last <= min(rows, cols):
        return _with_channels(shape, len(shape) - 1)
    if len(shape) == 4:
        if 1 in shape[:2] and (shape[1] == 1 or shape[1] > _FEW):
            return "zcyx" if shape[1] == 1 else "czyx"
        raise _ambiguous(shape)
    if shape[0] == 1:
        return "cyx"
    if shape[0] <= _FEW or 2 * last <= min(rows, cols):
        raise _ambiguous(shape)
    return "zyx"


def _ambiguous(shape: Shape, evidence: str = "") -> AmbiguousAxesError:
    axes = "channel_axis=0 or channel_axis=-1" if len(shape) == 3 else "channel_axis=0, 1 or -1"
    stack = ', or color="gray" if it is a stack of grey slices' if len(shape) == 3 and not evidence else ""
    stack = ", or time_axis=0 if it is a series of volumes" if len(shape) == 4 else stack
    return AmbiguousAxesError(
        f"Cannot tell which axis holds channels from an image of shape {shape}{evidence}: pass {axes}{stack}."
    )
