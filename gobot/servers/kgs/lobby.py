"""The games of one account's bridges, reported to the daemon with the same events as any server's."""

import asyncio
import itertools
import time
from dataclasses import dataclass
from typing import Any

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.go.result import Ending, Result
from gobot.servers.events import (
    Counting,
    Finished,
    FinishedGame,
    GameSnapshot,
    Joined,
    Listener,
    Person,
    Turn,
)

MAX_TAKEN_BACK = 4  # moves that a replay may leave out, and still be the same game


@dataclass(eq=False)
class KgsGame:
    """One game. The bridge owns the board, so these fields are as of our last update."""

    id: str
    color: Color  # ours
    game: Game
    time_control: Clock | None = None  # None if the bridge has sent no time settings
    result: Result = Result(Ending.OTHER)  # noqa: RUF009 (a result is immutable)
    clock: Clock | None = None  # ours, as our turn began or else as our last move left it
    running_since: float | None = None  # when our turn began, while it lasts

    @property
    def opponent(self) -> Person:
        """A placeholder that is unique to the game, since GTP names no opponent."""
        return Person(f"unknown-{self.id}", "unknown")

    def leads_to(self, game: Game) -> bool:
        """Return whether `game` continues this one, allowing for a few moves that were taken back."""
        kept = self.game.copy()
        played = len(kept.moves) - kept.passes  # the last passes are taken back even if they are all there is
        kept.moves = kept.moves[: min(played, max(1, len(kept.moves) - MAX_TAKEN_BACK))]
        return game.moves_since(kept) is not None


class KgsLobby:
    """Tracks games. One whose bridge clears the board or goes is kept `grace` seconds, for a replay."""

    def __init__(self, name: str, emit: Listener, grace: float) -> None:
        self.emit = emit
        self._me, self._grace = Person(name, name), grace
        self._started, self._numbers = int(time.time()), itertools.count(1)
        self._games: dict[str, KgsGame] = {}
        self._left: dict[KgsGame, asyncio.TimerHandle] = {}
        self._questions: dict[str, tuple[Turn | Counting, asyncio.Future[Any]]] = {}

    @property
    def left(self) -> list[KgsGame]:
        """The games that were left, to which a bridge may yet return."""
        return list(self._left)

    def begin(self, game: Game, color: Color, time_control: Clock | None) -> KgsGame:
        kgs_game = KgsGame(f"{self._started}-{next(self._numbers)}", color, game.copy(), time_control)
        self._games[kgs_game.id] = kgs_game
        self.emit(Joined(kgs_game.id, kgs_game.opponent))
        return kgs_game

    def leave(self, kgs_game: KgsGame) -> None:
        self._left[kgs_game] = asyncio.get_running_loop().call_later(self._grace, self.give_up, kgs_game)

    def return_to(self, game: Game) -> KgsGame | None:
        """Resume and return the left game that `game` continues, or return None."""
        kgs_game = next((kgs_game for kgs_game in self._left if kgs_game.leads_to(game)), None)
        if kgs_game:
            self._left.pop(kgs_game).cancel()
        return kgs_game

    def give_up(self, kgs_game: KgsGame) -> None:
        """Finish a game that was left, unless a bridge has returned to it."""
        if timer := self._left.pop(kgs_game, None):
            timer.cancel()
            self.finish(kgs_game)

    def finish(self, kgs_game: KgsGame) -> None:
        del self._games[kgs_game.id]
        record = FinishedGame(
            kgs_game.game,
            kgs_game.color,
            *self._players(kgs_game),
            kgs_game.result,
            time_control=kgs_game.time_control,
        )
        self.emit(Finished(kgs_game.id, record))

    def snapshot_of(self, game_id: str) -> GameSnapshot | None:
        if not (kgs_game := self._games.get(game_id)):
            return None
        clock, since = kgs_game.clock, kgs_game.running_since
        if clock and since is not None:
            clock = clock.running(time.monotonic() - since)
        return GameSnapshot(
            kgs_game.game,
            kgs_game.color,
            *self._players(kgs_game),
            {kgs_game.color: clock} if clock else {},
            None if since is None else kgs_game.color,
            time_control=kgs_game.time_control,
        )

    def _players(self, kgs_game: KgsGame) -> tuple[Person, Person]:
        return (
            (self._me, kgs_game.opponent) if kgs_game.color is Color.BLACK else (kgs_game.opponent, self._me)
        )

    def close(self) -> None:
        for timer in self._left.values():
            timer.cancel()
        self.emit = lambda event: None

    async def ask(self, question: Turn | Counting) -> Any:
        """Emit the question to the daemon, and return the value that is then given to `answer`."""
        answer = asyncio.get_running_loop().create_future()
        self._questions[question.game_id] = question, answer
        try:
            self.emit(question)
            return await answer
        finally:
            del self._questions[question.game_id]

    def answer(self, question: Turn | Counting, value: object) -> None:
        open_question = self._questions.get(question.game_id)
        if open_question and open_question[0] is question and not open_question[1].done():
            open_question[1].set_result(value)
