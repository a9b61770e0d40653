"""Finding what the server sends that gobot's description of the protocol does not have. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from pydantic import ValidationError

from gobot.errors import InputError
from gobot.go.rule_names import rules_named
from gobot.servers.ogs.transcript.entries import Kind
from gobot.servers.ogs.wire import payloads, translate
from gobot.settings.policy import SPEEDS

MAX_FINDINGS = 500  # different ones; the rest are counted together
MAX_LENGTH = 200  # of one
OTHERS = "others, beyond the limit of this list"

_EVENTS: dict[str, type[payloads.Payload]] = {
    "net/pong": payloads.Pong,
    "active_game": payloads.ActiveGame,
    "game/N/gamedata": payloads.GameData,
    "game/N/move": payloads.MoveData,
    "game/N/clock": payloads.ClockData,
    "game/N/phase": payloads.PhaseData,
    "game/N/chat": payloads.Chat,
    "game/N/removed_stones": payloads.RemovedStones,
    "game/N/removed_stones_accepted": payloads.Outcome,
    "game/N/undo_requested": payloads.UndoRequest,
    "game/N/auto_resign": payloads.Absence,
    "game/N/clear_auto_resign": payloads.Absence,
    "game/N/stalling_score_estimate": payloads.StallingEstimate,
}
_BARE = {"game/N/phase": "phase", "game/N/undo_requested": "move_number"}  # The field may come alone.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# OGS's own clients know these events, notifications and fields, and gobot has no use for their data.
_UNUSED_EVENTS = _words("""
    HUP active-bots user/jwt user/update private-message game/N/latency game/N/undo_accepted
    game/N/undo_canceled game/N/player_update game/N/conditional_moves game/N/message game/N/chat/remove
    game/N/reset-chats
""")
_UNUSED_NOTIFICATIONS = _words("""
    delete friendRequest friendAccepted gameStarted gameDeclined gameResumedFromStoneRemoval gameOfferRejected
    gameEnteredStoneRemoval lateChatReceivedInGame tournamentStarted tournamentEnded tournamentInvitation
    aiReviewDone timecop yourMove autoVacation mail
""")
_NOTIFICATION = "id type player_id timestamp read read_timestamp aux_delivered "
_UNUSED_FIELDS: dict[type[payloads.Payload], frozenset[str]] = {
    payloads.User: _words("pro ratings ui_class country accepted accepted_stones accepted_strict_seki_mode"),
    payloads.TimeControl: _words("time_control pause_on_weekends"),
    payloads.PlayerTime: _words("period_time period_time_left"),
    payloads.Pause: _words("paused"),
    payloads.ClockData: _words("""
        game_id title black_player_id white_player_id now paused_since stone_removal_mode
        stone_removal_expiration
    """),
    payloads.Notification: _words(_NOTIFICATION + "name black white"),
    payloads.ChallengeData: _words(_NOTIFICATION + "aga_rated disable_analysis challenger_color private"),
    payloads.ActiveGame: _words("name width height paused private ranked handicap komi rengo bot_game"),
    payloads.Outcome: _words("player_id stones strict_seki_mode players phase score end_time"),
    payloads.GameData: _words("""
        game_id game_name private black_player_id white_player_id player_pool allow_ko score_territory
        score_prisoners score_passes score_territory_in_seki white_must_pass_last strict_seki_mode
        opponent_plays_first_after_resume start_time end_time score auto_score state_version paused
    """),
    payloads.MoveData: _words("game_id"),
    payloads.ChatLinePayload: _words("date player_id"),
    payloads.RemovedStones: _words("removed stones strict_seki_mode"),
    payloads.UndoRequest: _words("undo_move_count"),
    payloads.Absence: _words("game_id"),
    payloads.StallingEstimate: _words("move_number win_rate score"),
}
_OTHER_OUTCOMES = ("Stone Removal Timeout", "Disqualification", "Moderator Decision", "Server Decision")


class Unexpected:
    """A count of each kind of surprise in a transcript's entries."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def check(self, kind: Kind, data: Any) -> None:
        for finding in _in_entry(kind, data):
            finding = finding[:MAX_LENGTH]
            self.counts[finding if finding in self.counts or len(self.counts) < MAX_FINDINGS else OTHERS] += 1


def _in_entry(kind: Kind, data: Any) -> Iterator[str]:
    match kind, data:
        case "unreadable", _:
            yield "a frame that is not JSON"
        case "http", {"call": str(call), "status": int(status)} if status >= HTTPStatus.MULTIPLE_CHOICES:
            yield f"{_generic(call)}: HTTP status {status}"
        case "received", [str(event), *rest]:
            name = _generic(event)
            yield from (f"{name}: {finding}" for finding in _in_event(name, next(iter(rest), None)))
        case "received", [int(), _, error, *_] if error:
            yield f"an error reply: {error}"
        case "received", [int(), *_]:
            pass
        case "received", _:
            yield "a frame that is neither an event nor a reply"


def _generic(name: str) -> str:
    return re.sub(r"(?<=/)[0-9]+", "N", name)


def _in_event(name: str, data: Any) -> Iterator[str]:
    if name in _BARE and not isinstance(data, dict):
        data = {_BARE[name]: data}
    match name, data:
        case "ERROR" | "game/N/error", _:
            yield f"the server says {data}"
        case "notification", {"type": "challenge"}:
            yield from _in_payload(payloads.ChallengeData, data)
        case "notification", {"type": str(kind)} if kind != "gameEnded":
            if kind not in _UNUSED_NOTIFICATIONS and not kind.startswith(("group", "streak_")):
                yield f"unknown type {kind}"
        case "notification", _:
            yield from _in_payload(payloads.Notification, data)
        case "game/N/stalling_score_estimate", None:
            pass
        case _ if name in _EVENTS:
            yield from _in_payload(_EVENTS[name], data)
        case _ if name not in _UNUSED_EVENTS:
            yield "unknown event"


def _in_payload(kind: type[payloads.Payload], data: Any) -> Iterator[str]:
    ignored: list[str] = []
    try:
        payload = kind.model_validate(data, context=ignored)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(step for step in first["loc"] if isinstance(step, str))
        yield f"cannot read {where or 'the data'}: {first['msg']}"
    else:
        yield from (f"cannot read {name}, and played without it" for name in ignored)
        yield from _in_fields(payload, data, "")


def _in_fields(payload: payloads.Payload, data: dict[str, Any], prefix: str) -> Iterator[str]:
    known = type(payload).model_fields.keys() | _UNUSED_FIELDS.get(type(payload), ())
    yield from (f"unknown field {prefix}{name}" for name in data if name not in known)
    for name, value in payload:
        if isinstance(value, payloads.Payload) and isinstance(data.get(name), dict):
            yield from _in_fields(value, data[name], f"{prefix}{name}.")
        elif value and isinstance(value, str) and not _is_known_word(name, value):
            yield f"unknown {prefix}{name} {value}"


def _is_known_word(field: str, word: str) -> bool:
    if field == "rules":
        try:
            rules_named(word)
        except InputError:
            return False
    if field == "outcome":
        return translate.is_known_outcome(word) or word.startswith(_OTHER_OUTCOMES)
    return field != "speed" or word in SPEEDS
