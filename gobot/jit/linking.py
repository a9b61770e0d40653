"""Kernels become LLVM bitcode. One that Python calls is linked with its callees, and optimised whole.

Numba would optimise every callee, and generate its machine code, again inside each of its callers and
theirs, which takes twice as long.
"""

import secrets
from dataclasses import dataclass
from typing import Any

from llvmlite import binding
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import Environment


@dataclass(frozen=True)
class Bitcode:
    """A kernel for one signature, as it is cached."""

    signature: Any
    descriptor: Any  # numba's FunctionDescriptor
    modules: dict[str, bytes]  # by symbol: the kernel's own, and those of all that it may call


def _link_in(module: Any, modules: dict[str, bytes], linkage: str) -> None:
    """Link the modules into `module`, and give their kernels a linkage."""
    for bitcode in modules.values():
        module.link_in(binding.parse_bitcode(bitcode))
    for symbol in modules:
        module.get_function(symbol).linkage = linkage


class CalleeLibrary:
    """What numba's lowering is given for a kernel that is called."""

    def __init__(self, bitcode: Bitcode) -> None:
        self.modules = bitcode.modules
        self._reload_init: set[Any] = set()

    def _ensure_finalized(self) -> None:
        """Do nothing, as bitcode is final."""

    def _get_module_for_linking(self) -> Any:
        """Return the kernel with all its callees, for a caller that is not a kernel."""
        module = binding.parse_assembly("")
        _link_in(module, self.modules, "linkonce_odr")
        return module


class _BitcodeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """The library of a kernel that is being compiled."""

    def modules(self, symbol: str) -> dict[str, bytes]:
        """Return the modules of the kernel that `symbol` names. Raise TypeError if they cannot be cached."""
        module, callees = self._final_module, dict[str, bytes]()
        for library in dict.fromkeys(self._linking_libraries):
            if isinstance(library, CalleeLibrary):
                callees |= library.modules
            else:
                module.link_in(library._get_module_for_linking(), preserve=True)
        # Numba's own names are unique only within a process, so no other module may see them.
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name != symbol:
                value.linkage = "internal"
        passes = binding.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(module, self._codegen._pass_builder())
        self._finalize_dynamic_globals()
        if self._dynamic_globals:  # They hold addresses that only this process has.
            raise TypeError(f"{self.name} uses a pointer or a large array as a global")
        return callees | {symbol: module.as_bitcode()}


class BitcodeCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's pipeline, ending in a library that `to_bitcode` takes."""

    def _compile_bytecode(self) -> Any:
        state = self.state
        # This is part of the symbol. Numba's own is a counter, which another process would repeat.
        state.func_id.unique_id = secrets.randbits(63)
        state.flags.no_compile = True
        state.library = _BitcodeLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return super()._compile_bytecode()


def to_bitcode(compiled: Any) -> Bitcode:
    """Return the bitcode of what `BitcodeCompiler` has compiled."""
    descriptor = compiled.fndesc
    descriptor.typemap = descriptor.calltypes = None  # They are no longer needed, and may not pickle.
    return Bitcode(compiled.signature, descriptor, compiled.library.modules(descriptor.llvm_func_name))


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    """The wrapper through which Python calls a kernel, with the machine code of all that it needs."""

    def __init__(self, codegen: Any, bitcode: Bitcode) -> None:
        super().__init__(codegen, bitcode.descriptor.qualname)
        self._modules = bitcode.modules
        self.enable_object_caching()

    def _optimize_final_module(self) -> None:
        # The cache stores this module too, and a load reads only the wrapper's name from it.
        self._shared_module = self._final_module.clone()
        _link_in(self._final_module, self._modules, "internal")
        for _ in range(2):  # The second round makes a search with rollouts about 2% faster.
            passes, builder = self._codegen._module_pass_manager()
            passes.run(self._final_module, builder)


def link(bitcode: Bitcode, context: Any) -> Any:
    """Return numba's CompileResult for a kernel, with machine code that Python can call."""
    context, descriptor = context.subtarget(enable_nrt=False), bitcode.descriptor
    library, environment = _EntryLibrary(context.codegen(), bitcode), Environment.from_fndesc(descriptor)
    with context.push_code_library(library):
        context.create_cpython_wrapper(library, descriptor, environment, None, release_gil=True)
    return compiler.compile_result(
        typing_context=context.typing_context,
        target_context=context,
        entry_point=context.get_executable(library, descriptor, environment),
        signature=bitcode.signature,
        objectmode=False,
        lifted=(),
        fndesc=descriptor,
        library=library,
        environment=environment,
        metadata={},
    )
