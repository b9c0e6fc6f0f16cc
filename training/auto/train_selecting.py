"""Train the network that selects an object from clicks: python train_selecting.py DATA --folds FOLDER

It learns first from images that are in neither `objects` nor `medical`; those suites then join. Besides the network
that ships, one is trained without each fold, for benchmarks/clicks.py.
"""

import numpy as np
import torch
from nets import UNet
from selections import Scene, other_scenes, suite_scenes
from users import LAYERS, User, fit, parsed, save_each_fold

from jupyseg.objects.selecting.boxes import Raster
from jupyseg.objects.selecting.cues import PLANES, Cues, cues
from jupyseg.objects.selecting.passes import crop_around, extent_of

FIRST = {"photos": 0.45, "pasted": 0.2, "scans": 0.24, "cells": 0.08, "shapes": 0.03}
SECOND = {"objects": 0.22, "pasted objects": 0.06, "medical": 0.22} | {kind: n / 2 for kind, n in FIRST.items()}


class SelectingUser(User):
    """Selects one object, and at times starts again with the clicks so far."""

    def __init__(self, rng: np.random.Generator, scene: Scene) -> None:
        super().__init__(rng, scene, scene.regions == rng.choice(scene.wanted, p=scene.odds))
        self.most = rng.choice([3, 6, 10, 16])
        self.start()

    def start(self) -> None:
        self.guess, self.passes, self.crop = None, 0, self.first_crop()

    def cues(self) -> Cues:
        return cues(self.picture, self.crop, self.prompts, self.guess)

    def goes_on(self) -> bool:
        rng, self.passes = self.rng, self.passes + 1
        if self.passes > 1 and rng.random() < 0.75:
            if len(self.prompts.clicks) >= self.most or not self.click(Raster(self.guess.values > 0, self.crop)):
                return False
            if rng.random() < 0.3:
                self.start()
                return True
        self.crop = crop_around(extent_of(self.guess, self.prompts), self.picture, rng.uniform(0.08, 0.28))
        return True


def main() -> None:
    arguments, rng = parsed(__doc__, [5000, 1200]), np.random.default_rng(1)
    torch.manual_seed(0)
    scenes = list(other_scenes(arguments.data, rng))
    first = fit(UNet(PLANES, 3, *LAYERS), SelectingUser, scenes, FIRST, arguments.steps[0], 4e-3)
    first.save(arguments.folds / "selecting_first.npz")
    scenes += suite_scenes(arguments.data, rng)
    save_each_fold(
        "selecting",
        arguments.folds,
        scenes,
        lambda own: fit(first, SelectingUser, own, SECOND, arguments.steps[1], 1.5e-3),
    )


if __name__ == "__main__":
    main()
