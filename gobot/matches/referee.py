"""One game between two players, from its opening to a result that is fair to both."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from gobot.go.clock import Clock, NoClock
from gobot.go.game import Game, IllegalMoveError
from gobot.go.points import RESIGN, Color, Move, to_gtp
from gobot.go.scoring import Score, score
from gobot.gtp.outside.controller import EngineError, RefusedError
from gobot.gtp.replay import replayed
from gobot.matches.results import MatchEnding, ThinkingStats
from gobot.play.ending.judging import judge_dead_stones
from gobot.play.player import Player


@dataclass(frozen=True)
class PlayedGame:
    winner: Color | None
    result: str  # as SGF writes it
    ending: MatchEnding
    note: str = ""


class MatchReferee:
    """The referee of one game. It updates `game` and `thinking_stats` as play goes on."""

    def __init__(
        self,
        game: Game,
        players: Mapping[Color, Player],
        max_moves: int,
        *,
        can_play_out: bool,
        clock: Clock | None = None,
    ) -> None:
        """`can_play_out` says that both players capture dead stones if the rules count all as alive."""
        self.game = game
        self.thinking_stats = dict.fromkeys(Color, ThinkingStats())
        self._clocks: dict[Color, Clock] = dict.fromkeys(Color, clock or NoClock())
        self._players, self._max_moves = players, max_moves
        # Under territory rules the moves that capture dead stones would cost points.
        self._can_play_out = can_play_out and not game.rules.territory

    async def play(self) -> PlayedGame:
        try:
            return await self._play_on(self.game) or await self._count()
        finally:
            for player in self._players.values():
                player.rest()

    async def _play_on(self, game: Game) -> PlayedGame | None:
        """Play on, and return the result if a side loses outright, or None after two passes or at the cap."""
        passes = 0
        while passes < 2 and not self._at_cap():
            color = game.to_play
            try:
                move = await self._ask(color, game)
                if move is None:
                    return _loss(color, "T", MatchEnding.OUT_OF_TIME)
                if move == RESIGN:
                    return _loss(color, "R", MatchEnding.RESIGNED)
                game.play(move)
            except IllegalMoveError as error:
                return _loss(color, "F", MatchEnding.ILLEGAL_MOVE, str(error))
            except EngineError as error:
                return _loss(color, "F", MatchEnding.ENGINE_FAILED, str(error))
            if game is not self.game:
                self.game.play(move)
            passes = passes + 1 if game.passes else 0
            if passes < 2:
                self._players[color].ponder(game)
        return None

    def _at_cap(self) -> bool:
        return len(self.game.moves) >= self._max_moves

    async def _ask(self, color: Color, game: Game) -> Move | None:
        """Return the player's move and charge its clock, or return None if it has run out of time."""
        await asyncio.sleep(0)  # players that never wait would shut out other games, and an interrupt
        started = time.monotonic()
        decision = await self._players[color].choose(game, self._clocks[color])
        took = time.monotonic() - started
        self.thinking_stats[color] += ThinkingStats(
            moves=1, seconds=took, longest=took, visits=decision.visits, degraded=bool(decision.degraded)
        )
        if took > self._clocks[color].time_left:
            return None
        self._clocks[color] = self._clocks[color].moved(took)
        return decision.move

    async def _count(self) -> PlayedGame:
        capped = self.game.passes < 2
        outcome = await self._settle() if self.game.rules.removes_dead else _won(score(self.game))
        return replace(outcome, ending=MatchEnding.MOVE_CAP) if capped else outcome

    async def _settle(self) -> PlayedGame:
        """Count with the dead stones that the players name, and overrule a player only as a last resort."""
        game = self.game
        lists, failures = [], []
        for player in self._players.values():
            try:
                lists.append(await player.dead_stones(game))
            except EngineError as error:  # Its moves are all made, so even a crash does not forfeit the game.
                failures.append(str(error) if isinstance(error, RefusedError) else f"after the game, {error}")
                lists.append(await judge_dead_stones(game))
        agreed, disputed = lists[0] & lists[1], lists[0] ^ lists[1]
        if not disputed and not failures:
            return _won(score(game, agreed))
        stones = " ".join(to_gtp(stone, game.size) for stone in sorted(disputed))
        note = "; ".join(failures + [f"disputed: {stones}"] * bool(disputed))
        narrow, wide = sorted((score(game, dead) for dead in lists), key=lambda count: abs(count.margin))
        if narrow.winner is wide.winner:
            return _won(narrow, MatchEnding.REFEREED if failures else MatchEnding.SAME_WINNER, note)
        if self._can_play_out and not self._at_cap():
            return await self._play_out(note)
        return _won(
            score(game, agreed | disputed & await judge_dead_stones(game)), MatchEnding.REFEREED, note
        )

    async def _play_out(self, note: str) -> PlayedGame:
        """Settle a dispute by resuming play, after which every stone on the board counts as alive."""
        cleanup = replayed(self.game, rules=replace(self.game.rules, removes_dead=False))
        outcome = await self._play_on(cleanup)
        if outcome and outcome.ending is not MatchEnding.RESIGNED:
            return outcome
        return replace(outcome or _won(score(self.game)), ending=MatchEnding.PLAYED_OUT, note=note)


def _won(count: Score, ending: MatchEnding = MatchEnding.COUNTED, note: str = "") -> PlayedGame:
    return PlayedGame(count.winner, str(count), ending, note)


def _loss(loser: Color, how: str, ending: MatchEnding, note: str = "") -> PlayedGame:
    return PlayedGame(loser.opponent, f"{loser.opponent.letter}+{how}", ending, note)
