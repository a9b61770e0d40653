"""Which challenges to accept, on any server. No I/O."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from gobot.daemon.admission.quotas import Reservation
from gobot.errors import InputError
from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, NoClock, Simple
from gobot.go.rule_names import rules_named
from gobot.servers.events import Challenge, DeclineReason, Refusal
from gobot.servers.player_lists import is_listed, terms_for
from gobot.settings.policy import SPEEDS, ChallengeSettings, GameLimits, Limit
from gobot.settings.values import one_of, write_rank

BLOCKED = Refusal(DeclineReason.BLOCKED, "I have been told not to play you.")
UNAVAILABLE = Refusal(DeclineReason.UNAVAILABLE, "I cannot play just now. Please try again in a few minutes.")


def judge_terms(challenge: Challenge, settings: ChallengeSettings) -> Refusal | None:
    """What is wrong with the game that is asked for, however idle we are."""
    checks = (_player, _board, _rules, _handicap, _clock)
    terms = terms_for(challenge.challenger, settings)
    return next(filter(None, (check(challenge, terms) for check in checks)), None)


def judge_load(wanted: Reservation, limits: GameLimits, reserved: Collection[Reservation]) -> Refusal | None:
    """`reserved` has the games that are running or being accepted, and all that began in the last day."""
    with_player = [reservation for reservation in reserved if reservation.same_player(wanted)]
    daily = limits.daily_games_per_player
    if daily and sum(reservation.is_recent(wanted.began) for reservation in with_player) >= daily:
        message = f"I play at most {_games(daily)} with each player in 24 hours. Please come back tomorrow."
        return Refusal(DeclineReason.DAILY_QUOTA, message, daily)
    for limit in limits.limits():
        if limit.counts(wanted.speed) and is_reached(limit, with_player if limit.per_player else reserved):
            most = f"I play at most {_games(limit.most)} at a time"
            if limit.per_player:
                return Refusal(DeclineReason.TOO_MANY_WITH_PLAYER, f"{most} with each player.", limit.most)
            where = " at this speed" if limit.speed in SPEEDS else ""
            return Refusal(
                DeclineReason.TOO_MANY_GAMES, f"{most}{where}. Please try again later.", limit.most
            )
    return None


def is_reached(limit: Limit, reserved: Iterable[Reservation]) -> bool:
    return (
        sum(reservation.running and limit.counts(reservation.speed) for reservation in reserved) >= limit.most
    )


def _games(count: int) -> str:
    return "one game" if count == 1 else f"{count} games"


def _player(challenge: Challenge, settings: ChallengeSettings) -> Refusal | None:
    if is_listed(challenge.challenger, settings.block):
        return BLOCKED
    if settings.allow and not is_listed(challenge.challenger, settings.allow):
        return Refusal(DeclineReason.NOT_INVITED, "I play invited players only.")
    for ranks, games in (
        (settings.rank, ""),
        (challenge.ranked and settings.rank_if_ranked, "ranked games with "),
    ):
        if ranks and (challenge.rank is None or not _inside(challenge.rank, ranks)):
            weakest, strongest = map(write_rank, ranks)
            message = f"I play {games}opponents ranked from {weakest} to {strongest} only."
            return Refusal(DeclineReason.RANK, message, allowed=ranks)
    if challenge.ranked and not settings.ranked:
        return Refusal(DeclineReason.RANKED, "I do not play ranked games.")
    if not challenge.ranked and not settings.unranked:
        return Refusal(DeclineReason.UNRANKED, "I do not play unranked games.")
    return None


def _board(challenge: Challenge, settings: ChallengeSettings) -> Refusal | None:
    if challenge.width != challenge.height:
        return Refusal(DeclineReason.NOT_SQUARE, "I play on square boards only.")
    if challenge.width not in settings.board_sizes:
        sizes = one_of(f"{side}x{side}" for side in settings.board_sizes)
        return Refusal(DeclineReason.BOARD_SIZE, f"I play on {sizes} only.")
    return None


def _rules(challenge: Challenge, settings: ChallengeSettings) -> Refusal | None:
    if challenge.rengo:
        return Refusal(DeclineReason.UNSUPPORTED, "I do not play rengo.")
    try:
        allowed = rules_named(challenge.rules).name in settings.rules
    except InputError:
        allowed = False
    if not allowed:
        return Refusal(DeclineReason.UNSUPPORTED, f"I play by these rules only: {', '.join(settings.rules)}.")
    if challenge.komi is not None and not _inside(challenge.komi, settings.komi):
        message = "I play with a komi from {:g} to {:g}.".format(*settings.komi)
        return Refusal(DeclineReason.KOMI, message, allowed=settings.komi)
    return None


def _handicap(challenge: Challenge, settings: ChallengeSettings) -> Refusal | None:
    limit, stones = settings.handicap_limit(ranked=challenge.ranked), challenge.handicap
    most = challenge.width**2 // 3 if limit is None else min(limit, challenge.width**2 // 3)
    # Under any other limit, the client cancels a game whose automatic handicap turns out to be over it.
    if stones is None and (not settings.automatic_handicap or limit == 0):
        return Refusal(
            DeclineReason.HANDICAP, f"I do not play with automatic handicap. Please set 0 to {most}.", most
        )
    if stones is not None and stones > most:
        return Refusal(
            DeclineReason.HANDICAP, f"I play such a game with at most {most} handicap stones.", most
        )
    return None


@dataclass(frozen=True)
class _Allowance:
    """What any clock gives a player, in seconds."""

    kind: str
    main: float | None = None
    overtime: float | None = None  # the increment, the period or the time for a move, as the clock is set
    periods: int | None = None
    each_move: float = 0  # for ever, once the main time is gone
    cap: float | None = None


def _allowance(clock: Clock) -> _Allowance:
    match clock:
        case Fischer(main, increment, cap):
            return _Allowance("fischer", main, increment, each_move=min(increment, cap), cap=cap)
        case ByoYomi(main, period, periods):
            return _Allowance("byoyomi", main, period, periods, each_move=period if periods > 0 else 0)
        case Canadian(main, period, stones):
            return _Allowance("canadian", main, period / max(stones, 1), each_move=period / max(stones, 1))
        case Simple(per_move):
            return _Allowance("simple", overtime=per_move, each_move=per_move)
        case Absolute(main):
            return _Allowance("absolute", main)
        case NoClock():
            return _Allowance("none", each_move=clock.time_left)


def _clock(challenge: Challenge, settings: ChallengeSettings) -> Refusal | None:
    if challenge.speed not in settings.speeds:
        return Refusal(DeclineReason.SPEED, f"I play at these speeds only: {', '.join(settings.speeds)}.")
    if challenge.clock is None:
        return None
    given = _allowance(challenge.clock)
    if (ranges := settings.ranges_for(challenge.speed, given.kind)) is None:
        clocks = [kind for kind in settings.clocks if settings.ranges_for(challenge.speed, kind)]
        where = "" if clocks == settings.clocks else " at this speed"
        return Refusal(
            DeclineReason.CLOCK,
            f"I play{where} with these clocks only: {', '.join(clocks)}."
            if clocks
            else "I play no clock at this speed.",
        )
    for reason, value, allowed, what in (
        (DeclineReason.MAIN_TIME, given.main, ranges.main_time, "seconds of main time"),
        (DeclineReason.OVERTIME, given.overtime, ranges.overtime, "seconds of overtime a move"),
        (DeclineReason.PERIODS, given.periods, ranges.periods, "periods"),
        (DeclineReason.MAX_TIME, given.cap, ranges.max_time, "seconds of maximum time"),
    ):
        if allowed and value is not None and not _inside(value, allowed):
            message = f"I play with {allowed[0]:.10g} to {allowed[1]:.10g} {what}."
            return Refusal(reason, message, allowed=allowed)
    # An opponent can drag a game out until we have made about one move for each point of the board.
    pace = min((given.main or 0) / challenge.width**2 + given.each_move, challenge.clock.time_left)
    if pace < (needed := settings.min_time_per_move + challenge.lag):
        message = f"I need about {needed:.1f} seconds a move, and this clock is too fast for that."
        return Refusal(DeclineReason.TOO_FAST, message)
    return None


def _inside(value: float, ends: tuple[float, float]) -> bool:
    return ends[0] <= value <= ends[1]
