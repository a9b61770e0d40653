"""Analysing every move of a game with the engine.

Every position first gets a short search, and a move loses what the score falls by. That is noisy,
so each side's worst moves are then checked: the positions after the move and after the better one get longer
searches. The same side is to move in both, so a network's bias towards the side to move cancels. The largest
of many noisy losses are mostly overestimates, so checking goes on until the worst that remain are checked.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.engine.specs import SearchSpec
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import Color, Move, to_gtp
from gobot.go.sgf import SgfRecord
from gobot.paths import BUNDLED_NETWORK
from gobot.review.result import TURNING_POINTS, MoveReview, Review, pack_ownership
from gobot.search.snapshot import Snapshot

VISITS = 32  # for each position
TARGET_SECONDS = 45.0  # for a whole review, where there is a choice of networks
MAX_MOVES = 2000
MAX_LINE = 8  # moves; beyond these a short search has hardly looked
WAIT_INTERVAL = 0.1  # seconds
MAX_TRIES = 5  # of a search that the engine keeps cutting short
# Searches of several positions fill the network's batches without weakening each other.
SEARCHES_AT_ONCE, BACKGROUND_SEARCHES_AT_ONCE = 16, 2
SHARE_SECONDS = 10.0  # A background search that does not give way has the share of a move this long.

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class _Round:
    """A round of checks. The counts are of one side's moves."""

    factor: int  # times the visits
    worst: int  # It ends when so many of the largest losses, and the turning points, have been checked,
    limit: int  # or when it has checked this many.


_ROUNDS = (_Round(6, 6, 40), _Round(24, TURNING_POINTS, 8))


@dataclass(frozen=True)
class _Estimate:
    """What a review keeps of a search. The figures are Black's."""

    score: float
    win_rate: float
    line: tuple[Move, ...]
    ownership: str

    @classmethod
    def of(cls, game: Game, snapshot: Snapshot) -> "_Estimate":
        # The root's own figures are a mean over all the moves that were tried, bad ones included.
        best = snapshot.candidates[0] if snapshot.candidates else None
        score, win_rate = (best or snapshot).score or 0.0, (best or snapshot).win_rate or 0.0
        return cls(
            game.to_play.sign * score,
            win_rate if game.to_play is Color.BLACK else 1 - win_rate,
            best.pv if best else (),
            pack_ownership([0.0] * game.size**2 if snapshot.ownership is None else snapshot.ownership),
        )


async def analyse(
    engine: Engine,
    record: SgfRecord,
    *,
    visits: int | None = None,
    background: bool = False,
    gives_way: bool = True,
    must_wait: Callable[[], bool] = lambda: False,
    progress: Callable[[float], object] = lambda share: None,
) -> Review:
    """Return the review of a game, calling `progress` with the share of the work that is done.

    In the `background` it runs few searches at once, which use only the time that no game's move wants if
    it `gives_way`, and otherwise share the engine as moves do. It starts no search while `must_wait` is true.
    Raise InputError if the game is empty, too long or impossible, or if the engine keeps failing.
    """
    require_reviewable(record)
    limits = (
        Limits(SHARE_SECONDS, grace=math.inf) if background and not gives_way else Limits(ponder=background)
    )
    return await _Analysis(engine, visits or VISITS, limits, background, must_wait, progress).run(record)


def require_reviewable(record: SgfRecord) -> None:
    """Raise InputError if the game is empty, too long or impossible."""
    if not record.moves:
        raise InputError("the game has no moves")
    if len(record.moves) > MAX_MOVES:
        raise InputError(f"the game has {len(record.moves):,} moves, and a review takes up to {MAX_MOVES:,}")
    record.replay()


async def _replay_each_move(record: SgfRecord) -> list[tuple[Game, Game]]:
    """Return the game before and after each move."""
    pairs: list[tuple[Game, Game]] = []
    set_up_after = {0, *(setup.after for setup in record.setups)}
    for played, (color, move) in enumerate(record.moves):
        follows_on = played not in set_up_after and pairs[-1][1].to_play is color
        before = pairs[-1][1] if follows_on else record.replay(played)
        pairs.append((before, _after(before, move)))
        await asyncio.sleep(0)  # The daemon's games share this event loop.
    return pairs


def _after(game: Game, move: Move) -> Game:
    later = game.copy()
    later.play(move, lenient=True)
    return later


