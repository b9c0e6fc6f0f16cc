"""From the containers that users hold pixels in to an `Image`."""

import sys
from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from ..core.registry import check_number
from .axes import Shape, checked_axis, layout
from .errors import ImageError, NotRealError
from .image import Image, in_memory
from .origins import origins
from .units import convert, unit_name

_COLORS = ("rgb", "gray", "channels")
_RGB_NAMES = (("r", "g", "b"), ("red", "green", "blue"))
_TIMES = ("t", "time", "frame", "frames")
_DIMENSIONS = {
    "y": ("y", "row", "rows", "lat", "latitude", "height", "northing"),
    "x": ("x", "col", "cols", "column", "columns", "lon", "longitude", "width", "easting"),
    "z": ("z", "slice", "slices", "depth", "plane", "pln"),
    "t": _TIMES,
    "c": ("c", "ch", "channel", "channels", "s", "rgb", "rgba", "color", "colour"),
    "bands": ("band", "bands", "wavelength", "variable"),
}


def as_image(
    source: Any,
    *,
    channel_axis: int | None = None,
    color: str | None = None,
    spacing: Any = None,
    seeds_shape: Shape | None = None,
    channels: int | None = None,
    time_axis: int | None = None,
    interval: float | None = None,
) -> Image:
    """An array of any library, a PIL image, an xarray `DataArray` or an `Image`, as an `Image`.

    Keywords beat metadata. Where neither says which axis holds channels, `seeds_shape` does, or `channels`,
    the count that a model expects. Applying the same keywords again changes nothing.
    """
    color = _checked_color(color)
    hints = layout_hints(channel_axis, color, spacing, seeds_shape, channels, time_axis)
    files = origins(source)  # first, since Pillow lets go of a file once it is loaded
    if isinstance(source, Image):
        image = source
    elif is_instance(source, "PIL.Image", "Image"):
        image = from_pil(source)
    elif is_instance(source, "xarray", "DataArray"):
        image = _from_xarray(source, hints)
    else:
        data = _checked_array(source)
        image = describe(data, layout(data.shape, **hints))
    if files:
        image = replace(image, files=files)
    image = _with_axes(_with_time(image, time_axis, interval), channel_axis, seeds_shape, channels)
    return _with_spacing(_with_color(image, color), spacing)


def layout_hints(
    channel_axis: int | None = None,
    color: str | None = None,
    spacing: Any = None,
    seeds_shape: Shape | None = None,
    channels: int | None = None,
    time_axis: int | None = None,
    interval: float | None = None,
) -> dict[str, Any]:
    """What the keywords of `as_image` say about a bare array's axes, as keywords of `layout`."""
    return {
        "channel_axis": channel_axis,
        "seeds_shape": None if seeds_shape is None else tuple(seeds_shape),
        "channels": channels,
        "stack": _checked_color(color) == "gray" or np.size(spacing) == 3,
        "time_axis": time_axis,
        "gray": _checked_color(color) == "gray",
    }


def describe(data: Any, axes: str, color: str | None = None, **known: Any) -> Image:
    """An `Image` of `data`, whose layout is known. With no `color`, three or four channels are RGB.

    An axis t is read at `time`. Without that, it holds time points of volumes or, where there is no z, frames.
    """
    data = _checked_array(data)
    if "t" in axes and "z" not in axes and known.get("time") is None:
        axes, known = axes.replace("t", "z"), known | {"is_time": True, "has_depth": False}
    time = known["time"] = known.get("time") if "t" in axes else 0
    if isinstance(data, np.ma.MaskedArray):
        if data.mask is not np.ma.nomask:
            known["mask"] = Image(data.mask, axes, time=time)
        data = data.data
    elif isinstance(getattr(data, "_meta", None), np.ma.MaskedArray):  # a Dask array of masked chunks
        mask = data.map_blocks(np.ma.getmaskarray, meta=np.empty((0,) * data.ndim, bool))
        known["mask"] = Image(mask, axes, time=time)
        data = data.map_blocks(np.ma.getdata, meta=data._meta.data)
    if 0 in data.shape:
        raise ImageError(f"The image is empty: its shape is {data.shape}.")
    image = Image(data, axes, **known)
    used = tuple(c for c in range(image.stored_channels) if c != image.alpha)
    if len(used) == 1:
        color = "gray"
    elif color is None:
        color = "rgb" if len(used) in (3, 4) else "channels"
    return replace(image, color=color, used=used).simplified()


def from_pil(picture: Any, *, by_index: bool = False) -> Image:
    """A Pillow image, with inks and (unless `by_index`) palettes as RGB."""
    if picture.mode in ("1", "I", "F") or picture.mode.startswith("I;16") or (by_index and picture.mode == "P"):
        mode = picture.mode
    else:
        mode = ("L" if picture.mode in ("L", "LA", "La") else "RGB") + "A" * picture.has_transparency_data
    data = np.asarray(picture if mode == picture.mode else picture.convert(mode))
    if mode == "1":
        data = data.view(np.uint8) != 0  # Pillow stores true as 255, which compiled code would see
    if data.ndim == 2:
        return describe(data, "yx")
    return describe(data, "yxc", alpha=data.shape[2] - 1 if mode.endswith("A") else None)


