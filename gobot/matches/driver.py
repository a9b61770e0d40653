"""One game of a match: asking the players for their moves, and settling a dispute over dead stones."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from gobot.go.clock import Clock, NoClock
from gobot.go.game import Game, IllegalMoveError
from gobot.go.points import Color, Move, to_gtp
from gobot.go.result import Forfeit, Result
from gobot.go.scoring import score
from gobot.gtp.outside.controller import EngineError, RefusedError
from gobot.gtp.replay import replayed
from gobot.matches.results import MatchEnding, ThinkingStats
from gobot.play.ending.judging import judge_dead_stones
from gobot.play.player import Player
from gobot.play.referee import Referee


@dataclass(frozen=True)
class PlayedGame:
    result: Result
    ending: MatchEnding
    note: str = ""


class GameDriver:
    """Plays one game before a `Referee`. It updates `game` and `thinking_stats` as play goes on."""

    def __init__(
        self,
        game: Game,
        players: Mapping[Color, Player],
        max_moves: int,
        *,
        can_play_out: bool,
        clock: Clock | None = None,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        """`can_play_out` says that both players capture dead stones if the rules count all as alive."""
        self.game = game
        self.thinking_stats = dict.fromkeys(Color, ThinkingStats())
        self._referee, self._now = Referee(game, clock or NoClock(), 0), now
        self._players, self._max_moves = players, max_moves
        # Under territory rules the moves that capture dead stones would cost points.
        self._can_play_out = can_play_out and not game.rules.territory

    async def play(self) -> PlayedGame:
        try:
            return await self._play_on() or await self._count()
        finally:
            for player in self._players.values():
                player.release()

    async def _play_on(self) -> PlayedGame | None:
        """Play on, and return the result if a side loses outright, or None after two passes or at the cap."""
        referee, game = self._referee, self._referee.game
        while referee.phase == "play" and not self._at_cap():
            color = game.to_play
            try:
                move, now = await self._ask(color)
                referee.check_time(now)
                if referee.result:
                    return PlayedGame(referee.result, MatchEnding.OUT_OF_TIME)
                referee.play(color, move, now)
            except IllegalMoveError as error:
                result = referee.finish(Result.by_forfeit(color, Forfeit.ILLEGAL_MOVE))
                return PlayedGame(result, MatchEnding.ILLEGAL_MOVE, str(error))
            except EngineError as error:
                result = referee.finish(Result.by_forfeit(color, Forfeit.ENGINE_FAILURE))
                return PlayedGame(result, MatchEnding.ENGINE_FAILED, str(error))
            if referee.result:
                return PlayedGame(referee.result, MatchEnding.RESIGNED)
            if game is not self.game:
                self.game.play(move)
            if referee.phase == "play":
                self._players[color].ponder(game)
        return None

    def _at_cap(self) -> bool:
        return len(self.game.moves) >= self._max_moves

    async def _ask(self, color: Color) -> tuple[Move, float]:
        """Start the player's clock, and return its move and the time at which that came."""
        await asyncio.sleep(0)  # Players that never wait would shut out other games, and an interrupt.
        referee = self._referee
        referee.last_move = self._now()  # The time that other games took is not charged.
        decision = await self._players[color].choose(referee.game, referee.clocks[color])
        took = referee.elapsed(now := self._now())
        self.thinking_stats[color] += ThinkingStats(
            moves=1, seconds=took, longest=took, visits=decision.visits, degraded=bool(decision.degraded)
        )
        return decision.move, now

    async def _count(self) -> PlayedGame:
        capped = self.game.passes < 2
        outcome = await self._settle() if self.game.rules.removes_dead else self._by_count()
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
            return self._by_count(agreed)
        stones = " ".join(to_gtp(stone, game.size) for stone in sorted(disputed))
        note = "; ".join(failures + [f"disputed: {stones}"] * bool(disputed))
        narrow, wide = sorted(lists, key=lambda dead: abs(score(game, dead).margin))
        if score(game, narrow).result.winner is score(game, wide).result.winner:
            return self._by_count(narrow, MatchEnding.REFEREED if failures else MatchEnding.SAME_WINNER, note)
        if self._can_play_out and not self._at_cap():
            return await self._play_out(note)
        return self._by_count(agreed | disputed & await judge_dead_stones(game), MatchEnding.REFEREED, note)

    async def _play_out(self, note: str) -> PlayedGame:
        """Settle a dispute by resuming play, after which every stone on the board counts as alive."""
        self._referee.game = replayed(self.game, rules=replace(self.game.rules, removes_dead=False))
        self._referee.resume_play(self._referee.last_move)
        outcome = await self._play_on()
        if outcome and outcome.ending is not MatchEnding.RESIGNED:
            return outcome
        return replace(outcome or self._by_count(), ending=MatchEnding.PLAYED_OUT, note=note)

    def _by_count(
        self, dead: frozenset[Move] = frozenset(), ending: MatchEnding = MatchEnding.COUNTED, note: str = ""
    ) -> PlayedGame:
        self._referee.marked = dead
        return PlayedGame(self._referee.count(), ending, note)
