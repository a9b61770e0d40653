"""Pruning the cache, which several installs of different versions may share."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

RECENT = 30 * 86_400  # seconds for which a folder is kept after its last use


def mark_used(folder: Path) -> None:
    with suppress(OSError):  # a cache that cannot be written cannot be pruned either
        os.utime(folder)


def prune(folders: Iterable[Path], *, spare: int = 0) -> None:
    """Remove the folders not used for 30 days, except the `spare` that were used last. Raise nothing."""
    uses = sorted(((_last_use(folder), folder) for folder in folders), reverse=True)
    for used, folder in uses[spare:]:
        if used < time.time() - RECENT:
            shutil.rmtree(folder, ignore_errors=True)


def _last_use(folder: Path) -> float:
    """Return when a folder was last used, or the present time if it cannot be read.

    Not every version marks a folder, so reading a file counts too, where the file system records it.
    """
    try:
        return max([folder.stat().st_mtime, *(file.stat().st_atime for file in folder.iterdir())])
    except OSError:  # another process is changing it
        return time.time()
