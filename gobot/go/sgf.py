"""Game records in SGF: bytes in, bytes out. Only the main line is read."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from sgfmill import sgf, sgf_grammar

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import MAX_SIZE, MIN_SIZE, PASS, Color, Move, from_letters, point_at, to_letters, xy
from gobot.go.rule_names import rules_named
from gobot.go.rules import JAPANESE, Rules

MAX_BYTES = 64 << 20

_RESULT = re.compile(r"\s*([BW])(?:lack|hite)?\s*(?:\+|wins?(?: by)?)\s*(\d+(?:[.,]\d+)?)?", re.IGNORECASE)

_UNIT = re.compile(r"(?<=\d)\s*(points?|pts?|moku|目)$", re.IGNORECASE)
_DOUBLE_BYTE = re.compile(rb"[\x81-\xfe][\x40-\xfe]")
_HUNDREDTHS = (275, 325, 375, 450, 550, 650, 750)  # how some servers write the usual komis

_Node = Mapping[str, list[bytes]]


@dataclass(frozen=True)
class GameRecord:
    """What a file says. Its moves are not tried on a board until `replay`."""

    size: int
    rules: Rules  # Japanese unless it names others that we know
    komi: float
    handicap: int
    black: tuple[Move, ...]
    white: tuple[Move, ...]
    first: Color | None
    moves: tuple[tuple[Color, Move], ...]
    winner: Color | None
    margin: float | None  # positive for Black, where the game was counted

    def replay(self, moves: int | None = None) -> Game:
        """The game after its first `moves` moves, or at its end."""
        game = Game(
            self.size,
            self.rules,
            self.komi,
            handicap=self.handicap,
            black=self.black,
            white=self.white,
            first=self.first,
        )
        for number, (color, move) in enumerate(self.moves[:moves], 1):
            try:
                game.play(move, color, lenient=True)
            except InputError as error:
                raise InputError(f"move {number}: {error}") from None
        if moves is not None and moves < len(self.moves):
            game.set_to_play(self.moves[moves][0])
        return game


def _main_lines(data: bytes) -> list[list[_Node]]:
    """In Shift JIS, GBK and Big5 a character can end in a bracket or a backslash, and CA is seldom true.

    So a file that is not UTF-8 is read both ways. A wrong reading fails, or swallows properties.
    """

    def read(text: bytes) -> list[list[_Node]]:
        return [list(sgf_grammar.main_sequence_iter(tree)) for tree in sgf_grammar.parse_sgf_collection(text)]

    readings = []
    if data.decode(errors="ignore").encode() != data:
        for text in (data, _DOUBLE_BYTE.sub(b"?", data)):
            with suppress(ValueError):
                readings.append(read(text))
    return max(
        readings or [read(data)], key=lambda games: sum(len(node) for nodes in games for node in nodes)
    )


def read_games(data: bytes) -> Iterator[GameRecord | InputError]:
    """Every game of a file, or in its place what is wrong with it."""
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            data = data.decode("utf-16").encode()
        games = _main_lines(data)
    except ValueError as error:
        yield InputError(f"not an SGF record: {error}")
        return
    for nodes in games:
        try:
            yield _interpret(nodes)
        except InputError as error:
            yield error


def read_game(data: bytes) -> GameRecord:
    """The first game of a file."""
    record = next(read_games(data))
    if isinstance(record, InputError):
        raise record
    return record


def _text(node: _Node, name: str) -> str:
    text = node[name][0].decode("utf-8", "replace").strip() if name in node else ""
    return re.sub(r"(?<=\d) ?(½|目半)", ".5", text)


def _number(node: _Node, name: str, default: float) -> float:
    text = _text(node, name)
    with suppress(ValueError):
        if math.isfinite(number := float(_UNIT.sub("", text).replace(",", ".") or default)):
            return number
    raise InputError(f"{name}[{text[:20]}] is not a number")


def _points(node: _Node, name: str, size: int) -> Iterator[Move]:
    for value in node.get(name, ()):
        if text := value.decode("ascii", "replace").strip():
            corner, _, opposite = text.partition(":")
            (left, top), (right, bottom) = (
                xy(from_letters(end, size)) for end in (corner, opposite or corner)
            )
            yield from (point_at(x, y) for y in range(top, bottom + 1) for x in range(left, right + 1))


def _size(root: _Node) -> int:
    text = _text(root, "SZ") or "19"
    for size in range(MIN_SIZE, MAX_SIZE + 1):
        if text in (f"{size}", f"{size}:{size}"):
            return size
    raise InputError(f"SZ[{text[:20]}]: boards must be square, from {MIN_SIZE} to {MAX_SIZE}")


def _interpret(nodes: list[_Node]) -> GameRecord:
    root = nodes[0]
    if _number(root, "GM", 1) != 1:
        raise InputError(f"GM[{_text(root, 'GM')}] is not a game of Go")
    size = _size(root)
    setup: dict[Move, str] = {}
    moves: list[tuple[Color, Move]] = []
    for node in nodes:
        for name in ("AE", "AB", "AW"):
            if name in node:
                if moves:
                    raise InputError(f"stones are added or removed ({name}) after move {len(moves)}")
                setup |= dict.fromkeys(_points(node, name, size), name)
        for name, color in (("B", Color.BLACK), ("W", Color.WHITE)):
            if name in node:
                text = _text(node, name)
                moves.append((color, PASS if text in ("", "tt") else from_letters(text, size)))

    rules = JAPANESE
    with suppress(InputError):
        rules = rules_named(_text(root, "RU"))
    by_letter = {color.letter: color for color in Color}
    result = _RESULT.match(_text(root, "RE"))
    winner = by_letter[result[1].upper()] if result else None
    black = tuple(point for point in setup if setup[point] == "AB")
    handicap = int(_number(root, "HA", 0))
    if handicap >= 2 and not black and any(color is Color.WHITE for color, _ in moves[:handicap]):
        handicap = 0  # a handicap that was agreed but never put on the board
    komi = _number(root, "KM", 0)
    komi /= 100 if komi in _HUNDREDTHS else 1
    unit = 2 if komi % 0.5 == 0.25 else 1  # Chinese records count in stones, which are worth two points
    margin = unit * float(result[2].replace(",", ".")) if result and result[2] else None
    return GameRecord(
        size=size,
        rules=rules,
        komi=unit * komi,
        handicap=handicap,
        black=black,
        white=tuple(point for point in setup if setup[point] == "AW"),
        first=moves[0][0] if moves else by_letter.get(_text(root, "PL").upper()),
        moves=tuple(moves),
        winner=winner,
        margin=winner.sign * margin if winner and margin is not None else None,
    )


def write_game(game: Game, properties: Mapping[str, str] | None = None) -> bytes:
    """A UTF-8 record. `properties` are further root properties, such as PB and RE; their text is escaped."""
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
        root.set_raw(name, sgf_grammar.escape_text(text.encode("utf-8", "replace")))
    for color, move in game.moves:
        record.extend_main_sequence().set_raw(
            color.letter, b"" if move == PASS else to_letters(move).encode()
        )
    return bytes(record.serialise())
