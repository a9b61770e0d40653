"""The services that all the accounts of one daemon share, and the daemon's overall health."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Literal

from gobot.daemon.accounts.correspondence import CorrespondenceQueue
from gobot.daemon.accounts.stranded import stranded_games
from gobot.daemon.admission.blocks import Blocks
from gobot.daemon.admission.quotas import Quotas, Reservation
from gobot.daemon.metrics import Metrics
from gobot.daemon.views import AccountView, GameView
from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.play.levels import levels_on_offer, may_need_engine, needs_engine
from gobot.practice.server import PracticeServer
from gobot.records.store import Store
from gobot.servers.events import ConnectionState
from gobot.settings.model import Settings, StrengthSettings
from gobot.settings.ranks import STRONGEST_LEVELS

if TYPE_CHECKING:
    from gobot.daemon.accounts.account import Account

MAX_ENGINE_OUTAGE = 300  # seconds that the engine may take to recover before the daemon counts as unhealthy


def account_settings(settings: Settings) -> list[Settings]:
    """Return each account's own settings, or the general ones if no server is configured."""
    return [*map(settings.for_account, settings.servers)] or [settings]


def wants_engine(settings: Settings) -> bool:
    return any(map(may_need_engine, account_settings(settings)))


class Household:
    """The daemon's accounts, and the engine, store, metrics, quotas and blocks that they share.

    `engine` is started when `engine_wanted` is set. The random and crawler levels never set it.
    """

    def __init__(self, settings: Settings, engine: Engine | None = None, store: Store | None = None) -> None:
        self.settings, self.store = settings, store or Store(None)
        self.engine, self.engine_wanted = engine, asyncio.Event()
        self.metrics = Metrics(engine, self.accounts, lambda: self.engine_state)
        self.quotas, self.correspondence_queue = Quotas(), CorrespondenceQueue()
        self.blocks = Blocks(settings.state_dir)
        self.members: dict[str, Account] = {}  # the accounts by name, each of which registers itself
        self.removed: set[str] = set()  # the accounts that a reload no longer found in the settings
        # While only practice games are played, these are what real accounts reserved in an earlier run.
        self.offline_reservations: list[Reservation] = []
        self.practice: PracticeServer | None = None
        self.guests: dict[str, str] = {}  # the level that each person chose, by id on the practice server
        self.draining = False
        self._started = time.monotonic()

    # The live view.

    def accounts(self) -> list[AccountView]:
        return [account.view() for account in self.members.values()]

    def games(self) -> list[GameView]:
        return [game.view() for account in self.members.values() for game in account.games.values()]

    def game(self, account: str, game_id: str) -> GameView | None:
        game = self.members[account].games.get(game_id) if account in self.members else None
        return game.view() if game else None

    def live_games(self) -> int:
        return sum(account.live_games() for account in self.members.values())

    @property
    def uptime(self) -> float:
        return time.monotonic() - self._started

    @property
    def engine_state(self) -> Literal["unused", "loading", "ready", "down"]:
        if self.engine and self.engine.healthy:
            return "ready"
        if not (self.engine and self.engine_wanted.is_set()):
            return "unused"
        if self.engine.failure and not wants_engine(self.settings):  # Only a guest has asked for it.
            return "unused"
        return "loading" if self.engine.loading else "down"

    def can_play(self, settings: Settings) -> bool:
        """Return whether a new game under an account's `settings` would be played as they specify."""
        if not (self.engine and may_need_engine(settings)):
            return True
        return self.engine.healthy and not self.fault_for(settings)

    @property
    def engine_fault(self) -> str | None:
        """Return why the engine or its network failed to start, or None. Only a reload can clear it."""
        return (self.engine.failure or self.engine.network_fault) if self.engine else None

    def fault_for(self, settings: Settings) -> str | None:
        """Return the `engine_fault` if it stops an account with these settings."""
        if not self.engine_fault:
            return None
        own = settings.strength
        strengths = [own, *(own.under(override.strength) for override in settings.overrides)]
        return next(filter(None, map(self.fault_at, strengths)), None)

    def fault_at(self, strength: StrengthSettings) -> str | None:
        """Return the `engine_fault` if it rules out this level."""
        if not (self.engine and needs_engine(strength)):
            return None
        return self.engine_fault if strength.level in STRONGEST_LEVELS else self.engine.failure

    def stranded(self) -> list[str]:
        """Return a sentence for each account that has running games and is no longer in the settings."""
        configured = [entry for entry in self.settings.servers if entry.name not in self.removed]
        bookings = self.quotas.bookings() if self.settings.servers else self.offline_reservations
        return stranded_games(bookings, configured, self.quotas.now())

    def why_unhealthy(self) -> str | None:
        """Return a fault that a restart might fix, or None. An unreachable server is not such a fault."""
        engine = self.engine
        if (
            engine
            and self.engine_state != "unused"
            and not engine.failure
            and engine.down_for > MAX_ENGINE_OUTAGE
        ):
            return f"the engine has not worked for {engine.down_for:.0f} s"
        for account in self.members.values():
            if game_id := next((game.id for game in account.games.values() if game.is_stuck), None):
                return f"game {game_id} of account {account.name} is stuck"
        return None

    def why_unready(self) -> str | None:
        """Return why the daemon is not ready for a new game, or None if some account would take one."""
        if self.draining:
            return "draining"
        if not (
            accepting := [account for account in self.members.values() if not account.unavailable_reason()]
        ):
            return "no account can take games" if self.members else "starting"
        if not (playable := [account for account in accepting if self.can_play(account.settings)]):
            return f"the engine is {self.engine_state}"
        if not any(account.view().state is ConnectionState.CONNECTED for account in playable):
            return "no account is connected"
        return self.why_unhealthy()

    # Changes.

    async def configure_blocks(self, settings: Settings) -> None:
        """Look up the players whom `settings` block by name. Call it before the settings take effect."""
        await self.blocks.configure(
            name for own in account_settings(settings) for name in own.challenges.block
        )

    def adopt(self, settings: Settings) -> None:
        """Put new settings into effect. Running games keep the settings that they began with."""
        self.settings = settings
        self.reconfigure_accounts()

    def set_draining(self, draining: bool) -> None:
        self.draining = draining
        self.metrics.draining.set(draining)
        self.reconfigure_accounts()

    def reconfigure_accounts(self) -> None:
        for account in self.members.values():
            account.reconfigure()

    async def need_engine(self) -> None:
        """Start the engine if necessary, and wait until it is ready. Raise InputError if it cannot start."""
        if self.engine:
            if self.engine.loading:
                self.engine_wanted.set()
            await self.engine.ready()

    @asynccontextmanager
    async def guest(self, player_id: str, level: str) -> AsyncIterator[None]:
        """Inside the block, accept any game that this person offers on the practice server, at `level`.

        Raise InputError if there is no such level, or if a fault of the engine rules it out.
        """
        if level not in levels_on_offer():
            raise InputError("there is no such level")
        if needs_engine(strength := self.settings.strength.model_copy(update={"level": level})):
            await self.need_engine()
        if fault := self.fault_at(strength):
            raise InputError(fault)
        self.guests[player_id] = level
        try:
            yield
        finally:
            self.guests.pop(player_id, None)
