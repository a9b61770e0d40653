"""What the analysis of a game found. No I/O."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pydantic import TypeAdapter

JSON_VERSION = 1
MIN_MISTAKE = 1.0  # points; a smaller loss is within the search's noise
TURNING_POINTS = 3  # for each side

_OWNERSHIP_STEPS = 10  # on each side of zero
_NEUTRAL = ord("a") + _OWNERSHIP_STEPS


@dataclass(frozen=True)
class MoveReview:
    """One move. Moves are GTP vertices, and `score` and `win_rate` are Black's after the move."""

    number: int  # from 1
    color: Literal["black", "white"]
    move: str
    points_lost: float  # by the player who moved, and never negative
    best: str  # the move itself, if no better one was found
    line: tuple[str, ...]  # the expected play, starting with `best`
    score: float
    win_rate: float

    @property
    def is_mistake(self) -> bool:
        return self.points_lost >= MIN_MISTAKE


@dataclass(frozen=True)
class Review:
    size: int
    network: str
    moves: tuple[MoveReview, ...]
    ownership: tuple[str, ...]  # from `pack_ownership`, for the start and after each move

    def ownership_after(self, moves: int) -> list[float]:
        """Return each point's expected owner after so many moves, in reading order, with 1 for Black."""
        return [(ord(letter) - _NEUTRAL) / _OWNERSHIP_STEPS for letter in self.ownership[moves]]

    def costliest(self, color: str | None = None, count: int = TURNING_POINTS) -> list[MoveReview]:
        """Return up to `count` mistakes of "black", "white" or both, the costliest first.

        A point that a player overlooks move after move is one lesson, so of those moves only the first
        is given that lost at least half as much as the worst.
        """
        repeats: defaultdict[tuple[str, str], list[MoveReview]] = defaultdict(list)
        for move in self.moves:
            if move.is_mistake and color in (None, move.color):
                repeats[move.color, move.best].append(move)
        lessons = []
        for moves in repeats.values():
            worst = max(move.points_lost for move in moves)
            lessons.append(next(move for move in moves if move.points_lost >= worst / 2))
        return sorted(lessons, key=lambda move: -move.points_lost)[:count]

    def turning_points(self) -> list[MoveReview]:
        """Return each side's costliest moves, in the order of play."""
        return sorted(self.costliest("black") + self.costliest("white"), key=lambda move: move.number)

    def as_json(self) -> dict[str, Any]:
        """Return the document of `gobot review --json`, which leaves the ownership out."""
        return {
            "version": JSON_VERSION,
            "size": self.size,
            "network": self.network,
            "moves": list(map(asdict, self.moves)),
            "turning_points": [move.number for move in self.turning_points()],
        }

    def to_bytes(self) -> bytes:
        """Return the whole review as JSON compressed by zlib, whose checksum also reveals damage."""
        return zlib.compress(_ADAPTER.dump_json(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Review":
        """Return the review that `to_bytes` wrote. Raise ValueError if the data is anything else."""
        try:
            return _ADAPTER.validate_json(zlib.decompress(data))
        except zlib.error as error:
            raise ValueError(str(error)) from None


_ADAPTER = TypeAdapter(Review)


def pack_ownership(ownership: Iterable[float]) -> str:
    """Return a letter for each point, from `a` for White's to `u` for Black's."""
    return "".join(chr(_NEUTRAL + round(_OWNERSHIP_STEPS * value)) for value in ownership)
