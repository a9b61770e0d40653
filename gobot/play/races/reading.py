"""The search of one chain's race with one side to move, which is deepened in stages."""

import time

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits, Search
from gobot.engine.specs import RACE
from gobot.go.game import Game
from gobot.go.points import Color, Move
from gobot.play.races.chains import LargeChain

# These are shares of playouts that one side wins.
DECISIVE, SAFE, CERTAIN = 0.8, 0.9, 0.95
# The playouts that a reading needs to count, and to be certain. Its first ones miss a single vital point.
MIN_PLAYOUTS, CERTAIN_PLAYOUTS = 1000, 2500
MIN_VISIT_SHARE, WIN_RATE_MARGIN = 0.3, 0.06  # of the best move's, for another to be as good


class RaceReading:
    """A reading and its results so far. It holds a tree until it is released."""

    def __init__(self, engine: Engine, game: Game, chain: LargeChain, ko_winner: Color | None) -> None:
        self._engine, self._game, self._ko_winner = engine, game, ko_winner
        self._search: Search | None = None
        self.chain, self.playouts = chain, 0
        self.kept = 0.5  # the share of playouts, after the best move, in which the owner keeps the chain
        self.moves: frozenset[Move] = frozenset()  # the best move, and those as good

    @property
    def held(self) -> float:
        """Return the chain's ownership from its owner's side, which is 1 or -1 if one side is decisive."""
        return min(max((self.kept - 0.5) / (DECISIVE - 0.5), -1.0), 1.0)

    @property
    def is_long(self) -> bool:
        return self.playouts >= MIN_PLAYOUTS

    @property
    def is_certain(self) -> bool:
        return self.playouts >= CERTAIN_PLAYOUTS and max(self.kept, 1 - self.kept) > CERTAIN

    def is_safe_for(self, color: Color) -> bool:
        """Return whether a side wins so surely that it may rely on it."""
        wins = self.kept if color is self.chain.owner else 1 - self.kept
        return self.is_long and wins > SAFE

    async def deepen(self, playouts: int, deadline: float) -> None:
        """Search until there have been `playouts` in all, or until the deadline."""
        if (seconds := deadline - time.monotonic()) <= 0:
            return
        # The two readings of a race together get the share of the workers that one search would.
        limits = Limits(
            seconds / 2, playouts, grace=seconds / 2, target=min(self.chain.stones), ko_winner=self._ko_winner
        )
        self._search = self._engine.search(self._game, limits, RACE, reuse=self._search)
        await self._search.wait()
        snapshot = self._search.snapshot()
        if snapshot.candidates and snapshot.visits > self.playouts:
            best, self.playouts = snapshot.candidates[0], snapshot.visits
            self.kept = best.win_rate if self._game.to_play is self.chain.owner else 1 - best.win_rate
            self.moves = frozenset(
                one.move
                for one in snapshot.candidates
                if one.visits >= MIN_VISIT_SHARE * best.visits
                and one.win_rate > best.win_rate - WIN_RATE_MARGIN
            )

    def release(self) -> None:
        if self._search:
            self._search.release()
