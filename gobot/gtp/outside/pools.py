"""All the outside engines of one daemon."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

from gobot.engine.processes.launcher import has_landlock
from gobot.go.points import MAX_SIZE, MIN_SIZE
from gobot.gtp.outside.confinement import NO_LANDLOCK, Confinement, EngineCommand
from gobot.gtp.outside.pool import EnginePool, PoolTimeouts
from gobot.gtp.outside.pooled_player import PooledPlayer
from gobot.play.levels import GameContext, settings_for
from gobot.play.player import Player
from gobot.play.time.pacing import PacedPlayer
from gobot.settings.model import Settings, StrengthSettings, TimeSettings
from gobot.settings.policy import SPEEDS

log = logging.getLogger(__name__)

MAX_FALLBACK_TIME = 5.0  # seconds, since the move is late already


def outside_strengths(settings: Settings) -> Iterator[tuple[Settings, int, StrengthSettings]]:
    """Yield an account's own settings, a board size and a strength, wherever an outside engine would play."""
    accounts = [*map(settings.for_account, settings.servers)] or [settings]
    for own, size, speed in product(accounts, range(MIN_SIZE, MAX_SIZE + 1), ("", *SPEEDS)):
        if (strength := settings_for(own, GameContext(size, speed))[0]).command:
            yield own, size, strength


def engines_named(settings: Settings) -> dict[EngineCommand, int]:
    """Return every account's outside engines, each with the most `instances` that any setting allows it."""
    instances: dict[EngineCommand, int] = {}
    for _, _, strength in outside_strengths(settings):
        command = EngineCommand.of(strength)
        instances[command] = max(strength.instances, instances.get(command, 0))
    return instances


def require_programs(settings: Settings) -> None:
    """Raise InputError if the settings name an outside engine that cannot be found."""
    for command in engines_named(settings):
        command.require_program()


class EnginePools:
    """A pool for each engine. `settings_file` is hidden from the engines if it holds a key."""

    def __init__(self, timeouts: PoolTimeouts | None = None) -> None:
        self.settings_file: Path | None = None
        self._timeouts = timeouts or PoolTimeouts()
        self._pools: dict[EngineCommand, EnginePool] = {}
        self._confinement: Confinement | None = None

    def __iter__(self) -> Iterator[EnginePool]:
        return iter(self._pools.values())

    def configure(self, settings: Settings) -> None:
        """Start the engines that the settings name. The others run only while a game still needs them."""
        sizes, self._confinement = engines_named(settings), Confinement.of(settings, self.settings_file)
        if sizes and not (self._pools or has_landlock()):
            log.warning(NO_LANDLOCK)
        for command in dict.fromkeys([*self._pools, *sizes]):
            pool = self._pool_for(command)
            pool.confinement = self._confinement
            if command in sizes:
                pool.configure(sizes[command])
            else:
                pool.retire()

    def unready(self, own: Settings) -> list[EnginePool]:
        """Return the pools that an account's settings name, and that have no running process."""
        sections = [own.strength, *(override.strength for override in own.overrides if override.strength)]
        commands = {section.command for section in sections}
        return [
            pool for pool in self if pool.command.words in commands and not (pool.running or pool.retired)
        ]

    def player(
        self,
        new_player: Callable[[StrengthSettings, TimeSettings], Player],
        strength: StrengthSettings,
        time: TimeSettings,
    ) -> Player:
        """Return a game's player. `new_player` makes gobot's own, which is all of it without a command."""
        if not strength.command:
            return new_player(strength, time)
        hurried = {"min_move_time": 0.0, "max_move_time": min(time.max_move_time, MAX_FALLBACK_TIME)}
        fallback = new_player(strength, time.model_copy(update=hurried))
        pool = self._pool_for(EngineCommand.of(strength))
        player = PooledPlayer(pool, fallback, time.move_time, resign=strength.resign)
        return PacedPlayer(player, min(time.min_move_time, time.max_move_time))

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self))

    def _pool_for(self, command: EngineCommand) -> EnginePool:
        assert self._confinement, "not configured"
        if command not in self._pools:
            self._pools[command] = EnginePool(command, self._confinement, self._timeouts)
        return self._pools[command]
