"""Each account's lost lines, as its records have them."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeAlias

from gobot.daemon.past_games.tracker import AccountTracker
from gobot.errors import InputError
from gobot.go.points import Color
from gobot.go.result import Ending
from gobot.play.lost_lines import REMEMBERED_GAMES, LostLines, PositionKey, line_of
from gobot.records.reading import Archive, Filter
from gobot.records.rows import StoredGame, StoredOutcome
from gobot.settings.ranks import STRONGEST_LEVELS

# Any other loss, like one at a weaker level, says nothing about the moves.
ON_THE_BOARD = (Ending.SCORE, Ending.RESIGNATION)

_Lines: TypeAlias = dict[int, frozenset[PositionKey]]  # by the store's number for the game


def _read_lines(archive: Archive, wanted: Filter, known: _Lines) -> _Lines:
    """Return the lines of the latest losses. Only those that are not `known` are replayed."""
    with archive.snapshot() as records:
        losses = [
            game
            for level in STRONGEST_LEVELS
            for ending in ON_THE_BOARD
            for game in records.games(
                replace(wanted, result=StoredOutcome.LOSS, level=level, reason=ending), REMEMBERED_GAMES
            )
        ]
        losses.sort(key=lambda game: (game.ended, game.id), reverse=True)
        return {game.id: known.get(game.id) or _line(records, game) for game in losses[:REMEMBERED_GAMES]}


def _line(records: Archive, game: StoredGame) -> frozenset[PositionKey]:
    try:
        board = records.board(game)
        return line_of(board.replay(), Color[game.color.upper()]) if board and game.color else frozenset()
    except InputError:  # One game whose moves are damaged must not hide the others.
        return frozenset()


class LossTracker(AccountTracker):
    def __init__(self, archive: Archive | None, read: Callable[..., Awaitable[Any]]) -> None:
        super().__init__(archive, read)
        self._lines: dict[str, _Lines] = {}
        self._lost: defaultdict[str, LostLines] = defaultdict(LostLines)

    def lines_of(self, account: str) -> LostLines:
        """Return the account's lost lines, which every refresh brings up to date."""
        return self._lost[account]

    async def _update(self, account: str, archive: Archive, wanted: Filter) -> None:
        self._lines[account] = await self._read(_read_lines, archive, wanted, self._lines.get(account, {}))
        self._lost[account].replace(self._lines[account].values())
