"""Reviewing stored games in the engine's idle time, for the page and for `conduct.review`."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from gobot.daemon.engine_service import EngineService
from gobot.errors import InputError
from gobot.go.result import Ending
from gobot.go.sgf import read_game
from gobot.records.reading import Archive, Filter
from gobot.records.rows import StoredOutcome
from gobot.records.store import Store
from gobot.review.analysis import analyse
from gobot.review.comments import chat_lines
from gobot.review.result import Review
from gobot.servers.events import Chatter, FinishedGame

log = logging.getLogger(__name__)

MAX_WAITING = 50
MAX_FAILURES = 100  # that are remembered
CHAT_TIMEOUT = 600.0  # seconds after a game, by when its opponent has probably gone
MIN_MOVES_FOR_CHAT = 10


@dataclass
class _Job:
    share: float = 0.0
    is_requested: bool = False  # If not, it is made only for the chat, and is dropped once that is too late.
    gives_way: bool = True
    chat_deadline: float = 0.0
    listeners: list[Callable[[Review], None]] = field(default_factory=list)

    @property
    def turn(self) -> tuple[bool, float]:
        """A sort key that puts requests first, and then the game that ended last.

        Taking the oldest game first would, with a backlog, finish every review just too late for its chat.
        """
        return (False, 0.0) if self.is_requested else (True, -self.chat_deadline)


class ReviewQueue:
    """Reviews one game at a time while `run` runs, and stores the result. Games go by the archive's numbers.

    `read` runs a blocking query off the event loop, and `now` is a monotonic clock.
    """

    def __init__(
        self,
        engine_service: EngineService,
        store: Store,
        read: Callable[..., Awaitable[Any]],
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._engine_service, self._store, self._read, self._now = engine_service, store, read, now
        self._jobs: dict[int, _Job] = {}  # in the order in which they came
        self._failures: dict[int, str] = {}
        self._has_jobs = asyncio.Event()

    def request(self, number: int, *, gives_way: bool = True) -> None:
        """Have a game reviewed, unless it is already waiting. `progress` and `failure` tell how that goes.

        Unless it `gives_way`, the review shares the engine with the games instead of taking its idle time.
        """
        if job := self._job_for(number):
            job.is_requested, job.gives_way = True, gives_way

    def progress(self, number: int) -> float | None:
        """Return the share of a game's review that is done, or None unless it is waiting or under way.

        It becomes None only once `Archive.review` has the result, or there is a `failure`.
        """
        return job.share if (job := self._jobs.get(number)) else None

    def failure(self, number: int) -> str | None:
        """Return why the last attempt at a game's review failed, or None."""
        return self._failures.get(number)

    async def tell_opponent(self, account: str, game_id: str, record: FinishedGame, server: Chatter) -> None:
        """Queue the review of a game that has just been stored, to end with its lines in the game's chat."""
        is_void = record.annulled or record.result.ending is Ending.CANCELLED
        if is_void or len(record.game.moves) < MIN_MOVES_FOR_CHAT or not (archive := self._store.archive):
            return
        deadline, opponent, moves = self._now() + CHAT_TIMEOUT, record.color.opponent, len(record.game.moves)

        def tell(review: Review) -> None:
            if self._now() <= deadline:
                is_sent = all(server.say(game_id, line, moves) for line in chat_lines(review, opponent))
                event = "review sent" if is_sent else "a review was not sent, since the link is down"
                log.info(event, extra={"account": account, "game": game_id})

        games = await self._read(archive.games, Filter(account=account, game_id=game_id), 1)
        if games and (job := self._job_for(games[0].id)):
            job.chat_deadline = deadline
            job.listeners.append(tell)

    async def run(self) -> None:
        while True:
            await self._has_jobs.wait()
            number, job = min(self._jobs.items(), key=lambda item: item[1].turn)
            try:
                if job.is_requested or self._now() <= job.chat_deadline:
                    await self._serve(number, job)
            except InputError as error:
                log.warning("could not review a game", extra={"number": number, "cause": error})
                self._fail(number, str(error))
            except Exception:
                log.exception("could not review a game", extra={"number": number})
                self._fail(number, "the review failed, and the log says why")
            if self._jobs.get(number) is job:
                del self._jobs[number]
            if not self._jobs:
                self._has_jobs.clear()

    def _job_for(self, number: int) -> _Job | None:
        """Return the game's job, which is queued if it is new, or None if the queue is full of requests.

        A full queue drops the oldest game that waits only for its chat.
        """
        self._failures.pop(number, None)
        if number not in self._jobs and len(self._jobs) >= MAX_WAITING:
            last = max(self._jobs, key=lambda waiting: self._jobs[waiting].turn)
            if self._jobs[last].is_requested:
                self._fail(number, f"{MAX_WAITING} reviews are already waiting")
                return None
            del self._jobs[last]
        self._has_jobs.set()
        return self._jobs.setdefault(number, _Job())

    def _fail(self, number: int, cause: str) -> None:
        self._failures[number] = cause
        if len(self._failures) > MAX_FAILURES:
            del self._failures[next(iter(self._failures))]

    def _is_outside_engine_busy(self) -> bool:
        """Return whether an outside engine wants the machine, which gobot's own scheduler cannot know."""
        return any(pool.thinking for pool in self._engine_service.outside)

    async def _serve(self, number: int, job: _Job) -> None:
        archive, engine = self._store.archive, self._engine_service.engine
        if not (archive and engine):
            raise InputError("a review needs the engine and the records")
        review = await self._read(archive.review, number)
        if not review:
            record = read_game(await self._read(_sgf_to_review, archive, number))
            await self._engine_service.ready()

            def note(share: float) -> None:
                job.share = share

            review = await analyse(
                engine,
                record,
                background=True,
                gives_way=job.gives_way,
                must_wait=self._is_outside_engine_busy,
                progress=note,
            )
            self._store.record_review(number, review)
        is_saved = await self._store.flush()
        for listener in job.listeners:
            listener(review)
        if not is_saved:
            raise InputError("the review could not be saved")


def _sgf_to_review(archive: Archive, number: int) -> bytes:
    """Return a game's SGF. Raise InputError if it has none, or may still be running on a real server."""
    if not (game := archive.game(number)):
        raise InputError(f"there is no game {number}")
    if not game.ended or (game.result == StoredOutcome.UNKNOWN and not game.practice):
        raise InputError("only a game that is known to be over can be reviewed")
    if not (sgf := archive.sgf(number)):
        raise InputError("the game's moves are lost")
    return sgf
