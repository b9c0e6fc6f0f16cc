"""SIMD vectors for Numba: 64 bytes of numbers as one value. Each number in a vector is a lane.

LLVM will not vectorise a loop that touches many rows of one buffer, nor hold sums in registers across an
inner loop. These few operations state the vectors outright; LLVM maps them to whatever the processor has.
Numba's cache does not notice edits to this file: touch the kernels' files after changing it.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import FAST_MATH

FLOATS = 16
BYTES = 64


def scratch(size: int, dtype: Any = np.float32, clear: bool = True) -> np.ndarray:
    """Zeros, or just room, starting on a cache line."""
    item = np.dtype(dtype).itemsize
    spare = (np.zeros if clear else np.empty)(size + BYTES // item, dtype)
    start = -spare.__array_interface__["data"][0] % BYTES // item
    return spare[start : start + size]


class _Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def _vector_of(dtype: Any) -> _Vector:
    return _Vector(dtype, 8 * BYTES // dtype.bitwidth)


def _widen(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    """A vector as it is; a number, repeated."""
    if isinstance(kind, _Vector):
        return value
    blank, index = ir.Constant(context.get_value_type(vector), ir.Undefined), ir.IntType(32)
    first = builder.insert_element(blank, context.cast(builder, value, kind, vector.dtype), index(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(index, vector.count), None))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    return builder.gep(data, [context.cast(builder, values[1], kinds[1], types.intp)])


def _primitive(typer: Callable[..., Any], *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a code generator into a function that kernels can call."""

    def register(generate: Callable[..., Any]) -> Any:
        type_callable(generate)(lambda _: typer)
        return lower_builtin(generate, *kinds)(generate)

    return register


@_primitive(lambda array, at: _vector_of(array.dtype), types.Array, types.Integer)
def load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`load(array, at)`: the vector from a flat index on. Nothing checks the bounds."""
    pointer = context.get_value_type(signature.return_type).as_pointer()
    return builder.load(builder.bitcast(_address(context, builder, signature.args, values), pointer), align=1)


@_primitive(lambda array, at, vector: types.none, types.Array, types.Integer, _Vector)
def store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`store(array, at, vector)`."""
    address = _address(context, builder, signature.args, values)
    builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)
    return context.get_dummy_value()


@_primitive(lambda target, to, source, at, n: types.none, *(types.Array, types.Integer) * 2, types.Integer)
def copy(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`copy(target, to, source, at, n)`: n items, between flat indices."""
    target, source = (_address(context, builder, signature.args[i:], values[i:]) for i in (0, 2))
    cgutils.raw_memcpy(builder, target, source, values[4], signature.args[0].dtype.bitwidth // 8)
    return context.get_dummy_value()


@_primitive(lambda number: _vector_of(number), types.Number)
def repeat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`repeat(number)`: the number in every lane."""
    return _widen(context, builder, values[0], signature.args[0], signature.return_type)


@_primitive(lambda vector: vector, _Vector)
def sqrt(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`sqrt(vector)`."""
    kind = ir.FunctionType(values[0].type, [values[0].type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{FLOATS}f32"), values)


@_primitive(lambda mask, yes, no: no, _Vector, types.Any, _Vector)
def where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`where(mask, yes, no)`; `yes` may be a number."""
    yes = _widen(context, builder, values[1], signature.args[1], signature.return_type)
    return builder.select(values[0], yes, values[2])


def _binary(function: Any, emit: Callable[[Any, Any, Any], Any], mask: bool = False) -> None:
    """Define `function(vector, vector or number)`."""

    def typer(left: Any, right: Any) -> Any:
        if isinstance(left, _Vector):
            return _Vector(types.boolean, left.count) if mask else left
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, values[0], _widen(context, builder, values[1], *signature.args[::-1]))

    type_callable(function)(lambda _: typer)
    lower_builtin(function, _Vector, types.Any)(generate)


def _is_float(value: Any) -> bool:
    return isinstance(value.type.element, ir.FloatType)


def _compare(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda b, x, y: b.fcmp_ordered(sign, x, y) if _is_float(x) else b.icmp_unsigned(sign, x, y)


def maximum(left: Any, right: Any) -> Any:
    """The larger in each lane; for kernels only."""


def minimum(left: Any, right: Any) -> Any:
    """The smaller in each lane; for kernels only."""


_binary(operator.add, lambda b, x, y: b.fadd(x, y, flags=FAST_MATH) if _is_float(x) else b.add(x, y))
_binary(operator.sub, lambda b, x, y: b.fsub(x, y, flags=FAST_MATH) if _is_float(x) else b.sub(x, y))
_binary(operator.mul, lambda b, x, y: b.fmul(x, y, flags=FAST_MATH))
_binary(operator.truediv, lambda b, x, y: b.fdiv(x, y, flags=FAST_MATH))
_binary(operator.and_, lambda b, x, y: b.and_(x, y))
_binary(operator.gt, _compare(">"), mask=True)
_binary(operator.lt, _compare("<"), mask=True)
_binary(operator.eq, _compare("=="), mask=True)
_binary(maximum, lambda b, x, y: b.select(_compare(">")(b, x, y), x, y))
_binary(minimum, lambda b, x, y: b.select(_compare("<")(b, x, y), x, y))
