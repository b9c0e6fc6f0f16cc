"""The headline figures on DATA/icgbench, each beside scikit-image's trainable segmentation in the same run."""

import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from common import parser_with_data, timed
from peers import PEERS

import jupyseg
from jupyseg.backend.pool import thread_count
from jupyseg.core.timing import stopwatch
from jupyseg.evaluation import Problem, dice, problems

FIRST_RESULT = (
    "import numpy as np, jupyseg; image = np.random.default_rng(0).integers(256, size=(391, 625, 3), dtype='u1');"
    "seeds = np.zeros((391, 625), 'u1'); seeds[:9], seeds[-9:] = 1, 2; jupyseg.segment(image, seeds).labels"
)


def earlier(seeds: np.ndarray) -> np.ndarray:
    """The seeds before their last stroke, taken to be the last tenth of every class."""
    before = seeds.copy()
    for value in np.unique(seeds[seeds > 0]):
        at = np.flatnonzero(seeds == value)
        before.flat[at[len(at) - len(at) // 10 :]] = 0
    return before


def ours(problem: Problem, settings: dict[str, Any]) -> dict[str, float]:
    def first(seeds: np.ndarray) -> jupyseg.Segmenter:
        segmenter = jupyseg.Segmenter(problem.image, **settings)
        _ = segmenter.segment(seeds).labels
        return segmenter

    start, segmenter = timed(first, earlier(problem.seeds))
    with stopwatch() as stages:
        stroke, labels = timed(lambda: segmenter.segment(problem.seeds).labels)
    return {"first": start, "stroke": stroke, "dice": dice(labels, problem.truth), **stages}


def theirs(problem: Problem, forest: Any) -> dict[str, float]:
    features, predict = timed(forest, problem.image)
    stroke, labels = timed(predict, problem.seeds)
    return {"first": features + stroke, "stroke": stroke, "dice": dice(labels, problem.truth)}


def summary(rows: Iterable[dict[str, float]]) -> dict[str, float]:
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    return {
        name: float(np.mean(column) if name == "dice" else 1e3 * np.median(column)) for name, column in columns.items()
    }


def in_new_process(code: str, **environment: str) -> float:
    return timed(lambda: subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True))[0]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem")
    parser.add_argument("--backbone")
    arguments = parser.parse_args()
    forest, settings = PEERS["forest"], {"backbone": arguments.backbone, "device": "cpu"}
    found = list(problems(arguments.data / "icgbench", arguments.every))
    ours(found[-1], settings)

    pairs = [(ours(problem, settings), theirs(problem, forest)) for problem in found]
    we, they = (summary(rows) for rows in zip(*pairs, strict=True))
    print(f"{len(found)} problems, {thread_count()} threads. Mean Dice: {we['dice']:.3f}, peer {they['dice']:.3f}")
    for name, title in (("stroke", "Stroke"), ("first", "New image to first labels")):
        print(f"{title}, median: {we[name]:.1f} ms, peer {they[name]:.0f} ms: {they[name] / we[name]:.1f}× faster")
    print("By stage:", ", ".join(f"{name} {ms:.2f}" for name, ms in we.items() if name not in they))
    if arguments.backbone:
        return

    quiet = summary(ours(problem, settings) for problem in found[:32])["stroke"]
    hogs = [subprocess.Popen([sys.executable, "-c", "for _ in range(10**10): pass"]) for _ in range(thread_count())]
    try:
        busy = summary(ours(problem, settings) for problem in found[:32])["stroke"]
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    print(f"Stroke while other processes keep every core busy: {busy:.1f} ms, {busy / quiet:.1f}× slower")
    print(f"Python's start and import jupyseg: {in_new_process('import jupyseg'):.2f} s")
    with TemporaryDirectory() as cache:
        cold, warm = (in_new_process(FIRST_RESULT, NUMBA_CACHE_DIR=cache) for _ in range(2))
    print(f"First result in a new process: {cold:.1f} s after an install, {warm:.2f} s later")


if __name__ == "__main__":
    main()
