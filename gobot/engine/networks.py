"""The engine's own copies of its network and pattern files.

Children load a copy and never the file, so a restart of the engine gets the same model whatever has
happened to the file since, and the digest is that of the bytes that play.
"""

import os
import shutil
import stat
import weakref
from dataclasses import dataclass
from pathlib import Path

from gobot.engine.system import new_memory
from gobot.errors import InputError
from gobot.network.catalogue import why_unreadable
from gobot.network.formats.traits import read_traits
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK, digest_of
from gobot.rollout.tables import Policies
from gobot.settings.places import MODEL_SUFFIXES

MAX_FILE_BYTES = 2 << 30


@dataclass(frozen=True)
class NetworkId:
    path: Path
    digest: str

    @property
    def name(self) -> str:
        """Return what people call the network: `default` if it is bundled, or else its file's stem."""
        if self.path in (BUNDLED_NETWORK, RANKS_NETWORK):
            return "default"
        stems = (self.path.name.removesuffix(suffix) for suffix in MODEL_SUFFIXES)
        return min(stems, key=len)


class NetworkError(InputError):
    """One network's file cannot be read or run."""

    def __init__(self, path: Path, message: str) -> None:
        super().__init__(message)
        self.path = path


class PatternsError(InputError):
    """The file of `engine.patterns` cannot be used."""


class _FileCopy:
    """A file's content in memory. Any process that has `descriptor` can open it at `location`."""

    def __init__(self, path: Path) -> None:
        """Read the whole file, which blocks. Raise OSError if it cannot be read."""
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
            raise OSError(f"it is not a file of up to {MAX_FILE_BYTES >> 30} GiB")
        self.descriptor = new_memory(0)
        weakref.finalize(self, os.close, self.descriptor)
        with path.open("rb") as file, open(self.descriptor, "wb", closefd=False) as copy:
            shutil.copyfileobj(file, copy)
        self.location = Path(f"/proc/self/fd/{self.descriptor}")


class PatternsCopy(_FileCopy):
    def __init__(self, path: Path) -> None:
        """Read and check the file, which blocks. Raise PatternsError if it is unfit."""
        try:
            super().__init__(path)
            Policies.load(self.location)
        except OSError as error:
            raise PatternsError(f"cannot load the patterns in {path}: {error.strerror or error}") from None
        except InputError as error:
            raise PatternsError(str(error).replace(str(self.location), str(path))) from None
        self.digest = digest_of(self.location)


class NetworkCopy(_FileCopy):
    def __init__(self, path: Path) -> None:
        """Read the whole file, which blocks. Raise NetworkError if it cannot be read."""
        try:
            super().__init__(path)
        except OSError as error:
            raise NetworkError(
                path, f"cannot load the network {path}: {why_unreadable(path, error)}"
            ) from None
        self.id = NetworkId(path, digest_of(self.location))
        self.size = os.fstat(self.descriptor).st_size
        try:
            self.traits = read_traits(self.location)
        except InputError as error:
            raise self.own_error(str(error)) or error from None

    def own_error(self, message: str) -> NetworkError | None:
        """Return the error for a message about this copy, with the file's path in it, or None for another."""
        reworded = message.replace(f"{self.location}:", f"{self.id.path}:")
        return NetworkError(self.id.path, reworded) if reworded != message else None
