"""A match: the games that its folder lacks, several at a time."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass

from gobot.arena.pool import ParallelPool
from gobot.arena.results import GameResult, Results
from gobot.arena.table import Pairing, Table, local_table, remote_table
from gobot.arena.terms import Side
from gobot.errors import InputError


@dataclass
class Match:
    results: Results
    names: Mapping[Side, str]
    games: int
    parallel: int = 1
    reply_time: float = 300.0  # the seconds that an outside engine has for any one reply

    def unplayed(self) -> list[int]:
        return [number for number in range(1, self.games + 1) if number not in self.results.games]

    def played(self) -> list[GameResult]:
        return [game for number, game in sorted(self.results.games.items()) if number <= self.games]

    async def play(self, on_result: Callable[[GameResult], None], pool: ParallelPool | None = None) -> None:
        """Raises InputError if a player cannot start or a result cannot be saved."""
        pairing, numbers = Pairing(self.results.terms, self.names, self.reply_time), iter(self.unplayed())
        async with nullcontext(remote_table(pairing, pool)) if pool else local_table(pairing) as table:
            try:
                async with asyncio.TaskGroup() as games:
                    for _ in range(self.parallel):
                        games.create_task(self._keep_playing(table, numbers, on_result))
            except* InputError as errors:
                raise errors.exceptions[0] from None

    async def _keep_playing(
        self, table: Table, numbers: Iterator[int], on_result: Callable[[GameResult], None]
    ) -> None:
        for number in numbers:
            result, sgf = await table(number)
            self.results.add(result, sgf)
            on_result(result)
