"""What all the accounts of one daemon share, and how the daemon as a whole is doing."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Literal

from gobot.daemon.blocks import Blocks
from gobot.daemon.ledger import Ledger
from gobot.daemon.live import AccountView, GameView
from gobot.daemon.metrics import Metrics
from gobot.daemon.rota import Rota
from gobot.daemon.store.store import Store
from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.play.levels import levels_on_offer, may_need_engine, needs_engine
from gobot.practice.server import PracticeServer
from gobot.servers.events import Connection
from gobot.settings.model import Settings

if TYPE_CHECKING:
    from gobot.daemon.account import Account

LONGEST_OUTAGE = 300  # seconds for which the engine may try to mend itself, before the daemon is unwell


class Household:
    """`engine` is started when `engine_wanted` is set, which the simplest levels never ask for."""

    def __init__(self, settings: Settings, engine: Engine | None = None, store: Store | None = None) -> None:
        self.settings, self.store = settings, store or Store(None)
        self.engine, self.engine_wanted = engine, asyncio.Event()
        self.metrics = Metrics(engine, self.accounts, lambda: self.engine_state)
        self.ledger, self.rota = Ledger(), Rota()
        self.blocks = Blocks.read(settings.state_dir / "blocked.json")
        self.members: dict[str, Account] = {}  # by name; each adds itself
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
        return "loading" if self.engine.loading else "down"

    def can_play(self, settings: Settings) -> bool:
        """Whether a new game on these settings of an account's would be played as they intend."""
        return not may_need_engine(settings) or not self.engine or self.engine.healthy

    def unwell(self) -> str | None:
        """What is wrong that a restart might mend. A server that cannot be reached is no such thing."""
        if self.engine and self.engine_state != "unused" and self.engine.down_for > LONGEST_OUTAGE:
            return f"the engine has not worked for {self.engine.down_for:.0f} s"
        for account in self.members.values():
            if game_id := next((game.id for game in account.games.values() if game.is_stuck), None):
                return f"game {game_id} of account {account.name} is stuck"
        return None

    def unready(self) -> str | None:
        """Why no account would take a game now."""
        if self.draining:
            return "draining"
        if not (able := [account for account in self.members.values() if self.can_play(account.settings)]):
            return f"the engine is {self.engine_state}" if self.members else "starting"
        if not any(account.view().state is Connection.CONNECTED for account in able):
            return "no account is connected"
        return self.unwell()

    # Changes.

    def adopt(self, settings: Settings) -> None:
        """Games that have begun keep the settings that they began with."""
        self.settings = settings
        self._tell_accounts()

    def set_draining(self, draining: bool) -> None:
        self.draining = draining
        self.metrics.draining.set(draining)
        self._tell_accounts()

    def _tell_accounts(self) -> None:
        for account in self.members.values():
            account.reconfigure()

    async def need_engine(self) -> None:
        """Start it if need be, and wait for that. Raises InputError if it cannot start."""
        if self.engine:
            if self.engine.loading:
                self.engine_wanted.set()
            try:
                await self.engine.ready()
            except InputError:
                self.engine_wanted.clear()  # whoever asked does without, so the daemon is none the worse
                raise

    @asynccontextmanager
    async def guest(self, player_id: str, level: str) -> AsyncIterator[None]:
        """Meanwhile a person on the practice server gets any game that they ask for, at this level."""
        if level not in levels_on_offer():
            raise InputError("there is no such level")
        if needs_engine(self.settings.strength.model_copy(update={"level": level})):
            await self.need_engine()
        self.guests[player_id] = level
        try:
            yield
        finally:
            self.guests.pop(player_id, None)
