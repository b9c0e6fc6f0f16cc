"""Generated fields of several phases, as in rocks, metals, tissue and pavements, with exact truth."""

from itertools import pairwise

import numpy as np
from scipy import ndimage
from skimage import draw, filters
from synthetic import Rng, instances, noise, photographed, texture, voronoi


def phases(rng: Rng, swatches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Two to four classes. They may share a shade, vary between instances, and have look-alikes in the background."""
    shape = _shape(rng)
    truth = np.ones(shape, np.uint8)
    for value in range(2, rng.choice([3, 3, 4, 4, 5])):
        truth[_structure(rng, shape) & ((truth == 1) | (rng.random() < 0.3))] = value
    count = int(truth.max())
    steps = np.cumsum(rng.uniform(0.35, 1, count))
    shades = rng.permutation(0.15 + 0.7 * (steps - steps[0]) / max(steps[-1] - steps[0], 1e-3))
    gap = 0.7 / max(count - 1, 1)
    if count > 2 and rng.random() < 0.25:  # only shape and size tell these two apart
        shades[-1] = shades[rng.integers(count - 1)] + rng.normal(0, 0.05)
    if count > 2 and rng.random() < 0.15:  # the air around a core
        rows, cols = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
        truth[np.hypot(rows, cols) > rng.uniform(0.8, 1.1)] = shades.argmin() + 1
    roughness = rng.choice([0, 0.06, 0.12, 0.2, 0.3])
    image, stained = np.zeros((*shape, 3), np.float32), rng.random() < 0.35
    for value, shade in enumerate(shades, 1):
        own = truth == value
        parts, number = ndimage.label(own)
        gray = shade + gap * rng.choice([0, 0.05, 0.15]) * rng.normal(size=number + 1)[parts[own]]
        gray += gap * rng.uniform(0, 0.15) * noise(rng, shape, rng.uniform(4, 60))[own]
        if roughness:
            gray += gap * roughness * rng.uniform(0.3, 1.3) * texture(rng, shape, swatches)[own]
        image[own] = gray[:, None] + stained * 0.07 * rng.normal(size=3)
    if rng.random() < 0.35:  # things that are no class of their own
        host, other = rng.choice(count, 2, replace=False) if count > 1 else (0, 0)
        others = _structure(rng, shape) & (truth == host + 1)
        if 4 * others.sum() < (truth == host + 1).sum():
            image[others] += (shades[other] - shades[host]) * rng.uniform(-0.5, 0.7)
    if rng.random() < 0.2:  # a rim on one side, as etching gives
        own = truth == rng.integers(count) + 1
        image += (rng.normal(0, 0.5) * ndimage.gaussian_filter(~own * np.float32(1), rng.uniform(1, 4)) * own)[
            ..., None
        ]
    image = ndimage.gaussian_filter(image, (*[rng.choice([0, 0.7, 1.2, 2])] * 2, 0))
    return photographed(rng, image, gap * 1.3), truth


def meshes(rng: Rng, swatches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Membranes, cracks or fibres on rough ground. They are plainest at their knots, which is where people paint."""
    shape = _shape(rng)
    kind = rng.choice(["walls", "cracks", "fibres"], p=[0.5, 0.35, 0.15])
    lines = _structure(rng, shape, kind)
    knots = np.zeros(shape, bool)
    knots.flat[rng.choice(np.flatnonzero(lines), rng.integers(1, 3 + 7 * (kind == "walls")))] = True
    size = rng.uniform(3, 10 + 14 * (kind == "walls")) * np.exp(0.35 * noise(rng, shape, 7))
    inside = lines | (ndimage.distance_transform_edt(~knots) < size)
    thickness = ndimage.gaussian_filter(inside * np.float32(1), rng.uniform(1, 4)) ** rng.uniform(0, 1)
    depth = inside * thickness * np.exp(rng.uniform(0, 0.35) * noise(rng, shape, rng.uniform(5, 40)))
    for _ in range(rng.integers(3)):  # granules and organelles, which are no part of it
        clutter = _structure(rng, shape, rng.choice(["specks", "specks", "pores", "instances"]))
        clutter &= noise(rng, shape, 30) > rng.uniform(-1, 1.5)
        depth = np.maximum(depth, clutter * rng.uniform(0.1, 0.6) * (1 + 0.3 * noise(rng, shape, 2)))
    gray = ndimage.gaussian_filter(depth, rng.uniform(0.5, 1.6)) + rng.uniform(0.02, 0.16) * texture(
        rng, shape, swatches
    )
    gray += rng.uniform(0, 0.12) * noise(rng, shape, rng.uniform(15, 90))
    tint = rng.choice([-0.45, -0.45, 0.45]) * (1 + (rng.random() < 0.3) * 0.2 * rng.normal(size=3))
    inside = ndimage.binary_dilation(inside) if rng.random() < 0.4 else inside
    return photographed(rng, (0.5 + (gray[..., None] - 0.4) * tint).astype(np.float32), 0.4), np.uint8(1) + inside


def reliefs(rng: Rng, swatches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Pits or bumps of one or two sizes, whose rims show more than their shade, as after etching."""
    shape = _shape(rng)
    large = _structure(rng, shape, rng.choice(["grains", "instances", "pores"]))
    small = _structure(rng, shape, "specks") & ~ndimage.binary_dilation(large, iterations=4) & (rng.random() < 0.5)
    sunk = np.float32(1) * (large | small)
    rim = ndimage.gaussian_filter(sunk, rng.uniform(1, 6)) - ndimage.gaussian_filter(sunk, rng.uniform(0.7, 1.5))
    slopes = np.gradient(ndimage.gaussian_filter(sunk, rng.uniform(1, 3)))
    gray = rng.uniform(0.3, 1.2) * rim - rng.uniform(0.02, 0.25) * sunk + rng.normal(0, 0.3) * slopes[rng.integers(2)]
    gray += rng.uniform(0, 0.05) * noise(rng, shape, rng.uniform(3, 40)) * np.where(large, 1, rng.uniform(0, 1))
    gray = 0.5 + rng.choice([-0.8, 0.8]) * gray + rng.uniform(0, 0.02) * texture(rng, shape, swatches)
    image = np.repeat(gray[..., None], 3, axis=2).astype(np.float32)
    return photographed(rng, image, 0.25), (1 + large + 2 * small).astype(np.uint8)


def layers(rng: Rng, swatches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A cross-section of porous layers. One or two are classes, and the rest is one more, however unlike its parts."""
    shape, angle, count = _shape(rng), rng.choice([0, 0, np.pi / 2, rng.uniform(0, np.pi)]), rng.integers(3, 6)
    rows, cols = np.indices(shape)
    across, numbers = rows * np.cos(angle) + cols * np.sin(angle), np.zeros(shape, int)
    widths = np.exp(rng.uniform(0, 1.6, count))
    for level in np.quantile(across, np.cumsum(widths)[:-1] / widths.sum()):
        numbers += across + rng.uniform(1, 9) * noise(rng, shape, rng.uniform(8, 50)) > level
    image, stained = np.zeros((*shape, 3), np.float32), rng.random() < 0.3
    for number, shade in enumerate(rng.permutation(np.linspace(0.15, 0.85, 9))[:count]):
        gray = shade + rng.choice([0.004, 0.015, 0.04]) * texture(rng, shape, swatches)
        if rng.random() < 0.6:
            pores = _structure(rng, shape, rng.choice(["pores", "specks", "cracks"]))
            gray[pores & (pores.mean() < 0.3)] = rng.uniform(0.05, 0.6)
        image[numbers == number] = gray[numbers == number, None] + stained * 0.05 * rng.normal(size=3)
    values = np.ones(count, np.uint8)
    chosen = rng.permutation(np.arange(1, count - 1))[: rng.choice([1, 1, 2])]
    values[chosen] = np.arange(2, 2 + len(chosen))
    truth = values[numbers]
    if rng.random() < 0.4:  # flaws count only in the layer that is studied
        flaws = _structure(rng, shape, rng.choice(["cracks", "specks"])) & (truth == 2)
        image[flaws] *= rng.uniform(0.3, 0.8)
        truth[flaws] = truth.max() + 1
    return photographed(rng, image, 0.15), truth


def thresholded(rng: Rng, image: np.ndarray) -> np.ndarray:
    """The truth of a real micrograph in which two to four ranges of brightness are the classes."""
    gray = ndimage.gaussian_filter(np.atleast_3d(image).mean(axis=2), rng.uniform(0.8, 2))
    return 1 + np.digitize(gray, filters.threshold_multiotsu(gray, rng.integers(2, 5), nbins=48)).astype(np.uint8)


def _shape(rng: Rng) -> tuple[int, int]:
    side = int(rng.choice([200, 320, 450, 512, 512, 600, 900], p=[0.1, 0.2, 0.25, 0.15, 0.15, 0.1, 0.05]))
    return side, int(side * rng.uniform(0.7, 1))


def _structure(rng: Rng, shape: tuple[int, int], kind: str | None = None) -> np.ndarray:
    kind = kind or rng.choice(
        ["instances", "pores", "grains", "cracks", "walls", "specks"], p=[0.25, 0.25, 0.12, 0.14, 0.12, 0.12]
    )
    if kind == "pores":  # of many sizes
        sigma = np.exp(rng.uniform(0.7, 2.3))
        field = (
            noise(rng, shape, sigma) + rng.uniform(0, 1.2) * noise(rng, shape, 3 * sigma) + 0.3 * noise(rng, shape, 1.5)
        )
        return field > field.std() * rng.uniform(-0.2, 2.2)
    if kind in ("grains", "walls"):
        cells, depth = voronoi(rng, shape, int(np.prod(shape) / np.exp(rng.uniform(6, 9))) + 4, rng.uniform(0, 0.15))
        width = rng.uniform(2, 7) * np.exp(0.4 * noise(rng, shape, 12))
        return (
            depth < width
            if kind == "walls"
            else (rng.random(cells.max() + 1) < rng.uniform(0.05, 0.8))[cells] & (depth > width)
        )
    if kind == "fibres":
        sigma = rng.uniform(10, 40)
        return np.abs(noise(rng, shape, sigma)) < rng.uniform(0.7, 2.2) / sigma
    lines = np.zeros(shape, bool)
    if kind == "specks":
        lines[tuple(rng.integers(shape, size=(int(np.prod(shape) / np.exp(rng.uniform(6, 9.5))) + 3, 2)).T)] = True
        return ndimage.distance_transform_edt(~lines) < rng.uniform(1.5, 7) * np.exp(0.25 * noise(rng, shape, 6))
    if kind == "cracks":
        for _ in range(rng.integers(1, 8)):
            angles = rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.12, 90)) + rng.normal(0, 0.5, 90)
            path = rng.uniform(0, shape) + 6 * np.cumsum(np.stack([np.sin(angles), np.cos(angles)], 1), 0)
            corners = np.clip(path, 0, np.subtract(shape, 1)).astype(int)[: rng.integers(15, 90)]
            for here, there in pairwise(corners):
                lines[draw.line(*here, *there)] = True
        return ndimage.distance_transform_edt(~lines) < rng.uniform(1, 3.5) * np.exp(0.3 * noise(rng, shape, 10))
    return instances(rng, shape)
