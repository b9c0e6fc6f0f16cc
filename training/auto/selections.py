"""The objects that the selecting network learns from."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import crowds
import numpy as np
import PIL.Image
import synthetic
from crowds import between
from folds import fold_of
from photos import patch_of, photos, swatches, varied
from scipy import ndimage

from jupyseg.evaluation import problems
from jupyseg.objects.selecting.boxes import Raster
from jupyseg.objects.selecting.picture import Picture

Rng = np.random.Generator
UNKNOWN = 255


class Scene(NamedTuple):
    kind: str
    fold: int
    """-1 for images that are in neither of the two suites that score clicks."""
    picture: Picture
    regions: np.ndarray
    """uint8: a number for each object, or UNKNOWN."""
    wanted: np.ndarray
    odds: np.ndarray
    """The numbers that a user might ask for, and how likely each is."""


def scene(kind: str, image: np.ndarray, regions: np.ndarray, fold: int = -1, least: int = 30) -> Iterator[Scene]:
    """The scene, if it has an object. One that runs along the image's border is more likely a background."""
    areas = np.bincount(regions.ravel(), minlength=256)
    rim = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    odds = (areas >= least) * areas**0.25 * np.exp(-12 * np.bincount(rim, minlength=256) / len(rim))
    if len(wanted := np.flatnonzero(odds[1:UNKNOWN]) + 1):
        picture = Picture.of(patch_of(image), np.array([(0, 0), regions.shape], np.float64))
        planes = Raster(picture.planes.values.round().clip(0, 255).astype(np.uint8), picture.planes.box)
        regions = np.ascontiguousarray(regions, np.uint8)
        yield Scene(kind, fold, picture._replace(planes=planes), regions, wanted, odds[wanted] / odds[wanted].sum())


def _regions(truth: np.ndarray, background: int = 0) -> np.ndarray:
    return np.where(truth == 0, UNKNOWN, np.where(truth == background, 0, truth)).astype(np.uint8)


def _numbered(instances: np.ndarray) -> np.ndarray:
    """At most 254 objects keep a number."""
    return np.where(instances < UNKNOWN, instances, 0).astype(np.uint8)


def suite_scenes(data: Path, rng: Rng) -> Iterator[Scene]:
    """Versions of the problems in the two suites that score clicks, and their objects on other photos."""
    grounds = [photo.image for photo in photos(data)]
    for suite, versions in (("objects", 4), ("medical", 8)):
        for problem in problems(data / suite):
            fold = fold_of(suite, problem.name)
            for _ in range(versions):
                image, truth = varied(rng, problem.image, problem.truth, scale=between(rng, 0.8, 1.2))
                yield from scene(suite, image, _regions(truth, 1), fold)
            for _ in range(2 * (suite == "objects")):
                if pasted := _pasted(rng, problem.image, problem.truth == 2, grounds):
                    yield from scene("pasted objects", *pasted, fold)


def other_scenes(data: Path, rng: Rng) -> Iterator[Scene]:
    found = photos(data)
    squares, grounds = swatches(found), [photo.image for photo in found]
    marked = [(photo.image, photo.truth) for photo in found] * 2
    marked += [(problem.image, problem.truth) for problem in problems(data / "icgbench")] * 2
    clips = [problem for clip in sorted(data.glob("*/video*")) for problem in problems(clip, 6)]
    for image, truth in marked + [(problem.image, problem.truth) for problem in clips]:
        image, truth = varied(rng, image, truth, scale=between(rng, 420, 640) / max(truth.shape))
        for own in scene("photos", image, _regions(truth), least=600):
            if own.odds.max() and _enclosed(own.regions, number := rng.choice(own.wanted, p=own.odds)):
                yield own
                if pasted := _pasted(rng, image * 255, own.regions == number, grounds):
                    yield from scene("pasted", *pasted)
    for problem in problems(data / "volumes" / "ct", 2):
        image, truth = varied(
            rng, problem.image, problem.truth, scale=between(rng, 200, 300) / max(problem.truth.shape)
        )
        yield from scene("scans", image, _numbered(ndimage.label(truth > 1)[0]))
    nuclei = sorted((data / "instances-training").glob("*.instances.png"))
    for path in (nuclei[at] for at in rng.permutation(len(nuclei))[:70]):
        image = np.array(PIL.Image.open(path.with_name(path.name.replace(".instances", ""))).convert("RGB"))
        yield from scene("cells", image[:512, :512], _numbered(np.array(PIL.Image.open(path))[:512, :512]))
    for make in (crowds.particles, crowds.particles, crowds.grains, crowds.tissue) * 25:
        crowd = make(rng, (256, 256), between(rng, 14, 70), squares)
        yield from scene("cells", crowd.image, _numbered(crowd.instances))
    for _ in range(60):
        yield from scene("shapes", *synthetic.shapes(rng, squares))
    for _ in range(400):
        yield from scene("scans", *organs(rng, squares))


def projected_scenes(data: Path, rng: Rng, count: int = 150) -> Iterator[Scene]:
    """The CT scan from other sides, as slices and as X-ray images of slabs, in which the organs overlap."""
    slices = list(problems(data / "volumes" / "ct"))
    volume, organs = (np.stack(own) for own in zip(*((own.image, own.truth) for own in slices), strict=True))
    for _ in range(count):
        axes, turn = tuple(rng.permutation(3)[:2]), rng.uniform(-40, 40)
        image, truth = (
            np.moveaxis(ndimage.rotate(own, turn, axes, reshape=False, order=order), axes[0], 0)
            for own, order in ((volume, 1), (organs, 0))
        )
        at = rng.choice(np.nonzero(truth > 1)[0])
        slab = slice(max(0, at - (half := int(between(rng, 1, 60)) - 1)), at + half + 1)
        image, shadow = image[slab].mean(axis=0).astype(np.uint8), (truth[slab] == rng.choice(truth[at][truth[at] > 1]))
        shadow = shadow.any(axis=0) * np.uint8(255)
        image, shadow = varied(rng, image, shadow, scale=between(rng, 200, 400) / max(shadow.shape))
        yield from scene("projections", image, ndimage.gaussian_filter(shadow, 2) > 127, least=200)


