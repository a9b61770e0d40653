"""Between OGS's terms and ours: points, rules, positions, results and challenges."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gobot import __version__
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import PASS, Color, Move, from_letters, point_at, to_letters
from gobot.go.rules import CHINESE, Compensation, Ko, Rules, rules_named
from gobot.servers.events import MAX_KOMI, Challenge, Ending, Objection, Person, Refusal, Result
from gobot.servers.ogs.payloads import ChallengeData, GameData, Notification, Outcome, Players, Point, User
from gobot.settings.model import ChallengeSettings

SPEEDS = ("blitz", "rapid", "live", "correspondence")

_MARGIN = re.compile(r"(\d{1,6}(?:\.\d+)?) points?")
_ENDINGS = {
    "resignation": Ending.RESIGNATION,
    "resign": Ending.RESIGNATION,
    "r": Ending.RESIGNATION,
    "timeout": Ending.TIME,
    "cancellation": Ending.CANCELLED,
}


def write_move(move: Move) -> str:
    return ".." if move == PASS else to_letters(move)


def read_move(x: int, y: int, size: int) -> Move:
    if (x, y) == (-1, -1):
        return PASS
    if not (0 <= x < size and 0 <= y < size):
        raise InputError(f"({x}, {y}) is not a point of a {size}x{size} board")
    return point_at(x, y)


def write_points(points: Iterable[Move]) -> str:
    """In reading order, which is how the server compares two sets."""
    return "".join(map(to_letters, sorted(points)))


def read_points(points: str | list[Point], size: int) -> list[Move]:
    if isinstance(points, str):
        return [from_letters(points[at : at + 2], size) for at in range(0, len(points), 2)]
    return [read_move(point.x, point.y, size) for point in points]


def read_person(user: User) -> Person:
    return Person(str(user.id), user.username)


def read_rules(data: GameData) -> Rules:
    """The named rule set, overridden by whichever flags the server gives."""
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
    """Raises InputError if the position cannot be put on our board."""
    if data.width != data.height:
        raise InputError(f"a {data.width}x{data.height} board is not square")
    size = data.width
    game = Game(
        size,
        read_rules(data),
        data.komi,
        handicap=data.handicap,
        black=read_points(data.initial_state.black, size),
        white=read_points(data.initial_state.white, size),
        first=Color[data.initial_player.upper()],
    )
    for x, y in data.moves:
        game.play(read_move(x, y, size), lenient=True)
    return game


def _result(outcome: str, winner: Color | None) -> Result:
    if counted := _MARGIN.fullmatch(outcome):
        margin = float(counted[1])
        return Result(Ending.SCORE, winner if margin else None, margin)
    return Result(_ENDINGS.get(outcome.lower(), Ending.OTHER), winner)


def read_result(data: Outcome, players: Players) -> Result:
    if data.winner in ("0", "tie") and data.outcome != "Cancellation":
        return Result(Ending.SCORE, None, 0)
    black, white = ("black", str(players.black.id)), ("white", str(players.white.id))
    winner = Color.BLACK if data.winner in black else Color.WHITE if data.winner in white else None
    return _result(data.outcome, winner)


def read_notified_result(ended: Notification) -> Result:
    winner = Color.WHITE if ended.black_lost else Color.BLACK
    return _result(ended.outcome, winner if ended.black_lost != ended.white_lost else None)


def read_challenge(data: ChallengeData) -> Challenge:
    return Challenge(
        id=str(data.challenge_id),
        game_id=str(data.game_id),
        challenger=read_person(data.user),
        width=data.width,
        height=data.height,
        speed=data.time_control.speed,
        rules=data.rules,
        handicap=data.handicap if data.handicap >= 0 else None,
        komi=data.komi,
        rengo=data.rengo,
    )


def write_refusal(challenge: Challenge, refusal: Refusal) -> dict[str, Any]:
    """The site shows its own translation of a code that it knows, and otherwise the message."""
    board, limit = {"width": challenge.width, "height": challenge.height}, refusal.limit
    known: dict[Objection, tuple[str, dict[str, Any]]] = {
        Objection.UNAVAILABLE: ("not_accepting_new_challenges", {}),
        Objection.NOT_SQUARE: ("board_size_not_square", board),
        Objection.BOARD_SIZE: ("board_size_not_allowed", board),
        Objection.SPEED: (f"{challenge.speed}_not_allowed", {}),
        Objection.HANDICAP: ("handicap_not_allowed", {"handicap": challenge.handicap}),
        Objection.KOMI: ("komi_out_of_range", {"allowed_komi_range": [-MAX_KOMI, MAX_KOMI]}),
        Objection.TOO_MANY_GAMES: (f"too_many_{challenge.speed}_games", {"count": limit, "allowed": limit}),
        Objection.TOO_MANY_WITH_PLAYER: (
            "too_many_games_for_player",
            {"games_being_played": limit, "max_games_per_player": limit},
        ),
    }
    if refusal.objection not in known:
        return {"message": refusal.message}
    code, details = known[refusal.objection]
    rejection = {"rejection_code": code, "message": refusal.message, "details": details}
    return {"message": refusal.message, "rejection_details": rejection}


def write_config(me: User, settings: ChallengeSettings) -> dict[str, Any]:
    """The `bot/config` by which the site decides whether to offer the bot for a game."""
    any_time = [0, 90 * 24 * 3600]
    clocks = {
        "concurrent_games": settings.max_games,
        "simple": {"per_move_time_range": any_time},
        "byoyomi": {"main_time_range": any_time, "period_time_range": any_time, "periods_range": [1, 300]},
        "fischer": dict.fromkeys(("initial_time_range", "max_time_range", "time_increment_range"), any_time),
    }
    return {
        "_config_version": 2,
        "bot_id": me.id,
        "username": me.username,
        "engine": f"gobot {__version__}",
        "hidden": False,
        "decline_new_challenges": False,
        "allowed_time_control_systems": ["fischer", "byoyomi", "simple"],  # no other can be advertised
        "allowed_board_sizes": settings.board_sizes,
        **{f"allowed_{speed}_settings": clocks if speed in settings.speeds else None for speed in SPEEDS},
        "allow_ranked": True,
        "allow_unranked": True,
        "allow_ranked_handicap": True,
        "allow_unranked_handicap": True,
        "allowed_rank_range": ["30k", "9p"],
        "allowed_komi_range": [-MAX_KOMI, MAX_KOMI],
        "min_move_time": 0,
        "max_games_per_player": settings.max_games_per_player,
    }
