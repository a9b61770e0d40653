"""The players that use the engine: one that searches, and one that trusts the network's first choice."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits, Search
from gobot.engine.specs import SearchSpec, evaluation_spec
from gobot.go.clock import Absolute, Clock
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap, most_fixed_stones
from gobot.go.points import CORNERS, PASS, RESIGN, SIDES, Move
from gobot.jit import Array
from gobot.play.ending.endgame import Endgame
from gobot.play.ending.examination import CHECK_VISITS, examine, is_open, looks_finished
from gobot.play.ending.fights import FightReader
from gobot.play.ending.judging import PLAYOUTS, Judge, judge_dead_stones, settled_points
from gobot.play.ending.resigning import RESIGN_SCORE, Resignation, is_hopeless
from gobot.play.ending.status import estimate_ownership, settle
from gobot.play.handicap import PlayoutAdvantage
from gobot.play.mirror import break_mirror, is_mirrored
from gobot.play.move_selection import best_move, closing_move, unsearched_move
from gobot.play.network_choice import NetworkChoice, choose_network
from gobot.play.player import Decision
from gobot.play.races.verdict import Verdict, read_races
from gobot.play.time.budget import hard_move_limit, move_budget, time_at_risk
from gobot.play.time.early_stop import DECIDED_RATE, is_decided, is_in_doubt
from gobot.play.variety import Variety
from gobot.rollout.quick_moves import sensible_moves
from gobot.search.snapshot import Snapshot
from gobot.settings.model import StrengthSettings, TimeSettings

POLLS = 5  # of the search, evenly through the budget, to see whether it can stop
FIRST_POLL = 0.1  # of the budget; it comes early, to leave a finished game time for its examination
EXAMINATION_SHARE = 0.8  # of the time that a move has left, which may go on settling the groups' status
STRONG_PRIOR = 0.3  # a prior so high that the move is played even inside settled territory
RESIGN_CHECK_INTERVAL = 20  # moves after a search has refused a resignation, before another is made
OVERHEAD = 0.01  # seconds kept for reading the result
MAX_PONDER, MAX_JUDGING = 120.0, 3.0  # seconds
MAX_WAIT, MIN_RETRY = 20.0, 0.2  # seconds, for an engine that has given nothing within the budget
WAITING_SHARE, OUTAGE_SHARE = 0.2, 0.5  # of the time left; the second only where overtime will follow
MIN_SPARE_TIME = 0.5  # seconds that the clock affords a move, below which there is none to spare


class EnginePlayer(ABC):
    """What the engine's players share: the budget, the network, passing, resigning and the fallback move."""

    def __init__(
        self, engine: Engine, strength: StrengthSettings, timing: TimeSettings, variety: Variety | None = None
    ) -> None:
        self._engine, self._strength, self._timing, self._variety = engine, strength, timing, variety
        self._resignation, self._last_was_degraded = Resignation(), False
        self._reader, self._verdict = FightReader(engine), Verdict()  # the latter as of the last move
        self._examined: tuple[Game, Endgame] | None = None  # the last position that looked finished
        self._passed_in: Game | None = None
        self._last_search: tuple[Game, Snapshot] | None = None
        self._search: Search | None = None  # the one whose tree is kept for the next move
        self._network = engine.network_named(strength.network)  # of the last move

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        started, game = time.monotonic(), game.copy()
        affordable = move_budget(clock, game.size**2, len(game.stones()), lag)
        budget = min(affordable, self._timing.move_time)
        if game.handicap_left:
            return Decision(_handicap_stone(game))
        if self._has_just_passed(game):
            return Decision(PASS)
        choice = self._choose_network(game, budget, affordable)
        self._network, budget = choice.network, max(budget, choice.latency or 0.0)
        grace = self._extra_time(budget, hard_move_limit(clock, budget, affordable, lag))
        with self._backup_evaluation(game, choice) as backup:
            move, snapshot = await self._think(game, started + budget - OVERHEAD, grace)
            if move is not None and time.monotonic() > started + budget:
                budget += grace
            deadline = started + min(MAX_WAIT, self._result_timeout(game, clock, affordable, lag))
            while move is None and (now := time.monotonic()) < deadline - OVERHEAD:
                move, snapshot = await self._think(game, min(deadline, now + max(budget, MIN_RETRY)))
            network = self._deciding_network()
            if move is None and backup:
                snapshot, network = backup.snapshot(), backup.spec.network
                move = best_move(game, snapshot)
        self._last_was_degraded = move is None
        if move is None:
            cause = "no_time" if self._engine.healthy else "engine_down"
            return Decision(unsearched_move(game, self._last_ownership(game)), budget=budget, degraded=cause)
        self._last_search, self._passed_in = (game, snapshot), game if move == PASS else None
        if self._strength.resign and await self._should_resign(game, snapshot, started + budget - OVERHEAD):
            move = RESIGN
        elif (
            move != PASS
            and not self._verdict.urgent
            and is_mirrored(game)
            and (snapshot.win_rate or 0.0) < DECIDED_RATE
            and affordable > MIN_SPARE_TIME
        ):
            move = await asyncio.to_thread(break_mirror, game) or move
        variation = next((candidate.pv for candidate in snapshot.candidates if candidate.move == move), ())
        return Decision(
            move,
            snapshot.win_rate,
            snapshot.score,
            snapshot.visits,
            budget,
            ownership=snapshot.ownership,
            variation=variation,
            network=self._engine.network_id(network),
        )

    def _choose_network(self, game: Game, budget: float, affordable: float) -> NetworkChoice:
        return choose_network(self._engine, self._strength, game.size, budget, affordable, self._search)

    def _deciding_network(self) -> Path | None:
        """Return the network that the records are to name for the move."""
        return self._network

    def _spec(self, game: Game) -> SearchSpec:
        return self._engine.move_spec(game.size, self._network)

    @contextmanager
    def _backup_evaluation(self, game: Game, choice: NetworkChoice) -> Iterator[Search | None]:
        """Yield the bundled network's evaluation, under way, if the chosen network is slow, or else None."""
        if not choice.is_slow or choice.network == (bundled := self._engine.bundled_network):
            yield None
            return
        search = self._engine.search(game, Limits(visits=1), evaluation_spec(bundled))
        try:
            yield search
        finally:
            search.release()

    def _extra_time(self, budget: float, limit: float) -> float:
        """Return how long a hard move may go on past its budget, if the clock allows it `limit` in all."""
        return 0.0

    def _result_timeout(self, game: Game, clock: Clock, affordable: float, lag: float) -> float:
        """Return how long a move may wait for an engine that has given nothing.

        It is more than the move's share of the clock only once in an outage.
        """
        at_risk = time_at_risk(clock, game.size**2, len(game.stones()), lag)
        if self._engine.healthy:
            waits = affordable > MIN_SPARE_TIME and not self._last_was_degraded
            return WAITING_SHARE * at_risk if waits else 0.0
        if self._last_was_degraded:
            return affordable
        return (WAITING_SHARE if isinstance(clock, Absolute) else OUTAGE_SHARE) * at_risk

    async def _should_resign(self, game: Game, snapshot: Snapshot, deadline: float) -> bool:
        is_due = self._resignation.is_due(game, snapshot, self._resign_score(game))
        return is_due and not (self._examined and self._examined[0] is game and self._examined[1].is_won)

    def _resign_score(self, game: Game) -> float:
        return RESIGN_SCORE

    def _has_just_passed(self, game: Game) -> bool:
        """Return whether this player has passed, and no stone has been played since."""
        since = game.moves_since(self._passed_in) if self._passed_in else None
        return bool(since and since[0][0] is game.to_play and all(move == PASS for _, move in since))

    def _last_ownership(self, game: Game) -> Array | None:
        if self._last_search and game.moves_since(self._last_search[0]) is not None:
            return self._last_search[1].ownership
        return None

    @abstractmethod
    async def _think(self, game: Game, deadline: float, grace: float = 0.0) -> tuple[Move | None, Snapshot]:
        """Return the move and its snapshot. The move is None if the engine gave nothing by the deadline."""

    async def _examine(self, judge: Judge, snapshot: Snapshot, seconds: float) -> Endgame:
        game = judge.game
        spec, known = self._spec(game), self._verdict.known
        self._examined = game, await examine(self._reader, judge, snapshot, seconds, spec, known)
        return self._examined[1]

    def release(self) -> None:
        self._last_search = None

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        game = game.copy()
        if self._examined:  # A fresh judgement could differ from the one that made the pass look safe.
            examined, endgame = self._examined
            removes_alike = examined.rules.removes_dead == game.rules.removes_dead
            if endgame.complete and removes_alike and examined.stones() == game.stones():
                return endgame.judgement.dead
        deadline, spec = time.monotonic() + MAX_JUDGING, self._spec(game)
        verdict = await read_races(self._engine, game, spec, MAX_JUDGING / 2)
        known = {} if verdict.urgent else verdict.known  # Nobody has the next move any more.
        if not (
            estimate := await estimate_ownership(self._engine, game, deadline - time.monotonic(), spec, known)
        ):
            return await judge_dead_stones(game)
        return Judge(game).judge((await settle(self._reader, game, estimate, deadline)).ownership).dead


