"""The SGF of each finished game."""

import tempfile
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from gobot import __version__
from gobot.errors import InputError
from gobot.go.sgf import write_game
from gobot.paths import write_atomically
from gobot.servers.events import Record


def check_state_dir(state_dir: Path) -> None:
    """Make the folder, and find out now rather than after a game whether it can be written."""
    try:
        (state_dir / "games").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=state_dir / "games").close()
    except OSError as error:
        raise InputError(f"cannot write to {state_dir} (state_dir): {error.strerror}") from None


def save_game(state_dir: Path, account: str, game_id: str, record: Record, ended: datetime) -> Path:
    """The time is in the name because the practice server numbers its games afresh at each start."""
    path = state_dir / "games" / account / f"{ended:%Y-%m-%dT%H%M%SZ}-{quote(game_id, safe='')}.sgf"
    properties = {
        "AP": f"gobot:{__version__}",
        "GN": f"{account} {game_id}",
        "DT": f"{ended:%Y-%m-%d}",
        "PB": record.black.name,
        "PW": record.white.name,
        "RE": str(record.result),
    }
    write_atomically(path, write_game(record.game, properties))
    return path
