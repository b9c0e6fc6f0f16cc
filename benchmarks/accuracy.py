"""Mean Dice of the default method on every suite, and how a simulated user's corrections converge.

The shipped network has seen the suites. For figures on unseen images, pass the folder of networks that
training/auto/train_fusion.py trained without each fold: every image is then scored by the one that never saw it.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from common import parser_with_data
from peers import PEERS

import jupyseg
from jupyseg.core.network import Network
from jupyseg.evaluation import corrections, dice, problems
from jupyseg.pipeline.stages import METHODS

SUITES = ("icgbench", "objects", "medical", "textures", "micro")
GOAL, CAP = 0.95, 20


def default_method(image: np.ndarray, folds: Path | None, backbone: str | None) -> Callable[[np.ndarray], np.ndarray]:
    stages = METHODS["auto"]
    if folds:
        path = folds / f"fusion{'_dinov2' if backbone else ''}_{fold_of(image)}.npz"
        stages = replace(stages, prior=replace(stages.prior, network=Network.load(path)))
    segmenter = jupyseg.Segmenter(image, method=stages, backbone=backbone)
    return lambda seeds: segmenter.segment(seeds).labels


def suites(arguments: argparse.Namespace, methods: dict[str, Any]) -> None:
    for name, method in methods.items():
        means = []
        for suite in SUITES:
            found = list(problems(arguments.data / suite, arguments.every))
            if name != "grabcut" or max(problem.truth.max() for problem in found) == 2:
                means.append(f"{suite} {np.mean([dice(method(p.image)(p.seeds), p.truth) for p in found]):.4f}")
        print(f"{name}: {', '.join(means)}", flush=True)


def converge(arguments: argparse.Namespace, methods: dict[str, Any]) -> None:
    for suite in ("objects", "icgbench"):
        for name, method in methods.items():
            if name == "grabcut" and suite != "objects":
                continue
            needed, changes = [], []
            for problem in problems(arguments.data / suite, arguments.every):
                scores = []
                for score in islice(corrections(method(problem.image), problem.seeds, problem.truth), CAP + 1):
                    scores.append(score)
                    if score >= GOAL:
                        break
                needed.append(len(scores) - 1)
                changes += list(np.diff(scores))
            drops = sum(change < -0.01 for change in changes)
            print(
                f"{suite}, {name}: {np.mean(needed):.2f} corrections to Dice {GOAL} (at most {CAP}); "
                f"{drops} of {len(changes)} ({drops / max(1, len(changes)):.1%}) lowered it by more than 0.01",
                flush=True,
            )


def stacks(arguments: argparse.Namespace, methods: dict[str, Any]) -> None:
    for name in ("em", "video"):
        _, images, seeds, truths, _ = zip(*problems(arguments.data / "stacks" / name), strict=True)
        labels = jupyseg.segment(np.stack(images), np.stack(seeds), backbone=arguments.backbone).labels
        print(f"{name}: {dice(labels, np.stack(truths)):.4f}")


def main() -> None:
    parts = {"suites": suites, "corrections": converge, "stacks": stacks}
    parser = parser_with_data(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--backbone")
    parser.add_argument("--methods", nargs="+", default=["jupyseg"], help="jupyseg, forest, watershed, grabcut")
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem")
    arguments = parser.parse_args()
    known = PEERS | {"jupyseg": partial(default_method, folds=arguments.folds, backbone=arguments.backbone)}
    parts[arguments.part](arguments, {name: known[name] for name in arguments.methods})


if __name__ == "__main__":
    main()