class PolicyPlayer(EnginePlayer):
    """A player of the network's first choice. It searches only before it passes or resigns."""

    _resign_checked_at = -RESIGN_CHECK_INTERVAL

    def ponder(self, game: Game) -> None:
        """Do nothing, since it keeps no tree."""

    async def _evaluate(self, game: Game, seconds: float) -> Snapshot:
        return await self._engine.evaluate(game, seconds, self._spec(game))

    def _may_be_ending(self, game: Game, snapshot: Snapshot) -> bool:
        assert snapshot.ownership is not None
        return bool(game.passes) or len(game.stones()) > game.size**2 / 4 or not is_open(snapshot.ownership)

    def _pick(self, game: Game, snapshot: Snapshot, moves: list[Move]) -> Move:
        """Return the move to play, of `moves`, which come with the highest prior first."""
        is_closing = self._examined and self._examined[0] is game
        if self._variety and moves and not is_closing:
            return self._variety.by_priors(game, snapshot.priors, moves)
        return next(iter(moves), PASS)

    async def _think(self, game: Game, deadline: float, grace: float = 0.0) -> tuple[Move | None, Snapshot]:
        evaluation = snapshot = await self._evaluate(game, deadline - time.monotonic())
        if not evaluation.visits:
            return None, evaluation
        priors, seconds = evaluation.priors, (deadline - time.monotonic()) / 3
        moves = useful = sorted(sensible_moves(game), key=lambda move: -priors[move])
        # A network that has learned from expert records has never seen a game played to its very end.
        late = self._may_be_ending(game, evaluation)
        ownership = await self._engine.ownership(game, PLAYOUTS // 5, seconds) if late else None
        if ownership is not None:
            judge, settled = Judge(game), settled_points(game, ownership)
            useful = [move for move in moves if priors[move] >= STRONG_PRIOR or move not in settled]
            if looks_finished(judge, replace(evaluation, ownership=ownership)) and (
                game.passes or judge.areas(ownership).unclaimed.isdisjoint(useful)
            ):
                checked = await self._check(game, seconds)
                snapshot = checked if checked.candidates else replace(evaluation, ownership=ownership)
                endgame = await self._examine(
                    judge, snapshot, EXAMINATION_SHARE * (deadline - time.monotonic())
                )
                if not (useful := [move for move in useful if move in endgame.cleanup_moves]):
                    return closing_move(game, snapshot, endgame), snapshot
        return self._pick(game, evaluation, useful or moves[:1]), snapshot

    async def _check(self, game: Game, seconds: float) -> Snapshot:
        return await self._engine.result_of(
            self._engine.search(game, Limits(seconds, CHECK_VISITS), self._spec(game))
        )

    async def _should_resign(self, game: Game, snapshot: Snapshot, deadline: float) -> bool:
        due = await super()._should_resign(game, snapshot, deadline)
        if not due or 0 <= len(game.moves) - self._resign_checked_at < RESIGN_CHECK_INTERVAL:
            return False
        if is_hopeless(await self._check(game, deadline - time.monotonic()), self._resign_score(game)):
            return True
        self._resign_checked_at = len(game.moves)
        return False


class SearchPlayer(EnginePlayer):
    """A player that searches for as long as the clock allows, and keeps its tree between moves."""

    def __init__(
        self, engine: Engine, strength: StrengthSettings, timing: TimeSettings, variety: Variety | None = None
    ) -> None:
        super().__init__(engine, strength, timing, variety)
        self._advantage = PlayoutAdvantage()

    def _start(self, game: Game, limits: Limits) -> Search:
        self._search = self._engine.search(game, limits, self._spec(game), reuse=self._search)
        return self._search

    def _spec(self, game: Game) -> SearchSpec:
        return self._engine.move_spec(game.size, self._network, self._advantage.doublings(game))

    async def _should_resign(self, game: Game, snapshot: Snapshot, deadline: float) -> bool:
        """Return False while the reading and the network disagree, since either may be wrong."""
        return await super()._should_resign(game, snapshot, deadline) and self._verdict == Verdict()

    def _extra_time(self, budget: float, limit: float) -> float:
        longest = min(self._timing.stretch * budget, limit, self._timing.max_move_time)
        # A slow network's budget may itself be beyond `max_move_time`.
        return 0.0 if self._strength.visits else max(longest - budget, 0.0)

    def _last_win_rate(self, game: Game) -> float | None:
        """Return the win rate at this side's last move, or None if that was not searched."""
        if self._last_search and len(game.moves_since(self._last_search[0]) or ()) == 2:
            return self._last_search[1].win_rate
        return None

    async def _think(self, game: Game, deadline: float, grace: float = 0.0) -> tuple[Move | None, Snapshot]:
        self._verdict = await read_races(self._engine, game, self._spec(game), deadline - time.monotonic())
        budget = deadline - time.monotonic()
        limits = self._verdict.applied_to(Limits(budget, self._strength.visits, grace=grace), game)
        search = self._start(game, limits)
        judge, expected, left = Judge(game), self._last_win_rate(game), budget
        previous: Snapshot | None = None
        endgame: Endgame | None = None
        snapshot, pause = Snapshot(), FIRST_POLL * budget
        try:
            while True:
                await search.wait(min(pause, left) if grace and left > 0 else pause)
                pause = budget / POLLS
                latest, left = search.snapshot(), deadline - time.monotonic()
                snapshot = snapshot if endgame and not latest.candidates else latest
                may_end = snapshot.candidates and not endgame and not self._verdict.urgent
                if may_end and looks_finished(judge, snapshot):
                    search.stop()
                    seconds = EXAMINATION_SHARE * (left if left > 0 else left + grace)
                    endgame = await self._examine(judge, snapshot, seconds)
                    left, previous = deadline - time.monotonic(), None
                    if endgame.moves != {PASS} and left > 0:
                        search = self._start(game, replace(limits, seconds=left, avoid=endgame.avoided(game)))
                        continue
                to_come = (snapshot.visits - previous.visits) * POLLS * left / budget if previous else None
                decided = not self._strength.visits and is_decided(snapshot, to_come)
                if search.finished or decided or (left <= 0 and not is_in_doubt(snapshot, expected)):
                    if snapshot.win_rate is not None:
                        self._advantage.update(game, snapshot.win_rate)
                    return self._pick(game, snapshot, endgame), snapshot
                previous = snapshot if snapshot.visits else None
        finally:
            search.stop()

    def _pick(self, game: Game, snapshot: Snapshot, endgame: Endgame | None) -> Move | None:
        if endgame:
            return closing_move(game, snapshot, endgame)
        best = best_move(game, snapshot)
        if best is None or not self._variety:
            return best
        return self._variety.among_candidates(game, snapshot, best)

    def ponder(self, game: Game) -> None:
        if self._timing.ponder and not self._strength.visits and not game.handicap_left and game.passes < 2:
            self._start(game, Limits(MAX_PONDER, ponder=True))

    def release(self) -> None:
        super().release()
        if self._search:
            self._search.release()
            self._search = None


def _handicap_stone(game: Game) -> Move:
    """Return a star point, or once those are taken, the tree policy's best point that touches no stone."""
    stones, stars = game.stones(), min(game.handicap, most_fixed_stones(game.size))
    choices = [
        *(fixed_handicap(game.size, stars) if stars else ()),
        *sensible_moves(game),
        *game.legal_points(),
    ]
    free = [point for point in choices if point not in stones]
    return next((p for p in free if not any(p + step in stones for step in SIDES + CORNERS)), free[0])
