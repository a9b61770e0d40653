"""From a strength level to a player."""

from gobot.engine.engine import Engine
from gobot.play.player import Player
from gobot.play.simple import CrawlerPlayer, RandomPlayer
from gobot.play.thinking import PolicyPlayer, SearchPlayer
from gobot.settings.model import StrengthSettings, TimeSettings

_SIMPLE = {"random": RandomPlayer, "crawler": CrawlerPlayer}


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
