"""How much of the engine a game needs, so that each of its moves is searched. No I/O.

A game's share is the engine's time that one move needs, over the time that its clock gives a move. Opponents
may answer at once, so every game is taken to be on move all the time, and the shares may add up to 1.
"""

import math
from dataclasses import dataclass
from typing import Self

from gobot.go.clock import Clock, Fischer
from gobot.network.catalogue import HUMAN
from gobot.paths import RANKS_NETWORK
from gobot.play.levels import needs_engine
from gobot.play.time.budget import RESERVE, move_budget
from gobot.settings.model import StrengthSettings, TimeSettings
from gobot.settings.ranks import STRONGEST_LEVELS, bundled_ranks

# The least that a move of `max` or `policy` is promised. Evaluators work side by side, so with more of them a
# search needs more evaluations to get beyond its root.
MIN_EVALUATIONS, MIN_EVALUATIONS_PER_EVALUATOR, MIN_SEARCH_SECONDS = 8, 4, 0.02
MIN_RANK_SECONDS = 0.005  # for a rank's playouts near the end of a game
MIN_COUNTED_MOVE_TIME = 10.0  # seconds

# For a game whose clock is not known yet, and for `gobot check`.
TYPICAL_CLOCKS: dict[str, Clock] = {
    "blitz": Fischer(30, 5),
    "rapid": Fischer(300, 7),
    "live": Fischer(600, 10),
}


@dataclass(frozen=True)
class Demand:
    """What a game asks of the engine, whatever the machine."""

    strength: StrengthSettings
    size: int
    seconds: float  # for each move

    @classmethod
    def of(
        cls,
        strength: StrengthSettings,
        timing: TimeSettings,
        size: int,
        speed: str,
        clock: Clock | None = None,
        lag: float = 0.0,
    ) -> Self:
        """Return a game's demand. Without a `clock`, it has a typical one for its speed, or else blitz's."""
        if speed == "correspondence":  # Its moves wait for their turn.
            return cls(strength, size, math.inf)
        budget = move_budget(clock or TYPICAL_CLOCKS.get(speed, TYPICAL_CLOCKS["blitz"]), size**2, 0, lag)
        # An operator who shortens the moves asks for less search, and not for fewer games.
        return cls(strength, size, min(budget, max(timing.move_time, MIN_COUNTED_MOVE_TIME)))

    def share(self, cost: float) -> float:
        """Return the game's share of the engine, if one of its moves has this `move_cost`."""
        return cost and (cost / self.seconds if self.seconds else math.inf)


def network_of(strength: StrengthSettings, default: str) -> str | None:
    """Return the name or path of the network whose rate limits a level, or None if it needs no engine.

    `default` is `engine.network`. For `auto` that is the bundled network, which it falls back on under load.
    """
    if strength.command or not needs_engine(strength):
        return None
    if strength.style == "human":
        return HUMAN
    return (strength.network or default) if strength.level in STRONGEST_LEVELS else str(RANKS_NETWORK)


def move_cost(strength: StrengthSettings, rate: float | None, evaluators: int) -> float:
    """Return the seconds of the whole engine that one move needs at least.

    `rate` is the evaluations a second of `network_of` the level, or None if there is none.
    """
    if strength.command or not needs_engine(strength):
        return 0.0
    # A human move is one evaluation, but it waits for the batches ahead of it just as a search's root does.
    if strength.level in STRONGEST_LEVELS or strength.style == "human":
        evaluations = max(MIN_EVALUATIONS, MIN_EVALUATIONS_PER_EVALUATOR * evaluators)
        return max(MIN_SEARCH_SECONDS, evaluations / (rate or math.inf))
    return max(MIN_RANK_SECONDS, max(bundled_ranks()[strength.level].work, 1) / (rate or math.inf))


def time_per_move_needed(cost: float) -> float:
    """Return the time a move that a clock must give, for the budget to come to `cost`."""
    return min(cost + RESERVE, 3 * cost)
