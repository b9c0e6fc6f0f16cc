"""Masks from SAM 2.1 (Ravi et al., 2024), a pretrained network that answers prompts. It needs the `deep` extra."""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from ...core.cache import Cache
from ...core.window import triple
from ...image.resampling import resized
from .pretrained import loaded, pytorch

_HUB_NAME = "facebook/sam2.1-hiera-tiny"
_recent = Cache(40 * 2**20)  # selecting and the prior ask for the same picture


@dataclass(frozen=True)
class Sam:
    """It gives the classifier no features, so a model never needs it."""

    folder: str | None = None
    """Where the network's files are, if not on the Hugging Face hub."""

    name = "sam"
    hub_name = _HUB_NAME

    def embed(self, rgb: np.ndarray, on_gpu: bool) -> Embedding:
        """The slow part, once for a (3, rows, cols) picture in `standard_rgb`."""
        key = self, on_gpu, rgb.shape, blake2b(np.ascontiguousarray(rgb).data).digest()
        return _recent.get(key, lambda: self._embed(rgb, on_gpu))

    def _embed(self, rgb: np.ndarray, on_gpu: bool) -> Embedding:
        torch, network = pytorch(), loaded("Sam2Model", _HUB_NAME, self.folder, on_gpu)
        side = network.config.prompt_encoder_config.image_size
        with torch.inference_mode(), _precision(network):
            pixels = torch.from_numpy(rgb[None]).to(network.device)
            pixels = torch.nn.functional.interpolate(pixels, [side, side], mode="bilinear", antialias=True)
            planes = network.get_image_embeddings(pixels)
            return Embedding(self, [own.cpu().contiguous() for own in planes])


class Embedding(NamedTuple):
    """What SAM has made of a picture. Places on it are (row, col) as shares of its height and width."""

    sam: Sam
    planes: list[Any]

    @property
    def nbytes(self) -> int:
        return sum(own.nbytes for own in self.planes)

    def masks(
        self,
        inside: np.ndarray,
        outside: np.ndarray,
        box: np.ndarray | None = None,
        guess: np.ndarray | None = None,
        *,
        several: bool,
        on_gpu: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (masks, rows, cols) log-odds of one mask or `several`, and the IoU that SAM expects of each.

        Points are (n, 2), and `box` is its two corners. The log-odds, and those of a `guess`, cover the picture evenly.
        """
        torch, network = pytorch(), loaded("Sam2Model", _HUB_NAME, self.sam.folder, on_gpu)
        side, prompts = network.config.prompt_encoder_config.image_size, {}

        def tensor(values: Any, dtype: Any = torch.float32) -> Any:
            return torch.tensor(np.ascontiguousarray(values), dtype=dtype, device=network.device)[None, None]

        if len(points := np.concatenate([inside, outside])):
            prompts["input_points"] = tensor(points[:, ::-1] * side - 0.5)
            prompts["input_labels"] = tensor(np.arange(len(points)) < len(inside), torch.int64)
        if box is not None:
            prompts["input_boxes"] = tensor(box[:, ::-1].ravel() * side - 0.5)
        if guess is not None:
            prompts["input_masks"] = tensor(resized(guess[None], triple((1, *self.planes[0].shape[-2:])))[0])
        with torch.inference_mode(), _precision(network):
            planes = [own.to(network.device) for own in self.planes]
            answer = network(image_embeddings=planes, multimask_output=several, **prompts)
        return answer.pred_masks[0, 0].float().cpu().numpy(), answer.iou_scores[0, 0].float().cpu().numpy()


def _precision(network: Any) -> Any:
    """bfloat16 where the processor has instructions for it. Emulated, it is several times slower than float32."""
    torch, device = pytorch(), network.device.type
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()  # PyTorch has no public way to ask
    return torch.autocast(device, torch.bfloat16, enabled=native)
