"""A review in words: as lines of chat, and as an SGF file's comments and variations. No I/O."""

from sgfmill import sgf, sgf_grammar

from gobot.errors import InputError
from gobot.go.points import PASS, Color, from_gtp, to_letters
from gobot.go.sgf_syntax import main_lines
from gobot.review.result import MoveReview, Review

BAD_MOVE, VERY_BAD_MOVE = 3.0, 8.0  # points lost, for SGF's BM[1] and BM[2]
CHAT_LINE_MOVES = 4  # of the better move's line

_SET_BY_THE_WRITER = ("FF", "GM", "SZ", "CA")


def lead_in_words(score: float) -> str:
    """Return Black's lead as SGF writes a result, such as `W+3.5`."""
    return f"{'B' if score >= 0 else 'W'}+{abs(score):.1f}"


def chat_lines(review: Review, color: Color) -> list[str]:
    """Return what the bot tells the player of `color` about their costliest moves."""
    mistakes = sorted(review.costliest(color.name.lower()), key=lambda move: move.number)
    if not mistakes:
        return ["I have reviewed our game, and found no move of yours that lost as much as a point."]
    moves = "move" if len(mistakes) == 1 else "moves"
    return [f"I have reviewed our game. Your costliest {moves}, by my estimate:", *map(_chat_line, mistakes)]


def _chat_line(move: MoveReview) -> str:
    points, sequel = round(move.points_lost), " ".join(move.line[1:CHAT_LINE_MOVES])
    return (
        f"Move {move.number}, {move.move}, lost about {points} point{'s' * (points != 1)}. "
        f"Better was {move.best}{f', followed by {sequel}' if sequel else ''}."
    )


def annotated_sgf(source: bytes, review: Review) -> bytes:
    """Return the main line of the first game in `source`, with a comment on each move of its review.

    Each mistake gets the better line as a variation. Raise InputError if `source` is not SGF.
    """
    if isinstance(nodes := next(main_lines(source)), InputError):
        raise nodes
    game = sgf.Sgf_game(review.size)
    node, moves = game.get_root(), iter(review.moves)
    for index, properties in enumerate(nodes):
        played = [next(moves) for color in Color if color.letter in properties]
        # A move in the root has no parent for its variation, so it goes in a node of its own.
        if index or played:
            node = node.new_child()
        for name, values in properties.items():
            if name not in _SET_BY_THE_WRITER:
                is_of_root = not index and name not in ("B", "W")
                (game.get_root() if is_of_root else node).set_raw_list(name, values)
        for move in played:
            _annotate(node, move, review.size)
    turning_points = ", ".join(str(move.number) for move in review.turning_points()) or "none"
    _add_comment(
        game.get_root(), f"Reviewed by gobot, network {review.network}. Turning points: {turning_points}."
    )
    return bytes(game.serialise(wrap=None))


def _annotate(node: sgf.Tree_node, move: MoveReview, size: int) -> None:
    comment = f"{lead_in_words(move.score)}, and Black wins {move.win_rate:.0%}."
    node.set_raw("SBKV", f"{100 * move.win_rate:.1f}".encode())  # Sabaki draws its graph from these.
    if move.is_mistake:
        comment = f"{move.move} loses {move.points_lost:.1f} points. Better is {move.best}.\n{comment}"
        _add_variation(node.parent, move, size)
    if move.points_lost >= BAD_MOVE:
        node.set_raw("BM", b"2" if move.points_lost >= VERY_BAD_MOVE else b"1")
    _add_comment(node, comment)


def _add_variation(node: sgf.Tree_node, move: MoveReview, size: int) -> None:
    color = Color[move.color.upper()]
    for index, vertex in enumerate(move.line):
        point, node = from_gtp(vertex, size), node.new_child()
        node.set_raw(color.letter, b"" if point == PASS else to_letters(point).encode())
        if not index:
            _add_comment(node, f"{move.points_lost:.1f} points better than {move.move}.")
        color = color.opponent


def _add_comment(node: sgf.Tree_node, text: str) -> None:
    """Add text after any comment that the node has."""
    earlier = node.get_raw("C") + b"\n\n" if node.has_property("C") else b""
    node.set_raw("C", earlier + sgf_grammar.escape_text(text.encode()))
