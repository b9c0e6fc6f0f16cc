"""The default method's accuracy: mean Dice on the suites and on fields, and how corrections converge.

The networks that ship have seen this data. For figures on unseen sources, pass the folder of networks that the
scripts in training/auto trained without each fold: every image is then scored by those that never saw its source.
"""

import argparse
import runpy
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType

import numpy as np
from common import parser_with_data
from peers import PEERS

import jupyseg
from jupyseg.core.network import Network
from jupyseg.evaluation import corrections, dice, problems
from jupyseg.pipeline.stages import METHODS, Stages

SUITES = ("icgbench", "objects", "medical", "textures", "micro")
GOAL, CAP = 0.95, 20
WIDENED = (1090, 1100, 2048)
fold_of = runpy.run_path(str(Path(__file__).parents[1] / "training" / "auto" / "folds.py"))["fold_of"]


@cache
def held_out(folder: Path | None, fold: int, backbone: str | None) -> Stages:
    """The default method, with the networks that did not train on a fold."""
    stages = METHODS["auto"]
    if folder is None:
        return stages
    files = {
        "network": f"fusion_{backbone}" if backbone == "dinov2" else "fusion",
        "gate": "gate",
        "teacher": "teacher",
    }
    networks = {part: Network.load(folder / f"{name}_{fold}.npz") for part, name in files.items()}
    return replace(stages, prior=replace(stages.prior, **networks))


def prepared(method: str, suite: str, name: str, image: np.ndarray, arguments: argparse.Namespace) -> Callable:
    """The function from seeds to labels, of a peer or of jupyseg."""
    if method != "jupyseg":
        return PEERS[method](image)
    stages = held_out(arguments.folds, fold_of(suite, name), arguments.backbone)
    segmenter = jupyseg.Segmenter(image, method=stages, backbone=arguments.backbone)
    return lambda seeds: segmenter.segment(seeds).labels


def suites(method: str, arguments: argparse.Namespace) -> None:
    for suite in SUITES:
        found = list(problems(arguments.data / suite, arguments.every))
        if method != "grabcut" or max(problem.truth.max() for problem in found) == 2:
            scores = {
                p.name: dice(prepared(method, suite, p.name, p.image, arguments)(p.seeds), p.truth) for p in found
            }
            worst = min(scores, key=scores.get)
            print(
                f"{method}, {suite}: {np.mean([*scores.values()]):.4f}; worst {worst}, {scores[worst]:.3f}", flush=True
            )


def fields(method: str, arguments: argparse.Namespace) -> None:
    """By experiment: Dice, the error of the classes' areas, and what Dice loses when the field is widened."""
    protocols, rows = shared_protocols(arguments.data), defaultdict(list)
    for problem in protocols.fields(arguments.data):
        experiment, _, name = problem.name.rpartition("_")
        versions = [problem, *(protocols.widened(problem, side) for side in WIDENED if arguments.widened)]
        found = [prepared(method, f"series/{experiment}", name, p.image, arguments)(p.seeds) for p in versions]
        first, *wide = (dice(labels, p.truth) for labels, p in zip(found, versions, strict=True))
        rows[experiment].append([first, protocols.area_error(found[0], problem.truth), *(first - np.array(wide))])
    means = {experiment: np.mean(scores, axis=0) for experiment, scores in rows.items()}
    print_table("Dice   area   " + "".join(f"{side:<7}" for side in WIDENED if arguments.widened) + method, means)


def series(method: str, arguments: argparse.Namespace) -> None:
    """By experiment: Dice on the unmarked images as taken and with drifted light; and on a model's own field."""
    protocols, rows = shared_protocols(arguments.data), {}
    fields = list(protocols.fields(arguments.data))
    for name, experiment in protocols.sets("series", arguments.data):
        stages = held_out(arguments.folds, fold_of(f"series/{name}", ""), arguments.backbone)
        solve = partial(jupyseg.segment, method=stages, backbone=arguments.backbone)
        # One model serves both, since the marked images differ only in their dtype.
        result = solve([p.image for p in experiment[:2]], [p.seeds for p in experiment[:2]])[0]
        predict = partial(_labels, result.train_network() if arguments.network else result.model)
        rows[name] = [protocols.series_score(lambda *_, own=predict: own, experiment, drift) for drift in (False, True)]
        if not arguments.network:
            results = [solve(p.image, p.seeds) for p in fields if p.name.rpartition("_")[0] == name]
            rows[name].append(np.mean([dice(_labels(own.model, own.image), own.labels) for own in results]))
    print_table("taken  drift  " + "own" * (not arguments.network), rows)


def _labels(model: jupyseg.Model, image: np.ndarray) -> np.ndarray:
    return model.predict(image).labels


def shared_protocols(data: Path) -> ModuleType:
    """The scoring code that comes with the data."""
    sys.path.insert(0, str(data.resolve().parent / "bench"))
    return import_module("protocols")


def print_table(heading: str, rows: dict) -> None:
    print(f"{'':13}{heading}")
    for name, scores in (rows | {"mean": np.mean([*rows.values()], axis=0)}).items():
        print(f"{name:12}" + "".join(f"{score:6.3f} " for score in scores), flush=True)


def converge(method: str, arguments: argparse.Namespace) -> None:
    for suite in ("objects", "icgbench")[: 1 if method == "grabcut" else 2]:
        needed, changes = [], []
        for p in problems(arguments.data / suite, arguments.every):
            stroke, scores = prepared(method, suite, p.name, p.image, arguments), []
            for score in islice(corrections(stroke, p.seeds, p.truth), CAP + 1):
                scores.append(score)
                if score >= GOAL:
                    break
            needed.append(len(scores) - 1)
            changes += list(np.diff(scores))
        drops = sum(change < -0.01 for change in changes)
        print(
            f"{method}, {suite}: {np.mean(needed):.2f} corrections to Dice {GOAL} (at most {CAP}); "
            f"{drops} of {len(changes)} ({drops / max(1, len(changes)):.1%}) lowered it by more than 0.01",
            flush=True,
        )


def stacks(method: str, arguments: argparse.Namespace) -> None:
    """Each is scored as one volume, by the networks that saw nothing like it."""
    like = {"em": "series/em", "nuclei": "series/nuclei", "ct": "series/em"}  # the fold of `em` has the CT scans
    for folder in sorted((*arguments.data.glob("volumes/*"), *arguments.data.glob("stacks/*"))):
        _, images, seeds, truths, _ = zip(*problems(folder), strict=True)
        labels = prepared(method, like.get(folder.name, "stacks"), folder.name, np.stack(images), arguments)
        print(f"{folder.name}: {dice(labels(np.stack(seeds)), np.stack(truths)):.4f}", flush=True)


def main() -> None:
    parts = {"suites": suites, "fields": fields, "series": series, "corrections": converge, "stacks": stacks}
    parser = parser_with_data(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--backbone")
    parser.add_argument("--methods", nargs="+", default=["jupyseg"], choices=["jupyseg", *PEERS])
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem of a suite")
    parser.add_argument("--widened", action="store_true", help="also mirror each field out to larger sizes")
    parser.add_argument("--network", action="store_true", help="score train_network() on the series")
    arguments = parser.parse_args()
    for method in arguments.methods:
        parts[arguments.part](method, arguments)


if __name__ == "__main__":
    main()
