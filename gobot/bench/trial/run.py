"""Running a trial's plan, and counting the outcomes of its games."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gobot.bench.rig.load_rig import LoadRig
from gobot.bench.rig.opponents import OPPONENTS
from gobot.bench.rig.outcomes import FAILURES, TrialOutcome, left_dead_stones
from gobot.bench.trial.plan import Route, TrialGame
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Move
from gobot.gtp.outside.controller import EngineError
from gobot.play.player import Decision, Player
from gobot.practice.bridge import PracticeBridge
from gobot.practice.cgos import CgosPracticeServer
from gobot.practice.referee import Member, PracticeReferee
from gobot.practice.rest import DeclinedError
from gobot.practice.server import PracticeServer
from gobot.settings.model import Settings

CONCURRENCY: dict[Route, int] = {"ogs": 5, "cgos": 2, "kgs": 3}  # games at once
MOVE_TIME = 0.25  # seconds, unless the settings say otherwise
LONGEST_GAME = 900  # seconds; a game that takes longer is hanging
WRAP_UP_TIMEOUT = 90  # seconds for the daemon to find out that its last games are over
OPPONENT_PACE = 0.01  # seconds for a sparring player's move


class _Host(NamedTuple):
    """A place at a server, where games are played one after another."""

    route: Route
    account: str
    play: Callable[[TrialGame, Member], Awaitable[PracticeReferee]]


class _FaultInjectingPlayer:
    """A sparring player that injects its game's faults at the planned turns."""

    def __init__(
        self, trial_game: TrialGame, server: PracticeServer | CgosPracticeServer, tally: Counter[str]
    ) -> None:
        self._player, self._faults = _opponent_for(trial_game), trial_game.faults
        self._server, self._tally, self._turn = server, tally, 0

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        fault, self._turn = self._faults.get(self._turn), self._turn + 1
        if fault == "drop":
            self._server.drop_links()
            self._tally["links_dropped"] += 1
        elif fault:
            self._server.faults.events.append(fault)
            self._tally["events_spoilt"] += 1
        return await self._player.choose(game, clock, lag)

    def ponder(self, game: Game) -> None:
        self._player.ponder(game)

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        return await self._player.dead_stones(game)

    def release(self) -> None:
        self._player.release()


def _opponent_for(trial_game: TrialGame) -> Player:
    return OPPONENTS[trial_game.opponent](trial_game.seed)


async def run_trial(settings: Settings, trial_games: Sequence[TrialGame], folder: Path) -> dict[str, Any]:
    """Run a trial, and return its figures. Raise InputError if the daemon stops."""
    async with LoadRig(settings, MOVE_TIME, folder) as rig:
        trial = _Trial(rig, trial_games)
        ogs, relay = await rig.add_ogs("ogs", OPPONENT_PACE), rig.add_kgs("kgs")
        names = (f"cgos-{number + 1}" for number in range(trial.concurrency("cgos")))
        cgos = {name: await rig.add_cgos(name, OPPONENT_PACE) for name in names}
        sizes = sorted({trial_game.offer.size for trial_game in trial_games})
        daemon = await rig.start_daemon({"board_sizes": sizes, "max_games": 100})
        await daemon.until(lambda: daemon.events["waiting for a bridge"] > 0)
        hosts = [_Host("ogs", "ogs", partial(trial.on_server, ogs))] * trial.concurrency("ogs")
        hosts += [_Host("cgos", name, partial(trial.on_server, server)) for name, server in cgos.items()]
        async with AsyncExitStack() as bridges:
            for _ in range(trial.concurrency("kgs")):
                bridge = await bridges.enter_async_context(PracticeBridge(relay, OPPONENT_PACE))
                hosts.append(_Host("kgs", "kgs", partial(trial.on_bridge, bridge)))
            began = time.monotonic()
            await daemon.during(trial.play(hosts))
            seconds = time.monotonic() - began
        rig.tally["events_spoilt"] -= len(ogs.faults.events) + sum(
            len(one.faults.events) for one in cgos.values()
        )
    return trial.figures(len(list(folder.glob("games/*/*.sgf")))) | {"seconds": seconds}  # noqa: ASYNC240


class _Trial:
    def __init__(self, rig: LoadRig, trial_games: Sequence[TrialGame]) -> None:
        self._rig, self._tally = rig, rig.tally
        self._trial_games = trial_games
        self._queues = {route: deque(f for f in trial_games if f.route == route) for route in CONCURRENCY}

    def concurrency(self, route: Route) -> int:
        return min(CONCURRENCY[route], len(self._queues[route]))

    async def on_server(
        self, server: PracticeServer | CgosPracticeServer, trial_game: TrialGame, opponent: Member
    ) -> PracticeReferee:
        server.faults.lag = trial_game.lag
        return await server.host(
            trial_game.offer, opponent, _FaultInjectingPlayer(trial_game, server, self._tally)
        )

    async def on_bridge(
        self, bridge: PracticeBridge, trial_game: TrialGame, opponent: Member
    ) -> PracticeReferee:
        referee = await bridge.host(trial_game.offer, opponent, _opponent_for(trial_game), trial_game.quirks)
        restarts_at = trial_game.quirks.restarts_at
        self._tally["links_dropped"] += restarts_at is not None and restarts_at < len(referee.game.moves)
        return referee

    async def play(self, hosts: list[_Host]) -> None:
        """Play all the games, and wait for the daemon to store them."""
        await asyncio.gather(*map(self._play_in_sequence, hosts))
        await self._rig.await_records(WRAP_UP_TIMEOUT)

    async def _play_in_sequence(self, host: _Host) -> None:
        rig, queue = self._rig, self._queues[host.route]
        while queue:
            trial_game = queue.popleft()
            self._tally[host.route] += 1
            try:
                async with asyncio.timeout(LONGEST_GAME):
                    referee = await host.play(trial_game, rig.new_member(trial_game.opponent))
            except (TimeoutError, EngineError, DeclinedError) as error:
                rig.count(TrialOutcome.HANGING, host.account, repr(error))
                continue
            await rig.record(host.account, referee)
            self._tally.update(
                dead_stones_left=int(await asyncio.to_thread(left_dead_stones, referee)),
                moves=len(referee.game.moves),
            )

    def figures(self, stored: int) -> dict[str, Any]:
        """Return the trial's figures. A game that only the referee has finished counts as hanging."""
        tally, daemon, games = self._tally, self._rig.daemon, len(self._trial_games)
        unfinished = max(daemon.events["game joined"] - daemon.events["game finished"], games - stored)
        tally[TrialOutcome.HANGING] = max(tally[TrialOutcome.HANGING], unfinished)
        return {
            "games": games,
            **{f"games_on_{route}": tally[route] for route in CONCURRENCY},
            **self._rig.outcomes(),
            "dead_stones_left": tally["dead_stones_left"],
            "games_stored": stored,
            **{name: tally[name] for name in ("moves", "links_dropped", "events_spoilt")},
            "resynchronisations": daemon.events["resynchronising"],
            "degraded_moves": daemon.degraded_moves,
            "errors_logged": daemon.errors,
            "passed": stored == games and not any(tally[outcome] for outcome in FAILURES),
        }
