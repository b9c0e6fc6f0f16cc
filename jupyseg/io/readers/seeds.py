"""Seeds from a file, a picture or an array."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...backend.arrays import to_host
from ...core.classes import LabelClass, default_color
from ...image import Image
from ...image.adapters import as_image, from_pil, is_instance, layout_hints
from ...image.origins import origins
from .annotations import as_annotations, is_outlines
from .annotations.drawing import draw
from .images import read_file
from .request import Request


def open_seeds(source: Any, image: Image | None = None, *, alone: bool = True) -> Any:
    """The seeds in a file or picture, with no data as unmarked. A plain array is passed through.

    Given the `image` that they are to mark, a file is refused if it lies elsewhere or is a mask of one value.
    Unless they are the only seeds (`alone`), one class is enough, and only a black and white mask is refused.
    """
    if is_outlines(source):
        raise ValueError("Outlines can be the seeds of jupyseg.segment. Here, seeds are an array or an image file.")
    if not (isinstance(source, str | os.PathLike | Image) or is_instance(source, "PIL.Image", "Image")):
        return source.filled(0) if isinstance(source, np.ma.MaskedArray) else source
    marked = marked_image(source)
    seeds = values_on(marked, image)
    if image is not None and marked.inputs:
        refuse_mask(seeds, marked.name or "The picture", alone)
    return seeds


def marked_image(source: Any) -> Image:
    """A path, a Pillow image or an `Image` that holds class values, with a palette's indices as its values."""
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source), Request(layout_hints(color="gray"), by_index=True), {})
    if isinstance(source, Image):
        return source
    files = origins(source)
    return replace(from_pil(source, by_index=True), files=files)


def values_on(marked: Image, image: Image | None) -> np.ndarray:
    """The class values of a `marked_image`, on the grid of the `image` that they are for."""
    if marked.time is None:
        return np.stack([values_on(marked.at(time), image and image.at(0)) for time in range(marked.time_points)])
    if marked.color == "channels" and marked.read_axes == "cyx":
        marked = as_image(marked, color="gray")
    if marked.color == "channels":
        raise ValueError(f"Seeds are one class value a pixel, but {marked!r} has {marked.channels} channels.")
    name = marked.name or "The picture"
    values, valid = marked.read()
    if valid is not None:
        values = np.where(valid, values, values.dtype.type(0))
    seeds = values[0] if marked.channels == 1 else _values_of_colors(values, name)
    if image is not None and marked.scan and image.scan and not image.is_time:
        if (laid := marked.scan.laid_on(image.scan, image.extent, seeds)) is None:
            raise ValueError(
                f"{name} lies elsewhere in the scanner than {image.name or 'the image'}, or on another grid. "
                "Resample it onto the scan, or save it with the scan's affine."
            )
        return laid.reshape(image.pixel_shape)
    if image is not None:
        check_place(marked, image)
    return seeds.reshape(marked.pixel_shape)


def check_place(marked: Image, image: Image) -> None:
    """Refuse a file that lies elsewhere on the map than the image."""
    if marked.geo and image.geo and not marked.geo.matches(image.geo, *marked.extent[1:]):
        raise ValueError(
            f"{marked.name or 'The picture'} is georeferenced elsewhere than {image.name or 'the image'}, or on "
            "another grid. Warp it onto the image's grid first (rio warp --like)."
        )


def open_truth(source: Any, image: Image, classes: Sequence[LabelClass], counted: Sequence[LabelClass]) -> np.ndarray:
    """True labels for `image`, from anything that can hold seeds."""
    if is_outlines(source):
        return draw(as_annotations(source), image, classes, counted).seeds
    truth = open_seeds(source, image, alone=False)
    if getattr(truth, "dtype", None) == np.bool_:
        raise ValueError("The truth is a mask, and its 0 would not be scored. Pass np.where(mask, 2, 1), or the like.")
    truth = check_seeds(truth, image.pixel_shape, "true labels")
    present = np.zeros(256, bool)
    present[truth] = True
    names = {entry.value: entry.name for entry in classes}
    if unknown := [value for value in np.flatnonzero(present).tolist() if value and value not in names]:
        raise ValueError(f"The truth holds {unknown[:8]}, but the classes are {names}. Set what is not scored to 0.")
    return truth


def check_seeds(seeds: Any, pixel_shape: tuple[int, ...], noun: str = "seeds") -> np.ndarray:
    """`seeds` as uint8, which may be the caller's own array: never write to it."""
    array = to_host(seeds.filled(0) if isinstance(seeds, np.ma.MaskedArray) else seeds)
    if array.dtype.kind not in "biuf":
        what = f"an array of {array.dtype}" if array.ndim else type(seeds).__name__
        raise TypeError(
            f"{noun.capitalize()} are an array of whole numbers (0 unmarked, 1, 2, ... for classes), not {what}."
        )
    if array.shape != tuple(pixel_shape):
        advice = f"Start from np.zeros({tuple(pixel_shape)}, np.uint8) and write each class's number where it is."
        if array.shape[::-1] == tuple(pixel_shape):
            advice = f"They look transposed: pass {noun.split()[-1]}.T."
        raise ValueError(f"The {noun} have shape {array.shape}, but the image's pixels {tuple(pixel_shape)}. {advice}")
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "f" and (fractions := array[~(np.floor(array) == array)]).size:
        raise ValueError(
            f"{noun.capitalize()} are whole numbers, but these hold {fractions[0]}. Use 0 for unmarked pixels."
        )
    if (low := array.min()) < 0 or (high := array.max()) > 255:
        raise ValueError(
            f"{noun.capitalize()} run from 0 (unmarked) to 255, but these hold {low if low < 0 else high}. "
            "Renumber the classes."
        )
    return array.astype(np.uint8)


def refuse_mask(seeds: np.ndarray, name: str, alone: bool) -> None:
    """Raise for seeds of one value, if they are `alone` or that is what a binary mask holds."""
    value = seeds.max()
    if value and (alone or seeds.dtype == bool or value == 255) and not ((seeds != 0) & (seeds != value)).any():
        raise ValueError(
            f"{name} marks one class only ({int(value)}), since 0 means unmarked, so every pixel would get that class. "
            "If it is a mask to start from, pass it as initial= (--initial on the command line)."
        )


def _values_of_colors(rgb: np.ndarray, name: str) -> np.ndarray:
    """Seeds that an editor turned from jupyseg's palette into RGB. No other colour names a class value."""
    palette = np.array([0] + [int(default_color(value)[1:], 16) for value in range(1, 256)])
    order = np.argsort(palette, kind="stable")
    if rgb.dtype == np.uint8:
        red, green, blue = rgb[:3].astype(np.uint32)
        packed = red << 16 | green << 8 | blue
        seeds = order[np.searchsorted(palette[order], packed).clip(max=255)]
        if (palette[seeds] == packed).all():
            return seeds.astype(np.uint8)
    raise ValueError(
        f"{name} is in RGB colour, which does not say which class each stroke is. Save seeds as a palette "
        "(indexed) or grey image, with 0 for unmarked pixels and 1, 2, … for the classes."
    )
