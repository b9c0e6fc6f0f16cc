"""How the content of one slice has moved in another: block matching, from coarse to fine. It runs on the host."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ..backend.cpu.jit import compiled
from .filters import blur
from .resampling import cell_means

PIXELS = 110_000
"""The size of slice that the search is made for: in a larger one, things may move too far to be found."""
STEP = 4
"""The pixels from one block to the next."""
_BLOCK = 8
_RADII = (1, 6, 7)  # how far a block is sought around its best guess, at each level, finest first
_ASTRAY = 2  # pixels
_STRAYING = 24  # what each pixel of distance from the guess adds to a block's summed difference: flat ground stays put


class Motion(NamedTuple):
    """Arrays end in (1, rows, cols) over the cells of `STEP` pixels of the first slice."""

    shifts: np.ndarray
    """Two float32 planes: how many rows and cols further on a cell's content lies in the second slice."""
    mismatch: np.ndarray
    """The mean difference that is left there, in the units of the tones."""

    def returns(self, back: Motion) -> np.ndarray:
        """Where the motion `back` from the second slice leads to the same place again: elsewhere neither is real."""
        return np.hypot(*(self.shifts + fetched(back.shifts, self.shifts / STEP))) < _ASTRAY

    @property
    def nbytes(self) -> int:
        return self.shifts.nbytes + self.mismatch.nbytes


def levels_of(tones: np.ndarray) -> list[np.ndarray]:
    """What `motion` needs of a slice's (planes, 1, rows, cols) tones: bytes, (rows, cols, 4), finest first."""
    levels = []
    for _ in _RADII:
        level = np.zeros((*tones.shape[2:], 4), np.uint8)
        level[..., : len(tones)] = np.moveaxis(np.clip(tones[:4, 0] * 128 + 96.5, 0, 255), 0, -1)
        levels.append(np.pad(level, [(_BLOCK, _BLOCK), (_BLOCK, _BLOCK), (0, 0)], "edge"))
        tones = cell_means(blur(tones, 0.6), (1, 2, 2))
    return levels


def motion(first: list[np.ndarray], second: list[np.ndarray]) -> Motion:
    """From the `levels_of` one slice to those of another."""
    found = np.zeros((3, 1, 1), np.float32)
    for radius, one, other in reversed(list(zip(_RADII, first, second, strict=True))):
        rows, cols = (-(-(n - 2 * _BLOCK) // STEP) for n in one.shape[:2])
        guesses, found = np.rint(2 * found[:2]).astype(np.int64), np.empty((3, rows, cols), np.float32)
        _match(one.reshape(len(one), -1), other.reshape(len(other), -1), guesses, radius, found)
        found[:2] = _median(found[:2])
    planes = int(first[0][::_BLOCK, ::_BLOCK].any(axis=(0, 1)).sum())
    return Motion(found[:2, None], found[2:] / np.float32(128 * _BLOCK**2 * max(planes, 1)))


def fetched(planes: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """For each point of (..., 1, rows, cols) planes, the value that lies `shifts` further on, or at the border."""
    rows, cols = planes.shape[-2:]
    down = np.rint(shifts[0] + np.arange(rows, dtype=np.float32)[:, None]).clip(0, rows - 1).astype(np.intp)
    across = np.rint(shifts[1] + np.arange(cols, dtype=np.float32)).clip(0, cols - 1).astype(np.intp)
    return planes.reshape(*planes.shape[:-3], -1).take(down * cols + across, axis=-1)


def _median(planes: np.ndarray) -> np.ndarray:
    """Of three along cols, then along rows."""
    for _ in range(2):
        padded = np.concatenate([planes[..., :1], planes, planes[..., -1:]], axis=-1)
        before, after = padded[..., :-2], padded[..., 2:]
        planes = np.clip(planes, np.minimum(before, after), np.maximum(before, after)).swapaxes(1, 2)
    return planes


@intrinsic
def _row_difference(typing: Any, one: Any, start: Any, other: Any, other_start: Any) -> Any:
    """The summed difference of a block's row of bytes in two contiguous arrays. As a loop, LLVM leaves it scalar."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        narrow, wide = (ir.VectorType(ir.IntType(bits), 4 * _BLOCK) for bits in (8, 32))
        rows = []
        for kind, array, at in zip(signature.args[::2], arguments[::2], arguments[1::2], strict=True):
            pointer = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
            rows.append(builder.zext(builder.load(builder.bitcast(pointer, narrow.as_pointer()), align=1), wide))
        change = builder.sub(*rows)
        size = builder.select(builder.icmp_signed("<", change, wide(None)), builder.sub(wide(None), change), change)
        total = ir.FunctionType(ir.IntType(32), [wide])
        name = f"llvm.vector.reduce.add.v{wide.count}i32"
        return builder.call(cgutils.get_or_insert_function(builder.module, total, name), [size])

    return types.int32(one, types.int64, other, types.int64), build


@compiled
def _difference(one: np.ndarray, other: np.ndarray, top: int, left: int, down: int, across: int) -> int:
    """The summed difference between a block and the one so far from it, which is kept within the padding."""
    rows, width = one.shape
    row, col = min(max(top + down, 0), rows - _BLOCK), min(max(left + across, 0), width // 4 - _BLOCK)
    total = 0
    for y in range(_BLOCK):
        total += _row_difference(one, (top + y) * width + 4 * left, other, (row + y) * width + 4 * col)  # type: ignore[call-arg]
    return total


@compiled
def _match(one: np.ndarray, other: np.ndarray, guesses: np.ndarray, radius: int, out: np.ndarray) -> None:
    """Each block's shift and summed difference. It starts from the best of the coarser cells around it, or from 0."""
    for row in range(out.shape[1]):
        for col in range(out.shape[2]):
            top, left = (row * STEP + _BLOCK - 2, col * STEP + _BLOCK - 2)
            own_y, own_x = min(row // 2, guesses.shape[1] - 1), min(col // 2, guesses.shape[2] - 1)
            down, across, lowest = 0, 0, _difference(one, other, top, left, 0, 0) + 2 * _STRAYING
            for y in range(max(own_y - 1, 0), min(own_y + 2, guesses.shape[1])):
                for x in range(max(own_x - 1, 0), min(own_x + 2, guesses.shape[2])):
                    cost = _difference(one, other, top, left, guesses[0, y, x], guesses[1, y, x])
                    cost += _STRAYING * (y != own_y or x != own_x)
                    if cost < lowest:
                        down, across, lowest = guesses[0, y, x], guesses[1, y, x], cost
            from_y, from_x, lowest = down, across, 1 << 30
            for y in range(from_y - radius, from_y + radius + 1):
                for x in range(from_x - radius, from_x + radius + 1):
                    cost = _difference(one, other, top, left, y, x) + _STRAYING * (abs(y - from_y) + abs(x - from_x))
                    if cost < lowest:
                        down, across, lowest = y, x, cost
            lowest = _difference(one, other, top, left, down, across)
            out[0, row, col], out[1, row, col], out[2, row, col] = down, across, lowest
            for axis in range(2):  # between pixels, where two lines of equal slope meet
                before = _difference(one, other, top, left, down - 1 + axis, across - axis)
                after = _difference(one, other, top, left, down + 1 - axis, across + axis)
                rise = max(before - lowest, after - lowest, abs(before - after))
                out[axis, row, col] += (before - after) / (2 * rise + _STRAYING)
