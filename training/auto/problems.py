"""The problems that the fusion network learns from."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import strokes
import synthetic
from folds import fold_of
from photos import photos, swatches, varied
from scipy import ndimage

from jupyseg.evaluation import problems

VARIANTS = {"icgbench": 5, "objects": 11, "medical": 14, "textures": 5, "micro": 22}
GENERATED = {synthetic.mosaic: 240, synthetic.shapes: 200, synthetic.field: 640, synthetic.specks: 300}


class Case(NamedTuple):
    """An image, and one or more sets of strokes with the truth that each asks for."""

    fold: int
    """-1 for images that no suite has, which every fold trains on."""
    many: bool
    """Whether every instance is wanted."""
    image: np.ndarray
    tasks: list[tuple[np.ndarray, np.ndarray]]
    fine: bool = False
    """Whether its structures would vanish in an average over a few pixels."""


def suite_cases(
    data: Path, rng: np.random.Generator, vary: bool, variants: dict[str, int] = VARIANTS
) -> Iterator[Case]:
    """The suites' problems under other strokes; with `vary`, on another version of the image each time."""
    for suite, count in variants.items():
        many, drawn = suite == "micro", suite not in ("micro", "textures")
        for problem in problems(data / suite):
            fold, tasks = fold_of(suite, problem.name), []
            for _ in range(count if vary else (count + 2) // 2):
                image, seeds, truth = problem.image, problem.seeds, problem.truth
                if vary:
                    scale = rng.uniform(0.85, 1.15) if suite == "textures" else np.exp(rng.uniform(-0.35, 0.3))
                    image, seeds, truth = varied(rng, image, seeds, truth, scale=scale)
                own = rng.random() < (0.7 if drawn else 0.25)
                tasks.append(
                    (strokes.altered(rng, seeds, truth) if own else strokes.generated(rng, truth, many), truth)
                )
                if vary:
                    yield Case(fold, many, image, [tasks.pop()])
            if tasks:
                yield Case(fold, many, problem.image, tasks)


def other_cases(
    data: Path, rng: np.random.Generator, versions: int, share: float, tasks: int, fields: bool = True
) -> Iterator[Case]:
    """`versions` of each BSDS photo and a `share` of the generated images, each with `tasks` sets of strokes."""
    found = photos(data)
    for photo in found * versions:
        image, regions = varied(rng, photo.image, photo.truth, scale=rng.uniform(0.9, 1.4))
        truths = [_few_classes(rng, regions) for _ in range(tasks)]
        yield Case(-1, False, image, [(strokes.generated(rng, truth, many=False), truth) for truth in truths])
    squares = swatches(found)
    for make, count in GENERATED.items():
        many = make in (synthetic.field, synthetic.specks)
        for _ in range(round(count * share) * (fields or not many)):
            image, truth = make(rng, squares)
            drawn = [strokes.generated(rng, truth, many and rng.random() < 0.75) for _ in range(tasks)]
            if fine := make is synthetic.specks:
                drawn = [strokes.traced(rng, seeds, truth) for seeds in drawn]
            single = make is synthetic.field and rng.random() < 0.12
            chosen = [_singled_out(rng, seeds, truth) if single else (seeds, truth) for seeds in drawn]
            yield Case(-1, False, image, chosen, fine)


def _few_classes(rng: np.random.Generator, regions: np.ndarray) -> np.ndarray:
    """One to four of the larger regions, and the rest as one class."""
    areas = np.bincount(regions.ravel())
    large = np.flatnonzero(areas[1:] > regions.size / 100) + 1
    values = np.ones(256, np.uint8)
    chosen = rng.permutation(large)[: rng.integers(1, 5)]
    values[chosen] = np.arange(2, 2 + len(chosen))
    return values[regions]


def _singled_out(rng: np.random.Generator, seeds: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Only the marked instances are wanted, which the user shows by marking others as background."""
    near = only_marked(seeds, truth)
    others = ((near != truth) * np.uint8(1))[:: strokes.STEP, :: strokes.STEP]
    if not others.any():
        return seeds, truth
    extra = strokes.generated(rng, others.repeat(2, 0).repeat(2, 1)[: truth.shape[0], : truth.shape[1]], many=True)
    return np.where((extra > 0) & (near == 1), 1, seeds).astype(np.uint8), near


def only_marked(seeds: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The truth as `reach="near"` means it: a region with no stroke goes to the class of the largest region."""
    regions = {value: ndimage.label(truth == value, np.ones((3, 3)))[0] for value in np.unique(truth[truth > 0])}
    background = max(regions, key=lambda value: np.bincount(regions[value].ravel())[1:].max())
    near = truth.copy()
    for value, parts in regions.items():
        near[(parts > 0) & ~np.isin(parts, parts[seeds == value])] = background
    return near


def well_posed(seeds: np.ndarray, truth: np.ndarray) -> bool:
    marked, wanted = (np.flatnonzero(np.bincount(array.ravel())[1:]) for array in (seeds, truth))
    return 1 < len(marked) <= 6 and np.array_equal(marked, wanted)
