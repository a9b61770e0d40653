"""Sixteen floats at a time, for the convolution kernels. Numba vectorises no kernel by itself.

A vector takes `+`, `-` and `*` with another vector, and `*` with a number on its left.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from gobot.jit import Array

LANES = 16
REGISTERS = 32 if binding.get_host_cpu_features().get("avx512f") else 8  # in whole vectors

Vector: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_FUSABLE = ("contract",)  # a multiplication and an addition may become one instruction


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_vector = _VectorType()


def aligned(values: Array) -> Array:
    """Return a contiguous float32 copy that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(values.size + LANES, np.float32)
    copy = memory[-memory.ctypes.data // 4 % LANES :][: values.size].reshape(values.shape)
    copy[...] = values
    return copy


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    floats = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, end, floats.nitems)
    return builder.bitcast(builder.gep(floats.data, [index]), _FLOATS.as_pointer())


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
def spread(_: Any, number: Any) -> Any:
    """Return a vector with `number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _vector(types.float32), generate


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    @_intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        return _vector(_vector, _vector), lambda context, builder, signature, args: emit(builder, *args)

    return operation


# The greater of a and b in each lane. A NaN in a is kept.
greater = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
# b in the lanes where a is positive, and zero elsewhere.
where_positive = _binary(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, _FLOATS(None)), b, _FLOATS(None))
)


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
