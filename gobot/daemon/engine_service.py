"""The daemon's one engine: starting it on demand, and finding which levels it can play now."""

import asyncio
from contextlib import suppress

from gobot.daemon.accounts.spec import account_settings
from gobot.daemon.views import EngineState
from gobot.engine.engine import Engine
from gobot.engine.networks import NetworkId
from gobot.errors import InputError
from gobot.go.points import MAX_SIZE
from gobot.gtp.outside.pools import EnginePools
from gobot.play.capacity import move_cost, network_of
from gobot.play.levels import may_need_engine, needs_engine
from gobot.settings.model import Settings, StrengthSettings, TimeSettings
from gobot.settings.places import AUTO


def wants_engine(settings: Settings) -> bool:
    """Return whether a game of any account could need the engine."""
    return any(map(may_need_engine, account_settings(settings)))


class EngineService:
    """Starts `engine` when it is first requested. The random and crawler levels never request it.

    `required` is whether the settings need the engine. If they do not, a failed start is no outage.
    `outside` has the engines of `strength.command`, on which a new game may also depend.
    """

    def __init__(self, engine: Engine | None) -> None:
        self.engine, self.required = engine, False
        self.outside = EnginePools()
        self._requested = asyncio.Event()

    async def run(self) -> None:
        """Start the engine at the first request, and keep it running until cancelled."""
        await self._requested.wait()
        assert self.engine
        async with self.engine:
            await asyncio.Event().wait()

    def request(self) -> None:
        """Have the engine started, without waiting for it."""
        if self.engine:
            self._requested.set()

    async def ready(self) -> None:
        """Start the engine if necessary, and wait until it is ready. Raise InputError if it cannot start."""
        if self.engine:
            if self.engine.loading:
                self.request()
            await self.engine.ready()

    @property
    def state(self) -> EngineState:
        engine = self.engine
        if engine and engine.healthy:
            return "ready"
        if not (engine and self._requested.is_set()) or (engine.failure and not self.required):
            return "unused"
        return "loading" if engine.loading else "down"

    @property
    def fault(self) -> str | None:
        """Return why the engine or its network failed to start, or None. Only a reload can clear it."""
        return (self.engine.failure or self.engine.network_fault) if self.engine else None

    def is_loading(self, settings: Settings) -> bool:
        """Return whether an account with these settings waits for an engine that is starting."""
        own = self.state == "loading" and not self._own_can_play(settings)
        return own or any(pool.starting for pool in self.outside.unready(settings))

    async def until_loaded(self, settings: Settings) -> None:
        """Wait for the engines that an account with these settings needs to start, or to fail."""
        if self.state == "loading":
            with suppress(InputError):
                await self.ready()
        for pool in self.outside.unready(settings):
            await pool.until_started()

    def can_play(self, settings: Settings) -> bool:
        """Return whether a new game under an account's `settings` would be played as they specify."""
        return self._own_can_play(settings) and not self.outside.unready(settings)

    def _own_can_play(self, settings: Settings) -> bool:
        if not (self.engine and may_need_engine(settings)):
            return True
        return self.engine.healthy and not self.fault_for(settings)

    def fault_for(self, settings: Settings) -> str | None:
        """Return the `fault` if it stops an account with these settings."""
        if not self.fault:
            return None
        own = settings.strength
        strengths = [own, *(own.under(override.strength) for override in settings.overrides)]
        return next(filter(None, map(self.fault_at, strengths)), None)

    def fault_at(self, strength: StrengthSettings) -> str | None:
        """Return the `fault` if it rules out this level."""
        if not (self.engine and needs_engine(strength)):
            return None
        network = network_of(strength, self.engine.settings.network)
        return self.engine.failure or (self.engine.fault_of(network) if network else None)

    def move_cost(self, strength: StrengthSettings, size: int) -> float:
        """Return the seconds of the whole engine that a move needs at least, at the engine's present rate."""
        if not (engine := self.engine):
            return 0.0
        network = network_of(strength, engine.settings.network)
        rate = engine.rate(engine.network_file(network), size) if network else None
        return move_cost(strength, rate, engine.evaluators)

    def network_for(self, strength: StrengthSettings, timing: TimeSettings) -> NetworkId | None:
        """Return the network that an unhurried move on 19x19 would now have, or None."""
        engine = self.engine
        if not (engine and (name := network_of(strength, engine.settings.network))):
            return None
        if name != AUTO:
            return engine.network_id(engine.network_file(name))
        seconds = timing.move_time / (1 + engine.concurrent_searches())
        return engine.network_id(engine.strongest_network(MAX_SIZE, seconds, strength.visits))
