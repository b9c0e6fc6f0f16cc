"""Train the network that selects an object from clicks: python train_selecting.py DATA --folds FOLDER

Simulated users click in the errors of the network itself as it learns (Sofiiuk et al., 2022), and each of its passes
is a sample. It learns first from images that are in neither `objects` nor `medical`; those suites then join. Besides
the network that ships, one is trained without each fold, for benchmarks/clicks.py.
"""

import argparse
import copy
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from folds import FOLDS
from nets import WEIGHTS, UNet, doubled, train
from scipy import ndimage
from selections import UNKNOWN, Scene, other_scenes, suite_scenes
from torch.nn import functional

from jupyseg.objects.selecting.boxes import Raster, box_around, size_of, within
from jupyseg.objects.selecting.cues import PLANES, SIDE, cues, guess_over
from jupyseg.objects.selecting.passes import GAIN, OFFSET, crop_around, extent_of
from jupyseg.objects.selecting.prompts import Prompts

FIRST = {"photos": 0.45, "pasted": 0.2, "scans": 0.24, "cells": 0.08, "shapes": 0.03}
SECOND = {"objects": 0.22, "pasted objects": 0.06, "medical": 0.22} | {kind: n / 2 for kind, n in FIRST.items()}
BATCH, USERS = 8, 64


class User:
    """Selects one object, a pass at a time."""

    def __init__(self, rng: np.random.Generator, scene: Scene) -> None:
        self.rng, self.scene, self.picture = rng, scene, scene.picture
        mask = scene.regions == rng.choice(scene.wanted, p=scene.odds)
        self.truth = Raster(np.stack([mask, scene.regions != UNKNOWN]).view(np.uint8), self.picture.box)
        self.held = self.truth.box_of(mask)
        self.guess: Raster | None = None
        self.prompts, self.passes, self.most = Prompts(), 0, rng.choice([3, 6, 10, 16])
        if rng.random() < 0.12:
            slack = rng.normal(0.02, 0.03, (2, 2)) * size_of(self.held) * [[-1], [1]]
            self.prompts = Prompts(box=self.held + slack)
        else:
            self.click()
        self.start()

    def start(self) -> None:
        """With no guess, on all of the picture or on a part that is on screen."""
        self.guess, self.passes, rng = None, 0, self.rng
        self.crop = crop_around(self.picture.box, self.picture, 0.02)
        if self.prompts.box is not None:
            self.crop = crop_around(self.prompts.box, self.picture)
        elif len(self.prompts.clicks) == 1 and rng.random() < 0.1:  # zoomed in too far to see all of it
            side = size_of(self.held).max() * rng.uniform(0.15, 0.9)
            self.crop = crop_around(box_around(self.prompts.inside, side / 2), self.picture, 0.02)
        elif rng.random() < (0.35 if size_of(self.held).max() > size_of(self.crop).max() / 20 else 0.8):
            shown = self.held + rng.uniform(0, 2.5, (2, 2)) ** 2 * size_of(self.held).max() * [[-1], [1]]
            self.crop = crop_around(shown, self.picture, 0.02)

    def click(self) -> bool:
        """Click well inside a large error. False if there is none worth a click."""
        box = self.held if self.guess is None else box_around(np.concatenate([self.held, self.guess.box]))
        shape = tuple(np.maximum(4, size_of(box) * min(1, 96 / size_of(box).max())).astype(int))
        share, known = self.truth.over(box, shape)
        wanted, known = share > 0.5, (known > 0.5) & within(box, shape, self.picture.box)
        if self.guess is None:
            wanted, found = share >= min(0.5, share.max()), np.zeros(shape, bool)
        elif (found := (guess_over(self.guess, box, shape) > 0) & known).any() and (
            (found & wanted).sum() > 0.93 * (found | wanted).sum()
        ):
            return False
        errors = [wanted & ~found, found & ~wanted]
        depth = np.stack([ndimage.distance_transform_edt(np.pad(error, 1))[1:-1, 1:-1] for error in errors])
        if not depth.any():
            return False
        choices = np.flatnonzero(depth >= depth.max() * (1 if self.rng.random() < 0.7 else 0.4))
        side, *cell = np.unravel_index(self.rng.choice(choices), depth.shape)
        point = box[0] + (np.add(cell, 0.5) * size_of(box) / shape)
        name = ("inside", "outside")[side]
        self.prompts = self.prompts._replace(**{name: np.vstack([getattr(self.prompts, name), point])})
        return True

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Turned, mirrored and recoloured: the network's planes; and the evidence, the truth and where it is known."""
        planes, evidence = cues(self.picture, self.crop, self.prompts, self.guess)
        truth = self.truth.over(self.crop, evidence.shape[1:])
        truth[1] *= within(self.crop, evidence.shape[1:], self.picture.box)
        rng = self.rng
        if rng.random() < 0.5:
            cos, sin = np.cos(turn := rng.uniform(0, 2 * np.pi)), np.sin(turn)
            planes[1], planes[2] = cos * planes[1] - sin * planes[2], sin * planes[1] + cos * planes[2]
        planes[0] *= -1 if rng.random() < 0.2 else 1
        self.flips = [axis for axis, odds in ((-1, 0.5), (-2, 0.15)) if rng.random() < odds]
        return np.flip(planes, self.flips), np.flip(np.concatenate([evidence, truth]), self.flips)

    def answered(self, logits: np.ndarray) -> bool:
        """Take the network's answer and choose the next pass. False when this object is done."""
        rng, self.guess = self.rng, Raster(np.flip(logits, self.flips).copy(), self.crop)
        self.passes += 1
        if self.passes > 1 and rng.random() < 0.75:
            if len(self.prompts.clicks) >= self.most or not self.click():
                return False
            if rng.random() < 0.3:
                self.start()
                return True
        self.crop = crop_around(extent_of(self.guess, self.prompts), self.picture, rng.uniform(0.08, 0.28))
        return True


