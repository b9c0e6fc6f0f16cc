"""Counting objects: F1 on DATA/instances before and after edits, in 3-D, on drawn specimens, and the time it takes.

The network that ships has seen other images of three of the four experiments. For figures on unseen ones, pass as
--work the folder that training/auto/train_objects.py wrote, and as --folds that of the pixel stage's networks.
"""

import argparse
import tracemalloc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import drawn
import numpy as np
import PIL.Image
from accuracy import fold_of, held_out
from common import parser_with_data, timed
from drawn import f1
from peers import forest, split
from scipy import ndimage
from skimage import measure, segmentation
from stroke import earlier

import jupyseg
from jupyseg.core.network import Network
from jupyseg.core.timing import stopwatch
from jupyseg.evaluation import problems
from jupyseg.objects import edits, relief

EDITS = 10


def unseen(work: Path | None, experiment: str) -> AbstractContextManager:
    """Use the splitting network that did not train on an experiment. The one that ships has seen no others."""
    if work is None or not (path := work / f"without_{experiment}.npz").exists():
        return nullcontext()
    network = Network.load(path)
    return patch.object(relief, "shipped", lambda name: network)


def true_instances(folder: Path, name: str) -> np.ndarray:
    return np.array(PIL.Image.open(folder / f"{name}.instances.png")).astype(np.int32)


def gestures(result: jupyseg.Result, truth: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
    """What a user might do about each error, the largest first: an edit, and its stroke."""
    found = result.instances
    both = np.zeros((found.max() + 1, truth.max() + 1))
    np.add.at(both, (found, truth), 1)
    sizes, true_sizes = both.sum(axis=1), both.sum(axis=0)
    matched = 3 * both[1:, 1:] > sizes[1:, None] + true_sizes[1:]
    errors = [(true_sizes[n], n, True) for n in np.flatnonzero(~matched.any(axis=0) & (true_sizes[1:] > 0)) + 1]
    errors += [(sizes[n], n, False) for n in np.flatnonzero(~matched.any(axis=1)) + 1]
    for _, number, missed in sorted(errors, reverse=True):
        if not missed:
            if both[number, 1:].sum() < sizes[number] / 2 or matched[:, both[number, 1:].argmax()].any():
                yield edits.delete, _click(found == number)
            continue
        own, over = truth == number, both[1:, number].argmax() + 1 if len(both) > 1 else 0
        parts = np.flatnonzero(both[1:, number] > sizes[1:] / 2) + 1
        if len(parts) > 1:
            yield edits.join, np.any([_click(found == part) for part in parts], axis=0)
        elif over and (both[over, 1:] > true_sizes[1:] / 2).sum() > 1 and both[over, number] > own.sum() / 2:
            inside = truth * np.append(False, both[over, 1:] > true_sizes[1:] / 2)[truth]
            nearest = inside[tuple(ndimage.distance_transform_edt(inside == 0, return_indices=True)[1])]
            yield edits.cut, drawn.lines(nearest == number) & (found == over)
        elif not found[click := _click(own)].any():
            planes = result.image.read()[0][:, 0]
            yield edits.add, edits.object_at(planes, found, tuple(np.argwhere(click)[0]), result.object_width)
        yield edits.add, segmentation.find_boundaries(own, mode="inner") | (own & ~ndimage.binary_erosion(own))


def _click(region: np.ndarray) -> np.ndarray:
    click = np.zeros(region.shape, bool)
    click.flat[ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1].argmax()] = True
    return click


def edited(segmenter: jupyseg.Segmenter, seeds: np.ndarray, truth: np.ndarray) -> list[float]:
    """F1 before any edit and after each. No gesture is made twice."""
    pins, made, scores = np.zeros(truth.shape, np.int32), set(), []
    while True:
        result = segmenter.segment(seeds, pins)
        scores.append(f1(result.instances, truth))
        new = (own for own in gestures(result, truth) if hash(own[1].tobytes()) not in made)
        if len(scores) > EDITS or (gesture := next(new, None)) is None:
            return scores + scores[-1:] * (EDITS + 1 - len(scores))
        made.add(hash(gesture[1].tobytes()))
        pins = gesture[0](result.instances, pins, gesture[1])


