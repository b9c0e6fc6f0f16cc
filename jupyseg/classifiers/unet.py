"""The PyTorch form of a `Network`, and the one training loop. Only training imports this module."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..core.network import Network


class UNet(nn.Module):
    """`widths` channels at each resolution, finest first, with `convolutions` 3×3 layers down and up there.

    With `pooled`, it also sees the mean of the whole image. Without the `decoder`, that is its one answer.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        widths: list[int],
        convolutions: list[tuple[int, int]],
        decoder: bool = True,
        pooled: bool = True,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.inputs, self.outputs, self._generator = inputs, outputs, generator
        self.names: tuple[str, ...] = ()
        self.layers: list[tuple[int, int, int, bool, int]] = []
        self.kernels, self.biases = nn.ParameterList(), nn.ParameterList()
        last, skips = -1, []
        for level, width in enumerate(widths):
            last = self._layer(last, 2 if level else 1, width)
            for _ in range(convolutions[level][0]):
                last = self._layer(last, 3, width, added=last)
            skips.append(last)
        last = self._layer(last, 0, widths[-1]) if pooled else last
        for level in reversed(range(len(widths) * decoder)):
            if self.layers[last][4] != widths[level]:
                last = self._layer(last, 1, widths[level], rectified=False)
            if last != skips[level]:
                last = self._layer(skips[level], 1, widths[level], added=last)
            for _ in range(convolutions[level][1]):
                last = self._layer(last, 3, widths[level], added=last)
        self._layer(last, 1, outputs, rectified=False, gain=0.1)

    def _layer(
        self, source: int, size: int, width: int, added: int = -1, rectified: bool = True, gain: float = 1
    ) -> int:
        fan = max(size, 1) ** 2 * (self.layers[source][4] if source >= 0 else self.inputs)
        self.kernels.append(
            torch.randn(width, fan, generator=self._generator) * gain * math.sqrt((0.5 if added >= 0 else 2) / fan)
        )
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

    def network(self) -> Network:
        layers: list[tuple[int, ...]] = []
        weights: list[np.ndarray] = []
        for (*layer, width), kernel, bias in zip(self.layers, self.kernels, self.biases, strict=True):
            block = np.pad(torch.column_stack([bias, kernel]).numpy(force=True), ((0, -width % 16), (0, 0)))
            layers.append((*layer, len(block), sum(map(len, weights))))
            weights.append(block.reshape(-1, 16, block.shape[1]).transpose(0, 2, 1).ravel())
        return Network(np.array(layers), np.concatenate(weights), self.outputs, self.names)

    def restore(self, stored: Network, inputs: list[int]) -> None:
        """Take the weights of a network with the same layers, whose input planes are these of ours."""
        parts = np.split(stored.weights, stored.layers[1:, 5])
        for index, (part, channels) in enumerate(zip(parts, stored.layers[:, 4], strict=True)):
            block = part.reshape(channels // 16, -1, 16).transpose(0, 2, 1).reshape(channels, -1)
            rows = torch.tensor(block[: len(self.biases[index])])
            self.biases[index].data[:] = rows[:, 0]
            self.kernels[index].data.zero_()[:, slice(None) if index else inputs] = rows[:, 1:]


def doubled(planes: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(planes, scale_factor=2, mode="bilinear")


def descend(
    net: UNet, loss: Callable[[], torch.Tensor], rates: Iterable[float], decay: float, batch: int = 1
) -> Iterator[float]:
    """Take a step at each learning rate, and give its loss: the mean of `batch` calls.

    The inner layers follow Muon (Jordan et al., 2024), which needs far fewer steps than Adam; the others follow Adam.
    """
    momenta = {kernel: torch.zeros_like(kernel) for kernel in list(net.kernels)[1:-1]}
    adam = torch.optim.Adam([net.kernels[0], net.kernels[-1], *net.biases], foreach=True)
    for rate in rates:
        total = 0.0
        for _ in range(batch):
            value = loss()
            value.backward()
            total += value.item()
        nn.utils.clip_grad_norm_(net.parameters(), batch)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        for kernel, momentum in momenta.items():
            update = _orthogonal(kernel.grad.lerp(momentum.lerp_(kernel.grad, 0.05), 0.95))
            kernel.data.mul_(1 - rate * decay).sub_(update, alpha=0.2 * rate * math.sqrt(max(kernel.shape)))
        net.zero_grad()
        yield total / batch


def _orthogonal(update: torch.Tensor) -> torch.Tensor:
    """A matrix with its singular values brought near 1, by Muon's Newton-Schulz steps.

    PyTorch's Muon takes them in bfloat16, which most CPUs emulate: that was a third of the training time.
    """
    if update.shape[0] > update.shape[1]:
        return _orthogonal(update.T).T
    update = update / (update.norm() + 1e-7)
    for _ in range(5):
        gram = update @ update.T
        update = torch.addmm(update, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445)
    return update
