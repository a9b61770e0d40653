"""The task that plays one game."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from gobot.daemon.household import Household
from gobot.daemon.views import GameView, MoveStats
from gobot.engine.networks import NetworkId
from gobot.go.game import Game
from gobot.go.points import PASS, RESIGN, Color, to_gtp
from gobot.jit import Array
from gobot.play.levels import GameContext, needs_engine, settings_for
from gobot.play.player import Decision, Player
from gobot.play.players.simple import RandomPlayer
from gobot.records.store import GameRecorder
from gobot.rollout.quick_moves import sensible_moves
from gobot.servers.events import (
    Commentator,
    Counting,
    Finished,
    GameEvent,
    GameSnapshot,
    Idle,
    Joined,
    Server,
    Turn,
    Waiting,
)
from gobot.settings.model import Settings, StrengthSettings, TimeSettings
from gobot.settings.ranks import STRONGEST_LEVELS

log = logging.getLogger(__name__)

WAITING_SHARE = 1 / 3  # of its time left, which a correspondence move may spend waiting for others
HEALTH_INTERVAL = 0.2  # seconds
BREATHER = 0.01  # seconds before each correspondence move, or hundreds of instant ones would fill the loop
MAX_REFUSED = 3  # different moves in one position, before a pass is all that is left to try
# A player that hangs is cut off, in seconds: so long after `time.max_move_time`, or so long before the flag.
OVERRUN, LAST_MOMENT = 60, 0.3
LEAST_PATIENCE = 2  # a clock that shows less may be wrong, and the player knows to hurry


@dataclass(frozen=True)
class GameEnvironment:
    """Where a game is played."""

    account: str
    site: str  # as the records know it
    practice: bool
    server: Server
    household: Household
    new_player: Callable[[StrengthSettings, TimeSettings], Player]
    renumbers: bool  # whether a game has another id after a restart


class GameTask:
    """Each of `events` replaces the one before, so it cancels whatever that one had set going.

    `settings` are the account's own as the game began, and `chosen_level` is a guest's wish.
    """

    def __init__(
        self, joined: Joined, environment: GameEnvironment, settings: Settings, chosen_level: str | None
    ) -> None:
        self.id, self.opponent, self.chosen_level = joined.game_id, joined.opponent, chosen_level
        self.recalled = joined.recalled
        self.events: asyncio.Queue[GameEvent] = asyncio.Queue()
        self.speed = ""
        self.move_stats: list[MoveStats] = []
        self._environment, self._server, self._household = (
            environment,
            environment.server,
            environment.household,
        )
        self._settings = settings
        self._strength, self._timing = settings.strength, settings.time  # until the terms are known
        self._player: Player | None = None
        self._ownership: Array | None = None
        self._turn: Turn | None = None  # the one that is yet to be answered
        self._due: float | None = None  # when the player will be cut off, while it thinks
        self._resigning = False
        self._failed = False

    @property
    def is_stuck(self) -> bool:
        """No game should ever be: its task has died, or its player ignores being cut off."""
        return self._failed or (self._due is not None and time.monotonic() > self._due + OVERRUN)

    @cached_property
    def recorder(self) -> GameRecorder:
        """Begun at the first need, so that it names the level that the game is played at."""
        environment, strength = self._environment, self._strength
        recorder = self._household.store.begin(
            environment.site,
            environment.account,
            self.id,
            self.opponent,
            level=strength.level,
            network=self._network(),
            renumbered=environment.renumbers,
        )
        if self.speed:
            recorder.record_speed(self.speed)
        return recorder

    def _network(self) -> NetworkId | None:
        """The one that now chooses the level's moves. The engine knows, and the settings may be wrong."""
        engine = self._household.engine
        if not (engine and needs_engine(self._strength)):
            return None
        return engine.network if self._strength.level in STRONGEST_LEVELS else engine.ranks_network

    def view(self) -> GameView:
        environment, game_snapshot = self._environment, self._server.snapshot_of(self.id)
        opponent = game_snapshot.opponent if game_snapshot else self.opponent
        return GameView(
            environment.account,
            self.id,
            environment.practice,
            opponent,
            self._strength.level if self._player else None,
            game_snapshot,
            self.move_stats,
            self._ownership,
        )

    def resign(self) -> None:
        """At once if the server allows it, and otherwise at our next turn."""
        self._resigning = True
        if self._turn and self.events.empty():
            self.events.put_nowait(self._turn)
        else:
            self._server.resign(self.id)

    async def run(self) -> None:
        event = await self.events.get()
        try:
            while not isinstance(event, Finished):
                self._turn = event if isinstance(event, Turn) else None
                async with asyncio.TaskGroup() as tasks:
                    response = tasks.create_task(self._respond(event))
                    event = await self.events.get()
                    response.cancel()
            if event.record:
                await self._count(event.record.game)
        except Exception:
            self._failed = True
            raise
        finally:
            self._rest()

    async def _respond(self, event: Turn | Waiting | Counting | Idle) -> None:
        try:
            match event:
                case Turn(correspondence=True) if not self._resigning:
                    asked = time.monotonic()
                    async with self._queue_up(WAITING_SHARE * event.clock.time_left):
                        await self._move(event, waited=time.monotonic() - asked)
                    self._rest()
                case Turn():
                    await self._move(event)
                case Waiting():
                    self._player_for(event.game).ponder(event.game)
                case Counting():
                    dead = await self._player_for(event.game).dead_stones(event.game)
                    self._server.mark_dead(event, dead)
                    self.recorder.counted(event.game, dead)
                case Idle():
                    self._rest()
        except Exception:
            log.exception("the player failed")

    async def _count(self, game: Game) -> None:
        """For the records, where the server has counted without asking us."""
        try:
            if self._player and self.recorder.lacks_count:
                self.recorder.counted(game, await self._player.dead_stones(game))
        except Exception:
            log.exception("the player failed")

    def _player_for(self, game: Game) -> Player:
        """Made at the first need, by when the server has told the game's terms."""
        if self._player is None:
            game_snapshot = self._server.snapshot_of(self.id)
            strength, self._timing = settings_for(
                self._settings, _game_context(game_snapshot) if game_snapshot else GameContext(game.size)
            )
            if self.chosen_level:
                strength = strength.model_copy(update={"level": self.chosen_level})
            self._strength, self._player = strength, self._environment.new_player(strength, self._timing)
        return self._player

    def _rest(self) -> None:
        try:
            if self._player:
                self._player.rest()
        except Exception:
            log.exception("the player failed")

    @asynccontextmanager
    async def _queue_up(self, longest_wait: float) -> AsyncIterator[None]:
        """With days on the clock, a move had better wait for the engine than be made without it."""
        household, deadline = self._household, time.monotonic() + longest_wait

        async def wait_for_engine() -> None:
            while not household.can_play(self._settings) and time.monotonic() < deadline:  # noqa: ASYNC110
                await asyncio.sleep(HEALTH_INTERVAL)

        await wait_for_engine()  # not in the queue, where it would hold up accounts that can play
        left = max(0.0, deadline - time.monotonic())
        async with household.correspondence_queue.turn((self._environment.site, self.opponent.id), left):
            await wait_for_engine()
            await asyncio.sleep(BREATHER)
            yield

    async def _move(self, turn: Turn, waited: float = 0.0) -> None:
        game, began = turn.game, time.monotonic()
        decision = await self._decide(replace(turn, clock=turn.clock.running(waited)) if waited else turn)
        try:
            if isinstance(self._server, Commentator):
                self._server.comment(turn, decision)
        finally:
            self._turn = None
            self._server.play(turn, decision.move)
        seconds = time.monotonic() - began
        if not self.move_stats:
            terms = {
                "size": game.size,
                "rules": game.rules.name,
                "komi": game.komi,
                "handicap": game.handicap,
            }
            clock, color = type(turn.clock).__name__, game.to_play.name.lower()
            log.info(
                "playing", extra={"color": color, **terms, "clock": clock, "strength": self._strength.level}
            )
        time_left = turn.clock.time_left - waited - seconds
        if game_snapshot := self._server.snapshot_of(self.id):
            self.recorder.described(game_snapshot)
        self.recorder.played_by(self._network())
        self.recorder.moved(game, decision, seconds=seconds, time_left=time_left, lag=turn.lag)
        self._household.metrics.moved(decision, seconds=seconds, time_left=time_left, lag=turn.lag)
        self._note(MoveStats.of(decision, len(game.moves) + 1, seconds, time_left, turn.lag), game.size)
        self._ownership = self._ownership if decision.ownership is None else decision.ownership

    def _note(self, thought: MoveStats, size: int) -> None:
        while self.move_stats and self.move_stats[-1].number >= thought.number:  # lost, refused or taken back
            self.move_stats.pop()
        self.move_stats.append(thought)
        log.log(
            logging.WARNING if thought.degraded else logging.INFO,
            "move",
            extra={
                "number": thought.number,
                "move": to_gtp(thought.move, size),
                "win_rate": None if thought.win_rate is None else round(thought.win_rate, 3),
                "visits": thought.visits or None,
                "seconds": round(thought.seconds, 2),
                "time_left": round(thought.time_left, 1),
                "degraded": thought.degraded,
            },
        )

    async def _decide(self, turn: Turn) -> Decision:
        """Any move is better than a loss on time."""
        if self._resigning:
            return Decision(RESIGN)
        game = turn.game
        try:
            player = self._player_for(game)
            last_moment = max(LEAST_PATIENCE, turn.clock.time_left - turn.lag - LAST_MOMENT)
            timeout = min(last_moment, self._timing.max_move_time + OVERRUN)
            self._due = time.monotonic() + timeout
            async with asyncio.timeout(timeout):
                decision = await player.choose(game, turn.clock, turn.lag)
            if decision.move != RESIGN and (reason := game.why_illegal(decision.move)):
                raise ValueError(f"the chosen move is illegal: {reason.value}")
        except Exception:
            log.exception("the player failed")
            decision = replace(await RandomPlayer().choose(game, turn.clock), degraded="error")
        finally:
            self._due = None
        return _another_move(turn) if decision.move in turn.refused else decision


def _game_context(game_snapshot: GameSnapshot) -> GameContext:
    game = game_snapshot.game
    stones_given = game.handicap if game_snapshot.color is Color.WHITE else -game.handicap
    return GameContext(
        game.size, game_snapshot.speed, game_snapshot.ranked, game_snapshot.opponent.rank, stones_given
    )


def _another_move(turn: Turn) -> Decision:
    """A pass could end the game as it stands, so it comes last."""
    game, refused = turn.game, turn.refused
    points = [point for point in sensible_moves(game) if point not in refused]
    if PASS in refused or game.why_illegal(PASS):
        points += [point for point in game.legal_points() if point not in refused]
    elif len(refused) >= MAX_REFUSED:
        points = []
    return Decision(next(iter(points), PASS), degraded="refused")
