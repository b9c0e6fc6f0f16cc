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
        with torch.inference_mode():
            pixels = torch.from_numpy(rgb[None]).to(network.device)
            pixels = torch.nn.functional.interpolate(pixels, [side, side], mode="bilinear", antialias=True)
            with _precision(network):
                planes = network.get_image_embeddings(pixels)
            planes.append(network.get_image_wide_positional_embeddings())
            kept = [own.to("cpu", planes[0].dtype).contiguous(memory_format=torch.channels_last) for own in planes]
            return Embedding(self, kept)


class Embedding(NamedTuple):
    """What SAM has made of a picture. Places on it are (row, col) as shares of its height and width."""

    sam: Sam
    planes: list[Any]
    """Its features at three scales, finest first, and the encoding of the coarsest ones' places."""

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
        on_gpu: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (4, rows, cols) log-odds of SAM's masks, and the IoU that it expects of each.

        The first mask is for prompts that leave no doubt, and the others are three meanings of a single click.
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
        with torch.inference_mode():
            sparse, dense = network.get_prompt_embeddings(**prompts)
            with _precision(network):
                planes = [own.to(network.device) for own in self.planes]
                masks, scores = _decoded(network.mask_decoder, planes, sparse[0, 0], dense)
        return masks.float().contiguous().cpu().numpy(), scores.float().cpu().numpy()


def _decoded(decoder: Any, planes: list[Any], sparse: Any, dense: Any) -> tuple[Any, Any]:
    """The decoder's layers in order. Its own `forward` reorders the planes in memory, which is most of its time."""
    torch, (fine, middle, coarse, places) = pytorch(), planes
    tokens = torch.cat([decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight, sparse])
    tokens, cells = decoder.transformer(tokens[None, None], coarse + dense.to(coarse.dtype), places, None)
    cells = cells[0].unflatten(1, coarse.shape[2:]).permute(0, 3, 1, 2)
    cells = decoder.activation(decoder.upscale_layer_norm(decoder.upscale_conv1(cells) + middle))
    cells = decoder.activation(decoder.upscale_conv2(cells) + fine)
    weights = [mlp(token) for mlp, token in zip(decoder.output_hypernetworks_mlps, tokens[0, 0, 2:], strict=False)]
    masks = cells[0].permute(1, 2, 0) @ torch.stack(weights, dim=1)
    return masks.permute(2, 0, 1), decoder.iou_prediction_head(tokens[0, 0, 1])


def _precision(network: Any) -> Any:
    """bfloat16 where the processor has instructions for it. Emulated, it is several times slower than float32."""
    torch, device = pytorch(), network.device.type
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()  # PyTorch has no public way to ask
    return torch.autocast(device, torch.bfloat16, enabled=native)
