"""Keeping the pace human: an instant reply hurries people, and tells them that the move was obvious."""

import asyncio
import time

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Move
from gobot.play.player import Decision, Player
from gobot.play.time.budget import move_budget

IDLE_SHARE = 0.5  # of what the clock affords a move: waiting gains nothing, so it leaves a wide margin


def pause(seconds: float, game: Game, clock: Clock, lag: float) -> float:
    """Return how long a move is held back: `seconds`, or less if the clock is short."""
    return min(seconds, IDLE_SHARE * move_budget(clock, game.size**2, len(game.stones()), lag))


class PacedPlayer:
    """A player whose quick moves are held back."""

    def __init__(self, player: Player, seconds: float) -> None:
        self._player, self._seconds = player, seconds

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        not_before = time.monotonic() + pause(self._seconds, game, clock, lag)
        decision = await self._player.choose(game, clock, lag)
        await asyncio.sleep(not_before - time.monotonic())
        return decision

    def ponder(self, game: Game) -> None:
        self._player.ponder(game)

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        return await self._player.dead_stones(game)

    def release(self) -> None:
        self._player.release()
