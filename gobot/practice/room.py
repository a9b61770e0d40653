"""One practice game as it runs: the sparring player's moves, the bot's commands, and the events of both."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gobot.errors import InputError
from gobot.go.points import PASS, RESIGN, Color, Move, from_letters
from gobot.play.endings import judge_dead_stones
from gobot.play.player import Player
from gobot.practice import wire
from gobot.practice.faults import Faults
from gobot.practice.referee import Referee
from gobot.servers.ogs.translate import read_points, write_points


class Room:
    """`pace` is the sparring player's time for a move, and `publish` sends out an event."""

    def __init__(
        self,
        referee: Referee,
        sparring: Player,
        pace: float,
        publish: Callable[[str, Any], None],
        now: Callable[[], float],
        faults: Faults,
    ) -> None:
        self.referee = referee
        self._sparring = sparring
        self._pace = pace
        self._publish = publish
        self._now = now
        self._faults = faults
        self._bot = referee.offer.bot_color
        self._changed = asyncio.Event()

    async def run(self) -> None:
        referee = self.referee
        while referee.phase != "finished":
            self._changed.clear()
            if referee.phase == "stone removal":
                await self._count()
            elif referee.game.to_play is self._bot:
                await self._wait_for_bot()
            else:
                await self._spar()
        self._emit("phase", referee.phase)
        self._emit("gamedata", wire.gamedata(referee))
        self._publish("active_game", wire.active_game(referee))

    def obey(self, command: str, data: wire.Data) -> None:
        """Carry out one of the bot's `game/` commands, or raise InputError."""
        referee, size = self.referee, self.referee.game.size
        match command, referee.phase:
            case "move", _:
                text = str(data.get("move"))
                self._play(self._bot, PASS if text == ".." else from_letters(text, size))
            case "resign", "play" | "stone removal":
                self._play(self._bot, RESIGN)
            case "resume", "play":
                self.set_paused(False)
            case "removed_stones/set", "stone removal":
                stones = frozenset(read_points(str(data.get("stones")), size))
                self.mark(referee.marked | stones if data.get("removed") else referee.marked - stones)
            case "removed_stones/accept", "stone removal":
                if data.get("stones") == write_points(referee.marked):  # a sparring player agrees to anything
                    referee.count()
            case _:
                raise InputError(f"game/{command} is not possible in the phase {referee.phase!r}")
        self._changed.set()

    def set_paused(self, paused: bool) -> None:
        (self.referee.pause if paused else self.referee.unpause)(self._now())
        self._emit("clock", wire.clock(self.referee) | {"pause": wire.pause(self.referee)})
        self._changed.set()

    def mark(self, stones: frozenset[Move]) -> None:
        self.referee.marked = stones
        marked = write_points(stones)
        self._emit("removed_stones", {"removed": True, "stones": marked, "all_removed": marked})

    def resume_play(self) -> None:
        self.referee.resume_play(self._now())
        self._emit("phase", self.referee.phase)
        self._changed.set()

    async def _wait_for_bot(self) -> None:
        left = math.inf if self.referee.paused_since else self.referee.expiration - self._now()
        with suppress(TimeoutError):
            async with asyncio.timeout(left if math.isfinite(left) else None):
                await self._changed.wait()
        self.referee.check_time(self._now())

    async def _spar(self) -> None:
        referee, color = self.referee, self._bot.opponent
        await asyncio.sleep(self._pace)
        decision = await self._sparring.choose(referee.game, referee.clocks[color])
        referee.check_time(self._now())
        if referee.phase == "play":
            self._play(color, decision.move)

    async def _count(self) -> None:
        if self._faults.waits_for_acceptance:
            await self._changed.wait()
            return
        dead = await judge_dead_stones(self.referee.game)
        if self.referee.phase == "stone removal":
            self.mark(dead)
            self.referee.count()

    def _play(self, color: Color, move: Move) -> None:
        referee = self.referee
        if move == RESIGN:
            referee.finish(color.opponent, "Resignation")
            return
        referee.play(color, move, self._now())
        self._publish("active_game", wire.active_game(referee))
        self._emit("clock", wire.clock(referee))
        self._emit("move", wire.last_move(referee))
        if referee.phase == "stone removal":
            self._emit("phase", referee.phase)

    def _emit(self, event: str, data: Any) -> None:
        self._publish(f"game/{self.referee.id}/{event}", data)
