"""Ways for the practice server to misbehave, as real servers and networks do."""

from dataclasses import dataclass, field
from enum import Enum, auto


class Fault(Enum):
    LOSE = auto()
    REPEAT = auto()
    GARBLE = auto()  # the frame is sound, but its data is not
    TRUNCATE = auto()  # the frame is not even JSON


@dataclass
class Faults:
    lag: float = 0.0  # seconds for which every frame to the bot is held up
    drift: float = 0.0  # seconds by which the server's clock is ahead
    refuse_logins: int = 0  # the next so many
    rest_statuses: list[int] = field(default_factory=list)  # for the next REST calls
    waits_for_acceptance: bool = False  # of the dead stones, when it should count the game by itself
    deaf_to: list[str] = field(default_factory=list)  # each ignores one command of that name
    # Each spoils one event, named without its game: ("move", Fault.LOSE).
    events: list[tuple[str, Fault]] = field(default_factory=list)

    def take_event_fault(self, event: str) -> Fault | None:
        name = event.rpartition("/")[2]
        for at, (wanted, _) in enumerate(self.events):
            if wanted == name:
                return self.events.pop(at)[1]
        return None
