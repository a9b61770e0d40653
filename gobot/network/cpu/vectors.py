"""Sixteen floats at a time, for the network's kernels. Numba vectorises no kernel by itself.

A vector takes `+`, `-`, `*` and `/` with another vector, or with a number on its left. Some operations treat
each of its 32-bit words as a pair of 16-bit integers.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from gobot.jit import Array

LANES = 16

_FEATURES = binding.get_host_cpu_features()
REGISTERS = 32 if _FEATURES.get("avx512f") else 8  # in whole vectors
# Without VNNI, AVX-512 multiplies and adds 16-bit integers no faster than floats.
INTEGERS_ARE_FASTER = bool(_FEATURES.get("avx512vnni" if _FEATURES.get("avx512f") else "avx2"))

# Added to a float of under 2**22, this rounds it, and leaves that integer in the word's low bits.
ROUNDING = 1.5 * 2**23

Vector: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORD = ir.IntType(32)
_WORDS, _SHORTS = ir.VectorType(_WORD, LANES), ir.VectorType(ir.IntType(16), 2 * LANES)
_FUSABLE = ("contract",)  # a multiplication and an addition may become one instruction


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_vector = _VectorType()


def zeros(length: int) -> Array:
    """Return float32 zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(length + LANES, np.float32)
    return memory[-memory.ctypes.data // 4 % LANES :][:length]


def aligned(values: Array) -> Array:
    """Return a contiguous float32 copy that starts on a cache line."""
    copy = zeros(values.size).reshape(values.shape)
    copy[...] = values
    return copy


def whole_vectors(width: int) -> int:
    """Return a width rounded up to a multiple of LANES."""
    return -(-width // LANES) * LANES


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, words: int = LANES) -> Any:
    floats = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(words - 1))):
            cgutils.do_boundscheck(context, builder, end, floats.nitems)
    return builder.bitcast(
        builder.gep(floats.data, [index]), ir.VectorType(ir.FloatType(), words).as_pointer()
    )


def _shuffle(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(_WORD, len(order))(order))


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the vector at a flat index of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return _vector(array, types.int64), generate


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.int64, _vector), generate


@_intrinsic
def store_shorts(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Store the low 16 bits of each word, in half a vector's room."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        shorts = builder.trunc(builder.bitcast(args[2], _WORDS), ir.VectorType(ir.IntType(16), LANES))
        address = _address(context, builder, array, args[0], args[1], LANES // 2)
        builder.store(builder.bitcast(shorts, address.type.pointee), address, align=4)

    return types.void(array, types.int64, _vector), generate


@_intrinsic
def load_shorts(_: Any, array: Any, index: Any) -> Any:
    """Return what `store_shorts` stored, in the low 16 bits of each word."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = builder.load(_address(context, builder, array, args[0], args[1], LANES // 2), align=4)
        shorts = builder.bitcast(words, ir.VectorType(ir.IntType(16), LANES))
        return builder.bitcast(builder.zext(shorts, _WORDS), _FLOATS)

    return _vector(array, types.int64), generate


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    """Return a vector with `number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), args[0], _WORD(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _vector(types.float32), generate


def _unary(emit: Callable[[Any, Any], Any], result: Any = _vector) -> Callable[..., Any]:
    @_intrinsic
    def operation(_: Any, vector: Any) -> Any:
        return result(_vector), lambda context, builder, signature, args: emit(builder, *args)

    return operation


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    @_intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        return _vector(_vector, _vector), lambda context, builder, signature, args: emit(builder, *args)

    return operation


def _on_words(emit: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Return an operation on two vectors whose words are taken as integers."""

    def emit_on_floats(builder: Any, a: Any, b: Any) -> Any:
        return builder.bitcast(emit(builder, builder.bitcast(a, _WORDS), builder.bitcast(b, _WORDS)), _FLOATS)

    return _binary(emit_on_floats)


def _across_lanes(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Return an operation that combines a vector's lanes into one number."""

    def emit(builder: Any, x: Any) -> Any:
        while (half := x.type.count // 2) > 0:
            halves = (_shuffle(builder, x, x, range(first, first + half)) for first in (0, half))
            x = combine(builder, *halves)
        return builder.extract_element(x, _WORD(0))

    return _unary(emit, types.float32)


def _emit_greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


def _emit_pair_products(builder: Any, a: Any, b: Any) -> Any:
    # LLVM makes one instruction of this on x86: vpmaddwd, or with VNNI and the sum that follows, vpdpwssd.
    a, b = (builder.sext(builder.bitcast(x, _SHORTS), ir.VectorType(_WORD, 2 * LANES)) for x in (a, b))
    products = builder.mul(a, b)
    return builder.add(*(_shuffle(builder, products, products, range(odd, 2 * LANES, 2)) for odd in (0, 1)))


def _emit_pairs(builder: Any, low: Any, high: Any) -> Any:
    return builder.or_(builder.and_(low, _WORDS([0xFFFF] * LANES)), builder.shl(high, _WORDS([16] * LANES)))


# The greater, or the lesser, of a and b in each lane. A NaN in a is kept.
greater = _binary(_emit_greater)
lesser = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
# b in the lanes where a is positive, and zero elsewhere.
where_positive = _binary(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, _FLOATS(None)), b, _FLOATS(None))
)
sum_of_lanes = _across_lanes(lambda builder, a, b: builder.fadd(a, b))
greatest_lane = _across_lanes(_emit_greater)
swap_neighbours = _unary(lambda builder, x: _shuffle(builder, x, x, (lane ^ 1 for lane in range(LANES))))

# Words of two 16-bit integers: the low bits of a, and those of b.
pairs = _on_words(_emit_pairs)
# In each word, the 32-bit sum of the products of a's two integers with b's.
pair_products = _on_words(_emit_pair_products)
add_integers = _on_words(lambda builder, a, b: builder.add(a, b))
integers_to_floats = _unary(lambda builder, x: builder.sitofp(builder.bitcast(x, _WORDS), _FLOATS))
# The floats b * 2**n, for the integers n in the low bits of a. The result must be a normal float.
times_power_of_two = _on_words(lambda builder, a, b: builder.add(builder.shl(a, _WORDS([23] * LANES)), b))


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    operation = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSABLE))

    def choose(left: Any, right: Any) -> Any:
        if right == _vector and left == _vector:
            return lambda left, right: operation(left, right)
        if right == _vector:
            return lambda left, right: operation(spread(left), right)
        return None

    overload(symbol, jit_options={"forceinline": True}, strict=False)(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
