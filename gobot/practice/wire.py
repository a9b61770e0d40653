"""A practice game as OGS would describe it."""

import math
from datetime import UTC, datetime
from typing import Any, TypeAlias

from gobot.errors import InputError
from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, Simple
from gobot.go.game import Game
from gobot.go.points import PASS, Color, Move, from_letters, xy
from gobot.go.result import Ending, Forfeit, Result
from gobot.go.rules import Compensation, Ko
from gobot.practice.offers import Offer
from gobot.practice.referee import BOT, Member, PracticeReferee
from gobot.servers.ogs.wire.clocks import mean_move_time
from gobot.servers.ogs.wire.translate import write_points

Data: TypeAlias = dict[str, Any]

_SUPERKO = {Ko.SIMPLE: "noresult", Ko.POSITIONAL: "csk", Ko.SITUATIONAL: "ssk"}
_OUTCOMES: dict[Ending | Forfeit, str] = {
    Ending.RESIGNATION: "Resignation",
    Ending.TIME: "Timeout",
    Ending.CANCELLED: "Cancellation",
    Ending.OTHER: "Moderator Decision",
    Forfeit.ILLEGAL_MOVE: "Disqualification",
    Forfeit.ENGINE_FAILURE: "Disqualification",
    Forfeit.ABANDONMENT: "Abandonment",
    Forfeit.DISCONNECTION: "Disconnection",
    Forfeit.STALLING: "Server Decision (99%)",
}


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def time_control(offer: Offer) -> Data:
    fields: Data
    match offer.clock:
        case Fischer(main, increment, cap):
            system, fields = "fischer", {"initial_time": main, "time_increment": increment, "max_time": cap}
        case ByoYomi(main, period, periods):
            system, fields = "byoyomi", {"main_time": main, "period_time": period, "periods": periods}
        case Canadian(main, period, count):
            system, fields = (
                "canadian",
                {"main_time": main, "period_time": period, "stones_per_period": count},
            )
        case Simple(per_move):
            system, fields = "simple", {"per_move": per_move}
        case Absolute(main):
            system, fields = "absolute", {"total_time": main}
        case _:
            system, fields = "none", {}
    speed = {"speed": offer.speed} if offer.speed else {}
    return {"system": system, "time_control": system, "pause_on_weekends": False, **speed, **fields}


def _player_time(clock: Clock) -> Data | float | None:
    match clock:
        case Fischer(main):
            return {"thinking_time": main, "skip_bonus": False}
        case ByoYomi(main, period, periods):
            return {"thinking_time": main, "periods": periods, "period_time": period}
        case Canadian(main, period, stones, used, played):
            return {"thinking_time": main, "moves_left": stones - played, "block_time": period - used}
        case Simple(per_move):
            return per_move
        case Absolute(main):
            return {"thinking_time": main}
    return None


def clock(referee: PracticeReferee) -> Data:
    data: Data = {
        "game_id": referee.id,
        "current_player": referee.players[referee.game.to_play].id,
        "last_move": milliseconds(referee.last_move),
    }
    if referee.start_mode:
        data["start_mode"] = True
    if math.isfinite(referee.expiration):
        data["expiration"] = milliseconds(referee.expiration)
    for color in Color:
        data[f"{color.name.lower()}_player_id"] = referee.players[color].id
        data[f"{color.name.lower()}_time"] = _player_time(referee.clocks[color])
    if isinstance(referee.offer.clock, Simple):  # the mover's number is a deadline, as on the real server
        data[f"{referee.game.to_play.name.lower()}_time"] = data["expiration"]
    return data


def pause(referee: PracticeReferee) -> Data:
    if referee.paused_since is None:
        return {"paused": False, "pause_control": {}}
    pauser = referee.players[referee.offer.bot_color.opponent]
    return {
        "paused": True,
        "paused_since": milliseconds(referee.paused_since),
        "pause_control": {"paused": {"pausing_player_id": pauser.id, "pauses_left": 4}},
    }


def _packed(move: Move) -> list[int]:
    return [*((-1, -1) if move == PASS else xy(move)), -1]  # the last is the time used: not recorded


def last_move(referee: PracticeReferee) -> Data:
    moves = referee.game.moves
    return {"game_id": referee.id, "move_number": len(moves), "move": _packed(moves[-1][1])}


def chat(referee: PracticeReferee, speaker: Member, said: Data, number: int) -> Data:
    line = {
        "chat_id": f"{referee.id}.{number}",
        "body": said.get("body"),
        "move_number": len(referee.game.moves),
    }
    return {
        "channel": said.get("type"),
        "line": line | {"player_id": speaker.id, "username": speaker.username},
    }


def check_chat(body: Any, game: Game) -> None:
    """Raise InputError unless the site could show the line: as text, in English, or as a line of play."""
    match body:
        case str() | {"type": "translated", "en": str()}:
            pass
        case {"type": "analysis", "from": int(start), "moves": str(moves)}:
            variation = game.copy()
            if start != len(game.moves):
                variation.undo(len(game.moves) - start)
            for at in range(0, len(moves), 2):
                letters = moves[at : at + 2]
                variation.play(PASS if letters == ".." else from_letters(letters, game.size), lenient=True)
        case _:
            raise InputError("the chat line cannot be shown")