def instances(arguments: argparse.Namespace) -> None:
    folder, scores = arguments.data / "instances", defaultdict(list)
    for problem in problems(folder):
        experiment, stages = (
            problem.name.partition("_")[0],
            held_out(arguments.folds, fold_of("instances", problem.name), None),
        )
        with unseen(arguments.work, experiment):
            segmenter = jupyseg.Segmenter(problem.image, objects=2, method=stages)
            scores[experiment].append(edited(segmenter, problem.seeds, true_instances(folder, problem.name)))
    scores["mean"] = [row for own in scores.values() for row in own]
    for name, own in scores.items():
        curve = np.mean(own, axis=0)
        print(f"{name}: F1 {curve[0]:.3f}; after 3 edits {curve[3]:.3f}; after {EDITS}, {curve[-1]:.3f}")


def volume(arguments: argparse.Namespace) -> None:
    slices = list(problems(folder := arguments.data / "volumes" / "nuclei"))
    image, seeds = (np.stack([getattr(own, part) for own in slices]) for part in ("image", "seeds"))
    found = jupyseg.segment(image, seeds, objects=2, color="gray", method=held_out(arguments.folds, 2, None)).instances
    print(f"volumes/nuclei: F1 {f1(found, np.stack([true_instances(folder, own.name) for own in slices])):.3f}")


def membranes(arguments: argparse.Namespace) -> None:
    """The cells are the connected regions of the larger class."""
    scores, stages = [], held_out(arguments.folds, fold_of("series/em", ""), None)
    series = list(problems(arguments.data / "series" / "em"))
    value = int(np.bincount(series[0].truth.ravel()).argmax())
    results = jupyseg.segment(
        [own.image for own in series], [own.seeds for own in series], objects=value, method=stages
    )
    for problem, result in zip(series, results, strict=True):
        truth = measure.label(problem.truth == value, connectivity=1)
        scores.append(f1(result.instances, truth))
    print(f"series/em: F1 {np.mean(scores):.3f}")


def kinds(arguments: argparse.Namespace) -> None:
    for name, image, seeds, truth in drawn.kinds():
        result = jupyseg.segment(image, seeds, objects=2)
        print(f"{name}: F1 {f1(result.instances, truth):.3f}, at a width of {result.object_width:.0f}")


def _field(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    truth = drawn.discs((side, side), 14, 70)
    return drawn.photographed(drawn.shaded(truth), noise=0.1), drawn.dabs(truth), truth


def stroke(arguments: argparse.Namespace) -> None:
    """A stroke among 98 objects, beside the forest with a watershed; then an edit among 2,048."""
    image, seeds, _ = _field(512)
    predict = forest(image)

    def peer() -> np.ndarray:
        return split(predict(seeds) == 2)

    segmenter, times = jupyseg.Segmenter(image, objects=2), []
    for _ in range(15):
        _ = segmenter.segment(earlier(seeds)).instances
        with stopwatch() as stages:
            times.append((timed(lambda: segmenter.segment(seeds).instances)[0], stages["objects"]))
    (ours, own), theirs = np.median(times, axis=0), np.median([timed(peer)[0] for _ in range(5)])
    print(
        f"a stroke: {1e3 * ours:.1f} ms, {1e3 * own:.1f} of them for objects; the peer takes {theirs / ours:.1f}× that"
    )

    image, seeds, truth = _field(2240)
    segmenter, pins, times = jupyseg.Segmenter(image, objects=2), np.zeros_like(truth), []
    found = segmenter.segment(seeds).instances
    for number in range(100, 2000, 200):
        pins = edits.delete(found, pins, found == number)
        times.append(timed(lambda pins: segmenter.segment(seeds, pins).instances, pins)[0])
    print(f"an edit among {found.max()} objects, to all instances: {1e3 * np.median(times):.1f} ms")


def scaling(arguments: argparse.Namespace) -> None:
    truth = drawn.discs((520, 520), 6, 26)
    image = drawn.photographed(drawn.shaded(truth))
    model = jupyseg.segment(image, drawn.dabs(truth), objects=2).model
    for copies in (3, 6, 12):
        large = np.tile(image, (copies, copies))
        tracemalloc.start()
        seconds, count = timed(lambda large: model.predict(large).instances.max(), large)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{count} objects of {truth.max() * copies**2}: {1e6 * seconds / count:.0f} µs, {peak / count:.0f} B")


def main() -> None:
    parts = {part.__name__: part for part in (instances, volume, membranes, kinds, stroke, scaling)}
    parser = parser_with_data(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--work", type=Path)
    parser.add_argument("--folds", type=Path)
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments)


if __name__ == "__main__":
    main()
