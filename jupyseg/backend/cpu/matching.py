"""Block matching between two pictures of bytes, with four to a pixel."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ..tables import BLOCK, BLOCK_STEP
from .jit import compiled

_STRAYING = 24  # what each pixel of distance from the guess adds to a block's summed difference: flat ground stays put


def match_blocks(one: np.ndarray, other: np.ndarray, guesses: np.ndarray, radius: int) -> np.ndarray:
    """For each block of `one`, float32 planes of the rows and cols to its match in `other`, and of their difference.

    The pictures are (rows, cols, 4), padded by `BLOCK`. `guesses` are int64 shifts on a grid of half the size, and a
    match lies within `radius` of one.
    """
    found = np.empty((3, *(-(-(n - 2 * BLOCK) // BLOCK_STEP) for n in one.shape[:2])), np.float32)
    _match(one.reshape(len(one), -1), other.reshape(len(other), -1), guesses, radius, found)
    return found


@intrinsic
def _row_difference(typing: Any, one: Any, start: Any, other: Any, other_start: Any) -> Any:
    """The summed difference of a block's row of bytes in two contiguous arrays. As a loop, LLVM leaves it scalar."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        narrow, wide = (ir.VectorType(ir.IntType(bits), 4 * BLOCK) for bits in (8, 32))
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
    row, col = min(max(top + down, 0), rows - BLOCK), min(max(left + across, 0), width // 4 - BLOCK)
    total = 0
    for y in range(BLOCK):
        total += _row_difference(one, (top + y) * width + 4 * left, other, (row + y) * width + 4 * col)  # type: ignore[call-arg]
    return total


@compiled
def _match(one: np.ndarray, other: np.ndarray, guesses: np.ndarray, radius: int, out: np.ndarray) -> None:
    """Each block's shift and summed difference. It starts from the best of the coarser cells around it, or from 0."""
    for row in range(out.shape[1]):
        for col in range(out.shape[2]):
            top, left = (row * BLOCK_STEP + BLOCK - 2, col * BLOCK_STEP + BLOCK - 2)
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
