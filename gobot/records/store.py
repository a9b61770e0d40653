"""The daemon's interface to the records. Recording never blocks on the disk, or raises its errors."""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from gobot.engine.networks import NetworkId
from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, Move, to_gtp
from gobot.go.result import Ending
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK
from gobot.play.player import Decision
from gobot.records.boards import StoredBoard
from gobot.records.reading import Archive
from gobot.records.rows import NO_NETWORK, StoredMove, sgf_path, timestamp
from gobot.records.schema import PRACTICE, NewerSchemaError
from gobot.records.writer_thread import Change, StoreLimits, WriterThread
from gobot.records.writing import GameKey, conditions_of
from gobot.review.result import Review
from gobot.servers.events import ChatLine, FinishedGame, GameSnapshot, Person

log = logging.getLogger(__name__)

REMINDER_INTERVAL = 600  # seconds between reports of the same trouble
POLL_INTERVAL = 0.01
DEFAULT_LIMITS = StoreLimits()


class GameRecorder:
    """Records one game. After the game has ended, it ignores everything but a late count of ours."""

    def __init__(self, game_key: GameKey, writer_thread: WriterThread | None, state_dir: Path) -> None:
        self.game_id, self.opponent = game_key.game_id, game_key.opponent
        self.game_key = game_key
        self.closed = False
        self.lacks_count = False  # whether it was scored without a count of ours
        self._writer_thread, self._state_dir = writer_thread, state_dir
        self._speed: str | None = None
        self._counted_stones: dict[Move, Color] | None = None
        self._conditions: dict[str, object] = {}
        self._chat: frozenset[ChatLine] = frozenset()

    def record_speed(self, speed: str) -> None:
        if speed != self._speed:
            self._speed = speed
            self._submit(lambda writer: writer.record_speed(self.game_key, speed))

    def record_snapshot(self, game_snapshot: GameSnapshot) -> None:
        """Record what the server says of the players and the clock, and any new chat."""
        if (conditions := conditions_of(game_snapshot)) != self._conditions:
            self._conditions = conditions
            self._submit(lambda writer: writer.record_conditions(self.game_key, conditions))
        if lines := [line for line in game_snapshot.chat if line not in self._chat]:
            self._chat = frozenset(game_snapshot.chat)
            self._submit(lambda writer: writer.record_chat(self.game_key, lines))

    def set_network(self, network: NetworkId | str | None) -> None:
        """Attribute the moves that are recorded from now on to `network`."""
        self.game_key = replace(self.game_key, network=_network_name(network))

    def record_move(
        self, game: Game, decision: Decision, *, seconds: float, time_left: float, lag: float
    ) -> None:
        """Record one of our moves. `game` is as it was before the move, and `time_left` as it is after."""
        color, game_key = game.to_play, self.game_key
        board = (
            StoredBoard.of(game) if decision.move == RESIGN else StoredBoard.of(game, (color, decision.move))
        )
        move = StoredMove(
            number=len(game.moves) + 1,
            move=to_gtp(decision.move, game.size),
            win_rate=_rounded(decision.win_rate),
            score=_rounded(decision.score),
            visits=int(decision.visits),
            budget=_rounded(decision.budget) or 0.0,
            seconds=round(seconds, 4),
            time_left=_rounded(time_left),
            lag=round(lag, 4),
            degraded=decision.degraded,
        )
        self._submit(lambda writer: writer.record_move(game_key, board, color, move))

    def record_count(self, game: Game, dead: frozenset[Move]) -> None:
        """Record the stones that we take for dead, when the server asks or afterwards if `lacks_count`."""
        board, self._counted_stones = StoredBoard.of(game), game.stones()
        if self.lacks_count and self._writer_thread:
            self._writer_thread.submit(
                lambda writer: writer.record_late_count(self.game_key, board, dead), essential=False
            )
        self.lacks_count = False
        self._submit(lambda writer: writer.record_count(self.game_key, board, dead))

    def finish(self, record: FinishedGame, ended: datetime | None = None) -> Path:
        """Record the result, and return the path at which the SGF will be written."""
        moment = (ended or datetime.now(UTC)).astimezone(UTC)
        file = sgf_path(self.game_key.account, self.game_id, timestamp(moment))
        # A change may wait long on a full disk, so it holds a compact board instead of the whole Game.
        board = StoredBoard.of(record.game)
        rest = {name: value for name, value in vars(record).items() if name != "game"}
        self._submit(
            lambda writer: writer.finish(self.game_key, FinishedGame(board.replay(), **rest), moment, file),
            last=True,
        )
        scored = record.result.ending is Ending.SCORE and board.rules.removes_dead
        self.lacks_count = scored and self._counted_stones != record.game.stones()
        return self._state_dir / file

    def abandon(self) -> None:
        """Record that the game is over and that its result cannot be found out."""
        now = datetime.now(UTC)
        self._submit(lambda writer: writer.abandon(self.game_key, now), last=True)

    def _submit(self, change: Change, *, last: bool = False) -> None:
        if self._writer_thread and not self.closed:
            self._writer_thread.submit(change, essential=last)
        self.closed |= last


