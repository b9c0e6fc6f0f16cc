"""Simulated users, who click in the errors of a network as it learns (Sofiiuk et al., 2022). Each pass is a sample."""

import argparse
import copy
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from folds import FOLDS
from nets import WEIGHTS, UNet, doubled, train
from scipy import ndimage
from selections import UNKNOWN, Scene
from torch.nn import functional

from jupyseg.objects.selecting.boxes import Box, Raster, box_around, size_of, within
from jupyseg.objects.selecting.cues import SIDE, Cues, mask_over
from jupyseg.objects.selecting.passes import GAIN, OFFSET, crop_around
from jupyseg.objects.selecting.prompts import Prompts

USERS, REMEMBERED = 64, 1500
LAYERS = [16, 32, 48, 64, 64], [(1, 1), (1, 1), (1, 2), (1, 2), (1, 0)]
Sample = tuple[np.ndarray, np.ndarray]
"""The network's planes; and at twice their resolution the evidence, the truth, and where that is known."""


class User(ABC):
    """Wants the `mask` in a scene, and has given a first click or a box."""

    crop: Box
    guess: Raster | None
    wants_more = True

    def __init__(self, rng: np.random.Generator, scene: Scene, mask: np.ndarray) -> None:
        self.rng, self.picture, self.prompts = rng, scene.picture, Prompts()
        self.truth = Raster(np.stack([mask, scene.regions != UNKNOWN]).view(np.uint8), self.picture.box)
        self.held = self.truth.box_of(mask)
        if rng.random() < 0.12:
            slack = rng.normal(0.02, 0.03, (2, 2)) * size_of(self.held) * [[-1], [1]]
            self.prompts = Prompts(box=self.held + slack)
        else:
            self.click(None)

    @abstractmethod
    def cues(self) -> Cues:
        """For the next pass, over `crop`."""

    @abstractmethod
    def goes_on(self) -> bool:
        """Choose the pass that follows the `guess`. False when this object is done."""

    def first_crop(self) -> Box:
        """All of the picture, or a part that is on screen."""
        rng, crop = self.rng, crop_around(self.picture.box, self.picture, 0.02)
        if self.prompts.box is not None:
            return crop_around(self.prompts.box, self.picture)
        if len(self.prompts.clicks) == 1 and rng.random() < 0.1:  # zoomed in too far to see all of it
            side = size_of(self.held).max() * rng.uniform(0.15, 0.9)
            return crop_around(box_around(self.prompts.inside, side / 2), self.picture, 0.02)
        if rng.random() < (0.35 if size_of(self.held).max() > size_of(crop).max() / 20 else 0.8):
            shown = self.held + rng.uniform(0, 2.5, (2, 2)) ** 2 * size_of(self.held).max() * [[-1], [1]]
            return crop_around(shown, self.picture, 0.02)
        return crop

    def click(self, shown: Raster | None) -> tuple[np.ndarray, int] | None:
        """Click well inside a large error of the mask `shown`, if one is worth it: where, and the sign."""
        box = self.held if shown is None else box_around(np.concatenate([self.held, shown.box]))
        shape = tuple(np.maximum(4, size_of(box) * min(1, 112 / size_of(box).max())).astype(int))
        share, known = self.truth.over(box, shape)
        wanted, known = share > 0.5, (known > 0.5) & within(box, shape, self.picture.box)
        if shown is None:
            wanted, found = share >= min(0.5, share.max()), np.zeros(shape, bool)
        else:
            found = mask_over(shown, box, shape) & known
            if found.any() and (found & wanted).sum() > 0.93 * (found | wanted).sum():
                return None
        errors = [wanted & ~found, found & ~wanted]
        depth = np.stack([ndimage.distance_transform_edt(np.pad(error, 1))[1:-1, 1:-1] for error in errors])
        if not depth.any():
            return None
        choices = np.flatnonzero(depth >= depth.max() * (1 if self.rng.random() < 0.7 else 0.4))
        side, *cell = np.unravel_index(self.rng.choice(choices), depth.shape)
        point = box[0] + (np.add(cell, 0.5) * size_of(box) / shape)
        self.prompts = self.prompts.added(point, sign := 1 - 2 * int(side))
        return point, sign

    def sample(self) -> Sample:
        planes, evidence = self.cues()
        truth = self.truth.over(self.crop, evidence.shape[1:])
        truth[1] *= within(self.crop, evidence.shape[1:], self.picture.box)
        return planes, np.concatenate([evidence, truth])

    def take(self, logits: np.ndarray) -> None:
        """The network's answer to the last sample."""
        self.guess = Raster(logits.copy(), self.crop)
        self.wants_more = self.goes_on()


