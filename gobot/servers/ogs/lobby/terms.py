"""The terms of a game in OGS's words: a challenge, our refusal of it, and what we advertise. No I/O."""

import math
from typing import Any

from gobot import __version__
from gobot.go.clock import ByoYomi, Fischer, NoClock, Simple
from gobot.servers.events import Challenge, DeclineReason, Refusal
from gobot.servers.ogs.wire.clocks import read_speed, starting_clock
from gobot.servers.ogs.wire.payloads import ChallengeData, User
from gobot.servers.ogs.wire.translate import read_person, read_rank
from gobot.settings.policy import MAX_CLOCK_TIME, SPEEDS, ChallengeSettings, ClockRanges
from gobot.settings.values import TOP_RANK, write_rank

ANY_TIME = (0, MAX_CLOCK_TIME)
ADVERTISED_CLOCKS = ("fischer", "byoyomi", "simple")  # the site knows no others for bots


def read_challenge(data: ChallengeData, lag: float = 0.0) -> Challenge:
    return Challenge(
        id=str(data.challenge_id),
        game_id=str(data.game_id),
        challenger=read_person(data.user),
        width=data.width,
        height=data.height,
        speed=read_speed(data.time_control, data.width * data.height),
        rules=data.rules,
        handicap=data.handicap if data.handicap >= 0 else None,
        komi=data.komi,
        rengo=data.rengo,
        ranked=data.ranked,
        rank=read_rank(data.user),
        clock=starting_clock(data.time_control),
        lag=lag,
    )


def _rejection_code(challenge: Challenge, refusal: Refusal) -> tuple[str, dict[str, Any]] | None:
    """Return the site's code for a refusal, with its details, or None if it has no such code."""
    board, limit = {"width": challenge.width, "height": challenge.height}, refusal.limit

    def out_of_range(name: str, value: float) -> tuple[str, dict[str, Any]]:
        return f"{name}_out_of_range", {"range": refusal.allowed, name: value}

    match refusal.reason, challenge.clock:
        case DeclineReason.UNAVAILABLE, _:
            return "not_accepting_new_challenges", {}
        case DeclineReason.BLOCKED, _:
            return "blacklisted", {}
        case DeclineReason.RANK, _:
            return "player_rank_out_of_range", {
                "allowed_rank_range": [*map(write_rank, refusal.allowed or ())]
            }
        case DeclineReason.RANKED | DeclineReason.UNRANKED, _:
            return f"{refusal.reason.name.lower()}_not_allowed", {"ranked": challenge.ranked}
        case DeclineReason.NOT_SQUARE, _:
            return "board_size_not_square", board
        case DeclineReason.BOARD_SIZE, _:
            return "board_size_not_allowed", board
        case DeclineReason.SPEED, _ if challenge.speed in SPEEDS:
            return f"{challenge.speed}_not_allowed", {}
        case DeclineReason.CLOCK, clock:
            system = "none" if isinstance(clock, NoClock) else type(clock).__name__.lower()
            return "time_control_system_not_allowed", {"time_control_system": system}
        case DeclineReason.MAIN_TIME, ByoYomi(main):
            return out_of_range("main_time", main)
        case DeclineReason.OVERTIME, ByoYomi(period=period):
            return out_of_range("period_time", period)
        case DeclineReason.OVERTIME, Fischer(increment=increment):
            return out_of_range("time_increment", increment)
        case DeclineReason.OVERTIME, Simple(per_move):
            return out_of_range("per_move_time", per_move)
        case DeclineReason.PERIODS, ByoYomi(periods=periods):
            return out_of_range("periods", periods)
        case DeclineReason.MAX_TIME, Fischer(cap=cap) if math.isfinite(cap):
            return out_of_range("max_time", cap)
        case DeclineReason.HANDICAP, _ if limit == 0:  # the site's text says that no handicap will do
            return "handicap_not_allowed", {
                "handicap": -1 if challenge.handicap is None else challenge.handicap
            }
        case DeclineReason.KOMI, _:
            return "komi_out_of_range", {"allowed_komi_range": refusal.allowed}
        case DeclineReason.TOO_MANY_GAMES, _:
            return f"too_many_{challenge.speed}_games", {"count": limit, "allowed": limit}
        case DeclineReason.TOO_MANY_WITH_PLAYER, _:
            return "too_many_games_for_player", {"games_being_played": limit, "max_games_per_player": limit}
    return None


def write_refusal(challenge: Challenge, refusal: Refusal) -> dict[str, Any]:
    """Return the body of a refusal. The site shows its own text for a code it knows, or else the message."""
    if (known := _rejection_code(challenge, refusal)) is None:
        return {"message": refusal.message}
    rejection = {"rejection_code": known[0], "message": refusal.message, "details": known[1]}
    return {"message": refusal.message, "rejection_details": rejection}


def _clock_settings(kind: str, ranges: ClockRanges, least: float) -> dict[str, Any]:
    main, (shortest, longest) = ranges.main_time or ANY_TIME, ranges.overtime or ANY_TIME
    # The picker cannot weigh main time against overtime, so it is offered only what is never too fast.
    overtime = max(shortest, least), longest
    if kind == "simple":
        return {"per_move_time_range": overtime}
    if kind == "byoyomi":
        return {
            "main_time_range": main,
            "period_time_range": overtime,
            "periods_range": ranges.periods or (1, 300),
        }
    return {
        "initial_time_range": main,
        "max_time_range": ranges.max_time or ANY_TIME,
        "time_increment_range": overtime,
    }


def _speed_settings(speed: str, settings: ChallengeSettings) -> dict[str, Any] | None:
    if speed not in settings.speeds:
        return None
    return {"concurrent_games": settings.most_at(speed)} | {
        kind: _clock_settings(kind, ranges, settings.min_time_per_move)
        for kind in ADVERTISED_CLOCKS
        if (ranges := settings.ranges_for(speed, kind))
    }


def _takes_handicap(settings: ChallengeSettings, *, ranked: bool) -> bool:
    """Return whether to advertise handicap games.

    The site's bot picker takes the flag to cover automatic handicap, which it asks for by default.
    """
    return settings.automatic_handicap and settings.handicap_limit(ranked=ranked) != 0


def write_config(
    me: User, settings: ChallengeSettings, *, accepting: bool = True, engine: str | None = None
) -> dict[str, Any]:
    """Return the `bot/config` by which the site decides whether to offer the bot for a game."""
    closed = not (accepting and (settings.ranked or settings.unranked))
    ranks = settings.rank_range(ranked=settings.ranked) or (0, TOP_RANK)
    return {
        "_config_version": 2,
        "bot_id": me.id,
        "username": me.username,
        "engine": engine or f"gobot {__version__}",
        "hidden": closed or settings.hidden,  # the picker never reads the next field
        "decline_new_challenges": closed,
        "allowed_time_control_systems": [kind for kind in ADVERTISED_CLOCKS if kind in settings.clocks],
        "allowed_board_sizes": settings.board_sizes,
        **{f"allowed_{speed}_settings": _speed_settings(speed, settings) for speed in SPEEDS},
        "allow_ranked": settings.ranked,
        "allow_unranked": settings.unranked,
        "allow_ranked_handicap": _takes_handicap(settings, ranked=True),
        "allow_unranked_handicap": _takes_handicap(settings, ranked=False),
        "allowed_rank_range": [write_rank(rank) for rank in ranks],
        "allowed_komi_range": settings.komi,
        "min_move_time": 0,
        "max_games_per_player": settings.most_with_one_player,
    }