def blank() -> UNet:
    return UNet(PLANES, 3, [16, 32, 48, 64, 64], [(1, 1), (1, 1), (1, 2), (1, 2), (1, 0)])


def fit(net: UNet, scenes: list[Scene], shares: dict[str, float], steps: int, rate: float) -> UNet:
    """A copy of `net`, trained further. `shares` says how often each kind of scene is drawn."""
    net, rng, by_kind = copy.deepcopy(net), np.random.default_rng(steps), defaultdict(list)
    for scene in scenes:
        by_kind[scene.kind].append(scene)

    def new_user() -> User:
        own = by_kind[rng.choice(list(shares), p=list(shares.values()))]
        return User(rng, own[rng.integers(len(own))])

    users = [new_user() for _ in range(USERS)]

    def loss() -> torch.Tensor:
        chosen = rng.choice(USERS, BATCH, replace=False)
        planes, fine = (
            torch.from_numpy(np.stack(own)) for own in zip(*(users[n].sample() for n in chosen), strict=True)
        )
        out = doubled(net(planes.contiguous(memory_format=torch.channels_last)).contiguous())
        logits = OFFSET * out[:, 0] + GAIN * (out[:, 1:] * fine[:, :2]).sum(1)
        for n, answer in zip(chosen, logits.detach().numpy(), strict=True):
            if not users[n].answered(answer):
                users[n] = new_user()
        truth, known, found = fine[:, 2], fine[:, 3], logits.sigmoid()
        entropy = (functional.binary_cross_entropy_with_logits(logits, truth, reduction="none") * known).sum((1, 2))
        both, either = ((own * known).sum((1, 2)) for own in (found * truth, found + truth - found * truth))
        return (0.6 * entropy / (either.detach() + SIDE**2 / 8) + 1 - (both + 1) / (either + 1)).mean()

    train(net, loss, steps, 1, rate, 0.1)
    return net


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, required=True, help="where the networks without a fold go")
    parser.add_argument("--steps", type=int, nargs=2, default=[5000, 1200], help="before and after the suites join")
    arguments = parser.parse_args()
    rng = np.random.default_rng(1)
    torch.manual_seed(0)

    scenes = list(other_scenes(arguments.data, rng))
    first = fit(blank(), scenes, FIRST, arguments.steps[0], 4e-3)
    first.save(arguments.folds / "selecting_first.npz")
    scenes += suite_scenes(arguments.data, rng)
    for fold in (*range(FOLDS), None):
        net = fit(first, [scene for scene in scenes if scene.fold != fold], SECOND, arguments.steps[1], 1.5e-3)
        net.save(WEIGHTS / "selecting.npz" if fold is None else arguments.folds / f"selecting_{fold}.npz")


if __name__ == "__main__":
    main()
