"""A soak's opponents: live players, correspondence players, and a burst of challengers."""

import asyncio
import logging
import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Self

from gobot.bench.rig.load_rig import POLL_INTERVAL, LoadRig
from gobot.bench.rig.opponents import OPPONENTS
from gobot.bench.rig.outcomes import TrialOutcome
from gobot.bench.soak.plan import Scale, SoakGame, correspondence_games, live_games
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import RESIGN
from gobot.go.result import Ending, Result
from gobot.play.player import Decision
from gobot.play.players.simple import RandomPlayer
from gobot.practice.rest import DeclinedError
from gobot.practice.room import Room
from gobot.practice.server import PracticeServer

log = logging.getLogger(__name__)

REPLY_TIMEOUT = 120.0  # seconds without an answer to a challenge, or to a move in a live game
RETRY_DELAY = 1.0  # seconds until a declined player asks again


class _Correspondent(RandomPlayer):
    """A player that makes one move when `move` is set, and then resigns when `resign` is set."""

    def __init__(self, seed: int, move: asyncio.Event, resign: asyncio.Event) -> None:
        super().__init__(seed)
        self._has_moved = False
        self._move, self._resign = move, resign

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        await (self._resign if self._has_moved else self._move).wait()
        if self._has_moved:
            return Decision(RESIGN)
        self._has_moved = True
        return await super().choose(game, clock, lag)


class OpponentPool:
    """An async context manager for one account's opponents. `tally` counts their games by kind."""

    def __init__(self, rig: LoadRig, account: str, server: PracticeServer, scale: Scale) -> None:
        self.tally: Counter[str] = Counter()
        self.most_at_once = 0  # live games
        self._rig, self._account, self._server, self._scale = rig, account, server, scale
        self._live_games = live_games(scale)
        self._live: set[Room] = set()
        self._correspondence: set[Room] = set()
        self._move, self._resign = asyncio.Event(), asyncio.Event()
        self._open = True
        self._started = 0  # live games, apart from the burst's
        self._live_tasks: list[asyncio.Task[None]] = []
        self._correspondence_tasks: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        for seed, (offer, moves) in enumerate(correspondence_games(self._scale)):
            player = _Correspondent(seed, self._move, self._resign)
            room = self._server.set_up(offer, self._rig.new_member("correspondent"), player, moves)
            self._correspondence.add(room)
            self._correspondence_tasks.append(asyncio.create_task(self._correspond(room)))
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._live_tasks + self._correspondence_tasks:
            task.cancel()
        await asyncio.gather(*self._live_tasks, *self._correspondence_tasks, return_exceptions=True)

    @property
    def progress(self) -> float:
        """Return the progress, which is 0 once the first games have started and 1 once the last one has."""
        scale = self._scale
        return (
            (self._started - scale.concurrency) / (scale.games - scale.concurrency)
            if scale.games > scale.concurrency
            else 1.0
        )

    async def start_live_games(self) -> None:
        """Start the live games, and wait until the full number run at once or REPLY_TIMEOUT has passed."""
        self._live_tasks += [
            asyncio.create_task(self._play_in_sequence()) for _ in range(self._scale.concurrency)
        ]
        with suppress(TimeoutError):
            async with asyncio.timeout(REPLY_TIMEOUT):
                while self.most_at_once < self._scale.concurrency:  # noqa: ASYNC110
                    await asyncio.sleep(POLL_INTERVAL)

    def start_correspondence(self) -> None:
        """Make every correspondence opponent move at once."""
        self._move.set()

    def burst(self) -> None:
        """Send the burst of challenges at once. Those that are accepted are played to the end."""
        scale = self._scale
        burst_games = live_games(replace(scale, sizes=[min(scale.sizes)], seed=scale.seed + 1))
        self._live_tasks += [
            asyncio.create_task(self._play_burst_game(next(burst_games))) for _ in range(scale.burst)
        ]

    def resign_some(self) -> None:
        """Make the newest tenth of the live opponents resign, and as many correspondence opponents."""
        count = math.ceil(self._scale.concurrency / 10)
        for rooms in (self._live, self._correspondence):
            running = sorted(
                (room for room in rooms if room.referee.phase != "finished"),
                key=lambda room: -room.referee.id,
            )
            for room in running[:count]:
                room.finish(Result(Ending.RESIGNATION, room.referee.offer.bot_color))
                self.tally["ended_while_down"] += 1

    async def close(self) -> None:
        """Play the live games out, and then have each correspondence opponent resign at its next turn."""
        self._open = False
        await asyncio.gather(*self._live_tasks)
        self._resign.set()
        waiting = set(self._correspondence_tasks)
        while waiting:
            done, waiting = await asyncio.wait(
                waiting, timeout=REPLY_TIMEOUT, return_when=asyncio.FIRST_COMPLETED
            )
            if not done:
                self._rig.tally[TrialOutcome.HANGING] += len(waiting)
                log.error("correspondence games are left hanging", extra={"games": len(waiting)})
                return
            await asyncio.gather(*done)

    async def _play_in_sequence(self) -> None:
        while self._open or self._started < self._scale.games:
            self._started += 1
            soak_game, deadline = next(self._live_games), self._server.now() + REPLY_TIMEOUT
            while not await self._play(soak_game, "live_games"):
                if self._server.now() > deadline:
                    self._rig.count(TrialOutcome.HANGING, self._account, "every challenge was declined")
                    break
                await asyncio.sleep(RETRY_DELAY)

    async def _play_burst_game(self, soak_game: SoakGame) -> None:
        if not await self._play(soak_game, "burst_accepted"):
            self.tally["burst_declined"] += 1

    async def _play(self, soak_game: SoakGame, kind: str) -> bool:
        """Challenge the bot, play the game and count its outcome. Return False if the bot declines."""
        server, asked, rooms = self._server, self._server.now(), list[Room]()

        def opened(room: Room) -> None:
            rooms.append(room)
            self._live.add(room)
            self.most_at_once = max(self.most_at_once, len(self._live))

        player = OPPONENTS[soak_game.opponent](soak_game.seed)
        game = asyncio.create_task(
            server.host(soak_game.offer, self._rig.new_member(soak_game.opponent), player, opened)
        )
        try:
            while not game.done():
                if (
                    left := (rooms[0].referee.last_move if rooms else asked) + REPLY_TIMEOUT - server.now()
                ) < 0:
                    self._rig.count(
                        TrialOutcome.HANGING,
                        self._account,
                        f"game {rooms[0].referee.id}" if rooms else "a challenge",
                    )
                    return True
                await asyncio.wait([game], timeout=left)
            referee = game.result()
        except DeclinedError:
            return False
        finally:
            game.cancel()
            self._live.difference_update(rooms)
        self.tally.update([kind, f"games_on_{referee.game.size}x{referee.game.size}"])
        await self._rig.record(self._account, referee)
        return True

    async def _correspond(self, room: Room) -> None:
        before = len(room.referee.game.moves)
        referee = await self._server.conduct(room)
        self.tally["correspondence_games"] += 1
        self.tally["correspondence_moves"] += len(referee.game.moves) > before + 1
        await self._rig.record(self._account, referee)
