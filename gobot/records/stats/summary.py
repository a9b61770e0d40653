"""An account's results, for `gobot games stats`, the metrics, the page and the weekly digest. No I/O."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from gobot.records.rows import StoredGame, StoredOutcome
from gobot.records.stats.performance import Performance, performance_of
from gobot.settings.values import read_rank

HISTORY_POINTS = 40
HISTORY_WINDOW = 150  # games behind each point
MAX_RATINGS = 500  # points of the rating's history

_COUNTED = (StoredOutcome.WIN, StoredOutcome.LOSS, StoredOutcome.DRAW)
_Key = TypeVar("_Key", bound=Hashable)
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class WinLossTally:
    wins: int
    losses: int
    draws: int

    @classmethod
    def of(cls, games: Iterable[StoredGame]) -> "WinLossTally":
        counts = Counter(game.result for game in games)
        return cls(*(counts[outcome] for outcome in _COUNTED))

    @property
    def games(self) -> int:
        return self.wins + self.losses + self.draws


@dataclass(frozen=True)
class LevelStats:
    """An account's games at one level on one board."""

    level: str
    size: int
    results: WinLossTally
    by_opponent_rank: dict[str, WinLossTally]  # the weakest first, and then "unknown"
    by_handicap: dict[int, WinLossTally]  # by the stones that we gave, which are negative if we took them
    loss_causes: dict[str, int]  # by `cause_of_loss`, the commonest first
    performance: Performance | None
    history: list[tuple[str, Performance]]  # by time, each of the HISTORY_WINDOW games up to then
    rank_offset: float | None  # in the latest game that had one


@dataclass(frozen=True)
class AccountStats:
    account: str
    practice: bool
    results: WinLossTally
    loss_causes: dict[str, int]
    ratings: list[tuple[str, float]]  # the server's, by the time at which a game began
    levels: list[LevelStats]  # the most played first


def summarise(games: Iterable[StoredGame]) -> list[AccountStats]:
    """Return the statistics of each account by name, with those of practice games apart and last.

    Only wins, losses and draws count, so annulled games do not.
    """
    accounts = _grouped(_counted(games), lambda game: (game.practice, game.account))
    return [
        AccountStats(
            account, practice, WinLossTally.of(own), _loss_causes(own), _ratings(own), stats_by_level(own)
        )
        for (practice, account), own in sorted(accounts.items())
    ]


def stats_by_level(games: Iterable[StoredGame], *, history: bool = True) -> list[LevelStats]:
    """Return the statistics of one account's games at each level and board, the most played first."""
    groups = _grouped(_counted(games), lambda game: (game.level, game.size or 0))
    order = sorted(groups, key=lambda key: (-len(groups[key]), key))
    return [_level_stats(*key, groups[key], history=history) for key in order]


def _level_stats(level: str, size: int, games: Sequence[StoredGame], *, history: bool) -> LevelStats:
    by_rank = _grouped(games, lambda game: game.opponent_rank or "unknown")
    by_handicap = _grouped(games, lambda game: (game.handicap or 0) * (1 if game.color == "white" else -1))
    return LevelStats(
        level,
        size,
        WinLossTally.of(games),
        {rank: WinLossTally.of(by_rank[rank]) for rank in sorted(by_rank, key=_rank_order)},
        {stones: WinLossTally.of(by_handicap[stones]) for stones in sorted(by_handicap)},
        _loss_causes(games),
        performance_of(games),
        _history(games) if history else [],
        next((game.rank_offset for game in reversed(games) if game.rank_offset is not None), None),
    )


def cause_of_loss(game: StoredGame) -> str:
    """Return the first of these that applies: time, forfeit, miscount, degraded, resignation, score."""
    if game.reason not in ("score", "resignation"):
        return "time" if game.reason == "time" else "forfeit"
    if game.reason == "score" and (game.our_count or 0) > 0:
        return "miscount"
    return "degraded" if game.degraded else game.reason


def _loss_causes(games: Iterable[StoredGame]) -> dict[str, int]:
    return dict(
        Counter(cause_of_loss(game) for game in games if game.result == StoredOutcome.LOSS).most_common()
    )


def _counted(games: Iterable[StoredGame]) -> list[StoredGame]:
    """Return the wins, losses and draws, the oldest first."""
    return sorted((game for game in games if game.result in _COUNTED), key=lambda game: (game.ended, game.id))


def _grouped(games: Iterable[StoredGame], key: Callable[[StoredGame], _Key]) -> dict[_Key, list[StoredGame]]:
    groups = defaultdict(list)
    for game in games:
        groups[key(game)].append(game)
    return groups


def _rank_order(rank: str) -> float:
    with suppress(ValueError):
        return read_rank(rank)
    return math.inf


def _ratings(games: Sequence[StoredGame]) -> list[tuple[str, float]]:
    by_start = sorted(games, key=lambda game: (game.began, game.id))
    return thinned(
        [(game.began, game.our_rating) for game in by_start if game.our_rating is not None], MAX_RATINGS
    )


def _history(games: Sequence[StoredGame]) -> list[tuple[str, Performance]]:
    return [
        (games[end - 1].ended or "", performance)
        for end in thinned(range(1, len(games) + 1), HISTORY_POINTS)
        if (performance := performance_of(games[max(0, end - HISTORY_WINDOW) : end]))
        and performance.rank is not None
    ]


def thinned(items: Sequence[_Item], most: int) -> list[_Item]:
    """Return up to `most` evenly spaced items, with the first and the last. `most` must be at least 2."""
    if len(items) <= most:
        return list(items)
    return [items[round(index * (len(items) - 1) / (most - 1))] for index in range(most)]
