"""Teach the fusion networks to use DINOv2's cues too: python train_backbone.py DATA --folds FOLDER

Run train_fusion.py first. Each network here continues from the one that it made for the same fold.
"""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from folds import FOLDS
from nets import WEIGHTS, UNet
from problems import other_cases, suite_cases
from train_fusion import blank, fit

from examples import examples
from jupyseg.core.network import Network
from jupyseg.priors.learned.weights import shipped

STEPS, RATE = 1200, 2e-3


def widened(path: Path) -> UNet:
    """The stored network, with inputs that it ignores as yet: four more cues and one more plane of context."""
    net, stored = blank(shipped("fusion_dinov2").inputs), Network.load(path)
    net.restore(stored, [net.names.index(name) for name in stored.inputs])
    return net


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, required=True)
    arguments = parser.parse_args()
    rng = np.random.default_rng(2)
    torch.manual_seed(0)

    # The backbone is slow, so an image is not varied, and serves many sets of strokes.
    cases = chain(suite_cases(arguments.data, rng, vary=False), other_cases(arguments.data, rng, 1, 0.12, 3))
    start = widened(WEIGHTS / "fusion.npz")
    known = list(examples(cases, rng, start.network(), start.names, backbone="dinov2"))
    fit(start, known, STEPS, RATE).save(WEIGHTS / "fusion_dinov2.npz")
    for fold in range(FOLDS):
        others = [example for example in known if example.fold != fold]
        net = fit(widened(arguments.folds / f"fusion_{fold}.npz"), others, STEPS, RATE)
        net.save(arguments.folds / f"fusion_dinov2_{fold}.npz")


if __name__ == "__main__":
    main()
