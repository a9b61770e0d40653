"""How kernels are compiled.

A kernel allocates nothing, holds no GIL and checks no bounds unless NUMBA_BOUNDSCHECK=1, as in the tests.
It must not use a negative index, and must not recurse.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.typing import make_concrete_template
from numba.np import arrayobj

from gobot.jit.cache import KernelCache
from gobot.jit.linking import Bitcode, BitcodeCompiler, CalleeLibrary, link, to_bitcode

Function = TypeVar("Function", bound=Callable[..., Any])

# Board code loops over a handful of scattered cells, which LLVM's gathers and loop prologues only slow down.
numba.config.LOOP_VECTORIZE = 0
# In a loop LLVM would turn conditional moves back into branches, which a random playout mispredicts.
if binding.get_process_triple().startswith("x86"):
    binding.set_option("", "--x86-cmov-converter=false")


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

    def __init__(self, function: Callable[..., Any], *, forceinline: bool) -> None:
        options = {
            "nopython": True,
            "error_model": "numpy",
            "no_cpython_wrapper": True,
            "no_cfunc_wrapper": True,
            "_nrt": False,
            "forceinline": forceinline,
        }
        super().__init__(function, locals={}, targetoptions=options, pipeline_class=BitcodeCompiler)
        self._files = KernelCache(function)
        self._callees: dict[tuple[Any, ...], tuple[Bitcode, CalleeLibrary]] = {}

    def _translate(self, arguments: tuple[Any, ...]) -> Bitcode:
        self._cache_misses[arguments] += 1
        # Integers come back at full width too: numba makes a float of an unsigned and a signed one.
        returns_int = self.py_func.__annotations__.get("return") is int
        return to_bitcode(self._compiler.compile(arguments, types.int64 if returns_int else None))

    @global_compiler_lock  # type: ignore[untyped-decorator]
    def _bitcode(self, arguments: tuple[Any, ...]) -> Bitcode:
        if arguments not in self._callees:
            # This imports the rest of numba. Machine code loads without it, a fifth of a second sooner.
            self.targetctx.refresh()
            with self._compiling_counter:
                bitcode = self._files.bitcode(arguments, lambda: self._translate(arguments))
            library = CalleeLibrary(bitcode)
            self.targetctx.insert_user_function(library, bitcode.descriptor, [library])
            self._callees[arguments] = bitcode, library
        return self._callees[arguments][0]

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Return what numba needs to type a call from another kernel."""
        parameters, arguments = self._compiler.fold_argument_types(args, kws)
        signatures, name = [self._bitcode(tuple(map(_widen, arguments))).signature], self.__name__
        return make_concrete_template(name, name, signatures), parameters, arguments, {}

    def get_overload(self, sig: Any) -> Any:
        """Return the key by which numba lowers a call from another kernel."""
        return self._callees[tuple(sig)][1]

    @global_compiler_lock  # type: ignore[untyped-decorator]
    def compile(self, sig: Any) -> Any:
        """Return the entry point for a call from Python."""
        arguments, context = tuple(map(_widen, sig)), self.targetctx
        if arguments not in self.overloads:
            self.add_overload(
                self._files.machine_code(arguments, context, lambda: link(self._bitcode(arguments), context))
            )
        return self.overloads[arguments].entry_point


def kernel(function: Function) -> Function:
    """Compile a function to machine code at its first call, or load it from the cache."""
    return cast(Function, Kernel(function, forceinline=False))


def inline(function: Function) -> Function:
    """Compile like `kernel`, and always inline the function into its callers. Use it for small, hot ones."""
    return cast(Function, Kernel(function, forceinline=True))
