"""How long to think about a move: a plain function of the clock and the board."""

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, NoClock, Simple

RESERVE = 0.75  # seconds never planned for, beyond two round trips: a busy machine's share of the lag


def _own_moves_left(area: int, stones: int, *, sudden_death: bool) -> float:
    """Never near zero, as an opponent may play on for ever. Without overtime, plan for a longer game."""
    if sudden_death:
        return max(0.95 * area + 20 - stones, 0.3 * area + 30) / 2
    return max(0.75 * area + 15 - stones, 0.1 * area + 20) / 2


def move_budget(clock: Clock, area: int, stones: int, lag: float) -> float:
    """Seconds of thought, given the stones on the board and the link's round trip. Infinite with no clock."""

    def safe(seconds: float) -> float:
        return max(seconds - RESERVE - 2 * lag, (seconds - lag) / 3)

    moves = _own_moves_left(area, stones, sudden_death=isinstance(clock, Absolute))
    match clock:
        case NoClock() | Simple():
            planned = clock.time_left
        case Absolute():
            planned = safe(clock.main) / moves - 3 * lag  # even an instant move costs the lag
        case Fischer():
            # Keep an increment in hand, and if it has been spent, earn it back.
            surplus = safe(clock.main) - 2 * clock.increment
            planned = clock.increment - lag + surplus / (moves if surplus > 0 else 3)
        case ByoYomi():
            planned = clock.main / moves + (safe(clock.period - clock.used) if clock.periods else -lag)
        case Canadian():
            planned = (
                clock.main / moves
                + safe(clock.period - clock.used) / max(clock.stones - clock.played, 1)
                - lag
            )
    return max(0.0, min(planned, safe(clock.time_left)))


def time_to_spare(clock: Clock, lag: float) -> float:
    """What a hard move may borrow from later ones. It comes from main time alone, so no period is lost.

    Sudden death spares nothing: an opponent who plays on and on would collect the debt.
    """
    if isinstance(clock, NoClock | Simple | Absolute):
        return 0.0
    kept = 2 * clock.increment if isinstance(clock, Fischer) else 0.0
    return max(0.0, clock.main - RESERVE - 2 * lag - kept) / 5
