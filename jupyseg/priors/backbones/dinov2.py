"""Features from DINOv2 (Oquab et al., 2023), a pretrained network. It needs the `deep` extra."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from math import prod, sqrt
from typing import Self

import numpy as np

from ...backend.arrays import array_module, is_gpu
from ...core.cache import Cache
from ...core.registry import storable
from ...features.base import Planes, Sample
from ...image.normalisation import Patch
from ...image.resampling import resized
from .pretrained import loaded, pytorch, standard_rgb
from .token_cues import TokenCues, projected, token_components

_HUB_NAME = "facebook/dinov2-small"
_TOKEN = 14  # pixels
_TOKENS = 1600  # in a whole image, which is resized to suit
_COMPONENTS = 12
_recent = Cache(40 * 2**20)  # the fit, the features and the prior all ask for the same tokens


@storable("dinov2")
@dataclass(frozen=True)
class Dinov2:
    """The main components of the network's tokens, as they vary over the first marked image."""

    folder: str | None = None
    """Where the network's files are, if not on the Hugging Face hub."""
    mixing: np.ndarray | None = field(default=None, compare=False, repr=False)
    """(components, token length + 1): weights, then an offset."""

    name = "dinov2"
    hub_name = _HUB_NAME
    halo = 48
    plane_count = _COMPONENTS

    def __post_init__(self) -> None:
        mixing = self.mixing
        if mixing is not None and not (mixing.ndim == 2 and len(mixing) == _COMPONENTS and np.isfinite(mixing).all()):
            raise ValueError("the backbone's components are not valid")

    @property
    def evidence(self) -> TokenCues:
        return TokenCues(self)

    def fitted(self, sample: Sample) -> Self:
        tokens = self.tokens(sample(1, 640)[0])
        mixing = token_components(tokens, _COMPONENTS)
        return replace(self, mixing=mixing / (projected(tokens, mixing).std(axis=(1, 2, 3))[:, None] + 1e-6))

    def planes(self, patch: Patch) -> Iterator[Planes]:
        assert self.mixing is not None
        components = array_module(patch.values).asarray(projected(self.tokens(patch), self.mixing))
        yield Planes("dinov2", resized(components, patch.window.shape), -4, 4)

    def tokens(self, patch: Patch) -> np.ndarray:
        rgb = standard_rgb(patch)
        slices, rows, cols = patch.window.shape
        # Tiles must agree with each other, and a stack is slow enough as it is.
        zoom = min(3, sqrt(_TOKENS / (rows * cols)) * _TOKEN) if prod(patch.view.extent) == rows * cols else 1
        size = max(2, round(rows * zoom / _TOKEN)), max(2, round(cols * zoom / _TOKEN))
        on_gpu = is_gpu(array_module(patch.values))
        key = self.folder, size, on_gpu, rgb.shape, blake2b(np.ascontiguousarray(rgb).data).digest()
        return _recent.get(key, lambda: np.stack([_run(self.folder, rgb[:, z], size, on_gpu) for z in range(slices)]))


def _run(folder: str | None, rgb: np.ndarray, size: tuple[int, int], on_gpu: bool) -> np.ndarray:
    torch, network = pytorch(), loaded("Dinov2Model", _HUB_NAME, folder, on_gpu)
    with torch.inference_mode():
        pixels = torch.from_numpy(rgb[None]).to(network.device)
        pixels = torch.nn.functional.interpolate(pixels, [n * _TOKEN for n in size], mode="bilinear", antialias=True)
        tokens = network(pixels).last_hidden_state[0, 1:].float()
        return torch.nn.functional.normalize(tokens, dim=1).reshape(*size, -1).cpu().numpy()
