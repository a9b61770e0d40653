"""Locking the state folder for one daemon, and setting unreadable files aside in it."""

import fcntl
import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gobot.errors import InputError
from gobot.settings.places import state_link


@contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    """Hold the state folder's lock. Raise InputError if it is taken, or the folder cannot be written.

    The kernel releases the lock however the process ends, and no child inherits it.
    """
    try:  # An unwritable folder should be found now, and not after a game.
        (state_dir / "games").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=state_dir / "games").close()
        file = (state_dir / "lock").open("a+")
    except OSError as error:
        raise InputError(f"cannot write to {state_dir} (state_dir): {error.strerror}") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.pread(file.fileno(), 20, 0).strip()
            which = f", as process {holder.decode()}" if holder.isdigit() else ""
            raise InputError(f"another gobot is running on {state_dir} (state_dir){which}") from None
        except OSError as error:
            raise InputError(f"cannot lock {state_dir} (state_dir): {error.strerror}") from None
        with suppress(OSError):  # A full disk must not keep the daemon from playing.
            file.truncate(0)
            os.write(file.fileno(), b"%d\n" % os.getpid())
        if link := state_link():
            with suppress(OSError):  # Without the link, commands find the folder from the settings.
                link.unlink(missing_ok=True)
                link.symlink_to(state_dir.absolute())
        yield


def set_aside(path: Path) -> Path | None:
    """Rename an unreadable file so that a new one does not overwrite it. Return its new path, or None."""
    names = (path.with_name(f"{path.name}.unreadable-{number}") for number in itertools.count(1))
    try:
        return path.rename(next(name for name in names if not os.path.lexists(name)))
    except OSError:
        return None
