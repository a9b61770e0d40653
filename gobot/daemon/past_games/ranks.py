"""Each account's recent statistics and held ranks."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gobot.daemon.past_games.tracker import AccountTracker
from gobot.records.reading import Archive, Filter
from gobot.records.rows import StoredOutcome
from gobot.records.stats.rank_offset import GAMES_PER_OPPONENT, MAX_GAMES, next_offset
from gobot.records.stats.summary import LevelStats, WinLossTally, stats_by_level
from gobot.settings.ranks import bundled_ranks
from gobot.settings.values import read_rank

RECENT_GAMES = 1000  # of an account, which its metrics describe


@dataclass(frozen=True)
class _AccountRanks:
    levels: list[LevelStats]
    offsets: dict[tuple[str, int], float]  # for new games, by level and size
    running: dict[str, float]  # the offsets of unfinished games, by their ids


def _read_account(archive: Archive, wanted: Filter) -> _AccountRanks:
    with archive.snapshot() as records:
        offsets = {
            (level, size): next_offset(
                read_rank(level),
                records.newest_by_opponent(
                    replace(wanted, level=level, size=size), GAMES_PER_OPPONENT, MAX_GAMES
                ),
            )
            for level, size in records.levels_with_offsets(wanted)
            if level in bundled_ranks()
        }
        running = records.games(replace(wanted, result=StoredOutcome.PLAYING), None)
        recent = records.games(wanted, RECENT_GAMES)
    return _AccountRanks(
        stats_by_level(recent, history=False),
        offsets,
        {game.game_id: game.rank_offset for game in running if game.rank_offset is not None},
    )


class RankTracker(AccountTracker, Collector):
    def __init__(self, archive: Archive | None, read: Callable[..., Awaitable[Any]]) -> None:
        super().__init__(archive, read)
        self._accounts: dict[str, _AccountRanks] = {}

    def offset_for(self, account: str, level: str, size: int, game_id: str) -> float | None:
        """Return the offset that holds the account's rank, or None until its records have been read.

        A resumed game keeps its own.
        """
        if not (ranks := self._accounts.get(account)):
            return None
        return ranks.running.get(game_id, ranks.offsets.get((level, size), 0.0))

    async def _update(self, account: str, archive: Archive, wanted: Filter) -> None:
        self._accounts[account] = await self._read(_read_account, archive, wanted)

    def collect(self) -> Iterator[Metric]:
        def family(name: str, description: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(
                f"gobot_{name}", description, labels=["account", "level", "size", *labels]
            )

        ranks = family("performance_rank", "In recent games, in steps from 30 kyu.", "estimate")
        offsets = family("rank_offset", "The ranks of work that hold_rank would add to a new game.")
        by_rank = family("recent_games_by_rank", "By the opponent's rank.", "opponent_rank", "result")
        by_handicap = family("recent_games_by_handicap", "By the stones given.", "handicap", "result")
        losses = family("recent_losses", "By their cause.", "cause")
        for account, own in self._accounts.items():
            for (level, size), offset in own.offsets.items():
                offsets.add_metric([account, level, str(size)], offset)
            for stats in own.levels:
                labels = [account, stats.level, str(stats.size)]
                if performance := stats.performance:
                    estimates = {"best": performance.rank, "low": performance.low, "high": performance.high}
                    for estimate, rank in estimates.items():
                        if rank is not None:
                            ranks.add_metric([*labels, estimate], rank)
                for opponent_rank, results in stats.by_opponent_rank.items():
                    _add_results(by_rank, [*labels, opponent_rank], results)
                for stones, results in stats.by_handicap.items():
                    _add_results(by_handicap, [*labels, str(stones)], results)
                for cause, count in stats.loss_causes.items():
                    losses.add_metric([*labels, cause], count)
        yield from (ranks, offsets, by_rank, by_handicap, losses)


def _add_results(family: GaugeMetricFamily, labels: list[str], results: WinLossTally) -> None:
    for result, count in (("win", results.wins), ("loss", results.losses), ("draw", results.draws)):
        if count:
            family.add_metric([*labels, result], count)
