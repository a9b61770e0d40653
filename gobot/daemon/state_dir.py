"""The state folder: one daemon at a time, and no file of an earlier one thrown away."""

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
    """The kernel drops the lock with its process, however that ends, and no child inherits it."""
    try:  # find out now, and not after a game, whether the folder can be written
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
        with suppress(OSError):  # a full disk is no reason to leave games unplayed
            file.truncate(0)
            os.write(file.fileno(), b"%d\n" % os.getpid())
        if link := state_link():
            with suppress(OSError):  # commands then go by the settings
                link.unlink(missing_ok=True)
                link.symlink_to(state_dir.absolute())
        yield


def set_aside(path: Path) -> Path | None:
    """Move an unreadable file out of the way of its successor. Returns its new name, if that worked."""
    names = (path.with_name(f"{path.name}.unreadable-{number}") for number in itertools.count(1))
    try:
        return path.rename(next(name for name in names if not os.path.lexists(name)))
    except OSError:
        return None
