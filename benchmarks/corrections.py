"""Correcting a first guess: how much of one error one stroke mends, how much else it spoils, and the time it takes.

The guesses are the truths of DATA, each with one error. Both figures are shares of the error's area.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from time import process_time

import numpy as np
import PIL.Image
from common import parser_with_data
from scipy import ndimage

import jupyseg
from jupyseg.evaluation import dice, problems

Case = tuple[str, np.ndarray, np.ndarray, np.ndarray]
"""The kind of error, the guess, the wanted labels, and the pixels that are wrong."""


def stroke_on(region: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A straight stroke of up to 50 pixels, somewhere well inside a region."""
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    row, col = rng.choice(np.argwhere(depth >= 0.6 * depth.max()))
    angle, (rows, cols) = rng.uniform(0, np.pi), np.indices(region.shape)
    along = (rows - row) * np.sin(angle) + (cols - col) * np.cos(angle)
    across = (rows - row) * np.cos(angle) - (cols - col) * np.sin(angle)
    pieces = ndimage.label((abs(along) <= 25) & (abs(across) <= 1.5) & (depth >= min(depth[row, col] / 2, 4)))[0]
    return pieces == pieces[row, col]


def errors(truth: np.ndarray, rng: np.random.Generator) -> Iterator[Case]:
    """For one object of class 2: missed, wanted as a new class, not wanted, repeated elsewhere, and spilling."""
    objects, count = ndimage.label(truth == 2)
    sizes = np.bincount(objects.ravel())[1:]
    if not count or sizes.max() < 50:
        return
    one = objects == 1 + rng.choice(np.flatnonzero(sizes >= max(50, np.median(sizes))))
    truth = np.maximum(truth, 1)
    without = np.where(one, 1, truth)
    yield "missed", without, truth, one
    yield "missed, new class", without, np.where(one, 3, truth), one
    yield "look-alike", truth, without, one
    yield "other class", truth, np.where(one, 3, truth), one
    radius = min(np.sqrt(one.sum() / np.pi), 50)
    rows, cols = np.indices(truth.shape)
    away = ndimage.distance_transform_edt(np.pad(truth == 1, 1))[1:-1, 1:-1]
    if len(spots := np.argwhere(away > radius + 3)):
        row, col = rng.choice(spots)
        blob = np.hypot(rows - row, cols - col) <= radius
        yield "false", np.where(blob, 2, truth), truth, blob
    gap = ndimage.distance_transform_edt(~one)
    if len(spots := np.argwhere((abs(gap - radius / 2) < 1) & (away >= gap - 1))):
        row, col = rng.choice(spots)
        spill = (np.hypot(rows - row, cols - col) <= radius) & (truth == 1)
        yield "spill", np.where(spill, 2, truth), truth, spill


def pictures(data: Path, every: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for suite in ("instances", "objects", "medical"):
        for path in sorted((data / suite).glob("*.truth.png"))[:: every * (1 + (suite == "objects"))]:
            name = path.name.removesuffix(".truth.png")
            (picture,) = [own for end in ("jpg", "png") if (own := path.with_name(f"{name}.{end}")).exists()]
            yield suite, np.array(PIL.Image.open(picture)), np.array(PIL.Image.open(path))


def later_images(data: Path) -> None:
    """A model from the first two images of each experiment, with strokes on the largest errors of the third."""
    print("\n| Experiment | The model's Dice | After 1 stroke | After 5 | Strokes that lowered it |")
    print("|---|---|---|---|---|")
    for folder in sorted((data / "series").iterdir()):
        first, second, later = islice(problems(folder), 3)
        model = jupyseg.segment([first.image, second.image], [first.seeds, second.seeds])[0].model
        segmenter, seeds, scores = jupyseg.Segmenter(later.image, initial=model), np.zeros_like(later.truth), []
        for _ in range(6):
            labels = segmenter.segment(seeds).labels
            scores.append(dice(labels, later.truth))
            wrong = [(later.truth == value) & (labels != value) for value in np.unique(later.truth[later.truth > 0])]
            depths = np.array([ndimage.distance_transform_edt(own) for own in wrong])
            kind, *spot = np.unravel_index(depths.argmax(), depths.shape)
            parts = ndimage.label(wrong[kind])[0]
            seeds = np.where(stroke_on(parts == parts[tuple(spot)], np.random.default_rng(0)), later.truth, seeds)
        lowered = np.count_nonzero(np.diff(scores) < -0.001)
        print(f"| `{folder.name}` | {scores[0]:.3f} | {scores[1]:.3f} | {scores[5]:.3f} | {lowered} |")


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--every", type=int, default=1, help="use every Nth image")
    arguments, found = parser.parse_args(), defaultdict(list)
    for number, (suite, image, truth) in enumerate(pictures(arguments.data, arguments.every)):
        rng, segmenter = np.random.default_rng(number), jupyseg.Segmenter(image)
        for kind, guess, wanted, wrong in errors(truth, rng):
            segmenter.configure(initial=guess)
            seeds, start = stroke_on(wrong, rng) * wanted, process_time()
            right = segmenter.segment(seeds).labels == wanted
            spoilt = np.count_nonzero(~right & ~wrong & (truth > 0)) / wrong.sum()
            found[suite, kind].append((right[wrong].mean(), spoilt, 1000 * (process_time() - start)))
    print("| Data | Error | Cases | Mended: mean, median | Spoilt: mean, median | CPU ms, median |")
    print("|---|---|---|---|---|---|")
    for (suite, kind), rows in sorted(found.items()):
        mean, median = np.mean(rows, axis=0), np.median(rows, axis=0)
        figures = " | ".join(f"{mean[n]:.2f}, {median[n]:.2f}" for n in range(2))
        print(f"| `{suite}` | {kind} | {len(rows)} | {figures} | {median[2]:.0f} |")
    later_images(arguments.data)


if __name__ == "__main__":
    main()