def _enclosed(regions: np.ndarray, number: int) -> bool:
    rim = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    return bool((rim == number).mean() < 0.3)


def _pasted(rng: Rng, image: np.ndarray, mask: np.ndarray, grounds: list[np.ndarray]) -> tuple[np.ndarray, ...] | None:
    """An object on another photo. At times it is filled with pieces of others, as clothes and vehicles are."""
    canvas = PIL.Image.fromarray(grounds[rng.integers(len(grounds))])
    stencil = PIL.Image.fromarray(mask * np.uint8(255))
    cut = PIL.Image.fromarray(image.clip(0, 255).astype(np.uint8)).convert("RGB").crop(stencil.getbbox())
    stencil = stencil.crop(stencil.getbbox())
    scale = between(rng, 0.3, 0.95) * min(np.divide(canvas.size, cut.size))
    size = tuple(max(8, round(n * scale)) for n in cut.size)
    cut, stencil = np.array(cut.resize(size)), stencil.resize(size, PIL.Image.BILINEAR)
    if rng.random() < 0.5:
        pieces = synthetic.voronoi(rng, cut.shape[:2], int(rng.integers(2, 6)), 0.1)[0]
        for piece in np.unique(pieces)[1:]:
            other = PIL.Image.fromarray(grounds[rng.integers(len(grounds))])
            corner = rng.uniform(0, 0.6, 2) * other.size
            cut[pieces == piece] = np.array(other.resize(size, box=(*corner, *corner + 120)))[pieces == piece]
    at = tuple(int(rng.integers(max(1, whole - n))) for whole, n in zip(canvas.size, size, strict=True))
    regions = PIL.Image.new("L", canvas.size)
    canvas.paste(PIL.Image.fromarray(cut), at, stencil)
    regions.paste(stencil, at)
    return (np.array(canvas), np.uint8(np.array(regions) > 127)) if np.array(regions).max() > 127 else None


def organs(rng: Rng, squares: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Something like a scan: smooth bodies, walls and folds that overlap, with edges that fade in places."""
    shape = (256, 256)
    rows, cols = np.indices(shape, np.float32)

    def noise(sigma: float) -> np.ndarray:
        return synthetic.noise(rng, shape, sigma)

    def depth(radius: float, centre: np.ndarray) -> np.ndarray:
        """About the distance inside the outline of a bent ellipse."""
        bend, turn, long = radius * rng.uniform(0.02, 0.25), rng.uniform(0, np.pi), between(rng, 1, 2.2)
        y, x = (at - own + bend * noise(radius * 0.6) for at, own in zip((rows, cols), centre, strict=True))
        along, across = (y * np.cos(turn) + x * np.sin(turn)) / long, (x * np.cos(turn) - y * np.sin(turn)) * long**0.5
        power = rng.choice([1.5, 2, 2, 3])
        return radius - (abs(along) ** power + abs(across) ** power) ** (1 / power)

    def soft(inside: np.ndarray, width: float) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(inside / width)

    image = 0.4 + 0.08 * noise(40) + rng.uniform(0, 0.15) * np.tanh(2 * noise(between(rng, 2, 10)))
    regions, see_through = np.zeros(shape, np.uint8), rng.random() < 0.3
    for number, radius in enumerate(sorted((between(rng, 9, 60) for _ in range(rng.integers(3, 9))), reverse=True)):
        inside, width = depth(radius, rng.uniform(60, 196, 2)), between(rng, 0.5, 2.5)
        if rng.random() < 0.12:  # folded, like white matter
            inside = np.minimum(inside, 3 * noise(rng.uniform(3, 6)) + inside * (6 / radius) - 1)
        layers = [inside + rng.uniform(3, 6 + radius / 3), inside] if rng.random() < 0.35 else [inside]
        for layer, own in enumerate(layers):
            cover = soft(own, width)
            if rng.random() < 0.5:
                faded = soft(noise(radius * 0.7) - rng.uniform(0, 1), 0.4)
                cover += faded * (soft(own, radius / 2) * rng.uniform(0.3, 1) - cover)
            level = rng.uniform(0.05, 0.95) + rng.uniform(0, 0.06) * (noise(radius) + noise(between(rng, 1, 4)))
            image += cover * (0.5 * (level - 0.5) if see_through else level - image)
            regions[own > 0] = 2 * number + layer + 1
    if rng.random() < 0.6:  # ribs and vessels cross everything
        sigma = between(rng, 6, 25)
        image += rng.normal(0, 0.12) * soft(rng.uniform(1, 4) - abs(noise(sigma)) * sigma * 1.5, 1)
    image = image.clip(0) * np.exp(rng.choice([0, 0.03, 0.1, 0.25]) * noise(rng.uniform(0.6, 1.5)))
    image += rng.uniform(0, 0.03) * synthetic.texture(rng, shape, squares)
    if rng.random() < 0.6:
        body = depth(rng.uniform(90, 130), np.array([128, 128]))
        image, regions = image * soft(body, 1), regions * (body > 0)
    return image.astype(np.float32), regions
