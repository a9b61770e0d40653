"""Game records in SGF: bytes in, bytes out. Only the main line is read."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from sgfmill import sgf, sgf_grammar

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import MAX_SIZE, MIN_SIZE, PASS, Color, Move, from_letters, point_at, to_letters, xy
from gobot.go.rule_names import rules_named
from gobot.go.rules import JAPANESE, Rules
from gobot.go.sgf_syntax import MAX_BYTES as MAX_BYTES
from gobot.go.sgf_syntax import Node, main_lines
from gobot.text import printable

MAX_SETUP_POINTS = 5000  # in a game; one value such as AB[aa:ss] names a boardful

_RESULT = re.compile(r"\s*([BW])(?:lack|hite)?\s*(?:\+|wins?(?: by)?)\s*(\d+(?:[.,]\d+)?)?", re.IGNORECASE)

_UNIT = re.compile(r"(?<=\d)\s*(points?|pts?|moku|目)$", re.IGNORECASE)
_HUNDREDTHS = (275, 325, 375, 450, 550, 650, 750)  # how some servers write the usual komis
_COLORS = {color.letter: color for color in Color}
_SETUP = {"AE": None, "AB": Color.BLACK, "AW": Color.WHITE}


@dataclass(frozen=True)
class SgfSetup:
    """Points that a record fills or empties in mid-game, and a turn that it gives."""

    after: int  # moves
    points: tuple[tuple[Move, Color | None], ...]
    to_play: Color | None

    def applied_to(self, game: Game) -> Game:
        """Return a game that starts from the new position, and counts it as the old one would have.

        It has no moves, so the handicap's compensation, and the prisoners where they count, go into komi.
        """
        stones = game.stones() | dict(self.points)
        black, white = ([point for point in stones if stones[point] is color] for color in Color)
        prisoners = game.prisoners(Color.WHITE) - game.prisoners(Color.BLACK) if game.rules.territory else 0
        komi = game.komi + game.compensation + prisoners
        return Game(game.size, game.rules, komi, black=black, white=white, first=game.to_play)


@dataclass(frozen=True)
class SgfRecord:
    """What a file says. Its moves are not tried on a board until `replay`."""

    size: int
    rules: Rules  # Japanese if it names none
    komi: float
    handicap: int
    black: tuple[Move, ...]
    white: tuple[Move, ...]
    first: Color | None
    moves: tuple[tuple[Color, Move], ...]
    winner: Color | None
    margin: float | None  # positive for Black, where the game was counted
    setups: tuple[SgfSetup, ...] = ()
    territory: frozenset[Move] = frozenset()  # both sides', where the last node marks it; its stones are dead

    def replay(self, moves: int | None = None) -> Game:
        """Return the game after its first `moves` moves, or at its end.

        Raise InputError if a set-up is impossible or a move is on an occupied point.
        """
        game = Game(
            self.size,
            self.rules,
            self.komi,
            handicap=self.handicap,
            black=self.black,
            white=self.white,
            first=self.first,
        )
        setups = {setup.after: setup for setup in self.setups}
        for number, (color, move) in enumerate(self.moves[:moves], 1):
            try:
                game.play(move, color, lenient=True)
                if setup := setups.get(number):
                    game = setup.applied_to(game) if setup.points else game
                    game.set_to_play(setup.to_play or game.to_play)
            except InputError as error:
                raise InputError(f"move {number}: {error}") from None
        if moves is not None and moves < len(self.moves):
            game.set_to_play(self.moves[moves][0])
        return game


def read_games(
    data: bytes, find_rules: Callable[[str], Rules] = rules_named
) -> Iterator[SgfRecord | InputError]:
    """Yield every game of a file, or in its place what is wrong with it. `find_rules` is given RU's text."""
    for nodes in main_lines(data):
        try:
            yield nodes if isinstance(nodes, InputError) else _interpret(nodes, find_rules)
        except InputError as error:
            yield error


def read_game(data: bytes) -> SgfRecord:
    """Return the first game of a file, or raise InputError."""
    record = next(read_games(data))
    if isinstance(record, InputError):
        raise record
    return record


def _text(node: Node, name: str) -> str:
    """Return the first 500 bytes of a property's text, which is all that is ever needed, on one line."""
    if name not in node:
        return ""
    text = node[name][0].strip()[:500]
    if b"\\" in text:
        text = sgf_grammar.simpletext_value(text)
    return re.sub(r"(?<=\d) ?(½|目半)", ".5", printable(text.decode(errors="replace"), " ").strip())


def _number(node: Node, name: str, default: float) -> float:
    text = _text(node, name)
    with suppress(ValueError):
        if math.isfinite(number := float(_UNIT.sub("", text).replace(",", ".") or default)):
            return number
    raise InputError(f"{name}[{text[:20]}] is not a number")


def _points(node: Node, name: str, size: int) -> Iterator[Move]:
    for value in node.get(name, ()):
        if text := value.strip()[:20].decode(errors="replace"):
            corner, _, opposite = text.partition(":")
            (left, top), (right, bottom) = (
                xy(from_letters(end, size)) for end in (corner, opposite or corner)
            )
            yield from (point_at(x, y) for y in range(top, bottom + 1) for x in range(left, right + 1))


