"""The store as the daemon sees it. Nothing here waits for the disk, or fails with it."""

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
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK
from gobot.play.player import Decision
from gobot.records.boards import StoredBoard
from gobot.records.reading import Archive
from gobot.records.rows import NO_NETWORK, StoredMove, sgf_path, timestamp
from gobot.records.schema import PRACTICE, NewerSchemaError
from gobot.records.writer_thread import Change, WriterThread
from gobot.records.writing import GameKey, conditions_of
from gobot.servers.events import ChatLine, Ending, FinishedGame, GameSnapshot, Person

log = logging.getLogger(__name__)

LONGEST_WAIT = 5.0  # seconds for the disk, at the start and at the end
WATCH_INTERVAL = 0.5
REMINDER = 600  # seconds between reports of the same trouble
POLL = 0.01


class GameRecorder:
    """One game's recorder. Once the game has ended, it takes nothing more but our count."""

    def __init__(self, heading: GameKey, writer_thread: WriterThread | None, state_dir: Path) -> None:
        self.game_id, self.opponent = heading.game_id, heading.opponent
        self.heading = heading
        self.closed = False
        self.lacks_count = False  # it ended in a count, and we were not asked for ours
        self._writer_thread, self._state_dir = writer_thread, state_dir
        self._speed: str | None = None
        self._counted: dict[Move, Color] | None = None
        self._conditions: dict[str, object] = {}
        self._chat: frozenset[ChatLine] = frozenset()

    def record_speed(self, speed: str) -> None:
        if speed != self._speed:
            self._speed = speed
            self._tell(lambda writer: writer.record_speed(self.heading, speed))

    def described(self, game_snapshot: GameSnapshot) -> None:
        """Keep what the server says of the players and the clock, and any new chat."""
        if (conditions := conditions_of(game_snapshot)) != self._conditions:
            self._conditions = conditions
            self._tell(lambda writer: writer.described(self.heading, conditions))
        if lines := [line for line in game_snapshot.chat if line not in self._chat]:
            self._chat = frozenset(game_snapshot.chat)
            self._tell(lambda writer: writer.chatted(self.heading, lines))

    def played_by(self, network: NetworkId | None) -> None:
        """Name the network of the moves that are told from now on."""
        self.heading = replace(self.heading, network=_network_name(network))

    def moved(self, game: Game, decision: Decision, *, seconds: float, time_left: float, lag: float) -> None:
        """`game` is as it was before the move, and `time_left` as it is after."""
        color, heading = game.to_play, self.heading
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
        self._tell(lambda writer: writer.moved(heading, board, color, move))

    def counted(self, game: Game, dead: frozenset[Move]) -> None:
        """When the server asks for the dead stones, or after the end if the recorder `lacks_count`."""
        board, self._counted = StoredBoard.of(game), game.stones()
        if self.lacks_count and self._writer_thread:
            self._writer_thread.submit(
                lambda writer: writer.counted_late(self.heading, board, dead), vital=False
            )
        self.lacks_count = False
        self._tell(lambda writer: writer.counted(self.heading, board, dead))

    def finish(self, record: FinishedGame, ended: datetime | None = None) -> Path:
        """Returns where the SGF will be."""
        moment = (ended or datetime.now(UTC)).astimezone(UTC)
        file = sgf_path(self.heading.account, self.game_id, timestamp(moment))
        # A whole game takes too much memory to wait for a full disk.
        board = StoredBoard.of(record.game)
        rest = {name: value for name, value in vars(record).items() if name != "game"}
        self._tell(
            lambda writer: writer.finish(self.heading, FinishedGame(board.replay(), **rest), moment, file),
            last=True,
        )
        scored = record.result.ending is Ending.SCORE and board.rules.removes_dead
        self.lacks_count = scored and self._counted != record.game.stones()
        return self._state_dir / file

    def abandon(self) -> None:
        """The game is over, and nobody will say how it ended."""
        now = datetime.now(UTC)
        self._tell(lambda writer: writer.abandon(self.heading, now), last=True)

    def _tell(self, change: Change, *, last: bool = False) -> None:
        if self._writer_thread and not self.closed:
            self._writer_thread.submit(change, vital=last)
        self.closed |= last


def _network_name(network: NetworkId | None) -> str:
    """A file's name says too little, since a better network may be given the same."""
    if network is None:
        return NO_NETWORK
    name = "default" if network.path in (BUNDLED_NETWORK, RANKS_NETWORK) else network.path.name
    return f"{name}@{network.digest}"


def _rounded(number: float | None) -> float | None:
    return round(float(number), 4) if number is not None and math.isfinite(number) else None


