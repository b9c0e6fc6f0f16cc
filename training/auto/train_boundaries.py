"""Train the boundary network on the BSDS photos and on generated images: python train_boundaries.py DATA"""

import argparse
from pathlib import Path

import numpy as np
import synthetic
import torch
from nets import WEIGHTS, UNet, train
from photos import patch_of, photos, swatches, varied
from scipy import ndimage
from skimage.segmentation import find_boundaries
from torch.nn import functional

from jupyseg.image.resampling import cell_means
from jupyseg.priors.learned.grid_features import boundary_inputs, descriptors, grid_cell

CROP = 64


def example(pixels: np.ndarray, edges: np.ndarray) -> torch.Tensor:
    """The network's inputs, then the target; `edges` are about two pixels wide."""
    patch = patch_of(pixels)
    cell = grid_cell(patch.window.shape)
    target = np.minimum(1, cell_means(edges[None, None].astype(np.float32), cell) * cell[1] / 2)
    planes = np.concatenate([boundary_inputs(*descriptors(patch, cell)), target])[:, 0]
    short = [(0, 0)] + [(0, max(0, CROP - n)) for n in planes.shape[1:]]
    return torch.from_numpy(np.pad(planes, short, "reflect").transpose(1, 2, 0).copy()).half()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=2400)
    arguments = parser.parse_args()
    rng, found = np.random.default_rng(0), photos(arguments.data)
    torch.manual_seed(0)
    squares, examples = swatches(found), []
    for photo in found:
        # People place one boundary a pixel or two apart, so their shares are pooled.
        agreed = np.minimum(1, 3 * ndimage.uniform_filter(photo.edges / 255, 3)) * 0.6
        edges = (255 * (agreed * 0.67 + 0.5 * find_boundaries(photo.truth))).astype(np.uint8)
        for _ in range(14):
            pixels, lines = varied(rng, photo.image, edges, scale=rng.uniform(0.9, 1.55))
            examples.append(example(pixels, lines / 255))
    for make in [synthetic.mosaic] * 260 + [synthetic.field] * 60:
        pixels, truth = make(rng, squares)
        examples.append(example(pixels, find_boundaries(truth)))

    net = UNet(examples[0].shape[2] - 1, 1, [32, 32, 32, 32], [(2, 1), (2, 1), (1, 1), (1, 1)])

    def loss() -> torch.Tensor:
        crops = []
        for index in rng.integers(len(examples), size=8):
            y, x = (rng.integers(n - CROP + 1) for n in examples[index].shape[:2])
            crops.append(examples[index][y : y + CROP, x : x + CROP])
        batch = torch.stack(crops).float().permute(0, 3, 1, 2)
        return functional.binary_cross_entropy_with_logits(net(batch[:, :-1]), batch[:, -1:])

    train(net, loss, arguments.steps, 1, 3e-3, 0.1)
    net.save(WEIGHTS / "boundaries.npz")


if __name__ == "__main__":
    main()
