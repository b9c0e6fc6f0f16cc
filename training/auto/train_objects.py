"""Train the network that splits objects: python train_objects.py DATA WORK

It learns from generated images, then also from the Data Science Bowl's nuclei (CC0). WORK keeps the examples, and a
network for each experiment that has not seen it, for benchmarks/objects.py.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import crowds
import numpy as np
import PIL.Image
import strokes
import torch
from crowds import Crowd, between, depths
from nets import WEIGHTS, UNet, train
from scipy import ndimage
from skimage import data, measure, transform
from synthetic import Rng, noise
from torch.nn import functional

import jupyseg
from jupyseg.core.network import Network
from jupyseg.core.window import Window
from jupyseg.image.adapters import as_image
from jupyseg.image.normalisation import Normalisation
from jupyseg.image.resampling import cell_means
from jupyseg.objects.inputs import Tone

CROP, SIDE, BATCH = 64, 144, 16
FOLDS = {"fluorescent": ("dark", "large"), "stained": ("stain",)}  # u2os is not CC0
INPUTS = 4
_RAMP = 5  # pixels from an outline at which the depth reaches 1, in an object that is thick enough


class LocalUNet(UNet):
    """Without the layer that takes the image's mean, so that tiles agree with each other."""

    def __init__(self) -> None:
        super().__init__(INPUTS, 4, [16], [(0, 0)])
        self.layers, self.kernels, self.biases = [], torch.nn.ParameterList(), torch.nn.ParameterList()
        skips = [self._layer(-1, 1, 16)]
        for width, count in ((32, 1), (32, 1), (48, 2)):
            last = self._layer(skips[-1], 2, width)
            for _ in range(count):
                last = self._layer(last, 3, width, added=last)
            skips.append(last)
        for skip, width, count in ((skips[2], 32, 1), (skips[1], 32, 1), (skips[0], 16, 0)):
            if self.layers[last][4] != width:
                last = self._layer(last, 1, width, rectified=False)
            last = self._layer(skip, 1, width, added=last)
            for _ in range(count):
                last = self._layer(last, 3, width, added=last)
        self._layer(last, 1, 4, rectified=False, gain=0.1)


def painted(rng: Rng, crowd: Crowd) -> np.ndarray | None:
    """Where the pixel classifier finds the objects, from generated strokes; None if it fails."""
    truth = np.uint8(1) + (crowd.instances > 0)
    if min(np.bincount(truth.ravel(), minlength=3)[1:]) < 30:
        return None
    seeds = strokes.casual(rng, truth) if rng.random() < 0.6 else strokes.generated(rng, truth, many=True)
    if crowd.others is not None:
        seeds[strokes.casual(rng, crowd.others.astype(np.uint8)) > 0] = 1
    if len(np.unique(seeds)) < 3:
        return None
    found = jupyseg.segment(crowd.image, seeds, reach="everywhere", device="cpu").labels == 2
    return found if 2 * (found & (truth == 2)).sum() > 0.65 * (found.sum() + (truth == 2).sum()) else None


def imagined(rng: Rng, instances: np.ndarray, width: float) -> np.ndarray:
    """The objects as a classifier might have them: swollen or shrunk, with holes and specks."""
    if instances.all():
        return instances > 0
    soft = ndimage.gaussian_filter((instances > 0).astype(np.float32), max(0.5, width * rng.uniform(0.02, 0.12)))
    soft += rng.choice([0, 0.05, 0.12, 0.2]) * noise(rng, instances.shape, max(0.6, width * rng.uniform(0.08, 0.4)))
    return soft > rng.uniform(0.25, 0.7)


