"""How long to think about a move: a plain function of the clock, the board and the lag."""

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, LimitedFischer, NoClock, Simple

RESERVE = 1.1  # seconds never planned for, so that one move may lag a second more than usual
OVERRUN = 0.03  # seconds that a move takes beyond its budget, even a budget of nothing
LAG_ERROR = 0.1  # seconds by which an estimate of the lag may be too low
SLOW_RUN = 15  # moves in a row that may lag by a second
LONGEST_GAME = 3  # Lag is reserved for a game of so many moves, by both players, for each point of the board.
# This share of what the clock gives a move is spent on thought, even if lag could use it all.
MIN_SHARE = 0.06
# A hard move takes up to this share of what the clock affords, so that it stays well clear of a period's end.
HARD_MOVE_SHARE = 0.9


def most_own_moves(area: int, stones: int) -> float:
    """Return how many moves we have left in the longest game that is planned for.

    Captures keep the stones on the board below the moves played, so this is never less than the board's area.
    """
    return (LONGEST_GAME * area - stones) / 2


def _likely_own_moves(area: int, stones: int, *, sudden_death: bool) -> float:
    """Return how many more moves we expect to play, with a longer game assumed in sudden death.

    It is never near zero, since an opponent may play on for ever.
    """
    if sudden_death:
        return max(0.95 * area + 20 - stones, 0.3 * area + 30) / 2
    return max(0.75 * area + 15 - stones, 0.1 * area + 20) / 2


def seconds_per_move(clock: Clock) -> float:
    """Return what the clock gives each move once its main time is gone."""
    match clock:
        case Absolute():
            return 0.0
        case Fischer():
            return clock.increment
        case ByoYomi():
            return clock.period if clock.periods else 0.0
        case Canadian():
            return clock.period / max(clock.stones, 1)
        case Simple():
            return clock.per_move
    return clock.time_left


def _margin(lag: float) -> float:
    return lag + max(RESERVE, lag)


def _safe(seconds: float, lag: float) -> float:
    """Return the most thinking time that fits safely in `seconds`. Of a very short time, a third is used."""
    return max(seconds - _margin(lag), (seconds - lag) / 3)


def _kept_for_lag(clock: Clock, area: int, stones: int, lag: float) -> float:
    """Return the main time that instant moves would use up in the longest game."""
    if not _runs_down(clock, lag):
        return 0.0
    cost = lag + OVERRUN
    if isinstance(clock, Fischer):  # an increment pays for part of each move, unlike too short an overtime
        cost += LAG_ERROR - clock.increment
    return most_own_moves(area, stones) * cost


def _runs_down(clock: Clock, lag: float) -> bool:
    """Return whether even instant moves may cost more than the clock gives back."""
    return seconds_per_move(clock) < lag + OVERRUN + LAG_ERROR


def _increments_kept(clock: Fischer) -> float:
    """Return the seconds to keep in reserve, since a small increment is slow to make up for a run of lag."""
    return max(2 * clock.increment, SLOW_RUN * (RESERVE - clock.increment))


def move_budget(clock: Clock, area: int, stones: int, lag: float) -> float:
    """Return the seconds of thought, which are infinite with no clock.

    `stones` are those on the board, and `lag` is what a move costs on the clock beyond our own time.
    """
    if isinstance(clock, NoClock | Simple):
        return max(0.0, _safe(clock.time_left, lag))
    runs_down = _runs_down(clock, lag)
    moves = _likely_own_moves(area, stones, sudden_death=runs_down)
    spare = clock.main - _margin(lag) - _kept_for_lag(clock, area, stones, lag)
    match clock:
        case Absolute():
            planned = spare / moves
        case Fischer():
            # Some increments are kept in reserve, and are earned back if they have been spent.
            spare -= _increments_kept(clock)
            income = 0.0 if runs_down else clock.increment - lag - OVERRUN
            planned = max(income + spare / (moves if spare > 0 else 3), income / 3)
        case ByoYomi() | Canadian():
            planned = (max(0.0, spare) if runs_down else clock.main) / moves + _overtime_share(clock, lag)
    # Moves with no search at all would lose an ordinary game for the sake of a rare long one.
    least = MIN_SHARE * (clock.main / most_own_moves(area, stones) + seconds_per_move(clock))
    return max(0.0, min(max(planned, least), _safe(clock.time_left, lag)))


def _overtime_share(clock: ByoYomi | Canadian, lag: float) -> float:
    seconds = _safe(clock.period - clock.used - _kept_in_period(clock, lag), lag)
    return max(0.0, seconds) / (_later_stones(clock) + 1)


def _later_stones(clock: Clock) -> int:
    return max(clock.stones - clock.played - 1, 0) if isinstance(clock, Canadian) else 0


def _kept_in_period(clock: Clock, lag: float) -> float:
    """Return the seconds kept for the lag of a Canadian period's later stones. The last two may be slow."""
    later = _later_stones(clock)
    return max(later * (lag + OVERRUN), min(later, 2) * RESERVE)


def time_to_spare(clock: Clock, lag: float) -> float:
    """Return what a hard move may borrow from later ones. It comes from main time, so no period is lost.

    A clock that a second of lag would run down spares nothing, since a long game would need the time.
    """
    if isinstance(clock, NoClock | Simple | Absolute) or _runs_down(clock, max(lag, 1.0)):
        return 0.0
    if isinstance(clock, LimitedFischer) and clock.time_left < clock.main:
        return 0.0
    kept = _increments_kept(clock) if isinstance(clock, Fischer) else 0.0
    return max(0.0, clock.main - _margin(lag) - kept) / 5


def hard_move_limit(clock: Clock, budget: float, affordable: float, lag: float) -> float:
    """Return the most that the clock allows a hard move, whose `budget` may be below the `move_budget`.

    `affordable` is that `move_budget`. With no clock there is no time to put to better use, so it gets none.
    """
    if isinstance(clock, NoClock):
        return budget
    return max(budget, HARD_MOVE_SHARE * affordable) + time_to_spare(clock, lag)


def time_at_risk(clock: Clock, area: int, stones: int, lag: float) -> float:
    """Return the most that this move could take, and still leave the later ones enough for their lag."""
    kept = _kept_for_lag(clock, area, stones, lag) + _kept_in_period(clock, lag)
    return max(0.0, clock.time_left - lag - kept)
