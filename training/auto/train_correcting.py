"""Train the network that corrects a selected object after a click: python train_correcting.py DATA --folds FOLDER

It begins as the selecting network that train_selecting.py left in the folder, and has the same two stages. Simulated
users start from that network's answer or from a gross error, and click in the errors of this one as it learns.
"""

from functools import partial

import numpy as np
import synthetic
from crowds import between
from nets import UNet
from scipy import ndimage
from selections import Scene, other_scenes, projected_scenes, suite_scenes
from users import LAYERS, User, fit, parsed, save_each_fold

from jupyseg.core.network import Network
from jupyseg.objects.selecting import cues
from jupyseg.objects.selecting.boxes import Raster, overlap, size_of
from jupyseg.objects.selecting.correcting import PLANES, SETTLED, Correction, correction_cues
from jupyseg.objects.selecting.passes import clicked_parts, crop_around, extent_of, has_settled, one_pass

FIRST = {"photos": 0.3, "pasted": 0.12, "scans": 0.34, "projections": 0.16, "cells": 0.06, "shapes": 0.02}
SECOND = {"objects": 0.16, "pasted objects": 0.04, "medical": 0.2} | {kind: 0.6 * n for kind, n in FIRST.items()}
_REDRAWN = {"scans": 0.5, "projections": 0.2, "medical": 0.3}  # and a tenth of the other kinds


class CorrectingUser(User):
    """Corrects the first answer for one object, a pass at a time."""

    def __init__(self, rng: np.random.Generator, scene: Scene, selecting: Network) -> None:
        mask = scene.regions == rng.choice(scene.wanted, p=scene.odds)
        super().__init__(rng, scene, redrawn(rng, mask) if rng.random() < _REDRAWN.get(scene.kind, 0.1) else mask)
        self.corrections: list[Correction] = []
        self.most = rng.choice([3, 6, 10, 14])
        if self.prompts.box is None and rng.random() < 0.3:
            self.guess = self.gross_error()
        else:
            self.guess = one_pass(selecting, self.picture, self.first_crop(), self.prompts, None)
            crop = crop_around(extent_of(self.guess, self.prompts), self.picture)
            self.guess = one_pass(selecting, self.picture, crop, self.prompts, self.guess)
        self.wants_more = self.next_click()

    def gross_error(self) -> Raster:
        """As SAM's often are: sure, on the image's edges, and with far too much or only a part."""
        rng, shape = self.rng, (128, 128)
        box = overlap(self.held + rng.uniform(0.1, 1.5, (2, 2)) * size_of(self.held) * [[-1], [1]], self.picture.box)
        color = ndimage.gaussian_filter(self.picture.planes.over(box, shape)[:3], (0, *[rng.uniform(0.7, 3)] * 2))
        wanted, grid = self.truth.over(box, shape)[0] > 0.5, Raster(color[0], box)
        away = np.linalg.norm(color - color[(..., *grid.cells_at(self.prompts.inside))][..., None], axis=0)
        alike = ndimage.binary_opening(away <= np.quantile(away, rng.uniform(0.1, 0.9)), iterations=2)
        mask = (alike & wanted, alike | wanted, ndimage.binary_fill_holes(alike | wanted))[rng.integers(3)]
        return Raster(ndimage.gaussian_filter(np.where(mask, np.float32(8), np.float32(-8)), 1), box)

    def next_click(self) -> bool:
        shown, self.passes = Raster(clicked_parts(self.guess, self.prompts), self.guess.box), 0
        if len(self.corrections) >= self.most or not (made := self.click(shown)):
            return False
        self.corrections.append(Correction.of(shown, *made))
        self.aim(self.corrections[-1].widened(extent_of(self.guess, self.prompts)))
        return True

    def aim(self, extent: np.ndarray) -> None:
        self.extent, self.crop = extent, crop_around(extent, self.picture, self.rng.uniform(0.12, 0.2))

    def cues(self) -> cues.Cues:
        return correction_cues(self.picture, self.crop, self.prompts, self.guess, self.corrections)

    def goes_on(self) -> bool:
        self.passes += 1
        extent = extent_of(self.guess, self.prompts)
        if self.passes > 2 or has_settled(extent, self.extent, self.guess, SETTLED):
            return self.next_click()
        self.aim(extent)
        return True


def redrawn(rng: np.random.Generator, mask: np.ndarray) -> np.ndarray:
    """An outline as people draw it by what they know: smoother than the image's, and in places away from its edges."""
    radius = np.sqrt(mask.sum() / np.pi)
    step = max(1, int(radius / 20))
    small, radius = mask[::step, ::step], radius / step
    depth = ndimage.distance_transform_edt(small) - ndimage.distance_transform_edt(~small)
    waves = synthetic.noise(rng, small.shape, radius * rng.uniform(0.3, 0.7))
    waves -= waves.clip(-(calm := rng.uniform(0, 1)), calm)
    depth += radius * (between(rng, 0.1, 0.5) * waves + rng.normal(0.02, 0.04))
    depth = ndimage.gaussian_filter(depth, radius * between(rng, 0.03, 0.2))
    new = Raster(depth.astype(np.float32), np.array([(0, 0), small.shape]) * float(step))
    parts = ndimage.label(new.over(np.array([(0.0, 0), mask.shape]), mask.shape) > 0)[0]
    shared = np.bincount(parts[mask], minlength=2)[1:]
    return parts == shared.argmax() + 1 if 2 * shared.max() > mask.sum() else mask


def begun_as(selecting: Network) -> UNet:
    """A network with the same answers, which does not yet read the new cues or weigh the guess."""
    net = UNet(PLANES, 4, *LAYERS)
    net.restore(selecting, list(range(cues.PLANES)))
    return net


def main() -> None:
    arguments, rng = parsed(__doc__, [6500, 4000]), np.random.default_rng(1)
    selecting = Network.load(arguments.folds / "selecting_first.npz")
    learn = partial(fit, user=partial(CorrectingUser, selecting=selecting), fresh=4, repeated=8)
    scenes = [*projected_scenes(arguments.data, rng), *other_scenes(arguments.data, rng)]
    first = learn(begun_as(selecting), scenes=scenes, shares=FIRST, steps=arguments.steps[0], rate=3e-3)
    first.save(arguments.folds / "correcting_first.npz")
    scenes += suite_scenes(arguments.data, rng)
    again = partial(learn, first, shares=SECOND, steps=arguments.steps[1], rate=1.5e-3)
    save_each_fold("correcting", arguments.folds, scenes, lambda own: again(scenes=own))


if __name__ == "__main__":
    main()
