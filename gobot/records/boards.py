"""A game's position and moves in the form that the store keeps."""

import json
from dataclasses import dataclass
from typing import Self

from gobot.go.game import Game
from gobot.go.points import Color, Move, from_gtp, to_gtp
from gobot.go.rule_names import rules_named
from gobot.go.rules import Rules
from gobot.go.sgf import SgfRecord


@dataclass(frozen=True)
class StoredBoard:
    """An immutable copy of a game: cheap to make, small, and safe to pass to another thread."""

    size: int
    rules: Rules
    komi: float
    handicap: int
    black: tuple[Move, ...]
    white: tuple[Move, ...]
    first: Color
    moves: tuple[tuple[Color, Move], ...]

    @classmethod
    def of(cls, game: Game, *further: tuple[Color, Move]) -> Self:
        """Return a copy of `game`, with any `further` moves added."""
        moves = (*game.moves, *further)
        return cls(game.size, game.rules, game.komi, game.handicap, game.black, game.white, game.first, moves)

    @classmethod
    def read(cls, size: int, rules: str, komi: float, handicap: int, setup: str, line: str) -> Self:
        """Return the board that these database columns describe."""

        def points(vertices: list[str]) -> tuple[Move, ...]:
            return tuple(from_gtp(vertex, size) for vertex in vertices)

        colors, start = {color.letter: color for color in Color}, json.loads(setup)
        moves = tuple((colors[word[0]], from_gtp(word[2:], size)) for word in line.split())
        return cls(
            size,
            rules_named(rules),
            komi,
            handicap,
            points(start["B"]),
            points(start["W"]),
            colors[start["first"]],
            moves,
        )

    @property
    def setup(self) -> str:
        black, white = ([to_gtp(point, self.size) for point in points] for points in (self.black, self.white))
        return json.dumps({"B": black, "W": white, "first": self.first.letter})

    @property
    def line(self) -> str:
        """Return the moves as text, such as `B:Q16 W:pass`."""
        return " ".join(f"{color.letter}:{to_gtp(move, self.size)}" for color, move in self.moves)

    def replay(self) -> Game:
        terms = self.size, self.rules, self.komi, self.handicap
        return SgfRecord(*terms, self.black, self.white, self.first, self.moves, None, None).replay()


def stones_in(line: str) -> list[str]:
    """Return a line's moves without the passes, which a replay may omit and which change no count."""
    return [word for word in line.split() if not word.endswith("pass")]


def leads_to(earlier: str, later: str, undone: int = 0) -> bool:
    """Return whether `later` starts with `earlier`, ignoring passes and its last `undone` stones.

    The first stone of `earlier` must always match.
    """
    stones = stones_in(earlier)
    kept = stones[: max(1, len(stones) - undone)]
    return stones_in(later)[: len(kept)] == kept
