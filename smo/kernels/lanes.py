"""`Lanes`, a Numba type for 256 bytes of floats that the processor handles together (SIMD).

Numba cannot vectorise exp, nor keep a running sum of vectors in registers. This type writes the
vectors explicitly, and LLVM maps them to the processor's registers. Lanes support + − * / with each
other or with a number. An offset is an index into the flattened array, and is not checked.
"""

import math
from ctypes import addressof, c_char
from operator import add, mul, sub, truediv
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import codegen
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument

BYTES = 256
MOST_LANES = BYTES // 4  # in float32
# With AVX-512, two `Lanes` values need only 8 of the 32 registers, so a loop can keep both.
HAS_ROOM_FOR_TWO = "+avx512f" in codegen.get_host_cpu_features()
_FUSE = ("contract",)  # a·b + c may become one instruction; nothing is reordered
_OPERATORS = {add: "fadd", sub: "fsub", mul: "fmul", truediv: "fdiv"}


def aligned(shape: tuple[int, ...], dtype: Any, memory: Any = None, room: int = 0) -> np.ndarray:
    """Return an empty array whose address is a multiple of 64, which is faster to read.

    It reuses `memory` if that is large enough. Otherwise it allocates at least `room` bytes.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize + 64
    if memory is None or memory.nbytes < size:
        memory = np.empty(max(size, room), np.uint8)
    return np.ndarray(shape, dtype, memory, -addressof(c_char.from_buffer(memory)) % 64)


class Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        self.count = BYTES * 8 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(data, [offset])


def _as_lanes(context: Any, builder: Any, array_type: Any, *place: Any) -> Any:
    vector = context.get_value_type(Lanes(array_type.dtype))
    return builder.bitcast(_address(context, builder, array_type, *place), vector.as_pointer())


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    """Return lanes that all hold this number. A value that is lanes already stays unchanged."""
    if given == lanes:
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    number = context.cast(builder, value, given, lanes.dtype)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes.count)(None))


def _pick(builder: Any, first: Any, second: Any, lanes: range) -> Any:
    mask = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
    return builder.shuffle_vector(first, second, mask)


def _halves(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    return [_pick(builder, vector, vector, range(start, start + half)) for start in (0, half)]


@intrinsic
def lane_count(typing: Any, array: Any) -> Any:
    """Return the number of lanes for this array's type, as a constant for the compiler."""
    count = Lanes(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_as_lanes(context, builder, array, *args), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = _spread(context, builder, args[2], value, Lanes(array.dtype))
        builder.store(lanes, _as_lanes(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.intp, value), emit


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to bring this entry into the processor's cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(_address(context, builder, array, *args), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        # The three numbers mean: for reading, keep it in cache, and it is data.
        builder.call(hint, [address, word(0), word(3), word(1)])

    return types.void(array, types.intp), emit


@intrinsic
def tagged(typing: Any, value: Any, index: Any, mask: Any) -> Any:
    """Return a float's bits as an integer, with the bits in `mask` replaced by `index`.

    A larger positive float has a larger integer. So the maximum of these integers gives both the
    largest value and its index.
    """
    bits = types.int32 if value == types.float32 else types.int64

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = builder.bitcast(args[0], context.get_value_type(bits))
        return builder.or_(builder.and_(whole, builder.not_(args[2])), args[1])

    return bits(value, bits, bits), emit


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (vector,) = args
        while vector.type.count > 1:
            low, high = _halves(builder, vector)
            vector = builder.fadd(low, high, flags=_FUSE)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return lanes.dtype(lanes), emit


@intrinsic
def exp2(typing: Any, lanes: Any) -> Any:
    """Return 2^x to about the last bit, as 2^k × 2^r with a whole k and |r| ≤ ½.

    For a very negative x the result is 0. For a very large x it stops growing.
    """
    # The limit avoids subnormal (extremely small) floats, which are slow to multiply.
    fraction_bits, terms, limit = (23, 7, 72.0) if lanes.dtype.bitwidth == 32 else (52, 14, 860.0)
    taylor = [math.log(2) ** k / math.factorial(k) for k in range(terms)]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # All the lanes at once would not fit in the registers.
        low, high = (power(builder, half) for half in _halves(builder, args[0]))
        return _pick(builder, low, high, range(lanes.count))

    def power(builder: Any, x: Any) -> Any:
        floats, integers = x.type, ir.VectorType(ir.IntType(lanes.dtype.bitwidth), x.type.count)

        def each(value: float, kind: Any = floats) -> Any:
            return kind([kind.element(value)] * kind.count)

        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)

        x = builder.select(builder.fcmp_ordered("<", x, each(limit)), x, each(limit))
        rounder = each(1.5 * 2.0**fraction_bits)  # adding it puts round(x) in the lowest bits
        shifted = builder.fadd(x, rounder)
        r = builder.fsub(x, builder.fsub(shifted, rounder))
        series = each(taylor[-1])
        for coefficient in reversed(taylor[:-1]):
            series = multiply_add(series, r, each(coefficient))
        exponent = builder.shl(builder.bitcast(shifted, integers), each(fraction_bits, integers))
        value = builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), floats)
        return builder.select(builder.fcmp_ordered("<", x, each(-limit)), each(0.0), value)

    return lanes(lanes), emit


class _Arithmetic(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        lanes = [arg for arg in args if isinstance(arg, Lanes)]
        return lanes[0](*args) if lanes else None


def _lower(symbol: Any, instruction: str) -> None:
    @lower_builtin(symbol, Lanes, Lanes)
    @lower_builtin(symbol, Lanes, types.Number)
    @lower_builtin(symbol, types.Number, Lanes)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (
            _spread(context, builder, value, given, signature.return_type)
            for value, given in zip(args, signature.args, strict=True)
        )
        return getattr(builder, instruction)(left, right, flags=_FUSE)


for _symbol, _instruction in _OPERATORS.items():
    infer_global(_symbol)(_Arithmetic)
    _lower(_symbol, _instruction)
