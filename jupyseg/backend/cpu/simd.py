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
SQUARE = 8

_INDEX = ir.IntType(32)
_FLOATS, _INDICES = ir.VectorType(ir.FloatType(), FLOATS), ir.VectorType(_INDEX, FLOATS)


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
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, vector.dtype), _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INDEX, vector.count), None))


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


@_primitive(lambda array, at: array.dtype, types.Array, types.Integer)
def get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`get(array, at)`: the number at a flat index. It compiles far sooner than indexing, and checks nothing."""
    return builder.load(_address(context, builder, signature.args, values))


@_primitive(lambda array, at, number: types.none, types.Array, types.Integer, types.Any)
def put(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`put(array, at, number)`."""
    number = context.cast(builder, values[2], signature.args[2], signature.args[0].dtype)
    builder.store(number, _address(context, builder, signature.args, values))
    return context.get_dummy_value()


def _items(context: Any, signature: Any) -> Any:
    """The type of `FLOATS` numbers of the first argument."""
    return context.get_value_type(_Vector(signature.args[0].dtype, FLOATS))


def _move(builder: Any, target: Any, source: Any, count: Any) -> None:
    """Copy a few numbers. The load is atomic so that LLVM makes no call of this loop, which would spill all vectors."""
    size = 4 if isinstance(source.type.pointee, ir.FloatType) else 1
    with cgutils.for_range(builder, count) as loop:
        value = builder.load_atomic(builder.gep(source, [loop.index]), "monotonic", size)
        builder.store(value, builder.gep(target, [loop.index]))


@_primitive(lambda array, at, n: _vector_of(types.float32), types.Array, types.Integer, types.Integer)
def read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`read(array, at, n)`: float32 or uint8 numbers as floats. Lanes from n on are 0, and their memory is not read."""
    address, kind = _address(context, builder, signature.args, values), _items(context, signature)
    spare, found = cgutils.alloca_once(builder, kind), cgutils.alloca_once(builder, kind)
    with builder.if_else(builder.icmp_signed("<", values[2], values[2].type(FLOATS)), likely=False) as (short, whole):
        with short:
            builder.store(kind(None), spare)
            _move(builder, builder.bitcast(spare, address.type), address, values[2])
            builder.store(builder.load(spare), found)
        with whole:
            builder.store(builder.load(builder.bitcast(address, found.type), align=1), found)
    return builder.load(found) if kind == _FLOATS else builder.uitofp(builder.load(found), _FLOATS)


@_primitive(lambda array, at, vector, n: types.none, types.Array, types.Integer, _Vector, types.Integer)
def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`write(array, at, floats, n)`: the first n lanes at most, into float32 or, rounded down, into uint8."""
    address, kind = _address(context, builder, signature.args, values), _items(context, signature)
    spare = cgutils.alloca_once(builder, kind)
    vector = values[2] if kind == _FLOATS else builder.trunc(builder.fptosi(values[2], _INDICES), kind)
    with builder.if_else(builder.icmp_signed("<", values[3], values[3].type(FLOATS)), likely=False) as (short, whole):
        with short:
            builder.store(vector, spare)
            _move(builder, address, builder.bitcast(spare, address.type), values[3])
        with whole:
            builder.store(vector, builder.bitcast(address, spare.type), align=1)
    return context.get_dummy_value()


@_primitive(lambda target, to, source, at, n: types.none, *(types.Array, types.Integer) * 2, types.Integer)
def copy(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`copy(target, to, source, at, n)`: n items, between flat indices."""
    target, source = (_address(context, builder, signature.args[i:], values[i:]) for i in (0, 2))
    cgutils.raw_memcpy(builder, target, source, values[4], signature.args[0].dtype.bitwidth // 8)
    return context.get_dummy_value()


@_primitive(lambda array, at: types.none, types.Array, types.Integer)
def prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`prefetch(array, at)`: start to bring a cache line near. It may lie beyond the array."""
    address = builder.bitcast(_address(context, builder, signature.args, values), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *map(_INDEX, (0, 2, 1))]
    )
    return context.get_dummy_value()


@_primitive(lambda number: _vector_of(number), types.Number)
def repeat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`repeat(number)`: the number in every lane."""
    return _widen(context, builder, values[0], signature.args[0], signature.return_type)


def _intrinsic(name: str) -> Any:
    """`function(floats)`, for one that LLVM has."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{FLOATS}f32"), values)

    generate.__name__ = generate.__qualname__ = name
    return _primitive(lambda vector: vector, _Vector)(generate)


sqrt, absolute, floor = map(_intrinsic, ("sqrt", "fabs", "floor"))


@_primitive(lambda vector: vector, _Vector)
def to_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`to_bits(floats)`: the whole number that each one's bits spell, which is about 2²³ (log₂ x + 127)."""
    return builder.sitofp(builder.bitcast(values[0], _INDICES), _FLOATS)


