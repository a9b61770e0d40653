"""One practice game as it runs: the sparring player's moves, the bot's commands, and the events of both."""

import asyncio
import itertools
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gobot.errors import InputError
from gobot.go.points import PASS, RESIGN, Color, Move, from_letters
from gobot.go.result import Ending, Forfeit, Result
from gobot.play.ending.judging import judge_dead_stones
from gobot.play.player import Player
from gobot.practice import wire
from gobot.practice.faults import Faults
from gobot.practice.referee import PracticeReferee
from gobot.servers.ogs.wire.translate import read_points, write_points

KEPT_CHAT = 2000  # lines
MAX_LATENCY = 1000  # milliseconds of lag that a move may be forgiven


class Room:
    """Runs one game. `pace` is the sparring player's time for a move, and `publish` sends out an event.

    With no sparring player the opponent is a person, who calls `move`, and at the end `agree`.
    """

    def __init__(
        self,
        referee: PracticeReferee,
        sparring: Player | None,
        pace: float,
        publish: Callable[[str, Any], None],
        now: Callable[[], float],
        faults: Faults,
    ) -> None:
        self.referee = referee
        self.chat: deque[wire.Data] = deque(maxlen=KEPT_CHAT)
        self.countdowns = 0  # how many countdowns to the bot's forfeit the opponent has been shown
        self._chat_ids = itertools.count(1)
        self._sparring = sparring
        self._pace = pace
        self._publish = publish
        self._now = now
        self._faults = faults
        self._bot = referee.offer.bot_color
        self._changed = asyncio.Event()
        self._sparring_move: asyncio.Task[Move] | None = None  # for the current position
        self._away = False  # the sparring player
        self._undo: tuple[int, int] | None = None  # the move number that was asked about, and how many moves
        self._predicted_winner: Color | None = None
        self._judged = self._bot_accepts = False  # the dead stones, in a person's game

    @property
    def accepted(self) -> bool:
        """Whether the count waits only for the person."""
        return self._judged and self._bot_accepts

    async def run(self) -> Result:
        """Play the game to its end, and return the result."""
        referee = self.referee
        try:
            while not referee.result:
                self._changed.clear()
                await (self._count() if referee.phase == "stone removal" else self._await_move())
        finally:
            self._cancel_sparring_move()
        self._announce(self._faults.closing_events)
        return referee.result

    def handle_command(self, command: str, data: wire.Data) -> None:
        """Carry out one of the bot's `game/` commands, or raise InputError."""
        referee, size = self.referee, self.referee.game.size
        match command, referee.phase:
            case "move", _:
                text = str(data.get("move"))
                move = PASS if text == ".." else from_letters(text, size)
                if move in self._faults.forbidden:
                    raise InputError("illegal_board_repetition")
                self._play(self._bot, move, wire.read_time_left(data.get("clock"), referee.offer))
            case "chat", _:
                wire.check_chat(data.get("body"), referee.game)
                self.say(self._bot, data)
            case "latency", _ if isinstance(latency := data.get("latency"), int | float):
                referee.latency = min(max(0, latency), MAX_LATENCY) / 1000
            case "resign", "play" | "stone removal":
                self._play(self._bot, RESIGN)
            case "cancel", "play" if referee.can_be_cancelled:
                referee.finish(Result(Ending.CANCELLED, self._bot.opponent))
            case "resume", "play":
                self.set_paused(False)
            case "undo/accept", "play" if self._undo and data.get("move_number") == self._undo[0]:
                self.take_back(self._undo[1])
            case "prevent_escaping", "play" if self._away and data.get("winner") == self._bot.name.lower():
                referee.finish(Result.by_forfeit(self._bot.opponent, Forfeit.ABANDONMENT))
            case "prevent_stalling", "play" if self._predicted_winner:
                referee.finish(Result.by_forfeit(self._predicted_winner.opponent, Forfeit.STALLING))
            case "removed_stones/set", "stone removal":
                stones = frozenset(read_points(str(data.get("stones")), size))
                self.mark(referee.marked | stones if data.get("removed") else referee.marked - stones)
            case "removed_stones/accept", "stone removal":
                if data.get("stones") == write_points(referee.marked):
                    self._answer_marks()
            case "removed_stones/reject", "stone removal":
                self.resume_play()
            case _:
                raise InputError(f"game/{command} is not possible in the phase {referee.phase!r}")
        self._changed.set()

    def move(self, move: Move) -> None:
        """Play for the bot's opponent, or raise InputError."""
        self._play(self._bot.opponent, move)
        self._changed.set()

    def say(self, color: Color, said: wire.Data) -> None:
        self.chat.append(wire.chat(self.referee, self.referee.players[color], said, next(self._chat_ids)))
        self._emit("chat", self.chat[-1])

    def bot_leaves(self) -> None:
        """Start a live game's countdown to the bot's forfeit, as the site does on `game/disconnect`."""
        referee = self.referee
        live = referee.offer.speed != "correspondence"
        if live and referee.phase != "finished" and referee.forfeit_at == math.inf:
            self.countdowns += 1
            referee.forfeit_at = self._now() + self._faults.grace
            self._emit_absence(self._bot, referee.forfeit_at)

    def bot_joins(self) -> None:
        if self.referee.forfeit_at != math.inf:
            self.referee.forfeit_at = math.inf
            self._emit_absence(self._bot, None)

    def agree(self) -> None:
        self.referee.count()
        self._changed.set()

    def finish(self, result: Result) -> None:
        self.referee.finish(result)
        self._changed.set()

    # What the opponent, or the server, may do besides moving.

    def set_paused(self, paused: bool) -> None:
        (self.referee.pause if paused else self.referee.unpause)(self._now())
        self._emit("clock", wire.clock(self.referee) | {"pause": wire.pause(self.referee)})
        self._changed.set()

    def set_away(self, away: bool) -> None:
        """Mark the opponent as away or back.

        The server names a time for the forfeit, but the bot must claim it.
        """
        self._away = away
        self._cancel_sparring_move()
        self._emit_absence(self._bot.opponent, self._now() if away else None)

    def _emit_absence(self, color: Color, forfeit_at: float | None) -> None:
        who = {"game_id": self.referee.id, "player_id": self.referee.players[color].id}
        if forfeit_at is None:
            self._emit("clear_auto_resign", who)
        else:
            self._emit("auto_resign", who | {"expiration": wire.milliseconds(forfeit_at)})
        self._changed.set()

    def ask_undo(self, count: int = 1) -> None:
        number, asker = len(self.referee.game.moves), self.referee.players[self._bot.opponent]
        self._undo = number, count
        self._emit(
            "undo_requested", {"move_number": number, "requested_by": asker.id, "undo_move_count": count}
        )

    def take_back(self, count: int) -> None:
        number, self._undo = len(self.referee.game.moves), None
        self._cancel_sparring_move()
        self.referee.undo(count, self._now())
        self._emit("undo_accepted", {"move_number": number, "undo_move_count": count})
        self._changed.set()

    def offer_to_end_stalling(self, winner: Color) -> None:
        self._predicted_winner = winner
        estimate = {"move_number": len(self.referee.game.moves), "predicted_winner": winner.name.lower()}
        self._emit("stalling_score_estimate", estimate | {"win_rate": 0.99})

    def mark(self, stones: frozenset[Move]) -> None:
        self.referee.marked, self._bot_accepts = stones, False
        marked = write_points(stones)
        self._emit("removed_stones", {"removed": True, "stones": marked, "all_removed": marked})

    def resume_play(self) -> None:
        self.referee.resume_play(self._now())
        self._judged = self._bot_accepts = False
        self._emit("phase", self.referee.phase)
        self._changed.set()

    # The game itself.

    async def _await_move(self) -> None:
        referee, other = self.referee, self._bot.opponent
        if self._sparring and referee.game.to_play is other and not (self._sparring_move or self._away):
            self._sparring_move = asyncio.create_task(self._choose_sparring_move(self._sparring, other))
            self._sparring_move.add_done_callback(lambda _: self._changed.set())
        if not (self._sparring_move and self._sparring_move.done()):
            left = (
                min(referee.forfeit_at, math.inf if referee.paused_since else referee.expiration)
                - self._now()
            )
            with suppress(TimeoutError):
                async with asyncio.timeout(left if math.isfinite(left) else None):
                    await self._changed.wait()
        referee.check_time(self._now())
        if self._sparring_move and self._sparring_move.done() and referee.phase == "play":
            move, self._sparring_move = self._sparring_move.result(), None
            self._play(other, move)

    async def _choose_sparring_move(self, sparring: Player, color: Color) -> Move:
        await asyncio.sleep(self._pace)
        return (await sparring.choose(self.referee.game, self.referee.clocks[color])).move

    def _cancel_sparring_move(self) -> None:
        if self._sparring_move:
            self._sparring_move.cancel()
            self._sparring_move = None

    async def _count(self) -> None:
        if self._faults.waits_for_acceptance or self._judged:
            await self._changed.wait()
            return
        dead = await judge_dead_stones(self.referee.game)
        if self.referee.phase != "stone removal":
            return
        if self._sparring:
            self.mark(dead)
            self.referee.count()
            return
        self._judged = True
        if dead != self.referee.marked:  # left to itself, the bot accepts any marks with which it wins
            self.mark(dead)

    def _answer_marks(self) -> None:
        if not self._sparring:
            self._bot_accepts = True
        elif self._faults.disputes:
            self._faults.disputes -= 1
            stones = self.referee.game.stones()
            self.mark(frozenset(point for point in stones if stones[point] is self._bot))
        else:
            self.referee.count()

    def _play(self, color: Color, move: Move, time_left: float | None = None) -> None:
        referee = self.referee
        spent = None if time_left is None else referee.clocks[color].time_left - time_left
        referee.play(color, move, self._now(), spent)
        if move == RESIGN:
            return
        self._undo = None
        self._announce(self._faults.move_events)
        if referee.phase == "stone removal":
            self._emit("phase", referee.phase)

    def _announce(self, events: tuple[str, ...]) -> None:
        describe = {"clock": wire.clock, "move": wire.last_move, "gamedata": wire.gamedata}
        for event in events:
            if event == "active_game":
                self._publish(event, wire.active_game(self.referee))
            else:
                self._emit(event, self.referee.phase if event == "phase" else describe[event](self.referee))

    def _emit(self, event: str, data: Any) -> None:
        self._publish(f"game/{self.referee.id}/{event}", data)
