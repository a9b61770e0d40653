"""The players whom the operator has blocked from the command line, on top of `challenges.block`."""

import asyncio
import logging
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from gobot.daemon.challenges import folded
from gobot.daemon.folder import set_aside
from gobot.errors import InputError
from gobot.paths import write_atomically
from gobot.servers.events import MAX_NAME_LENGTH

log = logging.getLogger(__name__)


class _File(BaseModel):
    version: Literal[1]
    players: list[str]


class Blocks:
    """Each of `players` is a name or a number. A change holds only once it is on the disk."""

    def __init__(self, path: Path, players: list[str] | None = None) -> None:
        self.players = players or []
        self._path = path
        self._changing = asyncio.Lock()

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(path, _File.model_validate_json(path.read_bytes()).players)
        except FileNotFoundError:
            pass
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged, or from a newer gobot"
            log.error(
                "the blocks are lifted", extra={"file": path, "cause": cause, "kept_as": set_aside(path)}
            )
        return cls(path)

    async def add(self, player: str) -> None:
        if not 0 < len(player) <= MAX_NAME_LENGTH or not player.isprintable():
            raise InputError(f"a player is a number, or a name of up to {MAX_NAME_LENGTH} characters")
        async with self._changing:
            await self._keep([*self._without(player), player])

    async def remove(self, player: str) -> None:
        async with self._changing:
            if (others := self._without(player)) == self.players:
                raise InputError(f"{player} has not been blocked with `gobot ctl block`")
            await self._keep(others)

    def _without(self, player: str) -> list[str]:
        return [other for other in self.players if folded(other) != folded(player)]

    async def _keep(self, players: list[str]) -> None:
        content = _File(version=1, players=players).model_dump_json().encode()
        try:
            await asyncio.to_thread(write_atomically, self._path, content)
        except OSError as error:
            raise InputError(f"cannot write {self._path}: {error.strerror}") from None
        self.players = players
