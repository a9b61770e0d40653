"""The task that plays one game."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from gobot.daemon.services import Services
from gobot.daemon.views import GameView, MoveStats
from gobot.engine.networks import NetworkId
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import PASS, RESIGN, Color, to_gtp
from gobot.network.catalogue import HUMAN
from gobot.play.levels import GameContext, settings_for
from gobot.play.player import Decision, Player
from gobot.play.players.simple import RandomPlayer
from gobot.records.reading import Archive, Filter
from gobot.records.rows import StoredOutcome
from gobot.records.store import GameRecorder
from gobot.rollout.quick_moves import sensible_moves
from gobot.servers.events import (
    Commentator,
    ConnectionState,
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
from gobot.settings.model import Settings

log = logging.getLogger(__name__)

WAITING_SHARE = 1 / 3  # of its time left, which a correspondence move may spend waiting for others
HEALTH_INTERVAL = 0.2  # seconds
MOVE_GAP = 0.01  # seconds before each correspondence move, or hundreds of instant ones would fill the loop
MAX_REFUSED = 3  # different moves in one position, before a pass is all that is left to try
CLOCK_MARGIN = 0.3  # seconds before the clock runs out, when a player that hangs is cancelled
MIN_TIMEOUT = 2  # seconds; a clock that shows less may be wrong, and the player knows to hurry


@dataclass(frozen=True)
class GameEnvironment:
    """Where a game is played."""

    account: str
    site: str  # as the records know it
    practice: bool  # for the view
    server: Server
    services: Services
    renumbers: bool  # whether a game has another id after a restart


class GameTask:
    """Each of `events` replaces the one before, so it cancels whatever that one had set going.

    `settings` are the account's own as the game began, and `chosen_level` is that of an invitation.
    """

    def __init__(
        self, joined: Joined, environment: GameEnvironment, settings: Settings, chosen_level: str | None
    ) -> None:
        self.id, self.opponent, self.chosen_level = joined.game_id, joined.opponent, chosen_level
        self.recalled = joined.recalled
        self.events: asyncio.Queue[GameEvent] = asyncio.Queue()
        self.speed = ""
        self.move_stats: list[MoveStats] = []
        self._environment, self._server, self._services = (
            environment,
            environment.server,
            environment.services,
        )
        self._settings = settings
        self._strength, self._timing = settings.strength, settings.time  # until the terms are known
        self._player: Player | None = None
        self._rank_offset: float | None = None  # for the records; None unless it is held or set
        self._turn: Turn | None = None  # the one that is yet to be answered
        self._due: float | None = None  # when the player will be cut off, while it thinks
        self._last_network: NetworkId | None = None
        self._resigning = False
        self._failed = False
        self._moved_or_ended = asyncio.Event()

    @property
    def is_stuck(self) -> bool:
        """No game should ever be: its task has died, or its player ignores being cut off."""
        return self._failed or (
            self._due is not None and time.monotonic() > self._due + self._services.timeouts.player_overrun
        )

    @cached_property
    def recorder(self) -> GameRecorder:
        """Begun at the first need, so that it names the level that the game is played at."""
        environment, strength = self._environment, self._strength
        recorder = self._services.store.begin(
            environment.site,
            environment.account,
            self.id,
            self.opponent,
            level=strength.shown_level,
            network=None if strength.command else self._network(),
            renumbered=environment.renumbers,
            rank_offset=self._rank_offset,
        )
        if self.speed:
            recorder.record_speed(self.speed)
        return recorder

    @property
    def named_network(self) -> str | None:
        """Return the network that the game's own settings name, or None if it follows `engine.network`."""
        return HUMAN if self._strength.style == "human" else self._strength.network

    def _network(self) -> NetworkId | None:
        """Return the network that chose the last move, or before any has, the one that is expected to."""
        return self._last_network or self._services.engine_service.network_for(self._strength, self._timing)

    def view(self) -> GameView:
        environment, game_snapshot = self._environment, self._server.snapshot_of(self.id)
        opponent = game_snapshot.opponent if game_snapshot else self.opponent
        return GameView(
            environment.account,
            self.id,
            environment.practice,
            opponent,
            self._strength.shown_level if self._player else None,
            game_snapshot,
            self.move_stats,
            self._server.presence.state is ConnectionState.CONNECTED,
            self._last_network.name if self._last_network else None,
        )

    async def load_earlier_moves(self) -> None:
        """Put the moves that were recorded before a restart at the start of `move_stats`."""
        if self._environment.renumbers:  # The records recognise such a game only by our first move in it.
            await self._moved_or_ended.wait()
            await self._services.store.flush()
        if archive := self._services.store.archive:
            with suppress(InputError):  # The store reports its own faults.
                earlier = await self._services.read(
                    _stored_moves, archive, self._environment.account, self.id
                )
                first = self.move_stats[0].number if self.move_stats else math.inf
                self.move_stats[:0] = [move for move in earlier if move.number < first]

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
            self._moved_or_ended.set()
            self._release_player()

    async def _respond(self, event: Turn | Waiting | Counting | Idle) -> None:
        try:
            match event:
                case Turn(correspondence=True) if not self._resigning:
                    asked = time.monotonic()
                    async with self._correspondence_turn(WAITING_SHARE * event.clock.time_left):
                        await self._move(event, waited=time.monotonic() - asked)
                    self._release_player()
                case Turn():
                    await self._move(event)
                case Waiting():
                    self._player_for(event.game).ponder(event.game)
                case Counting():
                    dead = await self._player_for(event.game).dead_stones(event.game)
                    self._server.mark_dead(event, dead)
                    self.recorder.record_count(event.game, dead)
                case Idle():
                    self._release_player()
        except Exception:
            log.exception("the player failed")

    async def _count(self, game: Game) -> None:
        """For the records, where the server has counted without asking us."""
        try:
            if self._player and self.recorder.lacks_count:
                self.recorder.record_count(game, await self._player.dead_stones(game))
        except Exception:
            log.exception("the player failed")

    def _player_for(self, game: Game) -> Player:
        """Made at the first need, by when the server has told the game's terms."""
        if self._player is None:
            account, game_snapshot = self._environment.account, self._server.snapshot_of(self.id)
            strength, self._timing = settings_for(
                self._settings, _game_context(game_snapshot) if game_snapshot else GameContext(game.size)
            )
            if self.chosen_level:
                strength = strength.at_level(self.chosen_level).model_copy(update={"command": ()})
            if strength.is_rank and strength.hold_rank:
                # An unknown offset is not recorded as 0, since the next games would start again from there.
                self._rank_offset = self._services.ranks.offset_for(
                    account, strength.level, game.size, self.id
                )
                strength = strength.model_copy(update={"rank_offset": self._rank_offset or 0.0})
            elif strength.is_rank and strength.rank_offset:
                self._rank_offset = strength.rank_offset
            player = self._services.new_player(account, strength, self._timing)
            self._strength, self._player = strength, player
        return self._player

    def _release_player(self) -> None:
        try:
            if self._player:
                self._player.release()
        except Exception:
            log.exception("the player failed")

    @asynccontextmanager
    async def _correspondence_turn(self, longest_wait: float) -> AsyncIterator[None]:
        """With days on the clock, a move had better wait for the engine than be made without it."""
        services, deadline = self._services, time.monotonic() + longest_wait

        async def wait_for_engine() -> None:
            while not services.engine_service.can_play(self._settings) and time.monotonic() < deadline:  # noqa: ASYNC110
                await asyncio.sleep(HEALTH_INTERVAL)

        await wait_for_engine()  # not in the queue, where it would hold up accounts that can play
        left = max(0.0, deadline - time.monotonic())
        async with services.correspondence_queue.turn((self._environment.site, self.opponent.id), left):
            await wait_for_engine()
            await asyncio.sleep(MOVE_GAP)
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
        self._last_network = decision.network or self._last_network
        if not self.move_stats:
            terms = {
                "size": game.size,
                "rules": game.rules.name,
                "komi": game.komi,
                "handicap": game.handicap,
            }
            clock, color = type(turn.clock).__name__, game.to_play.name.lower()
            log.info(
                "playing",
                extra={"color": color, **terms, "clock": clock, "strength": self._strength.shown_level},
            )
        time_left = turn.clock.time_left - waited - seconds
        if game_snapshot := self._server.snapshot_of(self.id):
            self.recorder.record_snapshot(game_snapshot)
        self.recorder.set_network(decision.outside_engine or self._network())
        self.recorder.record_move(game, decision, seconds=seconds, time_left=time_left, lag=turn.lag)
        self._services.metrics.moved(decision, seconds=seconds, time_left=time_left, lag=turn.lag)
        self._log_move(MoveStats.of(decision, len(game.moves) + 1, seconds, time_left, turn.lag), game.size)
        self._moved_or_ended.set()

    def _log_move(self, stats: MoveStats, size: int) -> None:
        while self.move_stats and self.move_stats[-1].number >= stats.number:  # lost, refused or taken back
            self.move_stats.pop()
        self.move_stats.append(stats)
        log.log(
            logging.WARNING if stats.degraded else logging.INFO,
            "move",
            extra={
                "number": stats.number,
                "move": to_gtp(stats.move, size),
                "win_rate": None if stats.win_rate is None else round(stats.win_rate, 3),
                "visits": stats.visits or None,
                "seconds": round(stats.seconds, 2),
                "time_left": round(stats.time_left, 1),
                "degraded": stats.degraded,
            },
        )

    async def _decide(self, turn: Turn) -> Decision:
        """Any move is better than a loss on time."""
        if self._resigning:
            return Decision(RESIGN)
        game = turn.game
        try:
            player = self._player_for(game)
            last_moment = max(MIN_TIMEOUT, turn.clock.time_left - turn.lag - CLOCK_MARGIN)
            timeout = min(last_moment, self._timing.max_move_time + self._services.timeouts.player_overrun)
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


def _stored_moves(archive: Archive, account: str, game_id: str) -> list[MoveStats]:
    games = archive.games(Filter(account=account, game_id=game_id, result=StoredOutcome.PLAYING), limit=1)
    return [
        MoveStats.of_stored(move, game.size) for game in games if game.size for move in archive.moves(game.id)
    ]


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
