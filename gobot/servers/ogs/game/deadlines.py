"""The watchdog of one game: what we are waiting for, and until when."""

import asyncio
from enum import Enum


class Deadline(Enum):
    """Something that a session waits for. The value says what it means if the wait runs out."""

    GAMEDATA = "no gamedata came"
    ECHO = "our move drew no echo"
    UNDO = "the undo that we granted never came"
    EXPECTED_EVENT = "an event that was foretold never came"
    PHASE = "two passes were not followed by stone removal"
    RESULT = "the game is over but no result came"
    # The rest are timers for routine actions, and cause no resynchronisation.
    QUIET = "the opponent has been silent for long"
    LATENCY = "the lag has been measured again"
    MARKS = "the server is waiting for our dead stones"
    PAUSE = "the pause has lasted long enough"
    ABSENCE = "the opponent has been gone long enough"


class Deadlines:
    def __init__(self) -> None:
        self._due: dict[Deadline, float] = {}

    def __contains__(self, deadline: Deadline) -> bool:
        return deadline in self._due

    def arm(self, deadline: Deadline, seconds: float) -> None:
        """Set a deadline `seconds` from now. One that is already set keeps its time."""
        self._due.setdefault(deadline, asyncio.get_running_loop().time() + seconds)

    def disarm(self, *deadlines: Deadline) -> None:
        for deadline in deadlines:
            self._due.pop(deadline, None)

    def next(self) -> tuple[Deadline, float] | tuple[None, None]:
        """Return the earliest deadline and the seconds until it, or (None, None) if none is set."""
        if not self._due:
            return None, None
        deadline = min(self._due, key=self._due.__getitem__)
        return deadline, self._due[deadline] - asyncio.get_running_loop().time()
