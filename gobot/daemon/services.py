"""What every account and game of one daemon shares. Nothing here knows of accounts."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar, TypeVarTuple

from gobot.daemon.accounts.annulments import AnnulmentSchedule
from gobot.daemon.accounts.correspondence import CorrespondenceQueue
from gobot.daemon.engine_service import EngineService, wants_engine
from gobot.daemon.metrics import Metrics
from gobot.daemon.past_games.losses import LossTracker
from gobot.daemon.past_games.ranks import RankTracker
from gobot.daemon.past_games.reviews import ReviewQueue
from gobot.daemon.views import RecentResult
from gobot.engine.engine import Engine
from gobot.play.levels import make_player
from gobot.play.lost_lines import LostLines
from gobot.play.player import Player
from gobot.records.store import Store
from gobot.servers.ogs.transcript.writer import Transcript
from gobot.settings.model import Settings, StrengthSettings, TimeSettings

PlayerFactory: TypeAlias = Callable[[StrengthSettings, TimeSettings, LostLines], Player]

_Arguments = TypeVarTuple("_Arguments")
_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class DaemonTimeouts:
    """In seconds."""

    player_overrun: float = 60  # after `time.max_move_time`, when a player that hangs is cancelled
    engine_outage: float = 300  # for the engine to recover, before the daemon counts as unhealthy
    annulments: AnnulmentSchedule = field(default_factory=AnnulmentSchedule)


class Services:
    """The settings in force, and the engine, players, records and metrics."""

    def __init__(
        self,
        settings: Settings,
        engine: Engine | None = None,
        store: Store | None = None,
        new_player: PlayerFactory | None = None,
        timeouts: DaemonTimeouts | None = None,
    ) -> None:
        self.engine, self.store = engine, store or Store(None)
        self.engine_service = EngineService(engine)
        self._own_player: PlayerFactory = new_player or (
            lambda strength, time, lost_lines: make_player(strength, time, engine, lost_lines=lost_lines)
        )
        self.timeouts = timeouts or DaemonTimeouts()
        self.metrics = Metrics(self.engine_service, self.store)
        self.transcript: Transcript | None = None  # of the OGS accounts that are made from now on
        self.correspondence_queue = CorrespondenceQueue()
        self.result_listeners: list[Callable[[RecentResult], None]] = []  # called as each game is recorded
        self._reading = asyncio.Lock()
        self.ranks = RankTracker(self.store.archive, self.read)
        self.metrics.registry.register(self.ranks)
        self.losses = LossTracker(self.store.archive, self.read)
        self.reviews = ReviewQueue(self.engine_service, self.store, self.read)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Put new settings into force. Running games keep those that they began with."""
        self.settings, self.engine_service.required = settings, wants_engine(settings)

    def new_player(self, account: str, strength: StrengthSettings, time: TimeSettings) -> Player:
        """Return a player for one of an account's games: an outside engine, if `strength` names one."""
        lost_lines = self.losses.lines_of(account)
        return self.engine_service.outside.player(
            lambda strength, time: self._own_player(strength, time, lost_lines), strength, time
        )

    async def read(self, query: Callable[[*_Arguments], _Answer], *arguments: *_Arguments) -> _Answer:
        """Run a blocking query of the records. Only one runs at a time, so a hung disk holds one thread."""
        async with self._reading:
            return await asyncio.to_thread(query, *arguments)
