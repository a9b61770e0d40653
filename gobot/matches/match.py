"""A match, and playing the games that its folder lacks, several at a time."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gobot.errors import InputError
from gobot.matches.results import MatchGameResult, MatchStore
from gobot.matches.runners import GameRunner, MatchGame
from gobot.matches.sequential import SequentialTest
from gobot.matches.terms import Side


@dataclass
class Match:
    results: MatchStore
    names: Mapping[Side, str]
    games: int
    reply_time: float = 300.0  # the seconds that an outside engine has for any one reply
    test: SequentialTest | None = None  # it ends the match early once it has an answer

    def unplayed(self) -> list[int]:
        if self.test_decision() is not None:
            return []
        return [number for number in range(1, self.games + 1) if number not in self.results.games]

    def played(self) -> list[MatchGameResult]:
        return [game for number, game in sorted(self.results.games.items()) if number <= self.games]

    def points(self) -> float:
        return sum(game.points for game in self.played())

    def test_decision(self) -> bool | None:
        """Return the sequential test's decision, or None if there is no test or it has made none.

        Only the games before the first missing one count, since those that end quickly may be lopsided.
        """
        in_order = (game.points for number, game in enumerate(self.played(), 1) if game.number == number)
        return self.test.decide(in_order) if self.test else None


async def play_matches(
    matches: Sequence[Match],
    runner: GameRunner,
    parallel: int,
    on_result: Callable[[Match, MatchGameResult], None],
) -> None:
    """Play the missing games, `parallel` at a time.

    Raise InputError if a player cannot start, a match is closed, or a result cannot be saved.
    """

    async def keep_playing(pending: Iterator[tuple[int, Match]]) -> None:
        for number, match in pending:
            if match.test_decision() is None:
                match_game = MatchGame(match.results.terms, match.names, match.reply_time)
                result, sgf = await runner.play(match_game, number)
                match.results.add(result, sgf)
                on_result(match, result)

    # Games are played round by round, so that a run that is stopped has results for every pair.
    due = [(number, match) for match in matches for number in match.unplayed()]
    if closed := next((match.results for _, match in due if match.results.is_closed), None):
        raise InputError(
            f"{closed.folder} has {len(closed.games)} games by another bundled network; "
            "give that as --games to see their results, or choose another folder"
        )
    pending = iter(sorted(due, key=lambda entry: entry[0]))
    try:
        async with asyncio.TaskGroup() as games:
            for _ in range(parallel):
                games.create_task(keep_playing(pending))
    except* InputError as errors:
        raise errors.exceptions[0] from None
