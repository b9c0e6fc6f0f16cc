"""Generated images of objects that touch, with exact instances: cells, rods and particles, grains, and tissue."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, spatial
from skimage.measure import label
from skimage.segmentation import find_boundaries
from synthetic import Rng, noise, texture

Shape = tuple[int, int]


class Crowd(NamedTuple):
    image: np.ndarray
    instances: np.ndarray
    others: np.ndarray | None = None
    """Things that look like objects and are none. A user paints one or two of them as background."""


def between(rng: Rng, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def depths(instances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance to its object's outline, and the largest in its object. The image's edge is no outline."""
    rims = find_boundaries(instances, mode="thick")
    depth = (ndimage.distance_transform_edt(~rims) + 0.5 if rims.any() else np.full(rims.shape, 99.0)) * (instances > 0)
    deepest = np.full(instances.max() + 1, 0.5)
    np.maximum.at(deepest, instances.ravel(), depth.ravel())
    return depth.astype(np.float32), deepest[instances].astype(np.float32)


def _outline(rng: Rng, kind: str, radius: float, length: float, ragged: float, turn: float) -> np.ndarray:
    """A square array that is below 1 inside one object, and falls towards its middle."""
    half = int(radius * length * (1.15 + 2 * ragged)) + 2
    y, x = np.ogrid[-half : half + 1, -half : half + 1]
    y, x = y + rng.uniform(-0.5, 0.5), x + rng.uniform(-0.5, 0.5)
    along, across = (y * np.cos(turn) + x * np.sin(turn)) / radius, (x * np.cos(turn) - y * np.sin(turn)) / radius
    across = across + rng.normal(0, 2.5 * ragged) * (along**2 / length - length / 3) / 2
    if kind == "rod":
        return np.hypot(np.maximum(abs(along) - length + 1, 0), across)
    along = along / length
    if kind == "polygon":
        count = rng.integers(4, 8)
        angles = (np.arange(count) + rng.choice([0, 0.2]) * rng.normal(size=count)) * 2 * np.pi / count
        return np.max([(along * np.cos(a) + across * np.sin(a)) * rng.uniform(1, 1.25) for a in angles], axis=0)
    angle = np.arctan2(across, along)
    waves = sum(rng.normal(0, ragged * 1.6 / n) * np.cos(n * angle + rng.uniform(0, 6.3)) for n in (2, 3, 4, 5, 7))
    return np.hypot(along, across) / np.maximum(1 + waves, 0.4)


def _placed(own: np.ndarray, at: np.ndarray, half: int, shape: Shape) -> tuple[tuple[slice, ...], np.ndarray]:
    """Where an outline whose middle is `at` lies in the image, and that part of it."""
    box = tuple(slice(max(0, a - half), min(n, a + half + 1)) for a, n in zip(at, shape, strict=True))
    return box, own[tuple(slice(b.start - a + half, b.stop - a + half) for b, a in zip(box, at, strict=True))]


