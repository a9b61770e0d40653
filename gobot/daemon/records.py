"""The folder of the games' files."""

import tempfile
from pathlib import Path

from gobot.errors import InputError


def check_state_dir(state_dir: Path) -> None:
    """Make the folder, and find out now rather than after a game whether it can be written."""
    try:
        (state_dir / "games").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=state_dir / "games").close()
    except OSError as error:
        raise InputError(f"cannot write to {state_dir} (state_dir): {error.strerror}") from None
