"""An account's unfinished games, each with its follower. They outlast any one connection."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator
from typing import TypeVar

from gobot.logs.context import log_context
from gobot.servers.events import Challenge, Finished, Joined, Listener, Person
from gobot.servers.ogs.game.conduct import ConductPolicy
from gobot.servers.ogs.game.follower import GameFollower
from gobot.servers.ogs.game.session import GameSession
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.transcript.entries import Recorder
from gobot.servers.ogs.wire import payloads, translate
from gobot.servers.ogs.wire.link import OgsLink
from gobot.servers.ogs.wire.rest import Rest
from gobot.settings.policy import ConductSettings

log = logging.getLogger(__name__)

MAX_REMEMBERED = 1000  # finished games, of which the server may tell us again

T = TypeVar("T")


def _remember(cache: dict[int, T], game_id: int, value: T) -> None:
    cache[game_id] = value
    if len(cache) > MAX_REMEMBERED:
        del cache[next(iter(cache))]


class GameRoster:
    def __init__(self, emit: Listener, timeouts: OgsTimeouts, record: Recorder) -> None:
        self._emit, self._timeouts, self._record = emit, timeouts, record
        self._followers: dict[int, GameFollower] = {}
        self._finished: deque[int] = deque(maxlen=MAX_REMEMBERED)
        # These two are for games that have no follower yet.
        self._annulled: dict[int, bool] = {}
        self._handicap_limits: dict[int, int | None] = {}  # where the handicap is automatic

    def __iter__(self) -> Iterator[GameFollower]:
        return iter(self._followers.values())

    def follower(self, game_id: int) -> GameFollower | None:
        return self._followers.get(game_id)

    def session(self, game_id: str) -> GameSession | None:
        follower = self._followers.get(int(game_id))
        return follower.session if follower else None

    def limit_handicap(self, game_id: int, stones: int | None) -> None:
        """Set the limit on the automatic handicap of a game that is yet to be added."""
        _remember(self._handicap_limits, game_id, stones)

    def add(
        self, game_id: int, opponent: Person, conduct: ConductSettings, *, recalled: bool
    ) -> GameFollower | None:
        """Return a new follower for the game, unless it has one or is over."""
        if game_id in self._followers or game_id in self._finished:
            return None
        policy = ConductPolicy(conduct, self._handicap_limits.pop(game_id, None))
        follower = GameFollower(game_id, self._emit, self._timeouts, policy, self._record, recalled=recalled)
        if game_id in self._annulled:
            follower.annulment.set_flag(annulled=self._annulled.pop(game_id))
        self._followers[game_id] = follower
        self._emit(Joined(str(game_id), opponent, recalled))
        return follower

    def note_game_ended(self, game_id: int, ended: payloads.Notification) -> None:
        if follower := self._followers.get(game_id):
            follower.annulment.set_flag(annulled=ended.annulled)
            follower.note_game_ended(translate.read_notified_result(ended))
        else:  # It comes at the login, before the daemon recalls the games that ended while it was down.
            _remember(self._annulled, game_id, ended.annulled)

    async def follow(self, follower: GameFollower, link: OgsLink, rest: Rest, my_id: int) -> None:
        """Follow a game to its end. A bug is logged and retried, or it would end the link and every game."""
        finished = None
        with log_context(game=str(follower.id)):
            while finished is None:
                try:
                    finished = await follower.follow(link, rest, my_id)
                except Exception:
                    log.exception("resynchronising after a bug")
                    await asyncio.sleep(self._timeouts.longest_retry)
        self._remove(follower, finished)

    def _remove(self, follower: GameFollower, finished: Finished) -> None:
        del self._followers[follower.id]
        if finished.record:
            self._finished.append(follower.id)
        self._emit(finished)
        for challenge in follower.deferred_challenges:
            self.emit_challenge(challenge)

    def emit_challenge(self, challenge: Challenge) -> None:
        """Pass a challenge on, once no game that is over could count against it."""
        # A rematch may be right behind the result.
        if closing := next((one for one in self if one.closing and not one.recalled), None):
            closing.deferred_challenges.append(challenge)
            return
        # We may recall a game whose challenge we were about to accept when we stopped. It never began.
        follower = self._followers.get(int(challenge.game_id))
        if follower and follower.recalled and not follower.state:
            if follower.task:
                follower.task.cancel()
            self._remove(follower, Finished(challenge.game_id, None))
        self._emit(challenge)
