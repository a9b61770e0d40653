"""The lag of a GTP link: what each move costs on the controller's clock beyond the time that we measure."""

from collections import deque
from statistics import fmean

from gobot.go.clock import ByoYomi, Canadian, Clock, Fischer, NoClock, Simple
from gobot.play.time.budget import most_own_moves, seconds_per_move

USUAL_LAG = 0.25  # seconds, until the controller has had a chance to report
WORST_LAG = 1.0  # seconds, for a controller that never reports
WINDOW = 30  # moves; reports are in whole seconds, and their rounding cancels out over so many
MIN_SAMPLES = 3  # fewer are mostly rounding
MAX_SAMPLE = 3.0  # seconds; more than this is an outage, which says little about the next move
MAX_GAIN = 1.5  # seconds; a clock that has gained more has been given time
AFFORDABLE_SHARE = 0.9  # of a move's time; the most lag that is assumed without reports


class Lag:
    """An estimate of a link's lag. Like the link, it lasts from game to game."""

    def __init__(self, least: float = 0.0, worst: float = WORST_LAG) -> None:
        """`least` is the minimum allowance, and `worst` is assumed of a controller that never reports."""
        self._least, self._worst = least, max(least, worst)
        self._samples: deque[float] = deque(maxlen=WINDOW)

    @property
    def known(self) -> bool:
        return bool(self._samples)

    @property
    def estimate(self) -> float:
        """The mean of the recent samples, with USUAL_LAG as one more sample, and never below `least`."""
        return max(self._least, fmean([min(USUAL_LAG, self._worst), *self._samples]))

    def likely(self, settings: Clock, area: int) -> float:
        """Return the estimate, capped while samples are few so that their noise cannot rush the opening."""
        if len(self._samples) >= MIN_SAMPLES:
            return self.estimate
        return max(self._least, min(self.estimate, _max_survivable_lag(settings, area) / 2))

    def worst(self, settings: Clock, area: int) -> float:
        """Return the lag to assume without reports, capped at what instant moves could survive."""
        return max(self._least, min(self._worst, AFFORDABLE_SHARE * _max_survivable_lag(settings, area)))

    def learn(self, expected: Clock, reported: Clock, moves: int) -> None:
        """Add samples from a report that follows `moves` moves. `expected` is the clock without any lag."""
        lost = expected.time_left - reported.time_left
        if _shows_lag(expected, reported) and lost > -MAX_GAIN:
            self._samples.extend([min(lost / moves, MAX_SAMPLE)] * moves)


def _max_survivable_lag(settings: Clock, area: int) -> float:
    """Return the lag at which instant moves would just last through the longest game."""
    overtime = seconds_per_move(settings)
    main = 0.0 if isinstance(settings, NoClock | Simple) else settings.main / most_own_moves(area, 0)
    return main + overtime if isinstance(settings, Fischer) else max(main, overtime)


def _shows_lag(expected: Clock, reported: Clock) -> bool:
    """Return whether the clocks' difference measures lag, which it does not just after a refill."""
    match expected, reported:
        case NoClock() | Simple(), _:
            return False
        case Fischer(), Fischer():
            return expected.time_left == expected.main < expected.cap
        case ByoYomi(), ByoYomi():
            return reported.main > 0
        case Canadian(), Canadian():
            return reported.main > 0 or reported.played == expected.played > 0
    return type(expected) is type(reported)
