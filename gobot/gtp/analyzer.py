"""The searches behind the analysis commands."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits, Search
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import PASS, RESIGN, Color, Move
from gobot.play.network_choice import choose_network
from gobot.play.player import Decision
from gobot.play.races.verdict import read_races
from gobot.play.time.budget import move_budget
from gobot.rollout.quick_moves import sensible_moves
from gobot.search.snapshot import Snapshot
from gobot.settings.model import StrengthSettings

READING_BUDGET = 1.0  # seconds; a GUI waits for the reading before it gets its first line


class Analyzer:
    """Runs analysis searches. It keeps the tree between them, since a GUI stops one at every move."""

    def __init__(self, engine: Engine, move_time: float, strength: StrengthSettings | None = None) -> None:
        """`move_time` is the most seconds that `choose` takes, and `strength` may name the network."""
        self._strength = (strength or StrengthSettings()).model_copy(update={"visits": None})
        self._engine, self._move_time = engine, move_time
        self._search: Search | None = None

    async def start(
        self, game: Game, avoid: Mapping[tuple[Color, Move], int], seconds: float = READING_BUDGET
    ) -> Search:
        """Start and return a search with no time or visit limit, reusing the last one's tree.

        Races are read first, as for a move of `seconds`.
        """
        limits = Limits(avoid={key: plies for key, plies in avoid.items() if key[1] != RESIGN})
        choice = choose_network(
            self._engine, self._strength, game.size, self._move_time, math.inf, self._search
        )
        spec = self._engine.move_spec(game.size, choice.network)
        verdict = await read_races(self._engine, game, spec, seconds)
        # Moves that the user has chosen are searched whatever the reading makes of them.
        limits = replace(limits, known=verdict.known) if limits.avoid else verdict.applied_to(limits, game)
        self._search = self._engine.search(game, limits, spec, reuse=self._search)
        return self._search

    def snapshot(self, game: Game) -> Snapshot:
        """Return a snapshot of the analysis search or, without one, of a player's search of `game`."""
        return self._search.snapshot() if self._search else self._engine.snapshot(game)

    async def choose(
        self, avoid: Mapping[tuple[Color, Move], int], game: Game, clock: Clock, lag: float
    ) -> Decision:
        """Return the best move that is not avoided, or a pass if there is none. It never resigns."""
        seconds = min(self._move_time, move_budget(clock, game.size**2, len(game.stones()), lag))
        deadline = time.monotonic() + seconds
        search = await self.start(game, avoid, seconds)
        try:
            await search.wait(deadline - time.monotonic())
        finally:
            search.stop()
        tried = [candidate.move for candidate in search.snapshot().candidates]
        moves = (*tried, *sensible_moves(game), PASS, *game.legal_points())
        return Decision(next((move for move in moves if (game.to_play, move) not in avoid), PASS))

    def release(self) -> None:
        if self._search:
            self._search.release()
            self._search = None
