"""What all the accounts of one daemon share, and how the daemon as a whole is doing."""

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

LONGEST_OUTAGE = 300  # seconds for which the engine may try to mend itself, before the daemon is unwell


def each_account(settings: Settings) -> list[Settings]:
    """Return each account's own settings, or the practice account's."""
    return [*map(settings.for_account, settings.servers)] or [settings]


def wants_engine(settings: Settings) -> bool:
    return any(map(may_need_engine, each_account(settings)))


class Household:
    """`engine` is started when `engine_wanted` is set, which the simplest levels never ask for."""

    def __init__(self, settings: Settings, engine: Engine | None = None, store: Store | None = None) -> None:
        self.settings, self.store = settings, store or Store(None)
        self.engine, self.engine_wanted = engine, asyncio.Event()
        self.metrics = Metrics(engine, self.accounts, lambda: self.engine_state)
        self.quotas, self.correspondence_queue = Quotas(), CorrespondenceQueue()
        self.blocks = Blocks(settings.state_dir)
        self.members: dict[str, Account] = {}  # by name; each adds itself
        self.removed: set[str] = set()  # the members that a reload no longer found in the settings
        self.left_behind: list[Reservation] = []  # by real accounts, while only practice games are played
        self.practice: PracticeServer | None = None
        self.guests: dict[str, str] = {}  # the level that each has chosen, by id on the practice server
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
        """Whether a new game on these settings of an account's would be played as they intend."""
        if not (self.engine and may_need_engine(settings)):
            return True
        return self.engine.healthy and not self.fault_for(settings)

    @property
    def engine_fault(self) -> str | None:
        """Why the engine or its network has not started. Only a reload can mend that."""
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
        kept = [entry for entry in self.settings.servers if entry.name not in self.removed]
        bookings = self.quotas.bookings() if self.settings.servers else self.left_behind
        return stranded_games(bookings, kept, self.quotas.now())

    def why_unhealthy(self) -> str | None:
        """What is wrong that a restart might mend. A server that cannot be reached is no such thing."""
        engine = self.engine
        if (
            engine
            and self.engine_state != "unused"
            and not engine.failure
            and engine.down_for > LONGEST_OUTAGE
        ):
            return f"the engine has not worked for {engine.down_for:.0f} s"
        for account in self.members.values():
            if game_id := next((game.id for game in account.games.values() if game.is_stuck), None):
                return f"game {game_id} of account {account.name} is stuck"
        return None

    def why_unready(self) -> str | None:
        """Why no account would take a game now."""
        if self.draining:
            return "draining"
        if not (
            willing := [account for account in self.members.values() if not account.unavailable_reason()]
        ):
            return "no account can take games" if self.members else "starting"
        if not (able := [account for account in willing if self.can_play(account.settings)]):
            return f"the engine is {self.engine_state}"
        if not any(account.view().state is ConnectionState.CONNECTED for account in able):
            return "no account is connected"
        return self.why_unhealthy()

    # Changes.

    async def configure_blocks(self, settings: Settings) -> None:
        """Find the players whom these settings block by name. It comes before they are in use."""
        await self.blocks.configure(name for own in each_account(settings) for name in own.challenges.block)

    def adopt(self, settings: Settings) -> None:
        """Games that have begun keep the settings that they began with."""
        self.settings = settings
        self.tell_accounts()

    def set_draining(self, draining: bool) -> None:
        self.draining = draining
        self.metrics.draining.set(draining)
        self.tell_accounts()

    def tell_accounts(self) -> None:
        for account in self.members.values():
            account.reconfigure()

    async def need_engine(self) -> None:
        """Start it if need be, and wait for that. Raises InputError if it cannot start."""
        if self.engine:
            if self.engine.loading:
                self.engine_wanted.set()
            await self.engine.ready()

    @asynccontextmanager
    async def guest(self, player_id: str, level: str) -> AsyncIterator[None]:
        """Meanwhile a person on the practice server gets any game that they ask for, at this level."""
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
