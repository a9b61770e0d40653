"""The interface of everything that chooses moves."""

from dataclasses import dataclass, field
from typing import Protocol

from gobot.engine.networks import NetworkId
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Move
from gobot.jit import Array


@dataclass(frozen=True)
class Decision:
    move: Move  # a legal point, PASS or RESIGN
    win_rate: float | None = None  # for the player who moves, from 0 to 1
    score: float | None = None  # that player's expected lead, in points
    visits: int = 0
    budget: float = 0.0  # the seconds that the move was meant to take
    degraded: str | None = None  # why the move had to be made without a search: a label from a small set
    ownership: Array | None = field(default=None, compare=False, repr=False)  # as in a snapshot
    variation: tuple[Move, ...] = ()  # the expected line, which starts with `move`, if there is one
    outside_engine: str | None = None  # the name and version of the GTP engine that chose it, if one did
    network: NetworkId | None = None  # the one that chose the move


class Player(Protocol):
    """One side of one game at a time. It never changes a game that it is given, nor keeps a reference."""

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        """Return a move for the side to play.

        `clock` is that side's as of now, and `lag` the link's round trip.
        Cancelling the call stops the thinking.
        """

    def ponder(self, game: Game) -> None:
        """After our move, think on the opponent's time, if so configured, until the next call."""

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        """Return the stones of both colours that should be taken off before counting."""

    def release(self) -> None:
        """Stop thinking and give back any memory. The player may be used again, for any game."""
