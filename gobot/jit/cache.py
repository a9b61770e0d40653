"""Compiled kernels on disk: a folder for each module and version, and files for each function and signature.

A kernel has a file of bitcode, and one of machine code too if Python calls it.
Every file starts with a checksum, so that a damaged one is compiled again and never run.
"""

import fcntl
import functools
import hashlib
import logging
import os
import pickle
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import numba
import numpy as np
from llvmlite import binding
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

from gobot.caches import mark_used, prune
from gobot.errors import InputError
from gobot.jit.fingerprints import fingerprint
from gobot.paths import cache_dir, require_writable, write_atomically

log = logging.getLogger(__name__)

Made = TypeVar("Made")

_FORMAT = 2
_CHECKSUM_BYTES = 32
_MANIFEST = "manifest"  # lists the files of a complete set of kernels

_used: set[Path] = set()  # the files that this process has loaded or saved
_kernels: defaultdict[Path, set[str]] = defaultdict(set)  # the names of those imported, by folder
_must_save = ContextVar("must_save", default=False)


@functools.cache
def _target() -> str:
    """Return a hash of everything but the source that the machine code depends on."""
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    versions = _FORMAT, numba.__version__, llvmlite.__version__, np.__version__, sys.implementation.cache_tag
    facts = versions, processor, bool(numba.config.BOUNDSCHECK)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]


@functools.cache
def _root() -> Path:
    return cache_dir() / "kernels"


def cache_folder(module: str) -> Path:
    return _root() / f"{module}-{fingerprint(module)}-{_target()}"


def _read(path: Path) -> bytes | None:
    """Return a file's content without its checksum, or None if it is missing, unreadable or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def _write(path: Path, content: bytes) -> None:
    write_atomically(path, hashlib.sha256(content).digest() + content)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Wait for any other process that is making a file. A cache that cannot be written is not locked."""
    lock = path.with_name(f"{path.name}.lock")
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(lock.open("w")), fcntl.LOCK_EX)
            stack.callback(lock.unlink, missing_ok=True)
        yield


class KernelCache:
    """A kernel's files, in place of numba's cache. A kernel from outside the package has none.

    Numba's own trusts what it reads, and is keyed by the source's path, so another install would miss it.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, module = function, function.__module__
        # The source is read now, since it may have been replaced by the time of the first call.
        self._folder = cache_folder(module) if module.startswith("gobot.") else None
        if self._folder:
            _kernels[self._folder].add(function.__name__)

    def bitcode(self, arguments: Any, make: Callable[[], Made]) -> Made:
        """Return the kernel's bitcode from the cache, or else make it and save it."""
        return self._load_or_make("bc", arguments, make, serialize.dumps, pickle.loads)

    def machine_code(self, arguments: Any, context: Any, make: Callable[[], Any]) -> Any:
        """Return the kernel's CompileResult from the cache, or else make it and save it."""
        return self._load_or_make(
            "o",
            arguments,
            make,
            lambda compiled: serialize.dumps(compiled._reduce()),
            lambda content: CompileResult._rebuild(context, *pickle.loads(content)),
        )

    def _load_or_make(
        self,
        suffix: str,
        arguments: Any,
        make: Callable[[], Made],
        dump: Callable[[Made], bytes],
        load: Callable[[bytes], Made],
    ) -> Made:
        if not self._folder:
            return make()
        function = self._function
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        key = (
            function.__code__.co_firstlineno,
            captured,
            arguments,
            cpu_target.target_context.codegen().magic_tuple(),
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        file = self._folder / f"{function.__name__}-{digest}.{suffix}"
        if (content := _read(file)) is None:
            # Kernels do not recurse, so two processes never wait for each other's lock.
            with _locked(file):
                if (content := _read(file)) is None:
                    made = make()
                    _save(file, dump(made))
                    return made
        _used.add(file)
        mark_used(self._folder)
        return load(content)


def _save(file: Path, content: bytes) -> None:
    try:
        _write(file, content)
    except OSError:
        if _must_save.get():  # Otherwise a game may be waiting for the kernel, which works unsaved.
            raise
    else:
        _used.add(file)


def share_compiled() -> float:
    """Return the share of the imported kernels that are in the cache, whichever process put them there."""
    saved = (
        names & {file.name.partition("-")[0] for file in folder.glob("*.bc")}
        for folder, names in _kernels.items()
    )
    return sum(map(len, saved)) / sum(map(len, _kernels.values()))


def is_compiled(module: str) -> bool:
    """Return whether `load_or_compile` would find every kernel in the cache, undamaged."""
    files = _listed(cache_folder(module))
    return bool(files) and all(_read(file) is not None for file in files)


def load_or_compile(
    module: str,
    own: Sequence[Callable[[], object]],
    others: Sequence[Callable[[], object]],
    compile_ahead: Callable[[], object],
) -> None:
    """Load the kernels that the `own` functions call, all of which `module` must import.

    If the cache is incomplete, first call `compile_ahead`, which may have other processes fill it, and then
    compile whatever `own` and `others` still miss. Raise InputError if that cannot be saved.
    """
    folder = cache_folder(module)
    if not is_compiled(module):
        _prune_other_versions()  # This comes first, as it may free disk space.
        require_writable(folder)
        _hold(folder)
        log.info("compiling the kernels, which is done only once")
        started = time.monotonic()
        with saving(), _locked(folder / _MANIFEST):
            if not is_compiled(module):  # Another process may have done it meanwhile.
                compile_ahead()
                for call in (*own, *others):
                    call()
                names = sorted(str(file.relative_to(_root())) for file in _used)
                _write(folder / _MANIFEST, "\n".join(names).encode())
        log.info("kernels compiled", extra={"seconds": round(time.monotonic() - started)})
    _hold(folder)
    _mark_listed_used(folder)
    for call in own:
        call()


@contextmanager
def saving() -> Iterator[None]:
    """Make a failure to save a kernel raise InputError, where it would otherwise be ignored."""
    token = _must_save.set(True)
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot save the compiled kernels in {_root()}: {error.strerror}") from None
    finally:
        _must_save.reset(token)


def _listed(folder: Path) -> list[Path]:
    """Return the files that a folder's manifest lists, or none if the manifest is missing or damaged."""
    return [_root() / name for name in (_read(folder / _MANIFEST) or b"").decode().splitlines()]


def _mark_listed_used(folder: Path) -> None:
    for used in {folder, *(file.parent for file in _listed(folder))}:
        mark_used(used)


@functools.cache
def _hold(folder: Path) -> None:
    """Lock the folder until this process ends: a daemon may restart a child months after its own start."""
    with suppress(OSError):
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)


def _is_held(folder: Path) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        finally:
            os.close(descriptor)
    except OSError:
        return True
    return False


def _prune_other_versions() -> None:
    """Delete old versions, but keep each module's current one, the last other one and recently used ones."""
    folders = set(_root().glob("gobot.*-*-*"))
    for folder in [folder for folder in folders if (folder / _MANIFEST).exists() and _is_held(folder)]:
        _mark_listed_used(folder)
    others = defaultdict(list)
    for folder in folders:
        module = folder.name.partition("-")[0]
        if module not in sys.modules or folder != cache_folder(module):
            others[module].append(folder)
    for versions in others.values():
        prune(versions, spare=1)
