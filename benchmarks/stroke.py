"""The headline figures on DATA/icgbench, each beside scikit-image's trainable segmentation in the same run.

`--parts` also has strokes among many classes, on the fields at 2048×2048, and without AVX-512.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from accuracy import shared_protocols
from common import parser_with_data, timed
from peers import PEERS

import jupyseg
from jupyseg.backend.cpu.jit import has_wide_registers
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


def beside_peer(title: str, pairs: list[tuple[dict[str, float], dict[str, float]]], name: str = "stroke") -> None:
    we, they = (summary(rows)[name] for rows in zip(*pairs, strict=True))
    print(f"{title}: {we:.1f} ms, peer {they:.0f} ms: {they / we:.1f}× faster", flush=True)


def headline(arguments: argparse.Namespace) -> None:
    forest, settings = PEERS["forest"], {"backbone": arguments.backbone, "device": "cpu"}
    found = list(problems(arguments.data / "icgbench", arguments.every))
    ours(found[-1], settings)

    pairs = [(ours(problem, settings), theirs(problem, forest)) for problem in found]
    we, they = (summary(rows) for rows in zip(*pairs, strict=True))
    print(f"{len(found)} problems, {thread_count()} threads. Mean Dice: {we['dice']:.3f}, peer {they['dice']:.3f}")
    beside_peer("Stroke, median", pairs)
    beside_peer("New image to first labels, median", pairs, "first")
    for least in (7, 13):
        if many := [pair for pair, own in zip(pairs, found, strict=True) if len(np.unique(own.seeds)) > least]:
            beside_peer(f"Stroke, median of the {len(many)} with {least} classes or more", many)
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


def strokes_on(problem: Problem, count: int) -> list[tuple[dict[str, float], dict[str, float]]]:
    """A few of our strokes, each paired with the one of the peer's."""
    peer = theirs(problem, PEERS["forest"])
    return [(ours(problem, {"device": "cpu"}), peer) for _ in range(count)]


def classes(arguments: argparse.Namespace) -> None:
    """The photo with bands of brightness that everything.py times: its classes meet nearly everywhere."""
    from everything import Case

    for count in (2, 5, 13):
        image, seeds = Case(classes=count).make()
        beside_peer(f"Stroke on {count} bands", strokes_on(Problem("bands", image, seeds, seeds, None), 7))


def fields(arguments: argparse.Namespace) -> None:
    protocols = shared_protocols(arguments.data)
    for problem in list(protocols.fields(arguments.data))[::4]:
        beside_peer(
            f"Stroke to all labels of {problem.name} at 2048×2048", strokes_on(protocols.widened(problem, 2048), 3)
        )


def narrow(arguments: argparse.Namespace) -> None:
    """The median stroke with this processor's instructions, and with those of most laptops."""
    if not has_wide_registers():
        print("This processor has no AVX-512 to compare with.")
        return
    code = (
        "import sys, stroke, pathlib; found = list(stroke.problems(pathlib.Path(sys.argv[1]), 4));"
        "print(stroke.summary(stroke.ours(own, {'device': 'cpu'}) for own in found)['stroke'])"
    )
    command = [sys.executable, "-c", code, str(arguments.data.resolve() / "icgbench")]
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    wide, plain = (
        float(subprocess.check_output(command, env=os.environ | own, cwd=Path(__file__).parent))
        for own in ({}, haswell)
    )
    print(f"Stroke without AVX-512: {plain:.1f} ms, {plain / wide:.2f} times as long")


def start(arguments: argparse.Namespace) -> None:
    print(f"Python's start and import jupyseg: {in_new_process('import jupyseg'):.2f} s")
    with TemporaryDirectory() as cache:
        cold, warm = (in_new_process(FIRST_RESULT, NUMBA_CACHE_DIR=cache) for _ in range(2))
    print(f"First result in a new process: {cold:.1f} s after an install, {warm:.2f} s later")


def main() -> None:
    parts = {part.__name__: part for part in (headline, start, classes, fields, narrow)}
    parser = parser_with_data(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=["headline", "start"])
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem")
    parser.add_argument("--backbone")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