def example(image: np.ndarray, instances: np.ndarray, inside: np.ndarray, zoom: float) -> np.ndarray:
    """(rows, cols, planes): the inputs, then the targets. `zoom` is 2, or 1 over a whole number."""
    opened = as_image(image, channel_axis=-1 if image.ndim == 3 else None)
    tones = Normalisation.fit(opened).patch(opened, Window.whole(opened.extent)).tones
    planes = np.concatenate([tones, inside[None, None], instances[None, None] > 0]).astype(np.float32)
    if zoom > 1:
        planes = transform.rescale(planes, (1, 1, zoom, zoom), order=1, mode="edge").astype(np.float32)
        instances = instances.repeat(2, 0).repeat(2, 1)
    elif (cell := round(1 / zoom)) > 1:
        planes = cell_means(planes, (1, cell, cell))
        instances = np.pad(instances, (0, cell), "edge")[cell // 2 :: cell, cell // 2 :: cell]
        instances = instances[: planes.shape[2], : planes.shape[3]]
    inputs = Tone.fit(planes[:-2], planes[-2]).planes(planes[:-2], planes[-2])[:, 0]
    instances = measure.label(instances, connectivity=1)
    depth, deepest = depths(instances)
    near = ndimage.maximum_filter(instances, 3), ndimage.minimum_filter(np.where(instances, instances, 1 << 30), 3)
    seams = near[0] > near[1]  # two objects within reach, touching or not
    targets = [planes[-1, 0], np.minimum(1, depth / np.minimum(0.8 * deepest, _RAMP)), seams, np.log2(deepest / 7.5)]
    stacked = np.concatenate([inputs, targets]).transpose(1, 2, 0)
    return np.pad(stacked, [(0, max(0, CROP - n)) for n in stacked.shape[:2]] + [(0, 0)], "reflect").astype(np.float16)


def generated(rng: Rng, count: int, kinds: dict[Callable, float]) -> Iterator[np.ndarray]:
    """Most have objects of the width that the network works at. The others teach it to tell the width."""
    swatches = [own[:256, :256] / 255 for own in (data.gravel(), data.grass(), data.brick())]  # all CC0
    for _ in range(count):
        make = list(kinds)[rng.choice(len(kinds), p=list(kinds.values()))]
        zoom = rng.choice([2, 1, 0.5], p=[0.12, 0.76, 0.12])
        width = between(rng, 8, 26) if rng.random() < 0.85 else rng.choice([between(rng, 3, 8), between(rng, 26, 80)])
        width, side = max(3, width / zoom), int(SIDE / zoom * (0.8 if zoom < 1 else 1))
        crowd = make(rng, (side, side), width, swatches)
        if crowd.instances.any():
            inside = painted(rng, crowd) if rng.random() < 0.55 else None
            yield example(
                crowd.image, crowd.instances, imagined(rng, crowd.instances, width) if inside is None else inside, zoom
            )


def later(rng: Rng, count: int) -> Iterator[np.ndarray]:
    """The harder kinds, which join the training when the real images do."""
    yield from generated(rng, count, {crowds.mottled: 0.6, crowds.particles: 0.4})
    for _ in range(count // 5):
        for crowd, inside in crowds.sections(rng, 72, between(rng, 9, 20), 4):
            if crowd.instances.any():
                yield example(crowd.image, crowd.instances, inside, 1)


def real(rng: Rng, paths: list[Path], count: int) -> Iterator[np.ndarray]:
    """Nuclei, stretched, turned and exposed otherwise. Crowded images come up more often."""
    masks = [np.array(PIL.Image.open(path)) for path in paths]
    odds = np.sqrt([min(len(np.unique(own)), 100) for own in masks])
    for index in rng.choice(len(paths), count, p=odds / odds.sum()):
        image = np.array(PIL.Image.open(str(paths[index]).replace(".instances", "")), np.float32)
        instances, cell = masks[index].astype(np.int32), 1
        typical = 2 * np.median(depths(instances)[1][instances > 0])
        scale = between(rng, 9, 24) / typical
        if scale < 0.6:
            scale, cell = 2 * scale, 2
        side = min(SIDE * cell, int(scale * min(instances.shape)))
        stretch, turn = np.exp(rng.normal(0, 0.14)), rng.choice([0, rng.uniform(0, 6.3)])
        matrix = (
            np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * [stretch, 1 / stretch] / scale
        )
        centre = np.argwhere(instances)[rng.integers(np.count_nonzero(instances))]
        centre = centre.clip(side / scale / 2, np.subtract(instances.shape, side / scale / 2 - 1))
        offset = centre - matrix @ [side / 2, side / 2]

        def warped(
            plane: np.ndarray, order: int, matrix: np.ndarray = matrix, offset: np.ndarray = offset, side: int = side
        ) -> np.ndarray:
            return ndimage.affine_transform(plane, matrix, offset, (side, side), order=order, mode="mirror")

        instances = warped(instances, 0)
        image = np.dstack([warped(plane, 1) for plane in np.atleast_3d(image)[..., :3].transpose(2, 0, 1)])
        image = ((image - image.min()) / (np.ptp(image) + 1e-6)) ** between(rng, 0.65, 1.5)
        image = ndimage.gaussian_filter(image, (blur := rng.choice([0, 0, 0.6, 1]) * cell, blur, 0))
        image += rng.choice([0, 0, 0.05, 0.2]) * image.std() * noise(rng, (side, side), between(rng, 1, 20))[..., None]
        image += rng.choice([0, 0, 0.1, 0.25]) * image.std() * rng.standard_normal(image.shape, np.float32)
        if instances.any():
            crowd = Crowd(image if image.shape[2] == 3 else image[..., 0], instances)
            inside = painted(rng, crowd) if rng.random() < 0.75 else None
            inside = imagined(rng, instances, typical * scale) if inside is None else inside
            yield example(crowd.image, instances, inside, 1 / cell)


def kept(path: Path, make: Iterator[np.ndarray]) -> list[np.ndarray]:
    """Examples, which are made once."""
    if not path.exists():
        np.savez(path, *make)
    with np.load(path) as stored:
        return list(stored.values())


def fit(net: UNet, rng: Rng, groups: list[list[np.ndarray]], shares: list[float], steps: int, rate: float) -> None:
    def crop() -> np.ndarray:
        group = groups[rng.choice(len(groups), p=np.divide(shares, sum(shares)))]
        whole = group[rng.integers(len(group))]
        corners = rng.integers(np.subtract(whole.shape[:2], CROP - 1), size=(2, 2))
        own = max(
            (whole[y : y + CROP, x : x + CROP] for y, x in corners),
            key=lambda part: np.count_nonzero(part[::2, ::2, INPUTS + 2]),
        )
        own = own[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
        return own.transpose(1, 0, 2) if rng.random() < 0.5 else own

    def loss() -> torch.Tensor:
        batch = torch.from_numpy(np.stack([crop() for _ in range(BATCH)])).float().permute(0, 3, 1, 2)
        inputs, (inside, depth, seams, size) = batch[:, :INPUTS].clone(), batch[:, INPUTS:].unbind(1)
        inputs[:, 0] = inputs[:, 0] * torch.exp(0.2 * torch.randn(BATCH, 1, 1)) + 0.08 * torch.randn(BATCH, 1, 1)
        found = net(inputs).unbind(1)
        entropy = functional.binary_cross_entropy_with_logits
        own = (depth > 0).float()
        typical = (size * own).sum((1, 2), keepdim=True) / (own.sum((1, 2), keepdim=True) + 1)
        in_range = torch.where((typical > -1.4) & (typical < 1.2), 1.0, 0.15)
        close = 1 + 2 * functional.max_pool2d(seams[:, None], 3, 1, 1)[:, 0]
        errors = entropy(found[0], inside, reduction="none") + 3 * close * entropy(found[1], depth, reduction="none")
        errors = errors + entropy(found[2], seams, reduction="none")
        return (
            in_range * errors + 0.15 * own * functional.smooth_l1_loss(found[3], size, reduction="none", beta=0.3)
        ).mean()

    train(net, loss, steps, 1, rate, 0.05)


def tuned(start: Path, drawn: list[list[np.ndarray]], nuclei: list[list[np.ndarray]], steps: int) -> UNet:
    net = LocalUNet()
    net.restore(Network.load(start), list(range(INPUTS)))
    fit(
        net,
        np.random.default_rng(2),
        drawn + nuclei,
        [0.34, 0.22, 0.14, *[0.3 / len(nuclei)] * len(nuclei)],
        steps,
        2e-3,
    )
    return net


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--examples", type=int, default=2400)
    parser.add_argument("--steps", type=int, default=10000)
    arguments = parser.parse_args()
    work, count, steps = arguments.work, arguments.examples, arguments.steps
    work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    kinds = {crowds.particles: 0.6, crowds.grains: 0.22, crowds.tissue: 0.18}
    first = kept(work / "generated.examples.npz", generated(np.random.default_rng(0), count, kinds))
    drawn, nuclei = [first, kept(work / "later.examples.npz", later(np.random.default_rng(4), count // 4))], {}
    kinds = {crowds.organelles: 0.55, crowds.colonies: 0.45}
    drawn.append(kept(work / "packed.examples.npz", generated(np.random.default_rng(5), count // 7, kinds)))
    for name, experiments in FOLDS.items():
        paths = [
            p for own in experiments for p in (arguments.data / "instances-training").glob(f"{own}_*.instances.png")
        ]
        nuclei[name] = kept(work / f"{name}.examples.npz", real(np.random.default_rng(3), sorted(paths), count // 6))
    if not (start := work / "generated.npz").exists():
        net = LocalUNet()
        fit(net, np.random.default_rng(1), [first], [1], steps, 4e-3)
        net.save(start)
    tuned(start, drawn, list(nuclei.values()), steps // 4).save(WEIGHTS / "objects.npz")
    for name, experiments in FOLDS.items():
        net = tuned(start, drawn, [own for other, own in nuclei.items() if other != name], steps // 5)
        for experiment in experiments:
            net.save(work / f"without_{experiment}.npz")


if __name__ == "__main__":
    main()
