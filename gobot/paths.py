"""Where the bundled models and the compiled kernels are kept, and how files are written."""

import hashlib
import json
import os
import tempfile
from pathlib import Path

from gobot.errors import InputError

PACKAGE = Path(__file__).parent
# A wheel carries the models inside the package; a checkout has them beside it.
MODELS = PACKAGE / "models" if (PACKAGE / "models").is_dir() else PACKAGE.parent / "models"
BUNDLED_NETWORK = MODELS / "network.safetensors"
RANKS_NETWORK = MODELS / "ranks.safetensors"  # their own, so that a better bundled network moves no rank
BUNDLED_RANKS = MODELS / "ranks.json"
BUNDLED_PATTERNS = MODELS / "patterns.safetensors"


def cache_dir() -> Path:
    """Return the folder for what can be made again. systemd's CacheDirectory= sets CACHE_DIRECTORY."""
    if chosen := os.environ.get("GOBOT_CACHE_DIR") or os.environ.get("CACHE_DIRECTORY"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "gobot"


def require_writable(folder: Path) -> None:
    """Create a folder, and raise InputError if it cannot be written, before any work depends on it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file so that a kill at any moment leaves the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        draft = Path(folder) / path.name
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def write_safetensors(path: Path, content: bytes) -> None:
    """Write serialised tensors atomically, with their header sorted.

    The library writes metadata in a random order, and equal models must have equal digests.
    """
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.dumps(json.loads(content[8:end]), sort_keys=True, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    write_atomically(path, len(header).to_bytes(8, "little") + header + content[end:])


def digest_of(path: Path) -> str:
    """Return a short digest of a file's content. Raise InputError if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
