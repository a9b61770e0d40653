"""From a strength level to a player."""

from dataclasses import dataclass

from gobot.engine.engine import Engine
from gobot.play.player import Player
from gobot.play.simple import CrawlerPlayer, RandomPlayer
from gobot.play.thinking import PolicyPlayer, SearchPlayer
from gobot.settings.model import LEVELS, Settings, StrengthSettings, TimeSettings

_SIMPLE = {"random": RandomPlayer, "crawler": CrawlerPlayer}


@dataclass(frozen=True)
class Occasion:
    """What a game's level may depend on. None, or no speed, where the server does not say."""

    size: int
    speed: str = ""
    ranked: bool | None = None
    opponent_rank: int | None = None  # in steps from 30 kyu
    stones_given: int = 0  # the handicap that we give; negative if we take it


def settings_for(settings: Settings, occasion: Occasion) -> tuple[StrengthSettings, TimeSettings]:
    """`settings` are the account's own."""
    return settings.strength, settings.time


def may_need_engine(settings: Settings) -> bool:
    """On any occasion. `settings` are the account's own."""
    return needs_engine(settings.strength)


def levels_on_offer() -> tuple[str, ...]:
    """The weakest first."""
    return LEVELS


def needs_engine(strength: StrengthSettings) -> bool:
    return strength.level not in _SIMPLE


def make_player(
    strength: StrengthSettings, time: TimeSettings, engine: Engine | None, *, seed: int | None = None
) -> Player:
    """`seed` fixes the simple levels' play. A search by several processes against a clock never repeats."""
    if not needs_engine(strength):
        return _SIMPLE[strength.level](seed)
    assert engine is not None
    return (PolicyPlayer if strength.level == "policy" else SearchPlayer)(engine, strength, time)