@_primitive(lambda vector: vector, _Vector)
def from_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`from_bits(floats)`: the inverse of `to_bits`."""
    return builder.bitcast(builder.fptosi(values[0], _INDICES), _FLOATS)


@_primitive(lambda vector: vector, _Vector)
def twice(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`twice(floats)`: each lane of the first half, twice."""
    return builder.shuffle_vector(values[0], values[0], _INDICES([lane // 2 for lane in range(FLOATS)]))


@_primitive(lambda first, second: first, _Vector, _Vector)
def pair_sums(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`pair_sums(floats, more)`: the sum of each two lanes of the first, and then of the second."""
    sides = (builder.shuffle_vector(*values, _INDICES(list(range(odd, 2 * FLOATS, 2)))) for odd in (0, 1))
    return builder.fadd(*sides)


@_primitive(lambda counts: types.Tuple([_vector_of(types.float32), types.float32]), _Vector)
def running_sums(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`running_sums(int32s)`: as floats, the sum of the lanes up to each; and that of all."""
    sums = values[0]
    for step in (1, 2, 4, 8):
        earlier = _INDICES([lane - step if lane >= step else FLOATS for lane in range(FLOATS)])
        sums = builder.add(sums, builder.shuffle_vector(sums, _INDICES(None), earlier))
    sums = builder.sitofp(sums, _FLOATS)
    return context.make_tuple(builder, signature.return_type, [sums, builder.extract_element(sums, _INDEX(FLOATS - 1))])


@_primitive(lambda array, at, pitch, to, other: types.none, types.Array, *(types.Integer,) * 4)
def turn(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`turn(floats, at, pitch, to, its pitch)`: copy a square of `SQUARE` rows and cols, transposed."""
    kind = ir.VectorType(ir.FloatType(), SQUARE)

    def row(first: int, number: int) -> Any:
        at = builder.add(values[first], builder.mul(values[first + 1], cgutils.intp_t(number)))
        return builder.bitcast(_address(context, builder, signature.args, (values[0], at)), kind.as_pointer())

    rows = [builder.load(row(1, number), align=1) for number in range(SQUARE)]
    # Each round swaps the corners of ever larger squares.
    for size in (1, 2, 4):
        for upper in (number for number in range(SQUARE) if not number & size):
            orders = (
                [lane + side + (SQUARE - size) * bool(lane & size) for lane in range(SQUARE)] for side in (0, size)
            )
            pair = rows[upper], rows[upper + size]
            rows[upper], rows[upper + size] = (
                builder.shuffle_vector(*pair, ir.VectorType(_INDEX, SQUARE)(own)) for own in orders
            )
    for number, own in enumerate(rows):
        builder.store(own, row(3, number), align=1)
    return context.get_dummy_value()


@_primitive(lambda one, other, shift: types.UniTuple(one, 2), _Vector, _Vector, types.Integer)
def exchanged(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`exchanged(bytes, others, shift)`: both, with the first one's odd runs of `shift` bits swapped for even ones."""
    words, shift = _vector_of(types.int64), values[2]
    one, other = (builder.bitcast(own, context.get_value_type(words)) for own in values[:2])
    lower = builder.udiv(shift.type(-1), builder.add(builder.shl(shift.type(1), shift), shift.type(1)))  # as 0x0F0F…
    lower, shift = (_widen(context, builder, own, types.int64, words) for own in (lower, shift))
    swapped = builder.and_(builder.xor(builder.lshr(one, shift), other), lower)
    pair = builder.xor(one, builder.shl(swapped, shift)), builder.xor(other, swapped)
    return context.make_tuple(builder, signature.return_type, [builder.bitcast(own, values[0].type) for own in pair])


@_primitive(lambda mask: types.intp, _Vector)
def lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`lanes(mask)`: a number with a bit for each true lane of a comparison of floats, the first lowest."""
    return builder.zext(builder.bitcast(values[0], ir.IntType(FLOATS)), cgutils.intp_t)


@_primitive(lambda bits: bits, types.Integer)
def lowest_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`lowest_bit(number)`: the place of its lowest 1, for a number that is not 0."""
    return builder.cttz(values[0], cgutils.true_bit)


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


def _extreme(function: Any, sign: str) -> None:
    """Define `function(number, number)`, for whole ones, and `function(vector, vector or number)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, y = (context.cast(builder, *own, types.intp) for own in zip(values, signature.args, strict=True))
        return builder.select(builder.icmp_signed(sign, x, y), x, y)

    type_callable(function)(lambda _: lambda left, right: types.intp if isinstance(left, types.Integer) else None)
    lower_builtin(function, types.Integer, types.Integer)(generate)
    _binary(function, lambda b, x, y: b.select(_compare(sign)(b, x, y), x, y))


def maximum(left: Any, right: Any) -> Any:
    """The larger in each lane, or of two whole numbers; for kernels only. `max` takes longer to compile."""


def minimum(left: Any, right: Any) -> Any:
    """Likewise, the smaller."""


_binary(operator.add, lambda b, x, y: b.fadd(x, y, flags=FAST_MATH) if _is_float(x) else b.add(x, y))
_binary(operator.sub, lambda b, x, y: b.fsub(x, y, flags=FAST_MATH) if _is_float(x) else b.sub(x, y))
_binary(operator.mul, lambda b, x, y: b.fmul(x, y, flags=FAST_MATH))
_binary(operator.truediv, lambda b, x, y: b.fdiv(x, y, flags=FAST_MATH))
_binary(operator.and_, lambda b, x, y: b.and_(x, y))
_binary(operator.or_, lambda b, x, y: b.or_(x, y))
_binary(operator.xor, lambda b, x, y: b.xor(x, y))
_binary(operator.lshift, lambda b, x, y: b.shl(x, y))
_binary(operator.rshift, lambda b, x, y: b.lshr(x, y))
_binary(operator.gt, _compare(">"), mask=True)
_binary(operator.lt, _compare("<"), mask=True)
_binary(operator.eq, _compare("=="), mask=True)
_extreme(maximum, ">")
_extreme(minimum, "<")
