"""The BSDS training photos, and the ways in which any image is varied."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from scipy import ndimage
from skimage import color, data

from jupyseg.core.window import Window
from jupyseg.image import as_image
from jupyseg.image.filters import blur
from jupyseg.image.normalisation import Normalisation, Patch


class Photo(NamedTuple):
    image: np.ndarray
    edges: np.ndarray
    truth: np.ndarray


def photos(folder: Path) -> list[Photo]:
    endings = ".jpg", ".edges.png", ".truth.png"
    paths = sorted((folder / "boundaries").glob("*.jpg"))
    return [Photo(*(np.array(PIL.Image.open(path.with_suffix(ending))) for ending in endings)) for path in paths]


def swatches(found: list[Photo]) -> list[np.ndarray]:
    """Squares of texture that nobody drew a boundary in."""
    squares = [picture().astype(np.float32) for picture in (data.brick, data.grass, data.gravel)] * 4
    for photo in found:
        gray = color.rgb2gray(photo.image).astype(np.float32)
        detail = gray - ndimage.gaussian_filter(gray, 8)
        size = ndimage.uniform_filter(np.abs(detail), 24)
        score = ndimage.minimum_filter(np.where(photo.edges > 0, 0, size), 72, mode="constant")
        y, x = np.unravel_index(score.argmax(), score.shape)
        if score.max() > 0.015:
            squares.append(detail[y - 36 : y + 36, x - 36 : x + 36])
    return squares


def varied(rng: np.random.Generator, image: np.ndarray, *maps: np.ndarray, scale: float) -> list[np.ndarray]:
    """`image` under another camera, and it and its label `maps` cropped, mirrored and resized."""
    rows, cols = image.shape[:2]
    top, left, bottom, right = (rng.uniform(0, 0.1, 4) * (rng.random(4) < 0.5) * [rows, cols, rows, cols]).astype(int)
    box = left, top, cols - right, rows - bottom
    size = round((box[2] - left) * scale * rng.uniform(0.9, 1.1)), round((box[3] - top) * scale)
    out = [np.array(PIL.Image.fromarray(image).resize(size, PIL.Image.BICUBIC, box), np.float32) / 255]
    out += [np.array(PIL.Image.fromarray(labels).resize(size, PIL.Image.NEAREST, box)) for labels in maps]
    pixels = out[0] ** np.float32(np.exp(rng.normal(0, 0.2)))
    if pixels.ndim == 3:
        gray = pixels.mean(axis=2, keepdims=True)
        shuffled = pixels[..., rng.permutation(3)] if rng.random() < 0.3 else pixels
        pixels = gray[..., 0] if rng.random() < 0.15 else gray + (shuffled - gray) * np.float32(rng.uniform(0.6, 1.3))
    if rng.random() < 0.15:
        pixels = np.moveaxis(blur(np.moveaxis(np.atleast_3d(pixels), 2, 0), 1.2), 0, 2).reshape(pixels.shape)
    if rng.random() < 0.15:
        pixels = pixels + np.float32(rng.uniform(0, 0.05)) * rng.standard_normal(pixels.shape, np.float32)
    out[0] = pixels
    if rng.random() < 0.5:
        out = [array[:, ::-1] for array in out]
    return [array.swapaxes(0, 1) for array in out] if rng.random() < 0.3 else out


def patch_of(pixels: np.ndarray) -> Patch:
    image = as_image(pixels)
    return Normalisation.fit(image).patch(image, Window.whole(image.extent))
