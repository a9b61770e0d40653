"""Playing out one fight: a search by playouts that whoever ends up with one point wins.

Its moves are confined to the fight, so neither side has a ko threat, as in the confirmation of life and death
under Japanese rules.
"""

import time
from collections.abc import Hashable
from dataclasses import dataclass

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits, Search
from gobot.go.game import Game
from gobot.go.points import Color, Move, all_points
from gobot.search.tree import MAX_DEPTH

# After so many playouts, a search stops if it has gone so much of the way from its threshold to 0 or 1.
STAGES = {300: 0.7, 1000: 0.5, 3000: 0.0}
CACHE_SIZE = 64


class ReadingTimeoutError(Exception):
    """A search has not had even the playouts of the first stage."""


@dataclass(frozen=True)
class Fight:
    target: Move
    owner: Color
    area: frozenset[Move]


@dataclass(frozen=True)
class Reading:
    kept: float  # the share of playouts in which the owner keeps the target
    move: Move  # the first player's best
    is_clear: bool  # False if time ran out first


class FightReader:
    """A reader of fights. It caches its readings, since filling a dame leaves most fights as they were."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._cache: dict[Hashable, Reading] = {}

    async def read(
        self, game: Game, fight: Fight, first: Color, threshold: float, deadline: float
    ) -> Reading:
        """Return a reading, searched until it is clearly on one side of `threshold`, with `first` to move.

        Raise ReadingTimeoutError if the deadline comes before there is any.
        """
        game = game.copy()
        game.set_to_play(first)
        game.position.passes, game.position.removes_dead = 0, False  # A chain is dead only once captured.
        stones = frozenset(
            (p, color, game.liberties(p)) for p, color in game.stones().items() if p in fight.area
        )
        key = fight.target, fight.owner, first, round(threshold, 1), game.position.board.ko, stones
        if not (reading := self._cache.get(key)):
            reading = await self._search(game, fight, threshold, deadline)
        if len(self._cache) >= CACHE_SIZE:
            self._cache.clear()
        if reading.is_clear:
            self._cache[key] = reading
        return reading

    async def _search(self, game: Game, fight: Fight, threshold: float, deadline: float) -> Reading:
        outside = set(all_points(game.size)) - fight.area
        avoid = {(color, point): MAX_DEPTH for color in Color for point in outside}
        search: Search | None = None
        reading: Reading | None = None
        try:
            for playouts, enough in STAGES.items():
                if (seconds := deadline - time.monotonic()) <= 0:
                    break
                search = self.engine.fight(game, fight.target, Limits(seconds, playouts, avoid=avoid), search)
                await search.wait()
                if (snapshot := search.snapshot()).visits < min(STAGES) or not snapshot.candidates:
                    break
                best = snapshot.candidates[0]
                kept = best.win_rate if game.to_play is fight.owner else 1 - best.win_rate
                is_close = (1 - enough) * threshold < kept < threshold + enough * (1 - threshold)
                reading = Reading(kept, best.move, snapshot.visits >= playouts and not is_close)
                if reading.is_clear:
                    break
        finally:
            if search:
                search.release()
        if reading is None:
            raise ReadingTimeoutError
        return reading
