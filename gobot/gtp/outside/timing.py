"""How long an outside engine may take over a move, and which clock it is told. No I/O."""

from dataclasses import dataclass, replace

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, LimitedFischer, Simple
from gobot.go.game import Game
from gobot.play.time.budget import move_budget, time_at_risk

FALLBACK_TIME = 1.5  # seconds that are kept for gobot's own move, in case the engine fails at the last moment
SLACK = 0.5  # seconds between the end of the clock that the engine is told and its deadline
OVERSPEND = 4  # times gobot's budget for a move, since an engine divides its time in its own way
LATENESS = 25.0  # seconds past the usual time of a move that are allowed to an engine which ignores its clock


@dataclass(frozen=True)
class MovePlan:
    clock: Clock  # the one that the engine is told
    budget: float  # the seconds that the move is meant to take
    timeout: float  # the seconds after which gobot makes the move


def plan_move(clock: Clock, game: Game, lag: float, move_time: float, sharing: int = 1) -> MovePlan:
    """Return the plan for a move whose process is shared by `sharing` games. It loses no byo-yomi period.

    The engine is told the game's own clock less a margin. It is told a time for each move instead if that
    clock would let it exceed `move_time`, or if other games have to wait for it.
    """
    area, stones = game.size**2, len(game.stones())
    affordable = move_budget(clock, area, stones, lag)
    if isinstance(clock, ByoYomi):
        clock = replace(clock, periods=min(clock.periods, 1))
    available = time_at_risk(clock, area, stones, lag)
    latest = available - min(FALLBACK_TIME, available / 2)
    usable = latest - min(SLACK, latest / 4)
    timeout = min(latest, OVERSPEND * affordable + 1, move_time + LATENESS)
    budget = min(min(affordable, usable) / sharing, move_time)
    if sharing > 1 or affordable > move_time:
        return MovePlan(Simple(budget), budget, timeout)
    return MovePlan(_shortened(clock, usable, lag) or Simple(budget), budget, timeout)


def _shortened(clock: Clock, usable: float, lag: float) -> Clock | None:
    """Return the clock with only `usable` seconds left, or None if no clock of its kind would do."""
    margin = clock.time_left - usable
    match clock:
        case _ if usable <= 0 or isinstance(clock, LimitedFischer):
            return None
        case Absolute():
            return Absolute(usable)
        case Fischer():
            return replace(clock, main=usable, increment=max(0.0, clock.increment - lag))
        case ByoYomi() | Canadian() if clock.period - clock.used > margin:
            return replace(clock, period=clock.period - margin)
    return None
