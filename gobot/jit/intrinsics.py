"""Operations that numba lacks, written as LLVM instructions. They can be called only from kernels.

An atomic names its target as `(array, index)` or `(record, "field")`, and works across processes.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from gobot.jit.records import Array, Record

AnyRecord = TypeVar("AnyRecord", bound=Record)

_ORDER = "seq_cst"


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(definition))


def _atomic(holder: Any, key: Any, operands: tuple[Any, ...], emit: Callable[..., Any], result: Any) -> Any:
    """Return the signature and the code generator of an atomic operation on `holder[key]`.

    `result` is the operation's return type, or None if it returns the target's own value.
    """
    in_record = isinstance(holder, types.Record)
    element = holder.typeof(key.literal_value) if in_record else holder.dtype
    wide = types.float64 if isinstance(element, types.Float) else types.int64

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if in_record:
            offset = holder.offset(key.literal_value)
            target = cgutils.get_record_member(builder, args[0], offset, context.get_data_type(element))
        else:
            target = builder.gep(context.make_array(holder)(context, builder, args[0]).data, [args[1]])
        value = emit(builder, target, *(context.cast(builder, arg, wide, element) for arg in args[2:]))
        return context.cast(builder, value, element, wide) if result is None else value

    arguments = (holder, key if in_record else types.int64, *(wide for _ in operands))
    return (wide if result is None else result)(*arguments), generate


@_intrinsic
def atomic_load(_: Any, holder: Any, key: Any) -> Any:
    """Return the current value. The compiler would hoist a plain read out of a loop that waits on it."""

    def emit(builder: Any, target: Any) -> Any:
        return builder.load_atomic(target, _ORDER, target.type.pointee.width // 8)

    return _atomic(holder, key, (), emit, None)


@_intrinsic
def atomic_store(_: Any, holder: Any, key: Any, value: Any) -> Any:
    """Write a value, publishing every earlier write, and return the old value."""
    return _atomic(
        holder, key, (value,), lambda b, target, new: b.atomic_rmw("xchg", target, new, _ORDER), None
    )


@_intrinsic
def atomic_add(_: Any, holder: Any, key: Any, amount: Any) -> Any:
    """Add to an integer or a float, and return the old value."""

    def emit(builder: Any, target: Any, step: Any) -> Any:
        return builder.atomic_rmw(
            "add" if isinstance(step.type, ir.IntType) else "fadd", target, step, _ORDER
        )

    return _atomic(holder, key, (amount,), emit, None)


@_intrinsic
def compare_exchange(_: Any, holder: Any, key: Any, expected: Any, value: Any) -> Any:
    """Write `value` if the target holds `expected`, and return whether it did."""

    def emit(builder: Any, target: Any, old: Any, new: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(target, old, new, _ORDER, _ORDER), 1)

    return _atomic(holder, key, (expected, value), emit, types.boolean)


@_intrinsic
def copy_record(_: Any, target: Any, source: Any) -> Any:
    """Overwrite one record with another of its type."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], context.get_constant(types.intp, target.size), 1)

    return types.void(target, target), generate


@_intrinsic
def copy_prefix(_: Any, target: Any, source: Any, length: Any) -> Any:
    """Overwrite the first `length` bytes of a record with those of another of its type."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, *args, 1)

    return types.void(target, target, types.int64), generate


@_intrinsic
def stack_array(_: Any, kind: Any, length: Any) -> Any:
    """Return a zeroed array of a constant length, which is valid until the calling kernel returns."""
    result = types.Array(kind.instance_type, 1, "C")
    count = length.literal_value

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_data_type(result.dtype)
        width = context.get_abi_sizeof(element)
        memory = cgutils.alloca_once(builder, element, size=count)
        cgutils.memset(builder, memory, context.get_constant(types.intp, count * width), 0)
        made = context.make_array(result)(context, builder)
        shape, stride = (context.get_constant(types.intp, number) for number in (count, width))
        populate_array(made, data=memory, shape=[shape], strides=[stride], itemsize=stride, meminfo=None)
        return made._getvalue()

    return result(kind, length), generate


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring the element at a flat index into the cache. An index past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        address = builder.bitcast(address, cgutils.voidptr_t)
        hints = [ir.IntType(32)(hint) for hint in (0, 2, 1)]  # for reading, of middling locality, data
        prototype = ir.FunctionType(ir.VoidType(), [address.type, *(hint.type for hint in hints)])
        builder.call(
            cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0"), [address, *hints]
        )

    return types.void(array, types.int64), generate


@_intrinsic
def yield_core(_: Any) -> Any:
    """Let another process run, such as the holder of a lock."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        prototype = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, "sched_yield"), [])

    return types.void(), generate


def record_viewer(record: type[AnyRecord]) -> Callable[[Array, int], AnyRecord]:
    """Return an intrinsic `view(memory, offset)`, which gives the record at an offset of a byte array."""
    result = numba.from_dtype(record.dtype)

    @_intrinsic
    def view(_: Any, memory: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            held = context.make_array(memory)(context, builder, args[0])
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, args[1], held.nitems)
            return builder.bitcast(builder.gep(held.data, [args[1]]), context.get_value_type(result))

        return result(memory, types.int64), generate

    return view