def names_are_rgb(names: tuple[str, ...]) -> bool:
    return tuple(name.lower() for name in names[:3]) in _RGB_NAMES


def _from_xarray(array: Any, hints: dict[str, Any]) -> Image:
    roles = [
        next((role for role, names in _DIMENSIONS.items() if str(dimension).lower() in names), "?")
        for dimension in array.dims
    ]
    letters = ["c" if role == "bands" else role for role in roles]
    if letters.count("?") == 1 and {"c", "t"} & set(letters) and "z" not in letters and len(letters) >= 4:
        letters[letters.index("?")] = "z"
    axes = "".join(
        "-" if length == 1 and letter not in "yx" else letter
        for letter, length in zip(letters, array.shape, strict=True)
    )
    named = axes.replace("-", "")
    if "?" in named or len(set(named)) < len(named) or not {"y", "x"} <= set(named):
        if letters.count("c") == 1 and hints["channel_axis"] is None:
            hints = {**hints, "channel_axis": letters.index("c")}
        if letters.count("t") == 1 and hints["time_axis"] is None:
            hints = {**hints, "time_axis": letters.index("t")}
        axes = layout(array.shape, **hints)
    coordinates = {axis: array.coords[d] for axis, d in zip(axes, array.dims, strict=True) if d in array.coords}

    names: tuple[str, ...] = ()
    if "c" in coordinates and coordinates["c"].dtype.kind in "OUT":
        names = tuple(map(str, coordinates["c"].values))
    color = None
    if (names or "bands" in roles) and not names_are_rgb(names):
        color = "channels"

    steps = {axis: _step(coordinates[axis]) for axis in "zyx" if axis in coordinates}
    known: dict[str, Any] = {}
    if (y := steps.get("y")) and (x := steps.get("x")):
        unit = unit_name(coordinates["x"].attrs.get("units"))
        if str(coordinates["x"].name).lower().startswith("lon") or str(unit).startswith("degree"):
            unit = "degree"
        depth = steps.get("z") if "z" in steps and str(coordinates["z"].name).lower() in ("z", "depth") else None
        if unit or (y, x) != (1, 1) or depth not in (None, 1):
            known = {"spacing": (depth or min(y, x), y, x), "unit": unit, "has_depth": bool(depth)}
    if "t" in coordinates:
        known["interval"] = _interval(coordinates["t"])
    nodata = array.attrs.get("_FillValue", array.attrs.get("nodata"))
    name = None if array.name is None else str(array.name)
    return describe(array.data, axes, color, names=names, nodata=nodata, name=name, **known)


def _step(coordinate: Any) -> float | None:
    """The distance between a coordinate's values, if they are evenly spaced numbers."""
    if coordinate.dtype.kind not in "iuf" or coordinate.size < 2:
        return None
    steps = np.diff(coordinate.values.astype(float))
    return abs(float(steps.mean())) if np.allclose(steps, steps.mean(), rtol=1e-2, atol=0) else None


def _interval(times: Any) -> float | None:
    """The seconds between a coordinate's times, if they are even and have a unit."""
    if times.dtype.kind in "mM":
        return _step((times - times[0]) / np.timedelta64(1, "s"))
    step = _step(times)
    return step and convert(step, unit_name(times.attrs.get("units")), "s")


def is_instance(source: Any, module: str, name: str) -> bool:
    # An object of a library's class exists only once the library is imported, so nothing is imported here.
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def _checked_array(source: Any) -> Any:
    if is_instance(source, "xarray", "Dataset"):
        raise TypeError("Pick one variable of the xarray Dataset, or stack them with dataset.to_dataarray().")
    if not hasattr(source, "shape") and not hasattr(source, "__array__"):
        raise TypeError(f"An image is an array, a PIL image or a path, not {type(source).__name__}.")
    sliceable = hasattr(source, "chunks") and isinstance(getattr(source, "dtype", None), np.dtype)
    if isinstance(source, np.matrix) or not (sliceable or (in_memory(source) and hasattr(source, "astype"))):
        source = np.asarray(source)
    if source.dtype.kind not in "biuf":
        advice = " Take np.abs() of it, or stack its parts as channels." if source.dtype.kind == "c" else ""
        raise NotRealError(f"An image holds real numbers, not {source.dtype}.{advice}")
    return source


def _checked_color(color: Any) -> str | None:
    if color is None:
        return None
    name = str(color).lower().replace("grey", "gray")
    if name not in _COLORS:
        raise ValueError(f'color is "rgb", "gray" or "channels", not {color!r}.')
    return name


