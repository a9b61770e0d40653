"""The games of one account's bridges, told to the daemon as any server's games are."""

import asyncio
import itertools
import time
from dataclasses import dataclass
from typing import Any

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.servers.events import (
    Counting,
    Ending,
    Finished,
    FinishedGame,
    GameSnapshot,
    Joined,
    Listener,
    Person,
    Result,
    Turn,
)

UNDONE = 4  # moves that a replay may leave out, and still be the same game


@dataclass(eq=False)
class KgsGame:
    """One game. The board is the bridge's, so the rest is as of when we last had a look at it."""

    id: str
    color: Color  # ours
    game: Game
    time_control: Clock | None = None  # None if the bridge has sent no time settings
    result: Result = Result(Ending.OTHER)  # noqa: RUF009 (a result is immutable)
    clock: tuple[Clock, float] | None = None  # ours, and since when it has been running, if it is our turn

    @property
    def opponent(self) -> Person:
        """GTP names nobody, so each game's opponent counts as another player."""
        return Person(f"unknown-{self.id}", "unknown")

    def leads_to(self, game: Game) -> bool:
        kept = self.game.copy()
        played = len(kept.moves) - kept.passes  # the last passes are taken back even if they are all there is
        kept.moves = kept.moves[: min(played, max(1, len(kept.moves) - UNDONE))]
        return game.moves_since(kept) is not None


class KgsLobby:
    """A bridge that clears the board or goes away may yet replay its game, so that is kept a while."""

    def __init__(self, name: str, tell: Listener, grace: float) -> None:
        self.tell = tell
        self._me, self._grace = Person(name, name), grace
        self._started, self._numbers = int(time.time()), itertools.count(1)
        self._tables: dict[str, KgsGame] = {}
        self._left: dict[KgsGame, asyncio.TimerHandle] = {}
        self._questions: dict[str, tuple[Turn | Counting, asyncio.Future[Any]]] = {}

    @property
    def left(self) -> list[KgsGame]:
        """The tables to which a bridge may yet return."""
        return list(self._left)

    def begin(self, game: Game, color: Color, time_control: Clock | None) -> KgsGame:
        table = KgsGame(f"{self._started}-{next(self._numbers)}", color, game.copy(), time_control)
        self._tables[table.id] = table
        self.tell(Joined(table.id, table.opponent))
        return table

    def leave(self, table: KgsGame) -> None:
        self._left[table] = asyncio.get_running_loop().call_later(self._grace, self.give_up, table)

    def return_to(self, game: Game) -> KgsGame | None:
        """The table that was left with this game on it."""
        table = next((table for table in self._left if table.leads_to(game)), None)
        if table:
            self._left.pop(table).cancel()
        return table

    def give_up(self, table: KgsGame) -> None:
        """Finish a table that was left, unless a bridge has returned to it."""
        if timer := self._left.pop(table, None):
            timer.cancel()
            self.finish(table)

    def finish(self, table: KgsGame) -> None:
        del self._tables[table.id]
        record = FinishedGame(
            table.game, table.color, *self._players(table), table.result, time_control=table.time_control
        )
        self.tell(Finished(table.id, record))

    def snapshot_of(self, game_id: str) -> GameSnapshot | None:
        if not (table := self._tables.get(game_id)):
            return None
        clocks = (
            {table.color: table.clock[0].running(time.monotonic() - table.clock[1])} if table.clock else {}
        )
        return GameSnapshot(
            table.game,
            table.color,
            *self._players(table),
            clocks,
            table.game.to_play,
            time_control=table.time_control,
        )

    def _players(self, table: KgsGame) -> tuple[Person, Person]:
        return (self._me, table.opponent) if table.color is Color.BLACK else (table.opponent, self._me)

    def close(self) -> None:
        for timer in self._left.values():
            timer.cancel()
        self.tell = lambda event: None

    async def ask(self, question: Turn | Counting) -> Any:
        """Returns what is given to `answer`."""
        answer = asyncio.get_running_loop().create_future()
        self._questions[question.game_id] = question, answer
        try:
            self.tell(question)
            return await answer
        finally:
            del self._questions[question.game_id]

    def answer(self, question: Turn | Counting, value: object) -> None:
        open_question = self._questions.get(question.game_id)
        if open_question and open_question[0] is question and not open_question[1].done():
            open_question[1].set_result(value)
