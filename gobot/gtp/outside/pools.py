"""All the outside engines of one daemon."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

from gobot.go.points import MAX_SIZE, MIN_SIZE
from gobot.gtp.outside.confinement import NO_LANDLOCK, Confinement, EngineCommand
from gobot.gtp.outside.launcher import has_landlock
from gobot.gtp.outside.pool import EnginePool, PoolTimeouts
from gobot.gtp.outside.pooled_player import PooledPlayer
from gobot.play.levels import GameContext, settings_for
from gobot.play.player import Player
from gobot.play.time.pacing import PacedPlayer
from gobot.settings.model import Settings, StrengthSettings, TimeSettings
from gobot.settings.policy import SPEEDS

log = logging.getLogger(__name__)

MAX_FALLBACK_TIME = 5.0  # seconds, since the move is late already


def outside_strengths(own: Settings) -> Iterator[tuple[int, StrengthSettings]]:
    """Yield each board size and strength at which an outside engine plays, under an account's settings."""
    for size, speed in product(range(MIN_SIZE, MAX_SIZE + 1), ("", *SPEEDS)):
        if (strength := settings_for(own, GameContext(size, speed))[0]).command:
            yield size, strength


def engines_named(settings: Settings) -> dict[EngineCommand, int]:
    """Return every account's outside engines, each with the most `instances` that any setting allows it."""
    sizes: dict[EngineCommand, int] = {}
    for own in [*map(settings.for_account, settings.servers)] or [settings]:
        for _, strength in outside_strengths(own):
            command = EngineCommand.of(strength)
            sizes[command] = max(strength.instances, sizes.get(command, 0))
    return sizes


def require_programs(settings: Settings) -> None:
    """Raise InputError if the settings name an outside engine that cannot be found."""
    for command in engines_named(settings):
        command.require_program()


class EnginePools:
    """A pool for each engine. `file` is the settings file, which is hidden from them if it holds a key."""

    def __init__(self, file: Path | None = None, timeouts: PoolTimeouts | None = None) -> None:
        self._file, self._timeouts = file, timeouts or PoolTimeouts()
        self._pools: dict[EngineCommand, EnginePool] = {}

    def __iter__(self) -> Iterator[EnginePool]:
        return iter(self._pools.values())

    def configure(self, settings: Settings) -> None:
        """Start the engines that the settings name. The others run only while a game still needs them."""
        sizes = engines_named(settings)
        if not (sizes or self._pools):
            return
        if not (self._pools or has_landlock()):
            log.warning(NO_LANDLOCK)
        confinement = Confinement.of(settings, self._file)
        for command in sizes.keys() - self._pools.keys():
            self._pools[command] = EnginePool(command, confinement, self._timeouts)
        for command, pool in self._pools.items():
            pool.confinement = confinement
            if command in sizes:
                pool.configure(sizes[command])
            else:
                pool.retire()

    def why_unready(self, own: Settings) -> str | None:
        """Return why one of an account's outside engines could not play a new game, or None."""
        if not self._pools:
            return None
        sections = [own.strength, *(override.strength for override in own.overrides if override.strength)]
        commands = {section.command for section in sections}
        return next(
            (pool.why_unready for pool in self if pool.command.words in commands and pool.why_unready), None
        )

    def player(
        self,
        strength: StrengthSettings,
        time: TimeSettings,
        new_player: Callable[[StrengthSettings, TimeSettings], Player],
    ) -> Player:
        """Return a game's player, for settings that have been configured. `new_player` makes gobot's own."""
        if not strength.command:
            return new_player(strength, time)
        hurried = {"min_move_time": 0.0, "max_move_time": min(time.max_move_time, MAX_FALLBACK_TIME)}
        fallback = new_player(strength, time.model_copy(update=hurried))
        pool = self._pools[EngineCommand.of(strength)]
        player = PooledPlayer(pool, fallback, time.max_move_time, resign=strength.resign)
        return PacedPlayer(player, min(time.min_move_time, time.max_move_time))

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self))
