"""The problems that the teacher and the gate learn from: fields of many instances, and scenes to tell them from."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
import strokes
import synthetic
from folds import fold_of
from phases import layers, meshes, phases, reliefs, thresholded
from photos import photos, swatches, varied
from problems import other_cases, suite_cases
from scipy import ndimage
from skimage import transform

from jupyseg.evaluation import problems

Rng = np.random.Generator
VERSIONS = {"series": 70, "micro": 60, "instances-training": 130, "thresholded": 130}  # of each experiment, or in all
GENERATED = {phases: 700, meshes: 330, reliefs: 150, layers: 170, synthetic.field: 130, synthetic.specks: 90}
TRACED, DISTANT = 130, 560
SCENES = {"icgbench": 3, "objects": 5, "medical": 11, "textures": 4}
_WINDOW = 645  # the side of the largest image that the prior sees unreduced


class Task(NamedTuple):
    fold: int
    kind: str
    """"real", "generated", "layered" or "scene"."""
    image: np.ndarray
    seeds: list[np.ndarray]
    truth: np.ndarray


def field_tasks(data: Path, rng: Rng) -> Iterator[Task]:
    real = [(f"series/{folder.name}", VERSIONS["series"]) for folder in sorted((data / "series").iterdir())]
    micrographs = []
    for suite, count in (*real, ("micro", VERSIONS["micro"])):
        found = [(fold_of(suite, p.name), p.image, p.truth) for p in problems(data / suite)]
        micrographs += [found] * ("cracks" not in suite)
        for number in range(count):
            yield _real(rng, *found[number % len(found)])
    paths = sorted((data / "instances-training").glob("*.instances.png"))
    for path in rng.choice(paths, VERSIONS["instances-training"], replace=False):
        image, nuclei = (np.array(PIL.Image.open(name)) for name in (str(path).replace(".instances", ""), path))
        yield _real(rng, fold_of("instances-training", path.name), image, np.uint8(1) + (nuclei > 0))
    for _ in range(VERSIONS["thresholded"]):
        found = micrographs[rng.integers(len(micrographs))]
        fold, image, _ = found[rng.integers(len(found))]
        yield _real(rng, fold, image, thresholded(rng, image))._replace(kind="generated")
    squares = swatches(photos(data))
    for make, count in GENERATED.items():
        for _ in range(count):
            yield _marked(rng, -1, "layered" if make is layers else "generated", *make(rng, squares))
    yield from traced_tasks(rng, squares)
    yield from skeleton_tasks(data, rng)


def skeleton_tasks(data: Path, rng: Rng) -> Iterator[Task]:
    """Micrographs with many strokes along the middle lines of their structures, thin parts included."""
    for case in suite_cases(data, rng, True, {"micro": 7}):
        ((seeds, truth),) = case.tasks
        yield Task(case.fold, "real", case.image, [seeds, strokes.generated(rng, truth, many=True)], truth)


def traced_tasks(rng: Rng, squares: list[np.ndarray]) -> Iterator[Task]:
    """Spots and hairlines, often as sharp as a drawing, with a few of them marked exactly."""
    for _ in range(TRACED):
        image, truth = synthetic.specks(rng, squares)
        if rng.random() < 0.6:
            image = (truth + rng.uniform(0.03, 0.25) * rng.standard_normal(truth.shape)) * rng.choice([-1, 1])
        seeds = [strokes.traced(rng, strokes.casual(rng, truth), truth) for _ in range(2)]
        yield Task(-1, "generated", image, seeds, truth)


def distant_tasks(data: Path, rng: Rng) -> Iterator[Task]:
    """Fields as the gate sees them when their strokes lie far apart: reduced until they are little more than mottle."""
    experiments = [
        [(fold_of(f"series/{folder.name}", p.name), "real", p.image, p.truth) for p in problems(folder)]
        for folder in sorted((data / "series").iterdir())
    ]
    squares = swatches(photos(data))
    for number in range(DISTANT):
        found = experiments[number % len(experiments)]
        fold, kind, image, truth = (
            found[rng.integers(len(found))] if number % 2 else (-1, "generated", *phases(rng, squares))
        )
        seeds, side = strokes.casual(rng, truth), int(rng.integers(2, 5))
        seeds = np.where(seeds > 0, seeds, strokes.generated(rng, truth, many=False) * (rng.random() < 0.5))
        image = transform.downscale_local_mean(image, (side, side, 1)[: image.ndim])[:-1, :-1]
        truth, seeds = (
            plane[side // 2 :: side, side // 2 :: side][: len(image), : image.shape[1]] for plane in (truth, seeds)
        )
        more = [(0, max(0, rng.integers(250, _WINDOW) - n)) for n in truth.shape]
        image, truth = np.pad(image, more + [(0, 0)] * (image.ndim - 2), "symmetric"), np.pad(truth, more, "symmetric")
        seeds = np.pad(seeds, more, "symmetric")
        parts, count = ndimage.label(seeds)  # only some of the mirrored strokes are kept
        kept = rng.random(count + 1) < rng.uniform(0.3, 1)
        yield Task(fold, kind, image, [seeds * kept[parts]], truth)


def scene_tasks(data: Path, rng: Rng) -> Iterator[Task]:
    for case in chain(suite_cases(data, rng, True, SCENES), other_cases(data, rng, 2, 0.4, 1, fields=False)):
        ((seeds, truth),) = case.tasks
        casual = rng.random() < 0.2  # or the gate would go by the style of the strokes
        yield Task(case.fold, "scene", case.image, [strokes.casual(rng, truth) if casual else seeds], truth)


def _real(rng: Rng, fold: int, image: np.ndarray, truth: np.ndarray) -> Task:
    zoom = np.exp(rng.uniform(-0.75, 0.45) if rng.random() < 0.6 else rng.uniform(-0.1, 0.1))
    return _marked(rng, fold, "real", *varied(rng, image, truth, scale=zoom))


def _marked(rng: Rng, fold: int, kind: str, image: np.ndarray, truth: np.ndarray) -> Task:
    """With two sets of strokes. At times, and if it is small, the specimen goes on beyond what was marked."""
    seeds = [strokes.casual(rng, truth), strokes.generated(rng, truth, True) if rng.random() < 0.45 else None]
    drawn = [strokes.casual(rng, truth) if own is None else own for own in seeds]
    if rng.random() < 0.2 or max(truth.shape) < 200:
        side = rng.integers(400, _WINDOW)
        more = [
            (before := rng.integers(extra + 1), extra - before) for extra in np.maximum(0, side - np.array(truth.shape))
        ]
        image = np.pad(image, more + [(0, 0)] * (image.ndim - 2), "symmetric")
        drawn, truth = [np.pad(own, more) for own in drawn], np.pad(truth, more, "symmetric")
    return Task(fold, kind, image, drawn, truth)
