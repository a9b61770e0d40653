"""Checks, made during a reload, of whether the daemon would start on the new settings."""

import os
from pathlib import Path

from gobot.daemon.listening import reserve_port
from gobot.errors import InputError
from gobot.gtp.outside.pools import require_programs
from gobot.settings.model import Settings
from gobot.settings.service import WebSettings


def require_startable(old: Settings, new: Settings) -> None:
    """Raise InputError if `new` drops every server, or has an unusable state folder or web address.

    Likewise if it names an outside engine that cannot be found. gobot's own engine is not checked.
    The call blocks, and changes nothing.
    """
    if old.servers and not new.servers:
        raise InputError("the settings list no servers; to run without any needs a restart")
    require_programs(new)
    if new.state_dir != old.state_dir:
        _require_writable_folder(new.state_dir)
    if new.web.listen != old.web.listen:
        port = 0 if new.web.port == old.web.port else new.web.port  # The old port is in use by us.
        with reserve_port(WebSettings(listen=f"{new.web.listen.rpartition(':')[0]}:{port}")):
            pass


def _require_writable_folder(state_dir: Path) -> None:
    nearest = next(path for path in (state_dir, *state_dir.absolute().parents) if os.path.lexists(path))
    if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        raise InputError(f"cannot write to {state_dir} (state_dir): {nearest} is not a writable folder")
