"""A game's rules, position and clock as commands, in the dialects that an engine lists. No I/O."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, NoClock, Simple
from gobot.go.game import Game
from gobot.go.points import Color, Move, to_gtp
from gobot.go.rules import Ko
from gobot.gtp.kata_rules import write_rules

TIME_DIALECTS = ("kata-time_settings", "kgs-time_settings", "time_settings")  # the most exact first

# KGS knows four rule sets, so each of the others is given as the nearest.
_KGS_RULES = {"japanese": "japanese", "korean": "japanese", "aga": "aga", "new-zealand": "new_zealand"}


def rules_commands(game: Game, known: Collection[str]) -> Iterator[str]:
    """Yield the commands that would give the rules, the most exact first."""
    if "kata-set-rules" in known:
        rules = replace(game.rules, ko=Ko.POSITIONAL) if game.avoids_repetition else game.rules
        yield f"kata-set-rules {write_rules(rules)}"
    if "kgs-rules" in known:
        yield f"kgs-rules {_KGS_RULES.get(game.rules.name, 'chinese')}"


def play_commands(moves: Sequence[tuple[Color, Move]], size: int) -> list[str]:
    return [f"play {color.letter} {to_gtp(move, size)}" for color, move in moves]


def position_commands(game: Game, known: Collection[str]) -> list[str]:
    """Return the commands that build the game on an empty board."""
    moves = [(Color.BLACK, point) for point in game.black]
    handicap = len(moves) if game.handicap else 0
    moves += [(Color.WHITE, point) for point in game.white] + game.moves
    if not (game.black or game.white or game.handicap_left) and game.first is Color.BLACK:
        handicap = game.handicap  # Free handicap stones are the game's first moves.
    if handicap < 2 or "set_free_handicap" not in known:
        return play_commands(moves, game.size)
    # Played as moves, the stones would earn White no compensation in the engine's count.
    stones = " ".join(to_gtp(point, game.size) for _, point in moves[:handicap])
    return [f"set_free_handicap {stones}", *play_commands(moves[handicap:], game.size)]


def time_settings(clock: Clock, dialect: str) -> str:
    """Return the command of one of TIME_DIALECTS that describes the clock, or the nearest clock to it."""
    exact, plain = dialect == "kata-time_settings", dialect == "time_settings"

    def times(*seconds: float) -> str:
        return " ".join(_seconds(each, exact) for each in seconds)

    match _expressible(clock, exact):
        case Absolute(main):
            words = f"{times(main)} 0 0" if plain else f"absolute {times(main)}"
        case Fischer(main, increment, math.inf):
            words = f"fischer {times(main, increment)}"
        case Fischer(main, increment, cap):
            words = f"fischer-capped {times(main, increment, max(main, cap))} -1"
        case ByoYomi(main, period, periods):
            words = f"{times(main, period)} 1" if plain else f"byoyomi {times(main, period)} {periods}"
        case Canadian(main, period, stones):
            words = f"{'' if plain else 'canadian '}{times(main, period)} {stones}"
        case _:
            words = "0 1 0" if plain else "none"
    return f"{dialect} {words}"


def time_control(clock: Clock, dialect: str) -> str:
    """Return a value that changes only when `time_left` could not convey a change in the clock."""
    clock = _expressible(clock, dialect == "kata-time_settings")
    return time_settings(clock if isinstance(clock, NoClock) else replace(clock, main=0), dialect)


def time_left(clock: Clock, dialect: str, color: Color) -> str | None:
    """Return the report that goes with `time_settings` in that dialect, or None if there is no clock."""
    exact = dialect == "kata-time_settings"
    match _expressible(clock, exact):
        case ByoYomi(0, period, periods, used):
            seconds, count = period - used, 1 if dialect == "time_settings" else periods
        case Canadian(0, period, stones, used, played):
            seconds, count = period - used, stones - played
        case Absolute(main) | Fischer(main) | ByoYomi(main) | Canadian(main):
            seconds, count = main, 0
        case _:
            return None
    return f"time_left {color.letter} {_seconds(seconds, exact)} {count}"


def _expressible(clock: Clock, has_fischer: bool) -> NoClock | Absolute | Fischer | ByoYomi | Canadian:
    """Return a clock that the dialect has words for, and that is lost no later than `clock`."""
    if isinstance(clock, Simple):
        return ByoYomi(0, clock.per_move, 1, clock.used)
    if isinstance(clock, Fischer) and not has_fischer:
        period = min(clock.increment, clock.main)
        return ByoYomi(clock.main - period, period, 1) if period >= 1 else Absolute(clock.main)
    return clock


def _seconds(seconds: float, exact: bool) -> str:
    """Return a time rounded down, but not to zero, which GTP reads as "no limit"."""
    step = 100 if exact else 1
    return f"{max(1, math.floor(round(seconds * step, 6))) / step:.10g}" if seconds > 0 else "0"
