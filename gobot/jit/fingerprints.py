"""Hashes of source code. Numba's cache does not notice a change to a callee or a constant in another file."""

import ast
import functools
import hashlib
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path

from gobot.paths import PACKAGE

# These decide where machine code is kept and not what it is, so a change to them compiles nothing again.
_NOT_HASHED = {"gobot.jit.cache", "gobot.jit.fingerprints"}


@functools.cache
def fingerprint(module: str, package: Path = PACKAGE) -> str:
    """Return a hash of a module's source and of all that it imports from `package`, directly or not."""
    digests: dict[str, bytes] = {}
    waiting = {module}
    while waiting:
        name = waiting.pop()
        digests[name], imported = _read(name, package)
        waiting |= imported - digests.keys() - _NOT_HASHED
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]


def _source_file(module: str, package: Path) -> Path:
    path = package.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if (path / "__init__.py").is_file() else path.with_suffix(".py")


@functools.cache
def _read(module: str, package: Path) -> tuple[bytes, set[str]]:
    """Return the digest of a module's source, and the package's modules that it imports."""
    file = _source_file(module, package)
    source = file.read_bytes()
    parent = module if file.name == "__init__.py" else module.rpartition(".")[0]
    ours = (name for name in _imports(ast.parse(source), parent) if name.partition(".")[0] == "gobot")
    return hashlib.sha256(source).digest(), {name for name in ours if _source_file(name, package).is_file()}


def _imports(node: ast.AST, parent: str) -> Iterator[str]:
    """Yield each name that the statements under `node` import, whether or not it is a module."""
    if isinstance(node, ast.Import):
        for alias in node.names:  # `import a.b` also gives access to all that `a` defines
            parts = alias.name.split(".")
            yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
    elif isinstance(node, ast.ImportFrom):
        origin = resolve_name("." * node.level + (node.module or ""), parent)
        yield origin
        yield from (f"{origin}.{alias.name}" for alias in node.names)
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child, parent)
