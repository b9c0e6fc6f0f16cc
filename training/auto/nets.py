"""The networks that ship: where they go, and their schedule of training."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from jupyseg.classifiers import unet
from jupyseg.classifiers.unet import descend, doubled

__all__ = ["WEIGHTS", "UNet", "doubled", "train"]

WEIGHTS = Path(__file__).resolve().parents[2] / "jupyseg" / "priors" / "learned" / "weights"


class UNet(unet.UNet):
    def save(self, path: Path) -> None:
        """As `Network.load` reads it."""
        own = self.network()
        path.parent.mkdir(exist_ok=True)
        weights, inputs = own.weights.astype(np.float16), np.array(own.inputs, str)
        np.savez_compressed(path, layers=own.layers, weights=weights, outputs=own.outputs, inputs=inputs)


def train(net: UNet, loss: Callable[[], torch.Tensor], steps: int, batch: int, rate: float, decay: float) -> None:
    """Minimise the mean of `batch` calls of `loss`."""
    rates = (rate * min((step + 1) / 30, 1, 1.5 * (1 - step / steps)) for step in range(steps))
    start, losses = time.process_time(), []
    for step, value in enumerate(descend(net, loss, rates, decay, batch), 1):
        losses.append(value)
        if step % max(1, steps // 6) == 0:
            print(f"step {step}: loss {np.mean(losses):.4f}, {time.process_time() - start:.0f} s", flush=True)
            losses.clear()
