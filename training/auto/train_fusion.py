"""Train the network that weighs the cues: python train_fusion.py DATA --folds FOLDER

It learns first from images that no suite has. The suites then join, with corrections of that first network's
mistakes. Besides the network that ships, one is trained without each fold, for benchmarks/accuracy.py.
"""

import argparse
import copy
from pathlib import Path

import numpy as np
import torch
from folds import FOLDS
from nets import WEIGHTS, UNet, doubled, train
from problems import other_cases, suite_cases
from torch.nn import functional

from examples import UNIT, Example, examples
from jupyseg.priors.learned.prior import FINENESS, GAIN, OFFSET, SWITCH
from jupyseg.priors.learned.weights import shipped

INPUTS = shipped("fusion").inputs


def blank(names: tuple[str, ...] = INPUTS) -> UNet:
    net = UNet(len(names), 4, [16, 16, 32, 32, 32], [(0, 0), (1, 1), (1, 1), (1, 1), (1, 1)])
    net.names = names
    return net


def answer(net: UNet, example: Example, mirror: int, near: bool) -> tuple[torch.Tensor, ...]:
    """Each class's logits at twice the grid's resolution, then nearness and fineness."""
    own, shared = torch.from_numpy(example.own), torch.from_numpy(example.shared)
    switch = torch.full((*shared.shape[:2], 1), SWITCH * UNIT * near, dtype=torch.int8)
    planes = torch.cat([own, torch.cat([shared, switch], 2).expand(len(own), -1, -1, -1)], 3)
    flips = [axis for axis in (1, 2) if mirror & axis]
    out = net(planes.flip(flips).float().div_(UNIT).permute(0, 3, 1, 2))
    fields = torch.cat([OFFSET * out[:, :1], GAIN * out[:, 1:2].mean(0, keepdim=True).sigmoid()])
    evidence = torch.from_numpy(example.evidence).float() / UNIT
    fields = doubled(fields.flip([axis + 1 for axis in flips]).contiguous())
    fields = fields[:, 0, : evidence.shape[1], : evidence.shape[2]]
    return fields[:-1] + fields[-1] * evidence, *out[:, 2:].mean((0, 2, 3))


def cropped(rng: np.random.Generator, example: Example) -> Example:
    """To multiples of 16 cells: PyTorch compiles its convolutions anew for every shape."""
    starts = [(rng.integers(n % 16 + 1), n - n % 16) for n in np.array(example.evidence.shape[1:]) // 2]
    coarse, fine = ((slice(None), *(slice(times * at, times * (at + n)) for at, n in starts)) for times in (1, 2))
    planes = {name: getattr(example, name)[fine] for name in ("evidence", "truth", "near_truth")}
    return example._replace(own=example.own[coarse], shared=example.shared[coarse[1:]], **planes)


def fit(net: UNet, known: list[Example], steps: int, rate: float) -> UNet:
    """A copy of `net`, trained further."""
    net, rng = copy.deepcopy(net), np.random.default_rng(0)

    def loss() -> torch.Tensor:
        example, near = known[rng.integers(len(known))], bool(rng.random() < 0.12)
        if min(example.shared.shape[:2]) > 48 and rng.random() < 0.95:
            example = cropped(rng, example)
        logits, nearness, fineness = answer(net, example, int(rng.integers(4)), near)
        truth = torch.from_numpy(example.near_truth if near else example.truth).float() / 255
        logs = logits.log_softmax(0)
        areas, shares = truth.sum((1, 2)) + 1, logs.exp()
        entropy = -((truth * logs).sum((1, 2)) * areas**-0.5).sum() / areas.sqrt().sum()
        dice = (2 * (truth * shares).sum((1, 2)) + 1) / (areas + (shares * truth.sum(0)).sum((1, 2)))
        reach = functional.softplus(3 * nearness * (1 - 2 * example.nearness))
        scale = (fineness + FINENESS - example.fineness).square()
        return entropy + 1 - dice.mean() + 0.05 * (reach + scale) * (not near)

    train(net, loss, steps, 4, rate, 0.1)
    return net


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, required=True, help="where the networks without a fold go")
    arguments = parser.parse_args()
    rng = np.random.default_rng(1)
    torch.manual_seed(0)

    known = list(examples(other_cases(arguments.data, rng, versions=4, share=1, tasks=1), rng, None, INPUTS))
    first = fit(blank(), known, 1200, 4e-3)
    known += examples(suite_cases(arguments.data, rng, vary=True), rng, first.network(), INPUTS)
    known += examples(other_cases(arguments.data, rng, versions=2, share=0.2, tasks=1), rng, first.network(), INPUTS)
    # Scans are the fewest and the most varied, so the last steps see more versions of them.
    scans = list(examples(suite_cases(arguments.data, rng, True, {"medical": 28}), rng, first.network(), INPUTS))
    for fold in (*range(FOLDS), None):
        most, more = ([example for example in some if example.fold != fold] for some in (known, scans))
        net = fit(fit(first, most, 4000, 3e-3), most + more, 1200, 1.2e-3)
        net.save(WEIGHTS / "fusion.npz" if fold is None else arguments.folds / f"fusion_{fold}.npz")


if __name__ == "__main__":
    main()
