"""Between OGS's terms and ours: points, rules, positions and results."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import PASS, Color, Move, from_letters, point_at, to_letters
from gobot.go.result import Ending, Forfeit, Result
from gobot.go.rule_names import rules_named
from gobot.go.rules import CHINESE, Compensation, Ko, Rules
from gobot.servers.events import MAX_NAME_LENGTH, Person
from gobot.servers.ogs.wire.payloads import GameData, Notification, Outcome, Players, Point, User
from gobot.settings.values import FIRST_PRO, TOP_RANK

_FIRST_PRO_RANKING = 37
_PRO_OFFSET = 1000  # added to a professional's ranking, though not everywhere
_MARGIN = re.compile(r"(\d{1,6}(?:\.\d+)?) points?")
_ENDINGS = {
    "resignation": Ending.RESIGNATION,
    "resign": Ending.RESIGNATION,
    "r": Ending.RESIGNATION,
    "timeout": Ending.TIME,
    "cancellation": Ending.CANCELLED,
    **dict.fromkeys(("tie", "draw", "jigo"), Ending.SCORE),
}
_FORFEITS = {"abandonment": Forfeit.ABANDONMENT, "disconnection": Forfeit.DISCONNECTION}


def write_move(move: Move) -> str:
    return ".." if move == PASS else to_letters(move)


def read_move(x: int, y: int, size: int) -> Move:
    if (x, y) == (-1, -1):
        return PASS
    if not (0 <= x < size and 0 <= y < size):
        raise InputError(f"({x}, {y}) is not a point of a {size}x{size} board")
    return point_at(x, y)


def write_points(points: Iterable[Move]) -> str:
    """Return the points as letter pairs in reading order, which is how the server compares two sets."""
    return "".join(map(to_letters, sorted(points)))


def read_points(points: str | list[Point], size: int) -> list[Move]:
    if isinstance(points, str):
        return [from_letters(points[at : at + 2], size) for at in range(0, len(points), 2)]
    return [read_move(point.x, point.y, size) for point in points]


def _ranking(user: User) -> tuple[float | None, bool]:
    """Return the site's ranking without the professional offset, and whether the user is a professional."""
    ranking = user.rank if user.ranking is None else user.ranking
    if ranking is not None and ranking > 900:  # the site's own test
        return ranking - _PRO_OFFSET, True
    return ranking, user.professional


def read_rank(user: User) -> int | None:
    ranking, professional = _ranking(user)
    if ranking is None:
        return None
    if professional:
        return min(max(math.floor(ranking) - _FIRST_PRO_RANKING + FIRST_PRO, FIRST_PRO), TOP_RANK)
    return min(max(math.floor(ranking), 0), FIRST_PRO - 1)


def read_rating(user: User) -> float | None:
    """Return the user's rating, or None if it is unknown.

    A game gives only the rank. The site derives an amateur's rank from the rating, so that is inverted here,
    but not a professional's.
    """
    if user.rating is not None:
        return round(user.rating)
    ranking, professional = _ranking(user)
    if ranking is None or professional or abs(ranking) > 100:
        return None
    return round(525 * math.exp(ranking / 23.15))


def read_person(user: User) -> Person:
    return Person(str(user.id), user.username[:MAX_NAME_LENGTH], read_rank(user), read_rating(user))


def read_rules(data: GameData) -> Rules:
    """Return the named rule set, overridden by whichever flags the server gives."""
    rules = CHINESE
    with suppress(InputError):
        rules = rules_named(data.rules)
    if data.allow_superko:
        rules = replace(rules, ko=Ko.SIMPLE)
    elif data.superko_algorithm == "ssk":
        rules = replace(rules, ko=Ko.SITUATIONAL)
    elif data.superko_algorithm not in (None, "noresult"):
        rules = replace(rules, ko=Ko.POSITIONAL)
    if data.allow_self_capture is not None:
        rules = replace(rules, suicide=data.allow_self_capture)
    if data.score_stones is not None:
        rules = replace(rules, territory=not data.score_stones)
    if data.free_handicap_placement is not None:
        rules = replace(rules, free_handicap=data.free_handicap_placement)
    if data.score_handicap is not None:
        counted = Compensation.ALL_BUT_ONE if data.aga_handicap_scoring else Compensation.EVERY_STONE
        rules = replace(rules, compensation=counted if data.score_handicap else Compensation.NONE)
    return rules


def read_game(data: GameData) -> Game:
    """Return the game in the gamedata. Raise InputError if it cannot be put on our board."""
    if data.width != data.height:
        raise InputError(f"a {data.width}x{data.height} board is not square")
    if data.rengo:
        raise InputError("the game is a rengo")
    size, rules = data.width, read_rules(data)
    usual_komi = rules.komi % 1 if data.handicap else rules.komi
    game = Game(
        size,
        rules,
        usual_komi if data.komi is None else data.komi,
        handicap=data.handicap,
        black=read_points(data.initial_state.black, size),
        white=read_points(data.initial_state.white, size),
        first=Color[data.initial_player.upper()],
    )
    for x, y in data.moves:
        add_move(game, read_move(x, y, size))
    return game


def add_move(game: Game, move: Move) -> None:
    """Play a move, legal or not. Free handicap stones go by OGS's rule, which holds on a set-up board too."""
    game.play(move, lenient=True)
    if game.rules.free_handicap and len(game.moves) < game.handicap and game.first is Color.BLACK:
        game.set_to_play(Color.BLACK)


def is_known_outcome(outcome: str) -> bool:
    """Return whether the site's words for a game's end tell us how it ended."""
    return bool(_MARGIN.fullmatch(outcome)) or outcome.lower() in _ENDINGS | _FORFEITS


def _result(outcome: str, winner: Color | None) -> Result:
    if counted := _MARGIN.fullmatch(outcome):
        margin = float(counted[1])
        return Result(Ending.SCORE, winner if margin else None, margin)
    return Result(_ENDINGS.get(outcome.lower(), Ending.OTHER), winner, forfeit=_FORFEITS.get(outcome.lower()))


def read_result(data: Outcome, players: Players) -> Result:
    if data.winner in ("0", "tie") and data.outcome != "Cancellation":
        return Result(Ending.SCORE, None, 0)
    black, white = ("black", str(players.black.id)), ("white", str(players.white.id))
    winner = Color.BLACK if data.winner in black else Color.WHITE if data.winner in white else None
    return _result(data.outcome, winner)


def read_notified_result(ended: Notification) -> Result:
    winner = Color.WHITE if ended.black_lost else Color.BLACK
    return _result(ended.outcome, winner if ended.black_lost != ended.white_lost else None)