class Store:
    """Use it with `async with`, which refuses a newer schema. Without a folder it keeps nothing."""

    def __init__(self, state_dir: Path | None) -> None:
        self.archive = Archive(state_dir) if state_dir else None
        self._state_dir = state_dir or Path()
        self._writer_thread = WriterThread(state_dir) if state_dir else None
        self._inherited: dict[tuple[str, ...], GameRecorder] | None = (
            None  # None until the database has been read
        )
        self._begun_meanwhile: set[tuple[str, ...]] = set()

    @staticmethod
    def passing_site() -> str:
        """A site for a server that ends with this process. The next one numbers its games afresh."""
        return PRACTICE + secrets.token_hex(6)

    async def __aenter__(self) -> Self:
        if writer_thread := self._writer_thread:
            writer_thread.thread.start()
            await _until(lambda: writer_thread.unfinished.done() or bool(writer_thread.failure), LONGEST_WAIT)
            try:
                self._inherit()
            except BaseException:
                writer_thread.close()
                raise
            self._watcher = asyncio.create_task(self._watch(writer_thread))
        return self

    async def __aexit__(self, *_: object) -> None:
        if writer_thread := self._writer_thread:
            self._watcher.cancel()
            writer_thread.close()
            await _until(lambda: not writer_thread.thread.is_alive(), LONGEST_WAIT)
            if writer_thread.pending or writer_thread.failure:
                log.error(
                    "stopping with records unsaved",
                    extra={"cause": writer_thread.trouble, "changes": writer_thread.pending},
                )

    @property
    def trouble(self) -> str | None:
        return self._writer_thread.trouble if self._writer_thread else None

    @property
    def notice(self) -> str | None:
        """A sentence on the last time since the start that the database was repaired or restored."""
        return self._writer_thread.file.notice if self._writer_thread else None

    @property
    def repairs(self) -> int:
        return self._writer_thread.file.repairs if self._writer_thread else 0

    def suspect_damage(self) -> None:
        """Have the database looked through, and repaired if need be."""
        if self._writer_thread:
            self._writer_thread.suspect()

    @property
    def pending(self) -> int:
        """Changes that wait for the disk."""
        return self._writer_thread.pending if self._writer_thread else 0

    @property
    def dropped(self) -> int:
        """Changes that were given up because too many were waiting."""
        return self._writer_thread.dropped if self._writer_thread else 0

    def begin(
        self,
        site: str,
        account: str,
        game_id: str,
        opponent: Person,
        *,
        level: str,
        network: NetworkId | None,
        renumbered: bool = False,
    ) -> GameRecorder:
        """For a new game or one that is resumed. A `renumbered` one has another id after each restart."""
        now, name = datetime.now(UTC), _network_name(network)
        heading = GameKey(site, account, game_id, opponent, now, level, name, renumbered)
        if self._writer_thread:
            key = tuple(heading.key.values())
            if self._inherited is None:
                self._begun_meanwhile.add(key)
            elif earlier := self._inherited.pop(key, None):
                earlier.closed = True  # someone may be about to abandon it
            self._writer_thread.submit(lambda writer: writer.begin(heading), vital=True)
        return GameRecorder(heading, self._writer_thread, self._state_dir)

    def unfinished(self, site: str, account: str) -> list[GameRecorder]:
        """The games that an earlier daemon left, and of which nothing has been heard since."""
        sheets = (self._inherited or {}).items()
        return [recorder for key, recorder in sheets if key[:2] == (site, account) and not recorder.closed]

    async def flush(self, seconds: float = LONGEST_WAIT) -> bool:
        """Wait until all that has been told so far is on disk. False if that takes too long."""
        if not (writer_thread := self._writer_thread):
            return True
        taken = writer_thread.taken
        return await _until(lambda: writer_thread.done >= taken, seconds)

    def _inherit(self) -> None:
        if self._inherited is None and self._writer_thread and self._writer_thread.unfinished.done():
            self._inherited = {}
            for heading in self._writer_thread.unfinished.result():
                recorder, key = (
                    GameRecorder(heading, self._writer_thread, self._state_dir),
                    tuple(heading.key.values()),
                )
                if key in self._begun_meanwhile:
                    continue
                if heading.site.startswith(PRACTICE):
                    recorder.abandon()
                else:
                    self._inherited[key] = recorder
            self._begun_meanwhile.clear()

    async def _watch(self, writer_thread: WriterThread) -> None:
        """From the loop, since a thread that the disk holds up cannot say so."""
        reported, reported_at = None, 0.0
        while True:
            with suppress(NewerSchemaError):  # found late, it is trouble like any other
                self._inherit()
            trouble = writer_thread.trouble
            fields = {
                "folder": self._state_dir,
                "pending": writer_thread.pending,
                "dropped": writer_thread.dropped,
            }
            if trouble and (trouble != reported or time.monotonic() - reported_at > REMINDER):
                log.error("records are not being saved", extra={"cause": trouble, **fields})
                reported_at = time.monotonic()
            elif reported and not trouble:
                log.info("records are being saved again", extra=fields)
            reported = trouble
            await asyncio.sleep(WATCH_INTERVAL)


async def _until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110 (the thread knows no loop)
        await asyncio.sleep(POLL)
    return condition()