def _user(member: Member, ranking: str) -> Data:
    """Return a player's payload. `ranking` names its rank field, which differs between challenge and game."""
    professional = member.ranking > 1000
    return {
        "id": member.id,
        "username": member.username,
        ranking: member.ranking,
        "professional": professional,
    }


def _players(referee: PracticeReferee) -> Data:
    return {color.name.lower(): _user(member, "rank") for color, member in referee.players.items()}


def _time_per_move(offer: Offer) -> int:
    """Return the mean seconds for a move, or 0 without a clock."""
    seconds = mean_move_time(offer.clock, offer.size**2)
    return round(seconds) if math.isfinite(seconds) else 0


def active_game(referee: PracticeReferee) -> Data:
    game, expiration = referee.game, referee.expiration
    return {
        "id": referee.id,
        "phase": referee.phase,
        "player_to_move": referee.players[game.to_play].id,
        "move_number": len(game.moves),
        "time_per_move": _time_per_move(referee.offer),
        "clock_expiration": milliseconds(expiration) if math.isfinite(expiration) else None,
        "width": game.size,
        "height": game.size,
        **_players(referee),
    }


def _outcome(result: Result) -> str:
    if result.ending is Ending.SCORE:
        return f"{result.margin or 0:g} points"
    return _OUTCOMES[result.forfeit or result.ending]


def gamedata(referee: PracticeReferee) -> Data:
    game, rules = referee.game, referee.game.rules
    data = {
        "game_id": referee.id,
        "phase": referee.phase,
        "width": game.size,
        "height": game.size,
        "ranked": referee.offer.ranked,
        "players": _players(referee),
        "rules": referee.offer.rules,
        "komi": game.komi,
        "handicap": game.handicap,
        "initial_state": {"black": write_points(game.black), "white": write_points(game.white)},
        "initial_player": game.first.name.lower(),
        "free_handicap_placement": rules.free_handicap or (game.handicap > 0 and not game.black),
        "moves": [_packed(move) for _, move in game.moves],
        "allow_self_capture": rules.suicide,
        "allow_ko": False,
        "allow_superko": rules.ko is Ko.SIMPLE,
        "superko_algorithm": _SUPERKO[rules.ko],
        "score_stones": not rules.territory,
        "score_prisoners": rules.territory,
        "score_handicap": rules.compensation is not Compensation.NONE,
        "aga_handicap_scoring": rules.compensation is Compensation.ALL_BUT_ONE,
        "time_control": time_control(referee.offer),
        "clock": clock(referee),
        "removed": write_points(referee.marked),
        **pause(referee),
    }
    if result := referee.result:
        data |= {
            "winner": referee.players[result.winner].id if result.winner else 0,
            "outcome": _outcome(result),
        }
    return data


def challenge(number: int, offer: Offer, challenger: Member) -> Data:
    """Return the notification of a challenge. The challenge and its game share a number."""
    return {
        "id": f"challenge:{number}",
        "type": "challenge",
        "player_id": BOT.id,
        "challenge_id": number,
        "game_id": number,
        "user": _user(challenger, "ranking"),
        "rules": offer.rules,
        "ranked": offer.ranked,
        "handicap": -1 if offer.automatic_handicap else offer.handicap,
        "komi": offer.komi,
        "width": offer.size,
        "height": offer.size,
        "challenger_color": offer.bot_color.opponent.name.lower(),
        "time_control": time_control(offer),
    }


def game_ended(referee: PracticeReferee, result: Result) -> Data:
    """Return the `gameEnded` notification."""
    return {
        "id": f"gameEnded:{referee.id}",
        "type": "gameEnded",
        "game_id": referee.id,
        "outcome": _outcome(result),
        "black_lost": result.winner is Color.WHITE,
        "white_lost": result.winner is Color.BLACK,
        "annulled": referee.annulled,
    }


def record(referee: PracticeReferee) -> Data:
    """Return the game as the REST interface describes it."""
    ended = (
        datetime.fromtimestamp(referee.last_move, UTC).isoformat() if referee.phase == "finished" else None
    )
    return {"id": referee.id, "ended": ended, "annulled": referee.annulled, "gamedata": gamedata(referee)}


def read_time_left(clock: Any, offer: Offer) -> float | None:
    """Return the total seconds left that a move's `clock` claims, or None if it cannot be read."""
    try:
        left = clock["main_time"] + clock.get("period_time_left", 0) + clock.get("block_time_left", 0)
        spare = (clock["periods_left"] - 1) * offer.clock.period if isinstance(offer.clock, ByoYomi) else 0
        return float(left / 1000 + spare)
    except (KeyError, TypeError, OverflowError):
        return None
