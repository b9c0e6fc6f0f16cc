"""From objects on a grid of cells to objects at every pixel, with smooth outlines."""

import numpy as np

from ..backend.cpu.jit import compiled
from .relief import Relief

_DETAIL = 0.45  # below a half, so a pixel's own class never overrules a network that is sure


def enlarged(numbers: np.ndarray, relief: Relief, share: np.ndarray, inside: np.ndarray, cell: int) -> np.ndarray:
    """The `numbers` of cells, for the pixels of `inside`, of which each cell has a `share`.

    The network says where an outline runs, and the pixels' own classes add the detail that is finer than a cell.
    """
    out, border = np.zeros(inside.shape, np.int32), ((0, 0), (1, 1), (1, 1))
    odds = np.where(numbers > 0, np.maximum(relief.inside, 0.55), np.minimum(relief.inside, 0.45)) - _DETAIL * share
    planes = (np.pad(own, border, "edge") for own in (numbers, odds, relief.depth + np.float32(0.02)))
    _enlarge(*planes, np.ascontiguousarray(inside), cell, out)
    return out


@compiled
def _enlarge(
    numbers: np.ndarray, odds: np.ndarray, depth: np.ndarray, inside: np.ndarray, cell: int, out: np.ndarray
) -> None:
    """Each turn fills the pixels between the centres of four cells. Two objects meet where their depths balance."""
    slices, rows, cols = out.shape
    for z in range(slices):
        for i in range(numbers.shape[1] - 1):
            for j in range(numbers.shape[2] - 1):
                a, b, c, d = numbers[z, i, j], numbers[z, i, j + 1], numbers[z, i + 1, j], numbers[z, i + 1, j + 1]
                most = max(a, b, c, d)
                if most == 0:
                    continue
                single = (a == most or a == 0) and (b == most or b == 0) and (c == most or c == 0)
                single = single and (d == most or d == 0)
                top, left = (i - 1) * cell + cell // 2, (j - 1) * cell + cell // 2
                for y in range(max(top, 0), min(top + cell, rows)):
                    v = (y + 0.5) / cell - i + 0.5
                    near = odds[z, i, j] * (1 - v) + odds[z, i + 1, j] * v
                    far = odds[z, i, j + 1] * (1 - v) + odds[z, i + 1, j + 1] * v
                    for x in range(max(left, 0), min(left + cell, cols)):
                        u = (x + 0.5) / cell - j + 0.5
                        if near * (1 - u) + far * u + _DETAIL * inside[z, y, x] <= 0.5:
                            continue
                        chosen, best = most, 0.0
                        if not single:
                            p, q = (1 - v) * (1 - u) * depth[z, i, j], (1 - v) * u * depth[z, i, j + 1]
                            r, s = v * (1 - u) * depth[z, i + 1, j], v * u * depth[z, i + 1, j + 1]
                            for own in (a, b, c, d):
                                total = p * (a == own) + q * (b == own) + r * (c == own) + s * (d == own)
                                if own and total > best:
                                    chosen, best = own, total
                        out[z, y, x] = chosen