class _Analysis:
    def __init__(
        self,
        engine: Engine,
        visits: int,
        limits: Limits,
        background: bool,
        must_wait: Callable[[], bool],
        progress: Callable[[float], object],
    ) -> None:
        self._engine, self._visits, self._background, self._progress = engine, visits, background, progress
        self._limits, self._must_wait = limits, must_wait
        self._slots = asyncio.Semaphore(BACKGROUND_SEARCHES_AT_ONCE if background else SEARCHES_AT_ONCE)
        self._visits_done = self._visits_planned = 0
        self._spec: SearchSpec | None = None

    async def run(self, record: SgfRecord) -> Review:
        pairs = await _replay_each_move(record)
        games = list(dict.fromkeys(game for pair in pairs for game in pair))
        # A round usually checks about twice its least number, for two sides and with two searches each.
        checks = sum(2 * one.factor * min(len(pairs), 4 * one.worst) for one in _ROUNDS)
        self._visits_planned = self._visits * (len(games) + checks)
        network = self._choose_network(record.size)
        self._spec = self._engine.review_spec(network)
        estimates = dict(
            zip(games, await _all(self._search(game, self._visits) for game in games), strict=True)
        )
        moves = [
            _judge(number, before, move, estimates[before], estimates[after])
            for number, ((before, after), (_, move)) in enumerate(zip(pairs, record.moves, strict=True), 1)
        ]
        for round_ in _ROUNDS:
            checked: set[int] = set()
            visits = round_.factor * self._visits
            while suspects := _suspects(moves, checked, round_):
                checked.update(suspects)
                results = await _all(
                    self._check(moves[at], *pairs[at], estimates[pairs[at][0]].line[0], visits)
                    for at in suspects
                )
                for at, result in zip(suspects, results, strict=True):
                    moves[at] = result
        self._progress(1.0)
        ownership = (estimates[game].ownership for game in (pairs[0][0], *(after for _, after in pairs)))
        name = "none" if not network else "default" if network == BUNDLED_NETWORK else network.name
        return Review(record.size, name, tuple(moves), tuple(ownership))

    def _choose_network(self, size: int) -> Path | None:
        """Return `engine.network`, or for `auto` the strongest that is fast enough.

        In the background, the bundled network replaces one that is too slow, whose batches would delay moves.
        """
        engine = self._engine
        if engine.is_auto(None):
            return engine.strongest_network(size, TARGET_SECONDS, self._visits_planned)
        network = engine.network_named(None)
        is_slow = network and (engine.rate(network, size) or 0.0) * TARGET_SECONDS < self._visits_planned
        return engine.bundled_network if self._background and is_slow else network

    async def _check(
        self, move: MoveReview, before: Game, after: Game, better: Move, visits: int
    ) -> MoveReview:
        """Return a move's review again, by longer searches after the move and after the `better` one."""
        played, best = await _all(self._search(game, visits) for game in (after, _after(before, better)))
        move = replace(move, score=round(played.score, 1), win_rate=round(played.win_rate, 3))
        if (lost := round(before.to_play.sign * (best.score - played.score), 1)) <= 0:
            return replace(
                move, points_lost=0.0, best=move.move, line=_line(before, after.moves[-1][1], played)
            )
        return replace(move, points_lost=lost, line=_line(before, better, best))

    async def _search(self, game: Game, visits: int) -> _Estimate:
        """Search a position to its full visits, again if a restart or a lack of memory ends it early."""
        async with self._slots:
            for _ in range(MAX_TRIES):
                while self._must_wait():  # noqa: ASYNC110 (any condition, so there is no event)
                    await asyncio.sleep(WAIT_INTERVAL)
                search = self._engine.search(game, replace(self._limits, visits=visits), self._spec)
                if (snapshot := await self._engine.result_of(search)).visits >= visits:
                    break
            if snapshot.score is None:
                raise InputError("the engine keeps failing, so the game cannot be reviewed")
        self._visits_done += visits
        self._progress(min(0.99, self._visits_done / self._visits_planned))
        return _Estimate.of(game, snapshot)


def _judge(number: int, game: Game, move: Move, before: _Estimate, after: _Estimate) -> MoveReview:
    """Return a move's review by the short searches. A handicap stone loses nothing."""
    lost = round(game.to_play.sign * (before.score - after.score), 1)
    if lost <= 0 or game.handicap_left or before.line[:1] in ((), (move,)):
        lost, line = 0.0, _line(game, move, after)
    else:
        line = tuple(to_gtp(step, game.size) for step in before.line[:MAX_LINE])
    return MoveReview(
        number,
        "black" if game.to_play is Color.BLACK else "white",
        to_gtp(move, game.size),
        lost,
        line[0],
        line,
        round(after.score, 1),
        round(after.win_rate, 3),
    )


def _line(game: Game, move: Move, after: _Estimate) -> tuple[str, ...]:
    return tuple(to_gtp(step, game.size) for step in (move, *after.line)[:MAX_LINE])


def _suspects(moves: list[MoveReview], checked: set[int], round_: _Round) -> list[int]:
    """Return the indexes of the moves to check next, or none if the round is over."""
    review, suspects = Review(0, "", tuple(moves), ()), []
    for color in ("black", "white"):
        mistakes = [move for move in moves if move.color == color and move.is_mistake]
        worst = sorted(mistakes, key=lambda move: -move.points_lost)[: round_.worst]
        wanted = dict.fromkeys(move.number - 1 for move in review.costliest(color) + worst)
        room = round_.limit - sum(moves[at].color == color for at in checked)
        suspects += [at for at in wanted if at not in checked][:room]
    return suspects


async def _all(jobs: Iterable[Awaitable[_Item]]) -> list[_Item]:
    """Return the results of jobs run together. If one raises, cancel the rest and raise its error."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
