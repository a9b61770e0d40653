"""In which order to come back to games after a login. No I/O.

Times are the server's, in epoch milliseconds.
"""

import math
from typing import NamedTuple

from gobot.servers.ogs.game.state import GameState
from gobot.servers.ogs.wire.payloads import ActiveGame

HOUR = 3600  # seconds; with more than this for a move, a game can wait for the others


class Urgency(NamedTuple):
    """A sort key that puts the game nearest to losing on time first."""

    can_wait: bool
    their_turn: bool
    seconds_left: float  # for whoever is to move


NOT_URGENT = Urgency(can_wait=True, their_turn=True, seconds_left=math.inf)


def urgency(summary: ActiveGame | None, last_seen: GameState | None, me: int, now: float) -> Urgency:
    """Return a game's sort key, from the `summary` at this login and its state on an earlier link."""
    if summary is None:
        return NOT_URGENT if last_seen is None else Urgency(last_seen.correspondence, True, math.inf)
    slow = last_seen.correspondence if last_seen else (summary.time_per_move or 0) >= HOUR
    left = (summary.clock_expiration - now) / 1000 if summary.clock_expiration else math.inf
    return Urgency(slow and left > HOUR, summary.player_to_move not in (me, None), left)
