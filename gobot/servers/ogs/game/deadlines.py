"""The watchdog of one game: what we are waiting for, and until when."""

import time
from enum import Enum


class Alarm(Enum):
    """The value says what it means if the wait runs out."""

    GAMEDATA = "no gamedata came"
    ECHO = "our move drew no echo"
    UNDO = "the undo that we granted never came"
    FORETOLD = "an event that was foretold never came"
    PHASE = "two passes were not followed by stone removal"
    RESULT = "the game is over but no result came"
    # The rest are reminders, and no cause for doubt.
    QUIET = "the opponent has been silent for long"
    LATENCY = "the lag has been measured again"
    MARKS = "the server is waiting for our dead stones"
    PAUSE = "the pause has lasted long enough"
    ABSENCE = "the opponent has been gone long enough"


class Alarms:
    def __init__(self) -> None:
        self._due: dict[Alarm, float] = {}

    def __contains__(self, alarm: Alarm) -> bool:
        return alarm in self._due

    def arm(self, alarm: Alarm, seconds: float) -> None:
        """An alarm that is already set keeps its time."""
        self._due.setdefault(alarm, time.monotonic() + seconds)

    def disarm(self, *alarms: Alarm) -> None:
        for alarm in alarms:
            self._due.pop(alarm, None)

    def next(self) -> tuple[Alarm, float] | tuple[None, None]:
        """The first to ring, and the seconds until it does."""
        if not self._due:
            return None, None
        alarm = min(self._due, key=self._due.__getitem__)
        return alarm, self._due[alarm] - time.monotonic()
