"""The levels at which people have asked to play the bot."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gobot.daemon.services import Services
from gobot.errors import InputError
from gobot.play.levels import levels_on_offer, needs_engine


class Invitations:
    """`levels`, by player id, is what an `AccountSpec` takes as its invitations."""

    def __init__(self, services: Services) -> None:
        self.levels: dict[str, str] = {}
        self._services = services

    @asynccontextmanager
    async def invite(self, player_id: str, level: str) -> AsyncIterator[None]:
        """Inside the block, have the bot accept any game that this person offers, at `level`.

        Raise InputError if there is no such level, or if a fault of the engine rules it out.
        """
        engine = self._services.engine_service
        if level not in levels_on_offer():
            raise InputError("there is no such level")
        if needs_engine(strength := self._services.settings.strength.model_copy(update={"level": level})):
            await engine.ready()
        if fault := engine.fault_at(strength):
            raise InputError(fault)
        self.levels[player_id] = level
        try:
            yield
        finally:
            self.levels.pop(player_id, None)
