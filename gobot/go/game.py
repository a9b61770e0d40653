"""A game as Python sees it: its set-up, its moves, and the position that they lead to."""

import copy
import math
from collections.abc import Iterable
from enum import Enum
from typing import Self

import numpy as np

from gobot.errors import InputError
from gobot.go import diagram
from gobot.go.areas import mark_pass_alive
from gobot.go.board import chain_size, liberties
from gobot.go.points import (
    BLACK,
    CELLS,
    MAX_SIZE,
    MIN_SIZE,
    NOWHERE,
    PASS,
    Color,
    Move,
    all_points,
    on_board,
    to_gtp,
)
from gobot.go.position import KO, OCCUPIED, SUICIDE, SUPERKO, Position, advance, legality, set_up, start
from gobot.go.rules import CHINESE, Rules
from gobot.jit import Array


class Illegal(Enum):
    OFF_BOARD = "the point is off the board"
    OCCUPIED = "the point is occupied"
    SUICIDE = "it is suicide"
    KO = "it retakes a ko"
    SUPERKO = "it repeats an earlier position"
    HANDICAP_PASS = "handicap stones are still to be placed"


_REASONS = {OCCUPIED: Illegal.OCCUPIED, SUICIDE: Illegal.SUICIDE, KO: Illegal.KO, SUPERKO: Illegal.SUPERKO}


class IllegalMoveError(InputError):
    def __init__(self, message: str, reason: Illegal) -> None:
        super().__init__(message)
        self.reason = reason


def colors_by_point(cells: Array) -> dict[Move, Color]:
    """Return the colour of each cell that holds BLACK or WHITE."""
    points, colors = np.flatnonzero(cells >= BLACK), {int(color): color for color in Color}
    return dict(zip(points.tolist(), map(colors.__getitem__, cells[points].tolist()), strict=True))


