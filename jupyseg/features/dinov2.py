"""Features from DINOv2 (Oquab et al., 2023), a pretrained network. It needs the `deep` extra."""

from __future__ import annotations

import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from hashlib import blake2b
from importlib.util import find_spec
from math import prod, sqrt
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..device import AT_CLOSE
from ..extras import require
from ..grid import enlarge
from ..image import Image
from ..kernels import Array, array_module, is_gpu, to_host
from ..memo import Memo
from ..normalisation import Normalisation, Patch
from ..parts import storable
from ..window import Window
from .base import Planes

_HUB_NAME = "facebook/dinov2-small"
_TOKEN = 14  # pixels
_TOKENS = 1600  # in a whole image, which is resized to suit
COMPONENTS = 12
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None, None]
_recent = Memo(40 * 2**20)  # the fit, the features and the prior all ask for the same tokens


@storable("dinov2")
@dataclass(frozen=True)
class Dinov2:
    """The main components of the network's tokens, as they vary over the first marked image."""

    folder: str | None = None
    """Where the network's files are, if not on the Hugging Face hub."""
    mixing: np.ndarray | None = field(default=None, compare=False, repr=False)
    """(components, token length + 1): weights, then an offset."""

    halo = 48

    def fitted(self, image: Image, normalisation: Normalisation, xp: Any = np) -> Self:
        window = Window.whole(image.extent)
        if window.size > 1_200_000:
            z, y, x = (n // 2 for n in image.extent)
            window = Window((z, y, x), (z + 1, y + 1, x + 1)).grown((0, 320, 320), image.extent)
        tokens = self.tokens(normalisation.patch(image, window, xp))
        mixing = main_components(tokens, COMPONENTS)
        return replace(self, mixing=mixing / (mixed(tokens, mixing).std(axis=(1, 2, 3))[:, None] + 1e-6))

    def planes(self, patch: Patch) -> Iterator[Planes]:
        assert self.mixing is not None
        components = array_module(patch.values).asarray(mixed(self.tokens(patch), self.mixing))
        yield Planes("dinov2", spread_over(components, patch.window.shape), -4, 4)

    def tokens(self, patch: Patch) -> np.ndarray:
        """(slices, rows, cols, length) unit vectors on the CPU, evenly spread over the patch."""
        rgb = to_host(_as_rgb(patch))
        slices, rows, cols = patch.window.shape
        # Tiles must agree with each other, and a stack is slow enough as it is.
        zoom = min(3, sqrt(_TOKENS / (rows * cols)) * _TOKEN) if prod(patch.image.extent) == rows * cols else 1
        size = max(2, round(rows * zoom / _TOKEN)), max(2, round(cols * zoom / _TOKEN))
        on_gpu = is_gpu(array_module(patch.values))
        key = self.folder, size, on_gpu, rgb.shape, blake2b(np.ascontiguousarray(rgb).data).digest()
        return _recent.get(key, lambda: np.stack([_run(self.folder, rgb[:, z], size, on_gpu) for z in range(slices)]))


def as_backbone(backbone: Any) -> Dinov2:
    """The `backbone` setting."""
    named = isinstance(backbone, str | os.PathLike)
    if not named or (backbone != "dinov2" and not Path(backbone).expanduser().is_dir()):
        raise ValueError(f'backbone is None, "dinov2", or a folder that holds {_HUB_NAME}, not {backbone!r}.')
    for module in ("torch", "transformers"):
        # Importing them takes seconds, which the widget must not wait for.
        if not find_spec(module):
            require(module, "deep", "A backbone")
    return Dinov2(None if backbone == "dinov2" else str(Path(backbone).expanduser().resolve()))


def main_components(tokens: np.ndarray, count: int) -> np.ndarray:
    """The `mixing` that gives the first principal components."""
    flat = tokens.reshape(-1, tokens.shape[-1])
    mean = flat.mean(axis=0)
    vectors = np.linalg.eigh(((flat - mean).T @ (flat - mean)).astype(np.float64))[1][:, ::-1][:, :count].T
    vectors *= np.where(vectors.sum(axis=1, keepdims=True) < 0, -1, 1)
    return np.column_stack([vectors, -vectors @ mean]).astype(np.float32)


def mixed(tokens: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    """(components, slices, rows, cols)."""
    return np.ascontiguousarray(np.moveaxis(tokens @ mixing[:, :-1].T + mixing[:, -1], -1, 0))


def spread_over(planes: Array, extent: tuple[int, int, int]) -> Array:
    """Planes with a value a token, interpolated over `extent`."""
    return enlarge(planes, (1, extent[1] / planes.shape[-2], extent[2] / planes.shape[-1]), Window.whole(extent))


def _as_rgb(patch: Patch) -> Array:
    """Colour as it is; otherwise grey, or the first three channels or components."""
    planes = patch.values if patch.is_rgb else patch.tones
    return array_module(planes).stack([planes[min(n, len(planes) - 1)] for n in range(3)])


def _run(folder: str | None, rgb: np.ndarray, size: tuple[int, int], on_gpu: bool) -> np.ndarray:
    torch = require("torch", "deep", "A backbone")
    network = _on_gpu(folder) if on_gpu and torch.cuda.is_available() else _network(folder)
    with torch.inference_mode():
        pixels = torch.from_numpy((rgb.clip(0, 1)[:, None] - _MEAN) / _DEVIATION).transpose(0, 1).to(network.device)
        pixels = torch.nn.functional.interpolate(pixels, [n * _TOKEN for n in size], mode="bilinear", antialias=True)
        tokens = network(pixels).last_hidden_state[0, 1:].float()
        return torch.nn.functional.normalize(tokens, dim=1).reshape(*size, -1).cpu().numpy()


@cache
def _on_gpu(folder: str | None) -> Any:
    AT_CLOSE.add(_leave_gpu)
    return deepcopy(_network(folder)).to("cuda")


def _leave_gpu() -> None:
    _on_gpu.cache_clear()
    require("torch", "deep", "A backbone").cuda.empty_cache()


@cache
def _network(folder: str | None) -> Any:
    transformers = require("transformers", "deep", "A backbone")
    if folder is not None and not Path(folder).is_dir():  # or it would be taken for a name on the hub
        raise FileNotFoundError(f"The backbone's folder {folder} is missing: put the files of {_HUB_NAME} there.")
    return transformers.Dinov2Model.from_pretrained(folder or _HUB_NAME, use_safetensors=True).eval()