def varied(rng: np.random.Generator, sample: Sample, flips: list[int], transposed: bool = False) -> Sample:
    """Mirrored and recoloured."""
    planes, fine = (np.flip(own.swapaxes(1, 2) if transposed else own, flips).copy() for own in sample)
    if rng.random() < 0.5:
        cos, sin = np.cos(turn := rng.uniform(0, 2 * np.pi)), np.sin(turn)
        planes[1], planes[2] = cos * planes[1] - sin * planes[2], sin * planes[1] + cos * planes[2]
    planes[0] *= -1 if rng.random() < 0.2 else 1
    return planes, fine


def fit(
    net: UNet,
    user: Callable[[np.random.Generator, Scene], User],
    scenes: list[Scene],
    shares: dict[str, float],
    steps: int,
    rate: float,
    fresh: int = 8,
    repeated: int = 0,
) -> UNet:
    """A copy of `net`, trained further. `shares` says how often each kind of scene is drawn.

    A step has `fresh` samples, and some earlier ones `repeated`: making a sample takes longer than learning from it.
    """
    net, rng, by_kind = copy.deepcopy(net), np.random.default_rng(steps), defaultdict(list)
    for scene in scenes:
        by_kind[scene.kind].append(scene)

    def new_user() -> User:
        while True:
            own = by_kind[rng.choice(list(shares), p=list(shares.values()))]
            if (made := user(rng, own[rng.integers(len(own))])).wants_more:
                return made

    users, earlier = [new_user() for _ in range(USERS)], deque[Sample](maxlen=REMEMBERED)

    def loss() -> torch.Tensor:
        chosen = rng.choice(USERS, fresh, replace=False)
        flips = [
            [axis for axis, odds in ((-1, 0.5), (-2, 0.3)) if rng.random() < odds] for _ in range(fresh + repeated)
        ]
        earlier.extend(samples := [users[n].sample() for n in chosen])
        samples += [earlier[n] for n in rng.integers(len(earlier), size=repeated)]
        samples = [varied(rng, own, flips[n], n >= fresh and rng.random() < 0.5) for n, own in enumerate(samples)]
        planes, fine = (torch.from_numpy(np.stack(own)) for own in zip(*samples, strict=True))
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            out = net(planes.contiguous(memory_format=torch.channels_last))
        out = doubled(out.float().contiguous())
        logits = OFFSET * out[:, 0] + GAIN * (out[:, 1:] * fine[:, :-2]).sum(1)
        for n, answer, axes in zip(chosen, logits.detach().numpy(), flips, strict=False):
            users[n].take(np.flip(answer, axes))
            users[n] = users[n] if users[n].wants_more else new_user()
        truth, known, found = fine[:, -2], fine[:, -1], logits.sigmoid()
        entropy = (functional.binary_cross_entropy_with_logits(logits, truth, reduction="none") * known).sum((1, 2))
        both, either = ((own * known).sum((1, 2)) for own in (found * truth, found + truth - found * truth))
        return (0.6 * entropy / (either.detach() + SIDE**2 / 8) + 1 - (both + 1) / (either + 1)).mean()

    train(net, loss, steps, 1, rate, 0.1)
    return net


def parsed(description: str, steps: list[int]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, required=True, help="where the networks that do not ship go")
    parser.add_argument("--steps", type=int, nargs=2, default=steps, help="before and after the suites join")
    return parser.parse_args()


def save_each_fold(name: str, folder: Path, scenes: list[Scene], learn: Callable[[list[Scene]], UNet]) -> None:
    """Train a network without each fold, and the one that ships on all `scenes`."""
    for fold in (*range(FOLDS), None):
        net = learn([scene for scene in scenes if scene.fold != fold])
        net.save(WEIGHTS / f"{name}.npz" if fold is None else folder / f"{name}_{fold}.npz")
