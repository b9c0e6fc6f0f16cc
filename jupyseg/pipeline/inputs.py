"""A caller's images and masks, made safe to read later."""

import mmap
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..backend.arrays import Array, array_module, to_host, to_module
from ..core.extras import require
from ..image import Image
from ..image.adapters import is_instance
from ..image.image import in_memory
from ..image.origins import origins
from ..io.readers.images import open_image

_MOST_COPIED = 2 << 30  # bytes, of all the images together


def snapshots(sources: Sequence[Any]) -> list[Any]:
    """`sources`, with copies of the arrays in memory: results read their image later, and the caller may reuse it."""
    sources = [open_image(source) if is_instance(source, "PIL.Image", "Image") else source for source in sources]
    arrays = {id(source): array for source in sources if (array := _changeable(source)) is not None}
    if sum(array.nbytes for array in arrays.values()) > _MOST_COPIED:
        return sources
    copies = {key: array.copy(order="K") for key, array in arrays.items()}
    return [_over(source, copies[id(source)]) if id(source) in copies else source for source in sources]


def files_of(source: Any) -> tuple[Path, ...]:
    """The files and stores that an image, seeds or a mask come from, as far as that can be told without opening any."""
    if isinstance(source, str | os.PathLike):
        return (Path(source).expanduser().resolve(),)
    return source.inputs if isinstance(source, Image) else origins(source)


def masks_for(mask: Any, count: int) -> list[Any]:
    """The `mask` setting as one for each of `count` images, or None."""
    masks = list(mask) if isinstance(mask, list | tuple) else [mask] * count
    if len(masks) != count:
        raise ValueError(f"{count} images need one mask for all, or a list of as many; use None for no mask.")
    return masks


def masked(image: Image, mask: Any) -> Image:
    """`image` with no data outside `mask`, an array or a path over its pixels that is not 0 inside."""
    if mask is None:
        return image
    outside = np.broadcast_to(~inside_of(mask, image.pixel_shape), image.extent)
    if image.mask is not None:
        outside = outside | to_host(image.mask.read_stored()).any(axis=0)
    if hasattr(image.data, "dask"):
        return replace(image, mask=Image(require("dask.array", "dask", "A mask").from_array(outside), "zyx"))
    return replace(image, mask=Image(to_module(outside, array_module(image.data)), "zyx"))


def inside_of(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A mask as booleans, in an image's pixel `shape` or in that of one slice of it."""
    if isinstance(mask, str | os.PathLike | Image) or is_instance(mask, "PIL.Image", "Image"):
        values, valid = open_image(mask, seeds_shape=shape).read()
        inside = (values != 0).any(axis=0) & (True if valid is None else valid)
        inside = inside[0] if len(inside) == 1 else inside
    else:
        values = to_host(np.ma.filled(mask, 0) if np.ma.isMaskedArray(mask) else mask)
        if values.dtype.kind not in "biuf":
            raise TypeError(f"A mask is an array that is true inside the region, or a path, not {type(mask).__name__}.")
        inside = np.nan_to_num(values) != 0
    if inside.shape not in (shape, shape[-2:]):
        raise ValueError(f"The mask has shape {inside.shape}, but the image's pixels {shape}.")
    return inside


def _changeable(source: Any) -> Any:
    """The array in memory that holds a source's pixels, unless nobody can write to it."""
    array = source.data if isinstance(source, Image) or is_instance(source, "xarray", "DataArray") else source
    if not in_memory(array) or (isinstance(source, Image) and source.path):
        return None
    owner = array
    while isinstance(owner, np.ndarray) and owner.base is not None:
        owner = owner.base
    frozen = isinstance(owner, np.ndarray) and not owner.flags.writeable
    return None if frozen or isinstance(owner, mmap.mmap | bytes) else array


def _over(source: Any, array: Array) -> Any:
    if isinstance(source, Image):
        return replace(source, data=array)
    return source.copy(deep=False, data=array) if is_instance(source, "xarray", "DataArray") else array
