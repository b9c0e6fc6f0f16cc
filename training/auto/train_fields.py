"""Train the teacher and the gate: python train_fields.py DATA --folds FOLDER

Besides the two networks that ship, a pair is trained without each fold, for benchmarks/accuracy.py.
"""

import argparse
import copy
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from fields import Task, distant_tasks, field_tasks, scene_tasks
from folds import FOLDS
from nets import WEIGHTS, UNet, train
from problems import well_posed
from torch.nn import functional

import jupyseg
from examples import UNIT, small
from jupyseg.core.marks import Marks, class_numbers
from jupyseg.evaluation import corrected
from jupyseg.image.resampling import cell_means
from jupyseg.image.view import View
from jupyseg.pipeline.fit import Fit
from jupyseg.pipeline.sampling import MarkSampler
from jupyseg.pipeline.stages import METHODS
from jupyseg.priors.base import ImageMarks, Votes
from jupyseg.priors.learned.gate import gate_inputs
from jupyseg.priors.learned.teacher import LOGIT_UNIT, teacher_inputs

TEACHER_STEPS, GATE_STEPS = (7000, 3500), (1000, 1500)  # for the common start, and after it
# How often each kind of task is drawn.
TEACHER_MIX = {"generated": 0.56, "layered": 0.06, "real": 0.32, "scene": 0.06}
GATE_MIX = {"generated": 0.17, "real": 0.21, "scene": 0.62}  # layers are left out: a landscape has them too


class Example(NamedTuple):
    fold: int
    kind: str
    own: np.ndarray
    """(crops, classes, rows, cols, planes) int8."""
    shared: np.ndarray
    """(crops, rows, cols, planes) int8."""
    target: Any = None
    """For the teacher, (crops, rows, cols): each point's class from 1, or 0."""


def examples(tasks: Iterable[Task], rng: np.random.Generator) -> tuple[list[Example], list[Example]]:
    """The teacher's and the gate's."""
    for_teacher, for_gate = [], []
    for task in tasks:
        side = max(1, round((task.truth.size / 300_000) ** 0.5))
        samplers = [MarkSampler(jupyseg.Segmenter([task.image], device="cpu").prepared())]
        samplers.append(samplers[0] if side == 1 else _reduced(task.image, side))
        for seeds in filter(lambda seeds: well_posed(seeds, task.truth), task.seeds):
            for _ in range(rng.choice([0, 0, 0, 0, 0, 1, 3])):
                fit, prepared = _fit(samplers[0], Marks.of(seeds)), samplers[0].prepared
                labels = fit.marked[fit.fitted.votes(prepared.tile(prepared.whole)).argmax(axis=0)[0]]
                seeds = corrected(seeds, labels, task.truth, rng.choice([2, 4]))
            for_teacher.append(_teacher_example(task, _fit(samplers[0], Marks.of(seeds)), rng))
            marks = View.whole((1, *seeds.shape), 1 / side).marks(Marks.of(seeds))
            if len(np.unique(marks.values)) > 1:
                for_gate.append(_gate_example(task, samplers[1], marks))
    return for_teacher, for_gate


def _reduced(image: np.ndarray, side: int) -> MarkSampler:
    planes = cell_means(np.moveaxis(np.atleast_3d(image), 2, 0)[:, None].astype(np.float32), (1, side, side))
    return MarkSampler(jupyseg.Segmenter([np.moveaxis(planes[:, 0], 0, 2).squeeze()], device="cpu").prepared())


def _fit(sampler: MarkSampler, marks: Marks) -> Fit:
    return Fit({sampler: marks}, METHODS["auto"])


