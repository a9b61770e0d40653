"""The rule sets, as the servers apply them."""

from dataclasses import dataclass
from enum import Enum, IntEnum


class Ko(IntEnum):
    SIMPLE = 0
    POSITIONAL = 1  # no earlier board may come back
    SITUATIONAL = 2  # no earlier board may come back with the same player to move


class Compensation(Enum):
    """The points that White gets for Black's handicap, on top of komi."""

    NONE = "none"
    EVERY_STONE = "every stone"
    ALL_BUT_ONE = "all but one"

    def points(self, handicap: int) -> int:
        if self is Compensation.NONE:
            return 0
        return handicap if self is Compensation.EVERY_STONE else max(0, handicap - 1)


@dataclass(frozen=True)
class Rules:
    """A rule set. A server's variant of one is made with `dataclasses.replace`."""

    name: str
    ko: Ko
    komi: float  # in an even game, unless the game says otherwise
    territory: bool = False  # count territory and prisoners, not area
    suicide: bool = False  # of two or more stones; a lone stone's is never legal
    free_handicap: bool = False
    compensation: Compensation = Compensation.NONE
    removes_dead: bool = True  # if not, every stone on the board at the end counts as alive


CHINESE = Rules("chinese", Ko.POSITIONAL, 7.5, free_handicap=True, compensation=Compensation.EVERY_STONE)
JAPANESE = Rules("japanese", Ko.SIMPLE, 6.5, territory=True)
KOREAN = Rules("korean", Ko.SIMPLE, 6.5, territory=True)
AGA = Rules("aga", Ko.SITUATIONAL, 7.5, compensation=Compensation.ALL_BUT_ONE)
NEW_ZEALAND = Rules("new-zealand", Ko.SITUATIONAL, 7.0, suicide=True, free_handicap=True)
ING = Rules(
    "ing", Ko.POSITIONAL, 7.5, suicide=True, free_handicap=True, compensation=Compensation.EVERY_STONE
)
TROMP_TAYLOR = Rules("tromp-taylor", Ko.POSITIONAL, 7.5, suicide=True, free_handicap=True, removes_dead=False)

RULE_SETS = {rules.name: rules for rules in (CHINESE, JAPANESE, KOREAN, AGA, NEW_ZEALAND, ING, TROMP_TAYLOR)}