class Game:
    """A game's set-up, moves and current position. An impossible set-up raises InputError.

    `black` and `white` are the stones that stand before the first move, a fixed handicap among them.
    With a handicap of two or more and no black set-up stones, the handicap is free: Black makes that many
    moves in a row. `first` defaults to White after a fixed handicap, and to Black otherwise.
    """

    def __init__(
        self,
        size: int = 19,
        rules: Rules = CHINESE,
        komi: float | None = None,
        *,
        handicap: int = 0,
        black: Iterable[Move] = (),
        white: Iterable[Move] = (),
        first: Color | None = None,
    ) -> None:
        if not MIN_SIZE <= size <= MAX_SIZE:
            raise InputError(f"the board size must be from {MIN_SIZE} to {MAX_SIZE}, not {size}")
        if not 0 <= handicap < size * size:
            raise InputError(f"a {size}x{size} board cannot take a handicap of {handicap}")
        if komi is not None and not math.isfinite(komi):
            raise InputError(f"komi must be a number, not {komi}")
        self.size = size
        self.rules = rules
        self.komi = rules.komi if komi is None else float(komi)
        self.handicap = handicap
        self.black, self.white = tuple(black), tuple(white)
        self.first = first or (Color.WHITE if handicap >= 2 and self.black else Color.BLACK)
        self.moves: list[tuple[Color, Move]] = []
        self.position = self._starting_position()

    @classmethod
    def from_diagram(
        cls, text: str, to_play: Color = Color.BLACK, rules: Rules = CHINESE, komi: float | None = None
    ) -> Self:
        size, stones = diagram.read(text)
        black, white = ([point for point in stones if stones[point] is color] for color in Color)
        return cls(size, rules, komi, black=black, white=white, first=to_play)

    def _starting_position(self) -> Position:
        position = Position()
        position.ko_rule = self.rules.ko
        position.suicide = self.rules.suicide
        position.territory = self.rules.territory
        position.removes_dead = self.rules.removes_dead
        position.komi = self.komi + self.compensation
        start(position, self.size)
        board = position.board
        board.to_play = self.first
        for color, points in ((Color.BLACK, self.black), (Color.WHITE, self.white)):
            for point in points:
                if not on_board(point, self.size):
                    raise InputError("a set-up stone is off the board")
                if board.color[point]:
                    raise InputError(f"two set-up stones stand on {to_gtp(point, self.size)}")
                set_up(position, point, int(color))
        for point in self.black + self.white:
            if liberties(board, point) == 0:
                raise InputError(f"the set-up stone on {to_gtp(point, self.size)} has no liberty")
        return position

    @property
    def compensation(self) -> int:
        """Return White's points for the handicap, on top of komi."""
        return self.rules.compensation.points(self.handicap)

    @property
    def avoids_repetition(self) -> bool:
        """Return whether a move that repeats a board is refused. The rules and networks ignore this."""
        return self.position.avoids_repetition

    @avoids_repetition.setter
    def avoids_repetition(self, avoids: bool) -> None:
        self.position.avoids_repetition = avoids

    @property
    def to_play(self) -> Color:
        return Color(self.position.board.to_play)

    @property
    def passes(self) -> int:
        """Return how many passes in a row have just been played. Play may go on after any number."""
        return self.position.passes

    @property
    def handicap_left(self) -> int:
        """Return how many free handicap stones Black has yet to place."""
        free = self.handicap >= 2 and not self.black and self.first is Color.BLACK
        return max(0, self.handicap - len(self.moves)) if free else 0

    def stones(self) -> dict[Move, Color]:
        return colors_by_point(self.position.board.color)

    def chains(self) -> list[frozenset[Move]]:
        names = self.position.board.chain
        return [frozenset(np.flatnonzero(names == name).tolist()) for name in np.unique(names[names > 0])]

    def liberties(self, stone: Move) -> int:
        return liberties(self.position.board, stone)

    def chain_size(self, stone: Move) -> int:
        return chain_size(self.position.board, stone)

    def prisoners(self, color: Color) -> int:
        """Return the number of stones that `color` has captured."""
        return int(self.position.board.lost[color.opponent])

    def pass_alive(self) -> dict[Move, Color]:
        """Return the stones and the territory that each side keeps even if it passes for ever."""
        owner = np.zeros(CELLS, np.uint8)
        mark_pass_alive(self.position.board, self.rules.suicide, owner)
        return colors_by_point(owner)

    def why_illegal(self, move: Move, color: Color | None = None) -> Illegal | None:
        if move == PASS:
            return Illegal.HANDICAP_PASS if self.handicap_left else None
        if not on_board(move, self.size):
            return Illegal.OFF_BOARD
        return _REASONS.get(legality(self.position, move, int(color or self.to_play)))

    def legal_points(self) -> list[Move]:
        position, color = self.position, int(self.to_play)
        return [point for point in all_points(self.size) if legality(position, point, color) not in _REASONS]

    def play(self, move: Move, color: Color | None = None, *, lenient: bool = False) -> None:
        """Play a move, by default for the player whose turn it is, or raise IllegalMoveError.

        `lenient` is for moves that someone else has refereed: it lets any ko or suicide stand.
        """
        color = color or self.to_play
        reason = self.why_illegal(move, color)
        if reason and (not lenient or reason in (Illegal.OFF_BOARD, Illegal.OCCUPIED)):
            where = "there" if reason is Illegal.OFF_BOARD else to_gtp(move, self.size)
            raise IllegalMoveError(f"{color.name.title()} cannot play {where}: {reason.value}", reason)
        placing = self.handicap_left > 0
        advance(self.position, move, int(color))
        self.moves.append((color, int(move)))
        if placing:
            self.position.alternating_moves = 0  # A network sees handicap stones as set-up, not as moves.
            if self.handicap_left:
                self.position.board.to_play = BLACK

    def set_to_play(self, color: Color) -> None:
        """Give the turn to either player, as GTP may."""
        if color is not self.to_play:
            self.position.board.to_play = color
            self.position.board.ko = NOWHERE
            self.position.alternating_moves = self.position.passes = 0

    def undo(self, count: int = 1) -> None:
        """Take back the last `count` moves. Raise InputError if `count` is negative or too large."""
        if not 0 <= count <= len(self.moves):
            raise InputError(f"cannot undo {count} of {len(self.moves)} moves")
        kept, avoids_repetition = self.moves[: len(self.moves) - count], self.avoids_repetition
        self.moves, self.position = [], self._starting_position()
        self.avoids_repetition = avoids_repetition
        for color, move in kept:
            self.play(move, color, lenient=True)

    def copy(self) -> Self:
        duplicate = copy.copy(self)
        duplicate.moves, duplicate.position = list(self.moves), self.position.clone()
        return duplicate

    def moves_since(self, earlier: "Game") -> list[tuple[Color, Move]] | None:
        """Return the moves from an earlier state of this game to this one, or None if it is not one."""
        same = all(
            getattr(self, name) == getattr(earlier, name)
            for name in ("size", "rules", "komi", "handicap", "black", "white", "first")
        )
        known = len(earlier.moves)
        return self.moves[known:] if same and self.moves[:known] == earlier.moves else None

    def __str__(self) -> str:
        return diagram.draw(self.size, self.stones(), self.position.board.last)