def _packed(own: np.ndarray, shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return small(np.moveaxis(own[:, :, 0], 1, -1)), small(np.moveaxis(shared[:, 0], 0, -1))


def _teacher_example(task: Task, fit: Fit, rng: np.random.Generator) -> Example:
    """Two of the crops, to save memory: the best marked, and any other of its size."""
    places, lesson = fit.places, fit.lesson
    alike = [n for n, place in enumerate(places) if n and place.window.shape == places[0].window.shape]
    chosen, inputs = [0, *rng.permutation(alike)[:1]], teacher_inputs(lesson)
    own, shared = map(np.stack, zip(*(_packed(*inputs[int(n)]) for n in chosen), strict=True))
    numbers = np.where(task.truth > 0, class_numbers(task.truth, fit.marked) + 1, 0)[None]
    truth = [places[int(n)].lattice(numbers[places[int(n)].window.slices])[0] for n in chosen]
    return Example(task.fold, task.kind, own, shared, np.stack(truth).astype(np.uint8))


def _gate_example(task: Task, sampler: MarkSampler, marks: Marks) -> Example:
    prior, fit, prepared = METHODS["auto"].prior, _fit(sampler, marks), sampler.prepared
    grid, here = prepared.for_prior(prior), ImageMarks(marks, fit.marked, np.ones(len(fit.marked)))
    votes = Votes(fit.fitted.votes(prepared.tile(prepared.whole)), fit.fitted.trained.total)
    cues = prior.cues_from_marks(grid, here) | prior.cues_from_votes(grid, here, votes)
    own, shared = _packed(*gate_inputs(grid.grid, here, cues))
    return Example(task.fold, task.kind, own[None], shared[None])


def _square(example: Example, rng: np.random.Generator, side: int) -> tuple[torch.Tensor, Callable]:
    """The (classes, rows, cols, planes) inputs on a mirrored square of one crop, and what cuts it from a map."""
    crop, shape = rng.integers(len(example.own)), example.own.shape[2:4]
    rows, cols = (min(side, n - n % 16 if n > 32 else n) for n in shape)  # PyTorch compiles anew for every shape
    top, left = (rng.integers(n - m + 1) for n, m in zip(shape, (rows, cols), strict=True))
    flips, turned = [axis for axis in (1, 2) if rng.random() < 0.5], rng.random() < 0.5

    def part(planes: np.ndarray) -> torch.Tensor:
        cut = torch.from_numpy(planes[crop][:, top : top + rows, left : left + cols]).flip(flips)
        return cut.transpose(1, 2) if turned else cut

    own = part(example.own)
    return torch.cat([own, part(example.shared[:, None]).expand(len(own), -1, -1, -1)], 3), part


def _answers(net: UNet, squares: list[torch.Tensor]) -> list[torch.Tensor]:
    """(classes, outputs, rows, cols) for each square. Those of one size go through together, which is much faster."""
    answers = {}
    for size in {square.shape[1:] for square in squares}:
        alike = {n: square for n, square in enumerate(squares) if square.shape[1:] == size}
        out = net(torch.cat([*alike.values()]).float().div_(UNIT).permute(0, 3, 1, 2))
        answers.update(zip(alike, out.split([len(square) for square in alike.values()]), strict=True))
    return [answers[n] for n in range(len(squares))]


def teacher_loss(out: torch.Tensor, example: Example, part: Callable) -> torch.Tensor:
    """Cross-entropy and Dice. Classes weigh by their areas in the whole example, since the square may miss one."""
    logs = (LOGIT_UNIT * out[:, 0]).log_softmax(0)
    truth = (part(example.target[:, None]) == torch.arange(1, len(logs) + 1)[:, None, None]).float()
    counts = torch.from_numpy(np.bincount(example.target.ravel(), minlength=len(logs) + 1)[1:])
    usual = counts * truth[0].numel() / example.target.size + 3
    shares = logs.exp() * truth.sum(0)
    entropy = -((truth * logs).sum((1, 2)) * usual**-0.4).sum() / (usual**0.6).sum()
    wrong = (truth - shares).abs().sum((1, 2)) / (0.7 * (truth + shares).sum((1, 2)) + 0.6 * usual)
    return 0.7 * entropy + wrong.mean()


def gate_loss(out: torch.Tensor, example: Example, part: Callable) -> torch.Tensor:
    odds = 3 * out.mean()
    return functional.softplus(odds if example.kind == "scene" else -odds)


def fitted(
    net: UNet, loss: Callable, known: Sequence[Example], mix: dict[str, float], steps: int, batch: int = 8
) -> UNet:
    """A copy of `net`, trained further."""
    net, rng = copy.deepcopy(net), np.random.default_rng(0)
    kinds = np.array([example.kind for example in known])
    odds = sum(share * (kinds == kind) / max(1, (kinds == kind).sum()) for kind, share in mix.items())
    order = iter(rng.choice(len(known), steps * batch, p=odds / odds.sum()))

    def mean_loss() -> torch.Tensor:
        chosen = [known[next(order)] for _ in range(batch)]
        squares, parts = zip(
            *(_square(example, rng, 64 if loss is teacher_loss else 96) for example in chosen), strict=True
        )
        return sum(map(loss, _answers(net, list(squares)), chosen, parts)) / batch

    train(net, mean_loss, steps, 1, 4e-3, 0.1)
    return net


def blank(example: Example, teacher: bool) -> UNet:
    inputs = example.own.shape[-1] + example.shared.shape[-1]
    if teacher:
        return UNet(inputs, 1, [16, 16, 16, 32, 32], [(0, 0), (1, 1), (1, 1), (1, 1), (1, 0)])
    return UNet(inputs, 1, [16, 16, 32, 32], [(0, 0), (1, 0), (1, 0), (1, 0)], decoder=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, required=True, help="where the networks without a fold go")
    arguments, rng = parser.parse_args(), np.random.default_rng(3)
    torch.manual_seed(0)

    for_teacher, for_gate = examples(chain(field_tasks(arguments.data, rng), scene_tasks(arguments.data, rng)), rng)
    for_gate += examples(distant_tasks(arguments.data, rng), rng)[1]
    plans = {
        "teacher": (teacher_loss, for_teacher, TEACHER_MIX, TEACHER_STEPS),
        "gate": (gate_loss, for_gate, GATE_MIX, GATE_STEPS),
    }
    for name, (loss, known, mix, (steps, more)) in plans.items():
        # Every fold starts from what images of no suite teach.
        shared = [example for example in known if example.fold < 0]
        first = fitted(blank(known[0], name == "teacher"), loss, shared, mix, steps)
        for fold in (*range(FOLDS), None):
            net = fitted(first, loss, [example for example in known if example.fold != fold], mix, more)
            net.save(WEIGHTS / f"{name}.npz" if fold is None else arguments.folds / f"{name}_{fold}.npz")


if __name__ == "__main__":
    main()