def _with_axes(image: Image, channel_axis: Any, seeds_shape: Shape | None, channels: int | None) -> Image:
    """`image` with its slices as channels, if that is what the caller's evidence says."""
    slices = image.extent[0]
    if "t" in image.axes and "c" in image.axes:
        return image  # `channel_axis` may count the time axis too
    if channel_axis is not None:
        # The number may count the axes of the source, or those of np.asarray(image).
        stored = image.read_axes
        shown = "zyx"[-len(image.pixel_shape) :] + "c" * ("c" in stored)
        axis = checked_axis(channel_axis, image.pixel_shape + (image.stored_channels,) * ("c" in stored))
        if "c" in (stored[axis], shown[axis]):
            return image
        if shown != "zyx" or axis != 0:
            raise ValueError(f"channel_axis={channel_axis} contradicts what is known of {image!r}.")
    else:
        flat = tuple(seeds_shape) == image.extent[1:] if seeds_shape else channels == slices
        if not (flat and image.guessed and image.read_axes == "zyx"):
            return image
    axes = image.axes.replace("z", "c")
    mask = image.mask and replace(image.mask, axes=image.mask.axes.replace("z", "c"))
    used = tuple(range(slices))
    image = replace(image, has_depth=False, is_time=False, interval=None, scan=None)
    return replace(image, axes=axes, color="channels", used=used, mask=mask, names=(), colors=())


def _with_time(image: Image, time_axis: Any, interval: Any) -> Image:
    """`image` with its slices, or else its channels, as time, if the caller says so."""
    if interval is not None:
        check_number("interval", interval, 1e-18)
    known = image.is_time or "t" in image.axes
    if not known and time_axis is not None:
        stored, shown = image.read_axes, "zyx"[-len(image.pixel_shape) :] + "c" * ("c" in image.axes)
        axis = checked_axis(time_axis, image.pixel_shape + (image.stored_channels,) * ("c" in stored), "time_axis")
        if "z" in (stored[axis], shown[axis]):
            image = replace(image, is_time=True, has_depth=False, scan=None, guessed=False)
        elif stored[axis] == "c" and image.color == "channels" and image.mask is None:
            axes, changes = image.axes.replace("c", "t"), ("spacing", "unit", "has_depth", "name", "path", "files")
            image = describe(image.data, axes, **{name: getattr(image, name) for name in (*changes, "nodata", "geo")})
        else:
            raise ValueError(f"time_axis={time_axis} contradicts what is known of {image!r}.")
    elif not known and interval is not None and image.is_stack:
        raise ValueError(f"interval is for a time series, and {image!r} is not known to be one. Add time_axis=0.")
    return replace(image, interval=float(interval)) if interval and (image.is_time or image.time is None) else image


def _with_color(image: Image, color: str | None) -> Image:
    if color is None or color == image.color:
        return image
    stored = tuple(c for c in range(image.stored_channels) if c != image.alpha)
    if color == "channels":
        return replace(image, color=color, used=stored) if len(stored) > 1 else image
    if color == "rgb" and len(stored) >= 3:
        return replace(image, color=color, used=stored).simplified()
    if color == "rgb" and len(stored) == 1:
        return image
    if color == "gray" and image.color == "channels" and image.read_axes == "cyx" and image.mask is None:
        # Slices that were saved as channels, as tifffile does for ImageJ unless told otherwise.
        return replace(image, axes=image.axes.replace("c", "z"), color=color, used=(0,), names=(), colors=())
    if color == "gray" and len(stored) in (3, 4):
        as_rgb = replace(image, color="rgb", used=stored).simplified()
        if as_rgb.color == "gray" or as_rgb.lazy:
            return as_rgb.like(1, "gray")
    raise ValueError(
        f'color="{color}" does not fit an image with {len(stored)} different channels. '
        'Leave color out, or pass color="channels".'
    )


def _with_spacing(image: Image, spacing: Any) -> Image:
    if spacing is None:
        return image
    try:
        sizes = [float(size) for size in np.ravel(spacing)]
    except (TypeError, ValueError):
        sizes = []
    if not 1 <= len(sizes) <= 3 or not all(isfinite(size) and size > 0 for size in sizes):
        raise ValueError(f"spacing is a positive number, (rows, cols) or (slices, rows, cols), not {spacing!r}.")
    z, y, x = sizes * 3 if len(sizes) == 1 else [min(sizes), *sizes][-3:]
    if len(sizes) == 2 and image.spacing and image.has_depth:
        z = image.spacing[0]
    # The file's unit goes with the file's numbers; the user's may be in any other.
    same = image.spacing is not None and np.allclose(image.spacing[1:], (y, x), rtol=1e-3, atol=0)
    has_depth = image.is_stack and not image.is_time and (len(sizes) != 2 or image.has_depth)
    return replace(image, spacing=(z, y, x), unit=image.unit if same else None, has_depth=has_depth)
