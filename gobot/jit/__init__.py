"""What kernels are made of: the compiler and its cache, records, and the operations that numba lacks."""

from gobot.jit.compiler import inline, kernel
from gobot.jit.fingerprints import fingerprint
from gobot.jit.intrinsics import (
    atomic_add,
    atomic_load,
    atomic_store,
    compare_exchange,
    copy_prefix,
    copy_record,
    prefetch,
    record_viewer,
    stack_array,
    yield_core,
)
from gobot.jit.records import Array, Record, array, scalar

__all__ = [
    "Array",
    "Record",
    "array",
    "atomic_add",
    "atomic_load",
    "atomic_store",
    "compare_exchange",
    "copy_prefix",
    "copy_record",
    "fingerprint",
    "inline",
    "kernel",
    "prefetch",
    "record_viewer",
    "scalar",
    "stack_array",
    "yield_core",
]
