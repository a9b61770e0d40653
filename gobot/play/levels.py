"""Choosing a game's strength level, and making a player of that level."""

from dataclasses import dataclass

from gobot.engine.engine import Engine
from gobot.play.lost_lines import LostLines
from gobot.play.player import Player
from gobot.play.players.engine_players import PolicyPlayer, SearchPlayer
from gobot.play.players.human import STRONGEST_HUMAN, HumanPlayer
from gobot.play.players.ranked import RankPlayer
from gobot.play.players.simple import CrawlerPlayer, RandomPlayer
from gobot.play.time.pacing import PacedPlayer
from gobot.play.variety import Variety
from gobot.settings.model import Settings, StrengthSettings, TimeSettings
from gobot.settings.ranks import SIMPLE_LEVELS, STRONGEST_LEVELS, WEAKEST_RANK, bundled_ranks, work_at
from gobot.settings.values import read_rank, write_rank


@dataclass(frozen=True)
class GameContext:
    """What a game's level may depend on. A field is None or empty where the server does not say."""

    size: int
    speed: str = ""
    ranked: bool | None = None
    opponent_rank: int | None = None  # in steps from 30 kyu
    stones_given: int = 0  # the handicap that we give; negative if we take it


def settings_for(settings: Settings, game_context: GameContext) -> tuple[StrengthSettings, TimeSettings]:
    """Return the strength and time settings for one game, from the account's own `settings`."""
    strength, time = settings.strength, settings.time
    for override in settings.overrides:
        if override.covers(game_context.size, game_context.speed):
            strength, time = strength.under(override.strength), time.under(override.time)
    if strength.match_opponent and game_context.ranked is False and game_context.opponent_rank is not None:
        # A stone is worth a rank on the full board, and more as the board shrinks.
        rank = game_context.opponent_rank + round(game_context.stones_given * (19 / game_context.size) ** 2)
        level = write_rank(max(rank, WEAKEST_RANK))
        strength = strength.at_level(level if level in bundled_ranks() else "max")
    # Nobody is at the board, and other games are waiting their turn.
    if game_context.speed == "correspondence":
        time = time.model_copy(update={"min_move_time": 0.0})
    return strength, time


def may_need_engine(settings: Settings) -> bool:
    """Return whether any game could need the engine, under the account's own `settings`."""
    strengths = [settings.strength, *(settings.strength.under(each.strength) for each in settings.overrides)]
    return any(needs_engine(strength) or strength.match_opponent for strength in strengths)


def levels_on_offer() -> tuple[str, ...]:
    return *SIMPLE_LEVELS, *bundled_ranks(), *STRONGEST_LEVELS


def needs_engine(strength: StrengthSettings) -> bool:
    return strength.level not in SIMPLE_LEVELS


def make_player(
    strength: StrengthSettings,
    time: TimeSettings,
    engine: Engine | None,
    *,
    seed: int | None = None,
    lost_lines: LostLines | None = None,
) -> Player:
    """Return a player of the given level. Only the simple levels may go without an `engine`.

    `seed` fixes the simple levels' play and the others' random choices, but not the engine's searches.
    `policy` and `max` steer away from `lost_lines`.
    """
    player = _unpaced_player(strength, time, engine, seed, lost_lines)
    return PacedPlayer(player, min(time.min_move_time, time.max_move_time)) if time.min_move_time else player


def _unpaced_player(
    strength: StrengthSettings,
    time: TimeSettings,
    engine: Engine | None,
    seed: int | None,
    lost_lines: LostLines | None,
) -> Player:
    if not needs_engine(strength):
        return RandomPlayer(seed) if strength.level == "random" else CrawlerPlayer(seed, strength)
    assert engine is not None
    if strength.style == "human":
        level, offset = strength.level, strength.rank_offset
        if level in STRONGEST_LEVELS:
            return HumanPlayer(engine, strength, time, work_at([*bundled_ranks()][-1]), seed, STRONGEST_HUMAN)
        return HumanPlayer(engine, strength, time, work_at(level, offset), seed, read_rank(level) + offset)
    if strength.level in STRONGEST_LEVELS:
        variety = Variety(seed, lost_lines) if strength.variety else None
        return (PolicyPlayer if strength.level == "policy" else SearchPlayer)(engine, strength, time, variety)
    return RankPlayer(engine, strength, time, work_at(strength.level, strength.rank_offset), seed)