def _network_name(network: NetworkId | str | None) -> str:
    """Return the network's name and digest. A better network may be saved under the same name.

    An outside engine is named by its own text.
    """
    if not isinstance(network, NetworkId):
        return network or NO_NETWORK
    name = "default" if network.path in (BUNDLED_NETWORK, RANKS_NETWORK) else network.path.name
    return f"{name}@{network.digest}"


def _rounded(number: float | None) -> float | None:
    return round(float(number), 4) if number is not None and math.isfinite(number) else None


class Store:
    """Records games under `state_dir`, or nothing if that is None.

    Use it with `async with`, which raises NewerSchemaError if a later gobot wrote the database.
    """

    def __init__(self, state_dir: Path | None, limits: StoreLimits = DEFAULT_LIMITS) -> None:
        self._limits = limits
        self.archive = Archive(state_dir) if state_dir else None
        self._state_dir = state_dir or Path()
        self._writer_thread = WriterThread(state_dir, limits) if state_dir else None
        # This is None until the database has been read.
        self._unfinished: dict[tuple[str, ...], GameRecorder] | None = None
        self._begun_before_load: set[tuple[str, ...]] = set()

    @staticmethod
    def new_practice_site() -> str:
        """Return a unique site for a practice server, since each process numbers its games afresh."""
        return PRACTICE + secrets.token_hex(6)

    async def __aenter__(self) -> Self:
        if writer_thread := self._writer_thread:
            writer_thread.thread.start()
            await _wait_until(
                lambda: writer_thread.unfinished.done() or bool(writer_thread.failure),
                self._limits.longest_wait,
            )
            try:
                self._load_unfinished()
            except BaseException:
                writer_thread.close()
                raise
            self._watcher = asyncio.create_task(self._watch(writer_thread))
        return self

    async def __aexit__(self, *_: object) -> None:
        if writer_thread := self._writer_thread:
            self._watcher.cancel()
            writer_thread.close()
            await _wait_until(lambda: not writer_thread.thread.is_alive(), self._limits.longest_wait)
            if writer_thread.pending or writer_thread.failure:
                log.error(
                    "stopping with records unsaved",
                    extra={"cause": writer_thread.trouble, "changes": writer_thread.pending},
                )

    @property
    def trouble(self) -> str | None:
        """Return why records are not being saved, or None if they are."""
        return self._writer_thread.trouble if self._writer_thread else None

    @property
    def notice(self) -> str | None:
        """Return a sentence on the latest repair or restoration of the database in this run, or None."""
        return self._writer_thread.file.notice if self._writer_thread else None

    @property
    def repairs(self) -> int:
        return self._writer_thread.file.repairs if self._writer_thread else 0

    def suspect_damage(self) -> None:
        """Ask the writer thread to check the database, and to repair it if it is damaged."""
        if self._writer_thread:
            self._writer_thread.request_check()

    @property
    def pending(self) -> int:
        """Return the number of changes that wait to be written."""
        return self._writer_thread.pending if self._writer_thread else 0

    @property
    def dropped(self) -> int:
        """Return the number of changes that were dropped because too many were waiting."""
        return self._writer_thread.dropped if self._writer_thread else 0

    def begin(
        self,
        site: str,
        account: str,
        game_id: str,
        opponent: Person,
        *,
        level: str,
        network: NetworkId | str | None,
        renumbered: bool = False,
        rank_offset: float | None = None,
    ) -> GameRecorder:
        """Return the recorder of a new or resumed game. A `renumbered` one gets a new id at each restart."""
        now, name = datetime.now(UTC), _network_name(network)
        game_key = GameKey(site, account, game_id, opponent, now, level, name, renumbered, rank_offset)
        if self._writer_thread:
            key = tuple(game_key.key_columns.values())
            if self._unfinished is None:
                self._begun_before_load.add(key)
            elif earlier := self._unfinished.pop(key, None):
                earlier.closed = True  # Its holder may be about to abandon the game that is resuming.
            self._writer_thread.submit(lambda writer: writer.begin(game_key), essential=True)
        return GameRecorder(game_key, self._writer_thread, self._state_dir)

    def record_review(self, game: int, review: Review) -> None:
        """Store the review of the game that has this number in the archive."""
        if self._writer_thread:
            now = datetime.now(UTC)
            self._writer_thread.submit(
                lambda writer: writer.record_review(game, review, now), essential=False
            )

    def record_annulment(self, game: int) -> None:
        """Make void the finished game that has this number in the archive."""
        if self._writer_thread:
            self._writer_thread.submit(lambda writer: writer.record_annulment(game), essential=False)

    def unfinished(self, site: str, account: str) -> list[GameRecorder]:
        """Return the recorders of games that an earlier run left unfinished and this one has not resumed."""
        recorders = (self._unfinished or {}).items()
        return [recorder for key, recorder in recorders if key[:2] == (site, account) and not recorder.closed]

    async def flush(self, seconds: float | None = None) -> bool:
        """Wait until every change submitted so far is on disk. Return False if `seconds` pass first."""
        if not (writer_thread := self._writer_thread):
            return True
        submitted = writer_thread.submitted
        return await _wait_until(
            lambda: writer_thread.saved >= submitted, seconds or self._limits.longest_wait
        )

    def _load_unfinished(self) -> None:
        """Load an earlier run's unfinished games, once the writer thread has read them.

        Practice games are abandoned, since their server is gone. Raise NewerSchemaError if a later gobot
        wrote the database.
        """
        if self._unfinished is None and self._writer_thread and self._writer_thread.unfinished.done():
            self._unfinished = {}
            for game_key in self._writer_thread.unfinished.result():
                recorder, key = (
                    GameRecorder(game_key, self._writer_thread, self._state_dir),
                    tuple(game_key.key_columns.values()),
                )
                if key in self._begun_before_load:
                    continue
                if game_key.site.startswith(PRACTICE):
                    recorder.abandon()
                else:
                    self._unfinished[key] = recorder
            self._begun_before_load.clear()

    async def _watch(self, writer_thread: WriterThread) -> None:
        """Log when saving fails or recovers. This runs on the loop, since the disk may block the thread."""
        reported, reported_at = None, 0.0
        while True:
            with suppress(NewerSchemaError):  # After the start, it is reported through `trouble`.
                self._load_unfinished()
            trouble = writer_thread.trouble
            fields = {
                "folder": self._state_dir,
                "pending": writer_thread.pending,
                "dropped": writer_thread.dropped,
            }
            if trouble and (trouble != reported or time.monotonic() - reported_at > REMINDER_INTERVAL):
                log.error("records are not being saved", extra={"cause": trouble, **fields})
                reported_at = time.monotonic()
            elif reported and not trouble:
                log.info("records are being saved again", extra=fields)
            reported = trouble
            await asyncio.sleep(self._limits.watch_interval)


async def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """Poll `condition` for up to `seconds`, and return whether it holds."""
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110 (the thread knows no loop)
        await asyncio.sleep(POLL_INTERVAL)
    return condition()
