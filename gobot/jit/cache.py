"""Compiled kernels on disk: a folder for each module and version, and a file for each function and signature.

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
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import binding
from numba.core import caching, serialize
from numba.core.compiler import CompileResult

from gobot.caches import mark_used, prune
from gobot.errors import InputError
from gobot.jit.fingerprints import fingerprint
from gobot.paths import cache_dir, require_writable, write_atomically

log = logging.getLogger(__name__)

_FORMAT = 1
_CHECKSUM_BYTES = 32
_MANIFEST = "manifest"  # lists the files of a complete set of kernels

_used: set[Path] = set()  # the files that this process has loaded or saved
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


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """A replacement for numba's cache.

    Numba's own trusts what it reads, and is keyed by the source's path, so another install would miss it.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # The source is read now, since it may have been replaced by the time of the first call.
        self._folder = cache_folder(function.__module__)

    @property
    def cache_path(self) -> str:
        return str(self._folder)

    def _file(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        key = function.__code__.co_firstlineno, captured, signature, codegen.magic_tuple()
        return self._folder / f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        file = self._file(signature, context.codegen())
        if (content := _read(file)) is None:
            return None
        _used.add(file)
        mark_used(self._folder)
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses that only this process has.
            raise TypeError(f"{self._function.__qualname__} uses a pointer or a large array as a global")
        file = self._file(signature, compiled.codegen)
        try:
            _write(file, serialize.dumps(compiled._reduce()))
        except OSError:
            if _must_save.get():  # Otherwise a game may be waiting for the kernel, which works unsaved.
                raise
        else:
            _used.add(file)


def is_compiled(module: str) -> bool:
    """Return whether `load_or_compile` would find every kernel in the cache, undamaged."""
    files = _listed(cache_folder(module))
    return bool(files) and all(_read(file) is not None for file in files)


def load_or_compile(module: str, call_own: Callable[[], None], call_others: Callable[[], None]) -> None:
    """Load the kernels that `call_own` calls. If the cache is incomplete, compile `call_others`'s too.

    `module` must import them all. Raise InputError if they have to be compiled and cannot be saved.
    """
    folder = cache_folder(module)
    if is_compiled(module):
        _hold(folder)
        _mark_listed_used(folder)
        call_own()
        return
    _prune_other_versions()  # This comes first, as it may free disk space.
    require_writable(folder)
    _hold(folder)
    log.info("compiling the kernels, which takes a minute or two and is done only once")
    started = time.monotonic()
    with _saving(), (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # If another process is compiling, wait and load its work.
        call_own()
        call_others()
        names = sorted(str(file.relative_to(_root())) for file in _used)
        _write(folder / _MANIFEST, "\n".join(names).encode())
    log.info("kernels compiled", extra={"seconds": round(time.monotonic() - started)})


@contextmanager
def _saving() -> Iterator[None]:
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
