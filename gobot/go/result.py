"""The result of a game, in the one form that servers' clients, referees and records share."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Self

from gobot.go.points import Color


class Ending(StrEnum):
    """How a game ended. The values are stored in the database, and are labels of the metrics."""

    SCORE = "score"
    RESIGNATION = "resignation"
    TIME = "time"
    CANCELLED = "cancelled"
    OTHER = "other"


class Forfeit(Enum):
    """Why the loser forfeited a game whose ending is `OTHER`."""

    ILLEGAL_MOVE = auto()
    ENGINE_FAILURE = auto()
    ABANDONMENT = auto()
    DISCONNECTION = auto()
    STALLING = auto()


@dataclass(frozen=True)
class Result:
    ending: Ending
    winner: Color | None = None
    margin: float | None = None  # the winner's, if the game was counted
    forfeit: Forfeit | None = None  # None if there was none, or its cause is unknown

    @classmethod
    def by_count(cls, black_lead: float) -> Self:
        winner = None if black_lead == 0 else Color.BLACK if black_lead > 0 else Color.WHITE
        return cls(Ending.SCORE, winner, abs(black_lead))

    @classmethod
    def by_forfeit(cls, loser: Color, cause: Forfeit) -> Self:
        return cls(Ending.OTHER, loser.opponent, forfeit=cause)

    def __str__(self) -> str:
        """Return the result as SGF and GTP write it, such as `B+3.5`, `W+R`, or `0` for a draw."""
        if self.ending is Ending.CANCELLED:
            return "Void"
        if self.winner is None:
            return "0" if self.ending is Ending.SCORE else "?"
        letters = {Ending.RESIGNATION: "R", Ending.TIME: "T", Ending.OTHER: "F"}
        return f"{self.winner.letter}+{f'{self.margin:g}' if self.margin else letters.get(self.ending, '')}"
