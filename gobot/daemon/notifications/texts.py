"""The words of the alerts and of the weekly digest. No I/O."""

import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta

from gobot.records.rows import StoredGame
from gobot.records.stats.summary import LevelStats, WinLossTally, summarise
from gobot.servers.events import Person

MAX_NAME_LENGTH = 40
MAX_LEVELS = 6  # in a digest


def inert(text: str) -> str:
    """Return the text with a middle dot for each sign that could make a mention, a link or markup."""
    return "".join(
        letter if unicodedata.category(letter)[0] in "LMN" or letter in " -" else "\N{MIDDLE DOT}"
        for letter in unicodedata.normalize("NFKC", text)[:MAX_NAME_LENGTH]
    )


def _player(person: Person) -> str:
    return inert(person.name) + (f" (player {inert(person.id)})" if person.id.isdecimal() else "")


def lost_on_time(account: str, game_id: str, opponent: Person) -> str:
    return f"Account {account} lost game {inert(game_id)} on time, against {_player(opponent)}."


def winning_streak(account: str, opponent: Person, games: int) -> str:
    return f"Account {account} has lost its last {games} games against {_player(opponent)}."


def digest(account: str, start: datetime, games: Sequence[StoredGame]) -> str:
    """Return the summary of an account's `games`, which ended in the week from `start`."""
    heading = f"Account {account}, {start:%d %b} to {start + timedelta(days=6):%d %b %Y}"
    if not (found := summarise(games)):
        return f"{heading}: no games."
    stats = found[0]
    opponents = len({game.opponent_id for game in games})
    lines = [f"{heading}: {_results(stats.results)}, with {opponents} opponent{'s' * (opponents != 1)}."]
    if stats.ratings:
        lines.append(f"Rating: {stats.ratings[0][1]:.0f} to {stats.ratings[-1][1]:.0f}.")
    lines += map(_level, stats.levels[:MAX_LEVELS])
    if stats.loss_causes:
        lines.append(
            f"Losses: {', '.join(f'{cause} {count}' for cause, count in stats.loss_causes.items())}."
        )
    return "\n".join(lines)


def _level(stats: LevelStats) -> str:
    performance = f"; performance {stats.performance}" if stats.performance else ""
    return f"{stats.size}x{stats.size} at {stats.level}: {_results(stats.results)}{performance}."


def _results(results: WinLossTally) -> str:
    return f"{results.wins} won, {results.losses} lost" + (
        f", {results.draws} drawn" if results.draws else ""
    )
