"""Teaching a small U-Net by finished results, with PyTorch. Only `Model.with_network` imports this module."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from time import monotonic

import numpy as np
import torch
from tqdm.auto import tqdm

from ..classifiers.network import NetworkInput, NetworkVotes
from ..classifiers.unet import UNet, descend
from ..costs.data import LogLikelihood
from ..solvers import Potts
from .augmentation import Crops
from .examples import Example, class_counts
from .objective import FittedStages
from .predict import Predictor

STEPS, SECONDS = 500, 26
"""A machine too slow for all the steps in this time takes fewer, so only there does the network vary between runs."""
_RATE, _DECAY = 8e-3, 0.05
_WIDTHS, _CONVOLUTIONS = [16, 16, 32, 48], [(0, 1), (1, 1), (1, 1), (2, 1)]  # `REACH` covers these
_SMOOTHNESS = 0.5  # of the forest's: the network sees context itself


def with_network(
    predictor: Predictor, examples: list[Example], progress: Callable[[float], object] | None
) -> Predictor:
    """`predictor` with a network in place of its features and classifier."""
    start, marked = monotonic(), predictor.fitted.marked
    if not class_counts(examples, len(marked)).any():
        raise ValueError("There are no labels of the model's classes to learn from.")
    place = "cuda" if examples[0].prepared.device.setting != "cpu" and torch.cuda.is_available() else "cpu"
    crops = Crops(examples, len(marked), predictor.preprocessing.normalisation.color == "rgb", place)
    generator = torch.Generator().manual_seed(0)
    net = UNet(crops.channels, len(marked), _WIDTHS, _CONVOLUTIONS, pooled=False, generator=generator).to(place)

    def loss() -> torch.Tensor:
        planes, labels, weights = crops.batch()
        logs = net(planes).log_softmax(1)
        truth = torch.stack([labels == number + 1 for number in range(len(marked))], 1) * weights[:, None]
        areas, shares = truth.sum((0, 2, 3)), logs.exp() * weights[:, None]
        entropy = -((truth * logs).sum((0, 2, 3)) * crops.class_weights).sum() / (areas @ crops.class_weights + 1)
        return entropy + ((truth - shares).abs().sum((0, 2, 3)) / (areas + shares.sum((0, 2, 3)) + 50)).mean()

    with tqdm(
        total=100, desc="Training a network", bar_format="{l_bar}{bar}| {elapsed}", disable=bool(progress)
    ) as bar:
        report = progress or (lambda share: bar.update(round(100 * share) - bar.n))
        with torch.enable_grad():
            for _ in descend(net, loss, _rates(start, report), _DECAY):
                pass
    fitted = FittedStages(marked, NetworkVotes(net.network()), LogLikelihood(), Potts())
    preprocessing = replace(predictor.preprocessing, features=(NetworkInput(),), trimmed=False)
    smoothness, offsets = _SMOOTHNESS * predictor.smoothness, np.zeros(len(marked), np.float32)
    return replace(predictor, preprocessing=preprocessing, fitted=fitted, smoothness=smoothness, offsets=offsets)


def _rates(start: float, report: Callable[[float], object]) -> Iterator[float]:
    """A learning rate for each step. It falls to 0 at the last step, or sooner if the time runs out."""
    # The first step compiles, so a clock that counted from the start would be ahead of the steps on any machine.
    spare = SECONDS / 5
    for step in count():
        share = max(step / STEPS, (monotonic() - start - spare) / (SECONDS - spare))
        report(min(share, 1))
        if share >= 1 and step >= STEPS // 10:
            return
        yield _RATE * min((step + 1) / 15, 1, 1.4 * max(1 - share, 0.02))