def _scattered(rng: Rng, shape: Shape, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Instances, and how many objects cover each pixel. They press on each other, or lie one on another."""
    kind = str(rng.choice(["oval", "rod", "polygon"], p=[0.68, 0.2, 0.12]))
    length = between(rng, 1.8, 8) if kind == "rod" else rng.choice([1, 1.15, 1.3, 1.5, 1.8, 2.8])
    ragged, spread = rng.choice([0, 0.02, 0.05, 0.08, 0.13]), rng.choice([0, 0.08, 0.15, 0.15, 0.25, 0.45])
    overlap, stacked = rng.choice([0.03, 0.08, 0.15, 0.25, 0.35]), rng.random() < 0.3
    cover, sticky, aligned = between(rng, 0.08, 1.1), rng.choice([0.2, 0.5, 0.9]), rng.random() < 0.5
    instances, level, layers = np.zeros(shape, np.int32), np.ones(shape), np.zeros(shape, np.float32)
    placed: list[tuple[np.ndarray, float, float, int]] = []
    for _ in range(int(np.clip(cover * instances.size / (0.8 * width**2 * length), 3, 500))):
        radius, turn = max(1.3, width / 2 * np.exp(spread * rng.normal())), rng.uniform(0, np.pi)
        beside = placed[rng.integers(len(placed))] if placed and rng.random() < sticky else None
        turn = beside[2] + rng.normal(0, 0.15) if beside and aligned and length > 1.6 else turn
        own = _outline(rng, kind, radius, 1 + (length - 1) * rng.uniform(0.4, 1.5), ragged, turn)
        half, heading, wanted = len(own) // 2, rng.uniform(0, 6.3), overlap * rng.uniform(0.2, 1)
        for attempt in range(16):
            away = (beside[1] + radius) * (0.6 + 0.06 * attempt * length**0.7) if beside else 0
            centre = (
                beside[0] + away * np.array([np.sin(heading), np.cos(heading)]) if beside else rng.uniform(0, shape)
            )
            at = centre.astype(int)
            if (at < 0).any() or (at >= shape).any():
                break
            box, part = _placed(own, at, half, shape)
            under = instances[box][part < 1]
            hidden = np.bincount(under, minlength=1)[1:]
            if hidden.sum() <= wanted * len(under) and all(
                hidden[n] < 0.35 * placed[n][3] for n in hidden.nonzero()[0]
            ):
                taken = part < (1 if stacked else level[box])
                placed.append((centre, radius, turn, len(under)))
                instances[box][taken], level[box][taken] = len(placed), part[taken]
                layers[box] += part < 1
                break
    return instances, layers


def _spots(rng: Rng, shape: Shape, radius: float, count: float) -> np.ndarray:
    number, reach, spots = int(min(count, 500)), int(2 * radius) + 1, np.zeros(shape, np.float32)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, 1, -1)
    high, wide = np.maximum(radius * np.exp(rng.normal(0, 0.35, (2, number, 1))), 0.7)
    spot, at = np.nonzero(np.hypot(y / high, (x + rng.normal(0, 0.4, (number, 1)) * y) / wide) < 1)
    rows, cols = rng.integers(shape, size=(number, 2))[spot].T
    spots[(rows + y[0, at]) % shape[0], (cols + x[0, at]) % shape[1]] = rng.uniform(0.4, 1, number)[spot]
    return spots


def _seams(instances: np.ndarray) -> np.ndarray:
    """The pixels on either side of where two objects meet."""
    return (instances > 0) & (
        ndimage.maximum_filter(instances, 3)
        != -ndimage.maximum_filter(np.where(instances > 0, -instances, -(1 << 30)), 3)
    )


def _maybe(rng: Rng, odds: float, low: float, high: float) -> float:
    return rng.uniform(low, high) * (rng.random() < odds)


def particles(rng: Rng, shape: Shape, width: float, swatches: list[np.ndarray]) -> Crowd:
    """Nuclei, cells, bacteria, beads and crystals: glowing, stained, or seen only by their rims."""
    instances, layers = _scattered(rng, shape, width)
    count, inside, (depth, deepest) = instances.max() + 1, instances > 0, depths(instances)
    rise, plain = depth / deepest, rng.random() < 0.15  # a plain image is as flat as a drawing
    rich = float(not plain)
    body = np.exp(rich * rng.choice([0.03, 0.12, 0.25, 0.4, 0.6]) * rng.normal(size=count).clip(-2, 2))[instances]
    body *= 1 + rich * _maybe(rng, 0.5, 0.1, 0.8) * (np.sqrt(rise * (2 - rise)) - 0.8)
    body *= (
        1
        - rich
        * _maybe(rng, 0.25, 0.2, 1)
        * np.clip(2.5 * rise - rng.uniform(0.5, 1.3), 0, 1)
        * (rng.random(count) < rng.choice([0.4, 1]))[instances]
    )
    for size in (rng.uniform(0.5, 1.2), width * rng.uniform(0.06, 0.2)):
        body *= np.exp(rich * _maybe(rng, 0.65, 0.03, 0.28) * noise(rng, shape, max(0.5, size)))
    body *= 1 + rich * rng.choice([0, 0, -0.6, -0.3, 0.8]) * _spots(rng, shape, width / 9, 3 * inside.size / width**2)
    body *= 1 + rich * _maybe(rng, 0.25, 0.2, 0.9) * (layers > 1)
    seams = ndimage.gaussian_filter(_seams(instances).astype(np.float32), 0.6)
    body *= 1 - _maybe(rng, 0.15 if plain else 0.55, 0.05, 0.6) * seams * (1 + 0.4 * noise(rng, shape, width / 2)).clip(
        0, 1.6
    )
    tone = body * inside
    if not plain and rng.random() < 0.22:  # brightfield, phase contrast and relief
        soft = ndimage.gaussian_filter(np.minimum(depth, 2.5) / 2.5, 0.7)
        tone = tone * rng.choice([0.1, 0.3, 1]) + rng.choice([-1, 1]) * rng.uniform(0.3, 1) * inside * np.exp(
            -depth / rng.uniform(1, 2.2)
        )
        tone += _maybe(rng, 0.4, 0.5, 2.5) * np.gradient(soft, axis=rng.integers(2))
    glow = ndimage.gaussian_filter((body * inside).astype(np.float32), width * rng.uniform(0.12, 0.5))
    ground = rng.choice([0, 0, 0, -0.5, 0.25, 0.6]) * glow + _maybe(rng, 0.4, 0.02, 0.2) * texture(rng, shape, swatches)
    ground += _maybe(rng, 0.4, 0.02, 0.18) * noise(rng, shape, width * rng.uniform(0.3, 3))
    ground += _maybe(rng, 0.4, 0.3, 1.3) * _spots(rng, shape, width / rng.uniform(9, 16), rng.uniform(3, 40))
    tone = tone + rich * ground * np.where(inside, 0.3, 1)
    others = (rng.random(count) < _maybe(rng, 0.15, 0.15, 0.5))[instances] & inside
    if rng.random() < 0.55:
        image = rng.choice([-1, 1]) * (tone * np.where(others, rng.choice([-0.7, 0.25]), 1))[..., None]
    else:  # stains absorb
        stain, counter, third = rng.uniform(0.1, 1, (3, 3))
        wash = rng.uniform(0, 0.5) * (1 + rng.uniform(0, 0.8) * np.tanh(texture(rng, shape, swatches))) * rich
        own = np.where(others[..., None], third * [1, 0.3, 0.1], stain * [0.5, 1, 0.8])
        own = own * np.exp(rng.choice([0, 0.05, 0.2]) * rng.normal(size=(count, 3)))[instances]
        image = np.exp(-rng.uniform(0.6, 1.6) * tone[..., None].clip(-0.2) * own - wash[..., None] * counter)
    blur = between(rng, 0.3, 0.6 + width / 14)
    return Crowd(_imaged(rng, image, blur, 0.22), instances * ~others, others if others.any() else None)


def mottled(rng: Rng, shape: Shape, width: float, swatches: list[np.ndarray]) -> Crowd:
    """Objects whose texture is as strong as their brightness: clumped chromatin, or grey on grey."""
    instances = _scattered(rng, shape, width)[0]
    count, inside, depth = instances.max() + 1, instances > 0, depths(instances)[0]
    grain = (
        texture(rng, shape, swatches)
        if rng.random() < 0.25
        else noise(rng, shape, between(rng, 0.4, max(0.5, width / 9)))
    )
    if rng.random() < 0.4:
        tone = rng.choice([0, 0, 0.5]) * inside + grain * np.where(
            inside ^ (rng.random() < 0.25), 1, rng.uniform(0, 0.4)
        )
        return Crowd(_imaged(rng, tone[..., None], between(rng, 0.3, 0.6), 0.1), instances)
    body = np.exp(0.3 * rng.normal(size=count))[instances] * np.exp(
        rng.uniform(0.15, 0.45) * grain * rng.uniform(0.3, 1.3, count)[instances]
    )
    body *= 1 + rng.uniform(0, 1) * np.exp(-depth / 1.2) * rng.random(count)[instances]  # the envelope
    body *= 1 - _maybe(rng, 0.5, 0.1, 0.5) * _seams(instances)
    ground = rng.uniform(0, 0.4) * (1 + np.tanh(rng.uniform(0.3, 1.5) * texture(rng, shape, swatches))) / 2
    stain, counter = rng.uniform(0.3, 1, (2, 3))
    image = np.exp(-(body * inside)[..., None] * stain * 0.8 - (ground * ~inside)[..., None] * (stain + counter) / 2)
    return Crowd(
        _imaged(rng, image if rng.random() < 0.7 else -np.log(image[..., :1]), between(rng, 0.3, 1), 0.1), instances
    )


def sections(rng: Rng, side: int, width: float, count: int) -> list[tuple[Crowd, np.ndarray]]:
    """Planes through a hazy volume of nuclei, seen from above and from the side, each with a poor threshold of it."""
    instances, level = np.zeros((side,) * 3, np.int32), np.ones((side,) * 3, np.float32)
    centres, flat, room = np.empty((0, 3)), rng.uniform(0.55, 1), rng.uniform(0.62, 0.95)
    for centre in rng.uniform(0, side, (int(between(rng, 1, 10) * (side / width) ** 3 / flat), 3)):
        if (np.linalg.norm((centres - centre) / [flat, 1, 1], axis=1) > room * width).all():
            centres, radii = np.vstack([centres, centre]), width / 2 * np.exp(rng.normal(0, 0.13, 3)) * [flat, 1, 1]
            box = tuple(
                slice(max(0, int(c - r)), min(side, int(c + r) + 2)) for c, r in zip(centre, radii, strict=True)
            )
            own = sum(((at - c) / r) ** 2 for at, c, r in zip(np.ogrid[box], centre, radii, strict=True))
            taken = own < level[box]
            instances[box][taken], level[box][taken] = len(centres), own[taken]
    tone = np.exp(rng.uniform(0.1, 0.4) * rng.normal(size=len(centres) + 1)).astype(np.float32)[instances]
    tone *= (instances > 0) * (1 - rng.uniform(0, 0.6) * level**2)
    blur = width * rng.uniform(0.03, 0.09)
    tone = ndimage.gaussian_filter(tone, (blur * rng.uniform(1, 2.8), blur, blur))
    tone += rng.uniform(0, 1.5) * ndimage.uniform_filter(tone, int(1.5 * width))
    tone *= np.linspace(1, rng.uniform(0.5, 1), side)[:, None, None]
    smooth = ndimage.uniform_filter(tone, (rng.choice([1, 3, 5, 7]), 3, 3))
    found = smooth > np.quantile(smooth[::3, ::3, ::3], 1 - min(0.9, (instances > 0).mean() * rng.uniform(0.55, 1.25)))
    planes = []
    for axis, at in zip(rng.integers(3, size=count), rng.integers(side, size=count), strict=True):
        image = _imaged(rng, tone.take(at, axis)[..., None], 0, 0.3)
        planes.append((Crowd(image, instances.take(at, axis)), found.take(at, axis)))
    return planes


def _cells(rng: Rng, shape: Shape, width: float, wobble: float, spread: float) -> np.ndarray:
    """Cells that fill the image. With `spread`, their sizes differ widely."""
    stretch, turn = rng.choice([1, 1, 1, 1.4, 2.2]), rng.uniform(0, np.pi)
    count = int(np.clip(shape[0] * shape[1] / (1.35 * width**2 * stretch), 4, 1500))
    odds = np.exp(spread * noise(rng, shape, 1.2 * width)).ravel().astype(float)
    centres = np.transpose(np.unravel_index(rng.choice(odds.size, count, False, odds / odds.sum()), shape)) + 0.0
    centres += rng.uniform(-0.5, 0.5, centres.shape)
    frame = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * [1 / stretch, 1]
    points = np.stack(
        [at + wobble * width * noise(rng, shape, width * rng.uniform(0.3, 0.8)) for at in np.indices(shape)], -1
    )
    centres, points = centres @ frame, (points @ frame).reshape(-1, 2)
    for _ in range(rng.choice([0, 0, 1, 2])):  # Lloyd's steps even the cells out
        some = points[::7]
        nearest = spatial.KDTree(centres).query(some)[1]
        centres = np.transpose([np.bincount(nearest, at, count) + c for at, c in zip(some.T, centres.T, strict=True)])
        centres /= np.bincount(nearest, minlength=count)[:, None] + 1
    tree = spatial.KDTree(centres)
    names = np.where(
        rng.random(count) < _maybe(rng, 0.4, 0.05, 0.35), tree.query(centres, 2)[1][:, 1], np.arange(count)
    )
    return label(names[tree.query(points)[1]].reshape(shape) + 1, connectivity=1).astype(np.int32)


def grains(rng: Rng, shape: Shape, width: float, swatches: list[np.ndarray]) -> Crowd:
    """Packed grains, parted only by faint lines, or by changes of tone, colour or texture. A few are pores."""
    cells = _cells(rng, shape, width, rng.choice([0, 0, 0.04, 0.12]), rng.choice([0, 0, 0.6]))
    count, channels, (depth, deepest) = cells.max() + 1, rng.choice([1, 1, 3]), depths(cells)
    lines, tones = [(1, 0), (1, 0.15), (1, 0.5), (0.5, 1), (0, 1), (0, 1)][rng.integers(6)]
    shades = rng.uniform(-1, 1, (count, 1)) + (channels > 1) * rng.choice([0.1, 0.6]) * rng.normal(
        size=(count, channels)
    )
    thick = rng.choice([0.5, 0.6, 0.8, 1.3]) * max(1, width / 18)
    rim = np.exp(-((depth / thick) ** 2) / 2)
    if rng.random() < 0.35:  # one pixel wide
        rim = (
            (np.diff(cells, axis=0, append=cells[-1:]) != 0) | (np.diff(cells, axis=1, append=cells[:, -1:]) != 0)
        ) * 1.0
    marked = rim > 0.55
    rim = rim * (1 + _maybe(rng, 0.6, 0.1, 0.6) * noise(rng, shape, width * rng.uniform(0.1, 0.5))).clip(0)
    detail = rng.choice([-1, -1, -1, 1]) * lines * rim + _maybe(rng, 0.25, 0.1, 0.5) * depth / deepest
    detail += _maybe(rng, 0.5, 0.02, 0.15) * texture(rng, shape, swatches) * rng.uniform(0.3, 1.5, count)[cells]
    detail += _maybe(rng, 0.4, 0.02, 0.15) * noise(rng, shape, width * rng.uniform(0.15, 1.5))
    detail -= _maybe(rng, 0.4, 0.3, 1.2) * _spots(rng, shape, max(0.7, width / 14), rng.uniform(5, 150))
    if rng.random() < 0.15:  # lamellae
        turn, (y, x) = rng.uniform(0, np.pi, count)[cells], np.indices(shape)
        detail += (
            rng.uniform(0.1, 0.4)
            * np.sin((y * np.sin(turn) + x * np.cos(turn)) * rng.uniform(1.2, 2.2))
            * rng.random(count)[cells]
        )
    image = tones * shades[cells] + detail[..., None]
    style = rng.random()
    if style < 0.3 and lines == 1:  # the lines are painted as a class of their own
        cells = cells * ~marked
    elif style < 0.85:
        pores = (rng.random(count) < rng.uniform(0.02, 0.2))[cells]
        pores = pores if rng.random() < 0.5 else noise(rng, shape, width * rng.uniform(0.3, 3)) > rng.uniform(1, 2)
        image[pores] = rng.choice([-1, -1, 1]) * between(rng, 1.5, 7)
        cells = cells * ~pores
    image = _imaged(rng, image, between(rng, 0.3, 0.6 + width / 30), 0.25, contrast=1)
    return Crowd(image, cells)


def tissue(rng: Rng, shape: Shape, width: float, swatches: list[np.ndarray]) -> Crowd:
    """Cells between membranes that fade here and there, with organelles as dark as the membranes."""
    cells = _cells(rng, shape, width * 1.15, rng.choice([0.03, 0.1, 0.18, 0.25]), rng.choice([0, 0.8, 1.3, 1.8]))
    count, (depth, deepest) = cells.max() + 1, depths(cells)
    thick = max(0.6, width * rng.uniform(0.03, 0.1)) * np.exp(rng.uniform(0.05, 0.45) * noise(rng, shape, width / 2))
    wall = (depth < np.maximum(thick, 0.6)) | (deepest < 1.6)
    dark = np.exp(-((depth / np.maximum(thick, 0.6)) ** 2) / 2) * (
        1 + rng.uniform(0.05, 0.4) * noise(rng, shape, width / 4)
    ).clip(0.15)
    clutter = (
        _maybe(rng, 0.7, 0.2, 0.8) * _spots(rng, shape, max(0.7, width / 18), 600) * (rng.random(count) < 0.5)[cells]
    )
    bodies = _spots(rng, shape, width * rng.uniform(0.15, 0.3), _maybe(rng, 0.7, 0.1, 0.5) * count)
    bodies *= (deepest > 0.45 * width) & (depth > thick + 1)
    clutter += rng.uniform(0.3, 0.9) * bodies + _maybe(rng, 0.6, 0.1, 0.4) * find_boundaries(bodies > 0, mode="inner")
    tone = rng.uniform(0, 0.16) * rng.normal(size=count)[cells] - np.maximum(dark, clutter)
    tone += rng.uniform(0, 0.14) * noise(rng, shape, rng.uniform(0.5, 1.5)) + rng.uniform(0, 0.1) * noise(
        rng, shape, width
    )
    return Crowd(
        _imaged(rng, rng.choice([-1, 1]) * tone[..., None], between(rng, 0.3, 1), 0.2, contrast=1), cells * ~wall
    )


def organelles(rng: Rng, shape: Shape, width: float, swatches: list[np.ndarray]) -> Crowd:
    """Tissue with large cells among the small, crammed with vesicles and with mitochondria that have membranes too."""
    cells = _cells(rng, shape, width * 1.3, rng.choice([0.1, 0.18, 0.25]), rng.uniform(1, 2))
    count, (depth, deepest) = cells.max() + 1, depths(cells)
    thick = np.maximum(width * rng.uniform(0.04, 0.09) * np.exp(0.35 * noise(rng, shape, width / 2)), 0.6)
    dark = np.exp(-((depth / thick) ** 2) / 2) * (1 + 0.25 * noise(rng, shape, width / 3)).clip(0.3)
    crammed = (noise(rng, shape, width / 2) > rng.uniform(-1, 0.5)) * (rng.random(count) < 0.6)[cells]
    vesicles = (noise(rng, shape, max(0.5, width / rng.uniform(14, 24))) - 0.1).clip(0, 1) * crammed
    bodies = _spots(rng, shape, width * rng.uniform(0.25, 0.5), rng.uniform(0.2, 0.7) * count)
    bodies *= (deepest > 0.55 * width) & (depth > thick + rng.uniform(0.5, 2))
    inner = rng.uniform(0.45, 0.85) * (bodies > 0) * (1 + 0.2 * noise(rng, shape, 0.6))
    inner += rng.uniform(0, 0.4) * find_boundaries(bodies > 0, mode="inner")
    tone = 0.12 * rng.normal(size=count)[cells] - np.maximum.reduce([dark, rng.uniform(0.4, 0.9) * vesicles, inner])
    tone += rng.uniform(0.03, 0.12) * noise(rng, shape, 0.6) + rng.uniform(0, 0.1) * noise(rng, shape, width)
    image = _imaged(rng, tone[..., None], between(rng, 0.3, 0.8), 0.15, contrast=1)
    return Crowd(image, cells * ((depth >= thick) & (deepest >= 1.6)))


def colonies(rng: Rng, shape: Shape, width: float, swatches: list[np.ndarray]) -> Crowd:
    """Rods that lie side by side and end to end, with little between them."""
    instances, level, length = np.zeros(shape, np.int32), np.ones(shape), between(rng, 2, 7)
    for _ in range(int(between(rng, 0.15, 1.2) * instances.size / (3 * width**2 * length)) + 1):
        centre, turn = rng.uniform(0, shape), rng.uniform(0, np.pi)
        for _ in range(rng.integers(1, 7)):
            own = _outline(rng, "rod", width / 2, length * rng.uniform(0.7, 1.3), rng.choice([0, 0.02]), turn)
            at, half = centre.astype(int).clip(0, np.subtract(shape, 1)), len(own) // 2
            box, part = _placed(own, at, half, shape)
            if (instances[box][part < 1] > 0).mean() < 0.2:
                taken = part < level[box]
                instances[box][taken], level[box][taken] = instances.max() + 1, part[taken]
            along, across = (length, 0) if rng.random() < 0.2 else (rng.normal(0, length / 5), rng.uniform(0.88, 1.05))
            centre = centre + width * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) @ [
                along,
                across,
            ]
            turn += rng.normal(0, 0.04)
    body = np.exp(rng.uniform(0, 0.2) * rng.normal(size=instances.max() + 1))[instances] * (instances > 0)
    tone = body * (1 - rng.uniform(0.2, 0.9) * level ** rng.uniform(2, 5))
    tone -= _maybe(rng, 0.3, 0.2, 0.7) * ndimage.gaussian_filter(body, width / 2)  # the halo of phase contrast
    return Crowd(
        _imaged(rng, rng.choice([-1, 1]) * tone[..., None], between(rng, 0.3, 0.5 + width / 12), 0.15), instances
    )


def _imaged(rng: Rng, image: np.ndarray, blur: float, grain: float, contrast: float | None = None) -> np.ndarray:
    """Blurred and noisy, from 0 to 1; with one channel, grey."""
    image = ndimage.gaussian_filter(image.astype(np.float32), (blur, blur, 0))
    contrast = contrast or float(np.ptp(np.percentile(image, [3, 97], axis=(0, 1)), axis=0).max())
    image += contrast * between(rng, 0.04 * grain, grain) * rng.standard_normal(image.shape, np.float32)
    image = (image - image.min()) / (np.ptp(image) + 1e-6)
    return image if image.shape[2] == 3 else image[..., 0]
