"""Teaching a small U-Net by finished results, with PyTorch. Only `Model.with_network` imports this module."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import count
from time import monotonic
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from ..backend.pool import parallel_map
from ..classifiers.base import Samples
from ..classifiers.forest import Forest, Trees
from ..classifiers.network import NetworkInput, NetworkVotes, centred
from ..classifiers.unet import UNet, descend
from ..core.cache import Cache
from ..costs.data import LogLikelihood
from ..features.volume import Volume
from ..solvers import Potts
from .augmentation import Crops
from .examples import Example, class_counts, rarity_offsets, samples_of
from .objective import FittedStages
from .predict import Predictor
from .prepare import PreparedImage, Preprocessing
from .stages import METHODS

STEPS, SECONDS = 1300, 27
"""A machine too slow for all the steps in this time takes fewer, so only there does the network vary between runs."""
_RATE, _DECAY = 8e-3, 0.05
_WIDTHS, _CONVOLUTIONS = [16, 16, 32, 48], [(0, 1), (1, 1), (1, 1), (2, 1)]  # `REACH` covers these
_FOREST = Forest().larger()
_BALANCE = 0.15  # a class weighs its share of the pixels to minus this power
_PRIOR_WEIGHT = 0.3  # rare classes are in more crops than their share, and offsets make up for that


def with_network(
    predictor: Predictor, examples: list[Example], progress: Callable[[float], object] | None, start: float
) -> Predictor:
    """`predictor` with a network, and a forest for a second opinion, in place of its features and classifier.

    The `SECONDS` count from `start`, on the monotonic clock.
    """
    marked = predictor.fitted.marked
    if not (counts := class_counts(examples, len(marked))).any():
        raise ValueError("There are no labels of the model's classes to learn from.")
    flat = (feature for feature in METHODS["auto"].features if not isinstance(feature, Volume))
    preprocessing = replace(predictor.preprocessing, features=(NetworkInput(), *flat), trimmed=False)
    forest = _forest(examples, preprocessing) if len(marked) > 1 and counts.all() else None
    place = "cuda" if examples[0].prepared.device.setting != "cpu" and torch.cuda.is_available() else "cpu"
    crops = Crops(examples, predictor.preprocessing.normalisation.color == "rgb", place)
    generator = torch.Generator().manual_seed(0)
    net = UNet(len(crops.mean), len(marked), _WIDTHS, _CONVOLUTIONS, pooled=False, generator=generator).to(place)
    class_weights = torch.tensor((counts / counts.sum() + 0.01) ** -_BALANCE).float().to(place)

    with tqdm(
        total=100, desc="Training a network", bar_format="{l_bar}{bar}| {elapsed}", disable=bool(progress)
    ) as bar:
        report = progress or (lambda share: bar.update(round(100 * share) - bar.n))
        with torch.enable_grad():
            for _ in descend(net, lambda: _loss(net, *crops.batch(), class_weights), _rates(start, report), _DECAY):
                pass
    _take_centred_planes(net, crops)
    trained = NetworkVotes(net.network(), forest)
    fitted = FittedStages(marked, trained, LogLikelihood(), Potts(), web=predictor.fitted.web)
    offsets = rarity_offsets(counts, _PRIOR_WEIGHT).astype(np.float32)
    return replace(predictor, preprocessing=preprocessing, fitted=fitted, offsets=offsets)


def _forest(examples: list[Example], preprocessing: Preprocessing) -> Trees:
    """It is grown anew, since the model's own may have learned other labels, or on features that cannot be saved."""

    def sampled(number: int) -> Samples:
        own = examples[number].prepared
        prepared = PreparedImage(lambda: own.image, lambda: own.view, preprocessing, Cache(1), own.device)
        example, most = examples[number]._replace(prepared=prepared), max(32, _FOREST.samples // len(examples))
        return own.device.run(lambda: samples_of(example, most, number))

    return _FOREST.train(Samples.joined(parallel_map(sampled, range(len(examples)))))


def _loss(
    net: UNet, planes: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor, class_weights: torch.Tensor
) -> torch.Tensor:
    """The cross-entropy, plus each class's error over its area, in which a rare class counts like any other."""
    with torch.autocast("cpu", enabled=_has_bfloat16()):
        logits = net(planes)
    logs, weights = logits.float().contiguous().log_softmax(1), weights[:, None]
    truth = (labels[:, None] == torch.arange(1, net.outputs + 1, device=labels.device)[:, None, None]) * weights
    areas, shares = truth.sum((0, 2, 3)), logs.exp() * weights
    entropy = -((truth * logs).sum((0, 2, 3)) * class_weights).sum() / (areas @ class_weights + 1)
    return entropy + ((truth - shares).abs().sum((0, 2, 3)) / (areas + shares.sum((0, 2, 3)) + 50)).mean()


@cache
def _has_bfloat16() -> bool:
    """Whether the processor computes in it. Others emulate it, far more slowly than they compute in float32."""
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # an older PyTorch does not say
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def _take_centred_planes(net: UNet, crops: Crops) -> None:
    """Change the first layer, which learned on the crops' planes, to give the same for `centred` ones."""
    kernel = net.kernels[0].data.div_(centred(crops.deviation) - centred(0))
    net.biases[0].data -= kernel @ centred(crops.mean.ravel())


def _rates(start: float, report: Callable[[float], object]) -> Iterator[float]:
    """A learning rate for each step. It falls to 0 at the last step, or sooner if the time runs out."""
    # PyTorch loads and compiles first. Without time to spare, the clock would be ahead of the steps on any machine.
    spare = SECONDS / 5
    for step in count():
        share = max(step / STEPS, (monotonic() - start - spare) / (SECONDS - spare))
        report(min(share, 1))
        if share >= 1 and step >= STEPS // 10:
            return
        yield _RATE * min((step + 1) / 15, 1, 1.4 * max(1 - share, 0.02))
