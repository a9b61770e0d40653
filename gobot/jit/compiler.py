"""How kernels are compiled.

A kernel allocates nothing, holds no GIL and checks no bounds unless NUMBA_BOUNDSCHECK=1, as in the tests.
It must not use a negative index. Nor may it recurse: a cached function that calls a recursive one crashes
when it is loaded.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.registry import CPUDispatcher
from numba.np import arrayobj

from gobot.jit.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Board code loops over a handful of scattered cells, which LLVM's gathers and loop prologues only slow down.
numba.config.LOOP_VECTORIZE = 0


def _index_without_wrapping(context: Any, builder: Any, kind: Any, index: Any, size: Any) -> Any:
    """Return an index as it is, in kernels only.

    Numba lets every signed index count from the end, which doubles the instructions of board code.
    """
    if context.enable_nrt:  # Kernels have no runtime, so this is another library's function.
        return _wrap_index(context, builder, kind, index, size)
    return context.cast(builder, index, kind, types.intp)


_wrap_index, arrayobj.fix_integer_index = arrayobj.fix_integer_index, _index_without_wrapping


def _widen(kind: Any) -> Any:
    kind = types.unliteral(kind)
    if isinstance(kind, types.Integer | types.IntEnumMember):
        return types.int64
    return types.float64 if isinstance(kind, types.Float) else kind


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A dispatcher that widens all numbers, so that literals and narrow fields cause no recompilation."""

    def compile(self, sig: Any) -> Any:
        arguments = tuple(_widen(kind) for kind in sig)
        # Integers come back at full width too: numba makes a float of an unsigned and a signed one.
        returns_int = self.py_func.__annotations__.get("return") is int
        return super().compile(types.int64(*arguments) if returns_int else arguments)


def _compile_lazily(function: Function, *, forceinline: bool) -> Function:
    options = {
        "nopython": True,
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "_nrt": False,
        "forceinline": forceinline,
    }
    compiled = Kernel(function, locals={}, targetoptions=options)
    if function.__module__.startswith("gobot."):
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function to machine code at its first call, or load it from the cache."""
    return _compile_lazily(function, forceinline=False)


def inline(function: Function) -> Function:
    """Compile like `kernel`, and always inline the function into its callers. Use it for small, hot ones."""
    return _compile_lazily(function, forceinline=True)
