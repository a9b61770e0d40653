"""Whether a search may stop before its time is up, or should go on after."""

from gobot.search.snapshot import Snapshot

DECIDED_RATE, DECIDED_VISITS = 0.98, 100  # so far ahead, a long think only keeps the opponent waiting
OPEN_GAME = 0.45  # how far from even the win rate may be, for a close choice to be worth more time
CLEAR_LEAD = 2.0  # times the visits of any other move
WIN_RATE_DROP = 0.06  # a fall in the win rate since the last move


def is_decided(snapshot: Snapshot, visits_to_come: float | None) -> bool:
    """Return whether the game is as good as won, or the best move cannot be overtaken in the time left."""
    if not snapshot.candidates:
        return False
    best, runner_up = snapshot.candidates[0], sum(second.visits for second in snapshot.candidates[1:2])
    if best.visits >= DECIDED_VISITS and best.win_rate > DECIDED_RATE:
        return True
    return (
        not snapshot.contested and visits_to_come is not None and 0 < visits_to_come < best.visits - runner_up
    )


def is_in_doubt(snapshot: Snapshot, expected_win_rate: float | None) -> bool:
    """Return whether the choice is close in an open game, or the win rate is well below that expected.

    Such a drop means that the opponent's move has shown something that the last search missed.
    """
    if len(snapshot.candidates) < 2:
        return False
    best, runner_up = snapshot.candidates[:2]
    expected = best.win_rate if expected_win_rate is None else expected_win_rate
    is_close = best.visits < CLEAR_LEAD * runner_up.visits and abs(best.win_rate - 0.5) < OPEN_GAME
    return is_close or best.win_rate < expected - WIN_RATE_DROP
