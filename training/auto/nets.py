"""The PyTorch form of `jupyseg.network.Network`, and the one training loop."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from jupyseg.core.network import Network

WEIGHTS = Path(__file__).resolve().parents[2] / "jupyseg" / "priors" / "learned" / "weights"


class UNet(nn.Module):
    """`widths` channels at each resolution, finest first, with `convolutions` 3×3 layers down and up there.

    Without the `decoder`, it gives one answer for the whole image.
    """

    def __init__(
        self, inputs: int, outputs: int, widths: list[int], convolutions: list[tuple[int, int]], decoder: bool = True
    ) -> None:
        super().__init__()
        self.inputs, self.outputs = inputs, outputs
        self.names: tuple[str, ...] = ()
        self.layers: list[tuple[int, int, int, bool, int]] = []
        self.kernels, self.biases = nn.ParameterList(), nn.ParameterList()
        last, skips = -1, []
        for level, width in enumerate(widths):
            last = self._layer(last, 2 if level else 1, width)
            for _ in range(convolutions[level][0]):
                last = self._layer(last, 3, width, added=last)
            skips.append(last)
        last = self._layer(last, 0, widths[-1])
        for level in reversed(range(len(widths) * decoder)):
            if self.layers[last][4] != widths[level]:
                last = self._layer(last, 1, widths[level], rectified=False)
            ups = convolutions[level][1]
            last = self._layer(skips[level], 1, widths[level], added=last)
            for _ in range(ups):
                last = self._layer(last, 3, widths[level], added=last)
        self._layer(last, 1, outputs, rectified=False, gain=0.1)

    def _layer(
        self, source: int, size: int, width: int, added: int = -1, rectified: bool = True, gain: float = 1
    ) -> int:
        fan = max(size, 1) ** 2 * (self.layers[source][4] if source >= 0 else self.inputs)
        self.kernels.append(torch.randn(width, fan) * gain * math.sqrt((0.5 if added >= 0 else 2) / fan))
        self.biases.append(torch.zeros(width))
        self.layers.append((source, size, added, rectified, width))
        return len(self.layers) - 1

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        made: list[torch.Tensor] = []
        for (source, size, added, rectified, width), kernel, bias in zip(
            self.layers, self.kernels, self.biases, strict=True
        ):
            x = made[source] if source >= 0 else planes
            if size == 0:
                x, size = x.mean((2, 3), keepdim=True), 1
            elif size == 2 and (x.shape[2] % 2 or x.shape[3] % 2):
                x = functional.pad(x, (0, x.shape[3] % 2, 0, x.shape[2] % 2))
            kernel = kernel.view(width, size, size, -1).permute(0, 3, 1, 2)
            x = functional.conv2d(x, kernel, bias, 2 if size == 2 else 1, int(size == 3))
            if added >= 0:
                other = made[added]
                if other.shape[2:] not in (x.shape[2:], (1, 1)):
                    other = doubled(other)[..., : x.shape[2], : x.shape[3]]
                x = x + other
            made.append(x.relu_() if rectified else x)
        return made[-1]

    def arrays(self) -> dict[str, np.ndarray]:
        """The fields of a `Network`."""
        layers, weights = [], []
        for (*layer, width), kernel, bias in zip(self.layers, self.kernels, self.biases, strict=True):
            block = torch.column_stack([bias, kernel]).detach().numpy()
            block = np.pad(block, ((0, -width % 16), (0, 0)))
            layers.append((*layer, len(block), sum(map(len, weights))))
            weights.append(block.reshape(-1, 16, block.shape[1]).transpose(0, 2, 1).ravel())
        return {
            "layers": np.array(layers),
            "weights": np.concatenate(weights),
            "outputs": np.array(self.outputs),
            "inputs": np.array(self.names, str),
        }

    def restore(self, stored: Network, inputs: list[int]) -> None:
        """Take the weights of a network with the same layers, whose input planes are these of ours."""
        parts = np.split(stored.weights, stored.layers[1:, 5])
        for index, (part, channels) in enumerate(zip(parts, stored.layers[:, 4], strict=True)):
            block = part.reshape(channels // 16, -1, 16).transpose(0, 2, 1).reshape(channels, -1)
            block = torch.tensor(block[: len(self.biases[index])])
            self.biases[index].data[:] = block[:, 0]
            self.kernels[index].data.zero_()[:, slice(None) if index else inputs] = block[:, 1:]

    def network(self) -> Network:
        arrays = self.arrays()
        return Network(arrays["layers"], arrays["weights"], self.outputs, self.names)

    def save(self, path: Path) -> None:
        arrays = self.arrays()
        path.parent.mkdir(exist_ok=True)
        np.savez_compressed(path, **arrays | {"weights": arrays["weights"].astype(np.float16)})


def doubled(planes: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(planes, scale_factor=2, mode="bilinear")


def train(net: UNet, loss: Callable[[], torch.Tensor], steps: int, batch: int, rate: float, decay: float) -> None:
    """Minimise the mean of `batch` calls of `loss`, with Muon on the inner layers and Adam on the rest."""
    inner = list(net.kernels)[1:-1]
    optimisers = [
        torch.optim.Muon(inner, rate, weight_decay=decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([net.kernels[0], net.kernels[-1], *net.biases], rate, weight_decay=0),
    ]
    start, losses = time.process_time(), []
    for step in range(steps):
        for _ in range(batch):
            value = loss()
            value.backward()
            losses.append(value.item())
        nn.utils.clip_grad_norm_(net.parameters(), batch)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 30, 1, 1.5 * (1 - step / steps))
            optimiser.step()
            optimiser.zero_grad()
        if (step + 1) % max(1, steps // 6) == 0:
            print(f"step {step + 1}: loss {np.mean(losses):.4f}, {time.process_time() - start:.0f} s", flush=True)
            losses.clear()