def _territory(node: Node, size: int) -> frozenset[Move]:
    """Return the points marked as territory, or none if a mark is faulty.

    The marks are only a note on the result, so a faulty one does not spoil the game.
    """
    with suppress(InputError):
        return frozenset(p for name in ("TB", "TW") for p in islice(_points(node, name, size), size * size))
    return frozenset()


def _size(root: Node) -> int:
    text = _text(root, "SZ") or "19"
    for size in range(MIN_SIZE, MAX_SIZE + 1):
        if text in (f"{size}", f"{size}:{size}"):
            return size
    raise InputError(f"SZ[{text[:20]}]: boards must be square, from {MIN_SIZE} to {MAX_SIZE}")


def _moves_and_setups(nodes: list[Node], size: int) -> tuple[list[tuple[Color, Move]], list[SgfSetup]]:
    """Return the moves and the set-ups. The first set-up is always there, and precedes move 1."""
    moves: list[tuple[Color, Move]] = []
    points: dict[int, dict[Move, Color | None]] = {0: {}}
    turns: dict[int, Color | None] = {}
    named = 0
    for node in nodes:
        for name, content in _SETUP.items():
            if name in node:
                for point in _points(node, name, size):
                    if (named := named + 1) > MAX_SETUP_POINTS:
                        raise InputError(f"more than {MAX_SETUP_POINTS:,} points are set up")
                    points.setdefault(len(moves), {})[point] = content
        for name, color in _COLORS.items():
            if name in node:
                text = _text(node, name)
                moves.append((color, PASS if text in ("", "tt") else from_letters(text[:20], size)))
        if "PL" in node:
            turns[len(moves)] = _COLORS.get(_text(node, "PL")[:1].upper())
    places = sorted(points.keys() | turns.keys())
    return moves, [SgfSetup(at, tuple(points.get(at, {}).items()), turns.get(at)) for at in places]


def _interpret(nodes: list[Node], find_rules: Callable[[str], Rules]) -> SgfRecord:
    # Game information may stand in any node, and some programs put the root's own in the second.
    root = {name: values for node in reversed(nodes) for name, values in node.items()}
    if _number(root, "GM", 1) != 1:
        raise InputError(f"GM[{_text(root, 'GM')[:20]}] is not a game of Go")
    size = _size(root)
    moves, (start, *later) = _moves_and_setups(nodes, size)
    black, white = (tuple(point for point, content in start.points if content is color) for color in Color)
    rules = find_rules(name) if (name := _text(root, "RU")) else JAPANESE
    result = _RESULT.match(_text(root, "RE"))
    winner = _COLORS[result[1].upper()] if result else None
    handicap = int(_number(root, "HA", 0))
    if handicap >= 2 and not black and any(color is Color.WHITE for color, _ in moves[:handicap]):
        handicap = 0  # a handicap that was agreed but never put on the board
    komi = _number(root, "KM", 0)
    komi /= 100 if komi in _HUNDREDTHS else 1
    unit = 2 if komi % 0.5 == 0.25 else 1  # Chinese records count in stones, which are worth two points
    margin = unit * float(result[2].replace(",", ".")) if result and result[2] else None
    return SgfRecord(
        size=size,
        rules=rules,
        komi=unit * komi,
        handicap=handicap,
        black=black,
        white=white,
        first=moves[0][0] if moves else start.to_play,
        moves=tuple(moves),
        winner=winner,
        margin=winner.sign * margin if winner and margin is not None else None,
        setups=tuple(later),
        territory=_territory(nodes[-1], size),
    )


def write_game(game: Game, properties: Mapping[str, str] | None = None) -> bytes:
    """Return a UTF-8 record, with further root `properties` such as PB and RE.

    Their text is escaped, and a control character becomes a space. Only comments keep their line ends.
    """
    record = sgf.Sgf_game(game.size)
    root = record.get_root()
    names = {"aga": "AGA", "new-zealand": "NZ", "ing": "GOE"}
    root.set("RU", names.get(game.rules.name, game.rules.name.title()))
    root.set("KM", game.komi)
    if game.handicap:
        root.set("HA", game.handicap)
    for name, points in (("AB", game.black), ("AW", game.white)):
        if points:
            root.set_raw_list(name, [to_letters(point).encode() for point in points])
    if game.black or game.white or game.first is Color.WHITE:
        root.set("PL", game.first.letter.lower())
    for name, text in (properties or {}).items():
        lines = text.split("\n") if name in ("C", "GC") else [text]
        plain = "\n".join(printable(line, " ") for line in lines)
        root.set_raw(name, sgf_grammar.escape_text(plain.encode()))
    for color, move in game.moves:
        record.extend_main_sequence().set_raw(
            color.letter, b"" if move == PASS else to_letters(move).encode()
        )
    return bytes(record.serialise())
