"""Drawn images whose objects are known."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import ndimage, spatial

Array = np.ndarray


def discs(shape: tuple[int, int], radius: float = 9, pitch: int = 44, seed: int = 0) -> Array:
    """Numbered pairs of discs that overlap a little."""
    rng, truth = np.random.default_rng(seed), np.zeros(shape, np.int32)
    side = 2 * int(2.2 * radius) + 1
    rows, cols = np.indices((side, side)) - side // 2
    for top in range(2, shape[0] - side, pitch):
        for left in range(2, shape[1] - side, pitch):
            angle = rng.uniform(0, np.pi)
            dy, dx = 0.92 * radius * np.sin(angle), 0.92 * radius * np.cos(angle)
            one, other = np.hypot(rows - dy, cols - dx), np.hypot(rows + dy, cols + dx)
            number = 2 * (top * shape[1] + left)
            truth[top : top + side, left : left + side] = (np.minimum(one, other) <= radius) * (
                number + 1 + (other < one)
            )
    return np.unique(truth, return_inverse=True)[1].astype(np.int32)


def rods(shape: tuple[int, int], width: float, length: float, seed: int = 0) -> Array:
    """Numbered capsules that lie in bundles of two or three, side by side."""
    rng, truth, pitch = np.random.default_rng(seed), np.zeros(shape, np.int32), int(length + 2 * width)
    rows, cols = np.indices((pitch, pitch)) - pitch / 2
    for top, left in np.ndindex(shape[0] // pitch, shape[1] // pitch):
        angle, box = rng.uniform(0, np.pi), np.s_[top * pitch :, left * pitch :]
        along, across = rows * np.sin(angle) + cols * np.cos(angle), rows * np.cos(angle) - cols * np.sin(angle)
        for place in range(-1, rng.integers(1, 3)):
            beyond = (abs(along - rng.uniform(-1, 1) * width) - (length - width) / 2).clip(0)
            truth[box][:pitch, :pitch][np.hypot(beyond, across - 0.97 * place * width) < width / 2] = truth.max() + 1
    return truth


def grains(shape: tuple[int, int], width: float, seed: int = 0) -> Array:
    """Numbered grains that fill the image, and are no smaller than about half their mean width."""
    centres = np.stack(np.mgrid[width / 2 : shape[0] : width, width / 2 : shape[1] : width], -1).reshape(-1, 2)
    centres += np.random.default_rng(seed).uniform(-0.4, 0.4, centres.shape) * width
    return spatial.KDTree(centres).query(np.moveaxis(np.indices(shape), 0, -1))[1].astype(np.int32) + 1


def balls(shape: tuple[int, int, int], radius: float = 7, seed: int = 0) -> Array:
    """Numbered pairs of balls that overlap a little."""
    rng, truth, side = np.random.default_rng(seed), np.zeros(shape, np.int32), int(4.2 * radius)
    points = np.moveaxis(np.indices((side,) * 3), 0, -1) - side / 2
    for corner in np.ndindex(*(n // side for n in shape)):
        apart = (way := rng.normal(size=3)) * 0.92 * radius / np.linalg.norm(way)
        one, other = (np.linalg.norm(points + sign * apart, axis=-1) for sign in (1, -1))
        box = tuple(slice(at * side, (at + 1) * side) for at in corner)
        truth[box] = (np.minimum(one, other) <= radius) * (truth.max() + 1 + (other < one))
    return truth


def lines(truth: Array) -> Array:
    """The pixels whose next one, down or across, has another number."""
    return (np.diff(truth, axis=0, append=truth[-1:]) != 0) | (np.diff(truth, axis=1, append=truth[:, -1:]) != 0)


def shaded(truth: Array, spread: float = 0.15, channels: int | None = None, seed: int = 0) -> Array:
    """A tone of about 1 for each object, and 0 for none."""
    tones = 1 + spread * np.random.default_rng(seed).uniform(-1, 1, (truth.max() + 1, *filter(None, [channels])))
    tones[0] = 0
    return tones[truth]


def kinds() -> Iterator[tuple[str, Array, Array, Array]]:
    """A name, an image, its seeds and its objects, for each kind of specimen. Class 2 is counted."""
    for width in (4, 7, 16, 50, 200):
        truth = discs((max(160, 6 * width), max(160, 8 * width)), width / 2, int(2.5 * width) + 3)
        image = photographed(shaded(truth), min(0.4 + width / 20, 3), 0.06)
        yield f"bright discs, {width} wide", image, dabs(truth), truth
    truth = discs((200, 240), 11, 54)
    yield "dark discs", 1 - 0.4 * photographed(shaded(truth), 1, 0.15), dabs(truth), truth
    density = shaded(truth)[..., None] * [0.7, 1.2, 0.4] + [0.05, 0.35, 0.15]
    yield "stained discs", photographed(np.exp(-density), 1, 0.04), dabs(truth), truth
    rough = np.random.default_rng(1).normal(size=truth.shape) * (truth > 0)
    yield "grey discs of another texture", photographed(0.5 + 0.3 * rough, 0.5, 0.02), dabs(truth), truth
    for width, length in ((5, 30), (12, 70), (30, 130)):
        truth = rods((4 * (length + 2 * width),) * 2, width, length)
        depth = ndimage.distance_transform_edt(~lines(truth)) + 0.5
        image = photographed(shaded(truth) * np.sqrt(np.minimum(2 * depth / width, 1)), 0.4 + width / 20, 0.06)
        yield f"rods, {width} by {length}", image, dabs(truth), truth
    for width in (12, 40, 150):
        truth = grains((max(160, 6 * width),) * 2, width)
        seeds = dabs(truth, seeds=np.zeros(truth.shape, np.uint8))
        faint = 0.05 * shaded(truth, 0.3) - 0.12 * ndimage.maximum_filter(lines(truth), 1 + width // 50)
        yield f"grains with faint lines, {width} wide", photographed(0.6 + faint, 0.6, 0.015), seeds, truth
        yield f"coloured grains, {width} wide", photographed(shaded(truth, 0.5, 3) / 2, 0.8, 0.02), seeds, truth
    truth = grains((240, 240), 30)
    truth[np.hypot(*(np.indices(truth.shape) - 130)) < 25] = 0
    yield "grey grains around a pore", photographed(shaded(truth, 0.4), 0.8, 0.02), dabs(truth), truth
    truth = grains((240, 240), 30)
    walls = ndimage.binary_dilation(lines(truth))
    gaps = ndimage.gaussian_filter(np.random.default_rng(2).normal(size=truth.shape), 2) > 0.15
    image = photographed(walls * np.where(gaps, 0.25, 1), 0.8, 0.12)
    yield "cells between broken membranes", image, dabs(truth * ~walls), truth * ~walls


def photographed(tones: Array, blur: float = 1.0, noise: float = 0.03, seed: int = 0) -> Array:
    planes = ndimage.gaussian_filter(tones.astype(np.float32), blur, axes=(0, 1))
    return planes + np.random.default_rng(seed).normal(0, noise, planes.shape).astype(np.float32)


def dabs(truth: Array, numbers: Iterable[int] = (1, 4, 7), value: int = 2, seeds: Array | None = None) -> Array:
    """Seeds with the middles of some objects as `value`, and some background as 1."""
    if seeds is None:
        seeds = np.zeros(truth.shape, np.uint8)
        corner = truth[..., :300, :300]
        depth = ndimage.distance_transform_edt(corner == 0)
        seeds[..., :300, :300][(depth >= min(3, 0.6 * depth.max())) & (np.indices(corner.shape)[-2] % 16 < 2)] = 1
    boxes = ndimage.find_objects(truth)
    for number in numbers:
        depth = ndimage.distance_transform_edt(np.pad(truth[boxes[number - 1]] == number, 1))[
            (slice(1, -1),) * truth.ndim
        ]
        seeds[boxes[number - 1]][depth >= 0.5 * depth.max()] = value
    return seeds


def f1(found: Array, truth: Array) -> float:
    """Of objects, a match being an IoU above 0.5."""
    pairs, both = np.unique(found.astype(np.int64) << 32 | truth, return_counts=True)
    one, other = pairs >> 32, pairs & 0xFFFFFFFF
    sizes = [np.bincount(own.ravel()) for own in (found, truth)]
    matches = (one > 0) & (other > 0) & (3 * both > sizes[0][one] + sizes[1][other])
    return 2 * matches.sum() / sum(np.count_nonzero(own[1:]) for own in sizes)
