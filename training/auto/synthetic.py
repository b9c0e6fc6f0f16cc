"""Generated images with exact truth: texture mosaics, and fields of cells, grains and fibres."""

import numpy as np
from scipy import ndimage, spatial
from skimage import draw, transform

from jupyseg.image.filters import blur

Rng = np.random.Generator


def noise(rng: Rng, shape: tuple[int, int], sigma: float) -> np.ndarray:
    """Smooth noise with unit variance."""
    shrink = max(1, int(sigma / 1.5))
    field = rng.standard_normal((1, shape[0] // shrink + 2, shape[1] // shrink + 2), np.float32)
    field = blur(field, round(sigma / shrink, 1))[0]
    if shrink > 1:
        field = blur(field.repeat(shrink, 0).repeat(shrink, 1)[None], shrink / 2)[0]
    field = field[: shape[0], : shape[1]]
    return (field - field.mean()) / field.std()


def voronoi(rng: Rng, shape: tuple[int, int], count: int, wobble: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's cell, and about twice its distance to the cell's wall."""
    small = (shape[0] // 2 + 1, shape[1] // 2 + 1)
    size = np.sqrt(small[0] * small[1] / count)
    points = np.stack(
        [at + wobble * size * noise(rng, small, size * rng.uniform(0.1, 0.4)) for at in np.indices(small)], -1
    )
    distances, cells = spatial.KDTree(rng.uniform(0, small, (count, 2))).query(points, 2)
    grown = [
        plane.repeat(2, 0).repeat(2, 1)[: shape[0], : shape[1]] for plane in (cells[..., 0], np.diff(distances)[..., 0])
    ]
    return grown[0], blur(2 * grown[1].astype(np.float32)[None], 1)[0]


def texture(rng: Rng, shape: tuple[int, int], swatches: list[np.ndarray]) -> np.ndarray:
    """A stationary texture with unit variance: a swatch of a photo, mirrored, or shaped noise."""
    if rng.random() < 0.45:
        swatch = swatches[rng.integers(len(swatches))]
        turn = transform.SimilarityTransform(scale=rng.uniform(0.6, 1.2), rotation=rng.uniform(0, 6.3))
        field = transform.warp(swatch, turn, output_shape=shape, mode="reflect")
    else:
        down, across = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])
        spectrum = rng.uniform(0.1, 1) * (np.hypot(down, across) + 0.03) ** -rng.uniform(0.3, 1.6)
        angle = rng.uniform(0, np.pi)
        for _ in range(rng.integers(3)):
            frequency, width = np.exp(rng.uniform([-3.2, -6], [-1, -3]))
            for sign in (1, -1):
                offset = np.hypot(down - sign * frequency * np.sin(angle), across - sign * frequency * np.cos(angle))
                spectrum = spectrum + spectrum.std() * 0.15 / width * np.exp(-((offset / width) ** 2))
            angle += np.pi / 2
        field = np.fft.irfft2(spectrum * np.exp(2j * np.pi * rng.random(spectrum.shape)), shape)
        field /= field.std()
        field = [field, np.abs(field), np.tanh(3 * field), np.exp(0.6 * field), -np.exp(0.6 * field)][rng.integers(5)]
    return ((field - field.mean()) / (field.std() + 1e-6)).astype(np.float32)


def mosaic(rng: Rng, swatches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Two to six regions that differ in texture, and often in nothing else."""
    shape = (int(rng.integers(360, 520)), int(rng.integers(360, 520)))
    cells = voronoi(rng, shape, int(rng.integers(2, 7)), rng.uniform(0, 0.1))[0]
    image = np.zeros((*shape, 3), np.float32)
    tint = rng.choice([0, 0, 0.02, 0.08]) * np.array([1, 1, 1])
    light, grey = rng.choice([0, 0, 0.02, 0.08]), rng.uniform(0.3, 0.7)
    for number in np.unique(cells):
        own = cells == number
        shade = grey + light * rng.normal() + rng.uniform(0.05, 0.12) * texture(rng, shape, swatches)[own]
        image[own] = shade[:, None] + tint * rng.normal(size=3)
    return photographed(rng, image, 0.3), _numbered(cells)


def shapes(rng: Rng, swatches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A few regions of flat colour: cells that fill the image, and at times one shape on top of them."""
    side = int(rng.choice([32, 48, 64, 96, 128, 200, 400]))
    shape = (side, int(side * rng.uniform(0.7, 1.4)))
    count = int(rng.choice([1, 1, 2, 2, 3, 4, 6]))
    regions = voronoi(rng, shape, count, rng.choice([0, 0.1]))[0] if count > 1 else np.zeros(shape, int)
    if count == 1 or rng.random() < 0.3:
        down, across = (abs(at / n - rng.uniform(0.3, 0.7)) for at, n in zip(np.indices(shape), shape, strict=True))
        regions[(np.hypot if rng.random() < 0.6 else np.maximum)(down, across) < rng.uniform(0.08, 0.35)] = count
    colors = rng.permutation(np.linspace(0.2, 0.8, count + 1))[:, None] + rng.choice([0, 0.2]) * rng.normal(
        size=(count + 1, 3)
    )
    return photographed(rng, colors[regions].astype(np.float32), 1.2), _numbered(regions)


def field(rng: Rng, swatches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Many instances of one or two kinds of thing (labels 2 and 3) on a background (1)."""
    side = int(rng.choice([96, 128, 200, 256, 256, 400, 512, 512, 600]))
    shape = (side, int(side * rng.uniform(0.75, 1)))
    truth = np.ones(shape, np.uint8)
    for value in range(2, 3 + (rng.random() < 0.3)):
        truth[instances(rng, shape) & (truth == 1)] = value
    colored, image = rng.random() < 0.4, np.zeros((*shape, 3), np.float32)
    contrast = rng.uniform(0.15, 0.5)
    shades = 0.5 + contrast * (rng.permutation(truth.max()) - (truth.max() - 1) / 2) * rng.choice([1, 1, 1, 1, 0.3])
    roughness = rng.choice([0, 0.1, 0.25, 0.45])
    for value, shade in enumerate(shades, 1):
        own = truth == value
        rough = roughness * contrast * rng.uniform(0.3, 1) * texture(rng, shape, swatches)[own] if roughness else 0
        vary = contrast * rng.uniform(0, 0.15) * noise(rng, shape, rng.uniform(4, 30))[own]
        image[own] = (shade + rough + vary)[:, None] + colored * 0.08 * rng.normal(size=3)
    if rng.random() < 0.2:  # a bright rim, as etching or phase contrast gives
        image += (
            rng.normal(0, 0.8) * ndimage.gaussian_gradient_magnitude((truth > 1).astype(np.float32), 1.5)[..., None]
        )
    return photographed(rng, image, contrast * 3), truth


def specks(rng: Rng, swatches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Spots or cracks (label 2) that are about as fine as the network's cells, or finer."""
    side = int(rng.choice([100, 200, 300, 500, 500, 700, 1000]))
    truth = np.ones((side, int(side * rng.uniform(0.7, 1))), np.uint8)
    if rng.random() < 0.4:
        for _ in range(rng.integers(3, 25)):
            y, x = rng.integers(truth.shape, size=(3, 2)).T
            truth[draw.bezier_curve(y[0], x[0], y[1], x[1], y[2], x[2], rng.uniform(0.1, 1), truth.shape)] = 2
        truth = ndimage.maximum_filter(truth, rng.integers(1, 5))
    else:
        radius = rng.uniform(1.2, 3 + side / 120)
        pitch = min(side / 4, radius * rng.uniform(4, 16))
        lattice = np.stack(np.mgrid[pitch / 2 : truth.shape[0] : pitch, pitch / 2 : truth.shape[1] : pitch], -1)
        for centre in (lattice + rng.choice([0, 0.3, 1]) * pitch * rng.normal(size=lattice.shape)).reshape(-1, 2):
            truth[draw.disk(centre, radius, shape=truth.shape)] = 2
    tint = rng.choice([-0.3, 0.3]) + rng.choice([0, 0, 0.15]) * rng.normal(size=3)
    ground = 0.5 + rng.choice([0, 0, 0.02, 0.05]) * texture(rng, truth.shape, swatches)
    return photographed(rng, (ground[..., None] + (truth[..., None] - 1) * tint).astype(np.float32), 0.5), truth


def instances(rng: Rng, shape: tuple[int, int]) -> np.ndarray:
    kind, size = rng.choice(["discs", "discs", "discs", "blobs", "walls", "fibres"]), min(shape) / 500
    if kind == "blobs":
        return noise(rng, shape, rng.uniform(3, 16) * size + 1) > rng.uniform(0, 1.6)
    if kind == "walls":
        return voronoi(rng, shape, int(rng.integers(15, 200)), rng.uniform(0, 0.12))[1] < rng.uniform(4, 14) * size + 1
    if kind == "fibres":
        sigma = rng.uniform(8, 30) * size + 2
        return np.abs(noise(rng, shape, sigma)) < rng.uniform(0.7, 2.5) / sigma
    mask = np.zeros(shape, bool)
    radius, ragged, square = np.exp(rng.uniform(1.5, 3.9)) * size + 1.5, rng.choice([0, 0.3]), rng.random() < 0.15
    for _ in range(int(np.clip(np.exp(rng.uniform(-3.5, -0.7)) * mask.size / (3 * radius**2), 4, 500))):
        centre, axes, turn = rng.uniform(0, shape), radius * np.exp(ragged * rng.normal(size=2)), rng.uniform(0, 3.2)
        box = tuple(
            slice(max(0, int(c - 2 * axes.max())), min(n, int(c + 2 * axes.max())))
            for c, n in zip(centre, shape, strict=True)
        )
        y, x = (at - c for at, c in zip(np.ogrid[box], centre, strict=True))
        along, across = (y * np.cos(turn) + x * np.sin(turn)) / axes[0], (x * np.cos(turn) - y * np.sin(turn)) / axes[1]
        mask[box] |= (np.maximum(abs(along), abs(across)) if square else np.hypot(along, across)) < 1
    return mask


def photographed(rng: Rng, image: np.ndarray, grain: float) -> np.ndarray:
    """With blur, uneven light and sensor noise."""
    planes = np.ascontiguousarray(image.transpose(2, 0, 1))
    if rng.random() < 0.6:
        planes = blur(planes, rng.choice([0.5, 0.8, 1.3]))
    planes *= 1 + rng.choice([0, 0.02, 0.05]) * noise(rng, image.shape[:2], 80)
    sensor = rng.standard_normal((1 if (image[..., 0] == image[..., 1]).all() else 3, *image.shape[:2]), np.float32)
    return (planes + grain * rng.choice([0, 0.02, 0.05, 0.1, 0.16]) * sensor).transpose(1, 2, 0).astype(np.float32)


def _numbered(regions: np.ndarray) -> np.ndarray:
    return (np.unique(regions, return_inverse=True)[1].reshape(regions.shape) + 1).astype(np.uint8)
