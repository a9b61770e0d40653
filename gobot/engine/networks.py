"""The engine's own copies of its network files.

Evaluators load a copy and never the file, so a restart of the engine gets the same network whatever has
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
from gobot.paths import digest_of

MAX_FILE_BYTES = 2 << 30


@dataclass(frozen=True)
class NetworkId:
    path: Path
    digest: str


class NetworkCopy:
    """A file's content in memory. Any process that has `descriptor` can open it at `location`."""

    def __init__(self, path: Path) -> None:
        """Read the whole file, which blocks. Raise InputError if it cannot be read."""
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
                raise OSError(f"it is not a file of up to {MAX_FILE_BYTES >> 30} GiB")
            self.descriptor = new_memory(0)
            weakref.finalize(self, os.close, self.descriptor)
            with path.open("rb") as file, open(self.descriptor, "wb", closefd=False) as copy:
                shutil.copyfileobj(file, copy)
        except OSError as error:
            raise InputError(f"cannot load the network {path}: {error.strerror or error}") from None
        self.location = Path(f"/proc/self/fd/{self.descriptor}")
        self.id = NetworkId(path, digest_of(self.location))

    def with_original_path(self, message: str) -> str:
        """Return a child's message with the file's path in place of the copy's."""
        return message.replace(f"{self.location}:", f"{self.id.path}:")
