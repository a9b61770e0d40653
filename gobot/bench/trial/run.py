"""Running a trial's plan, and counting the outcomes of its games."""

import asyncio
import logging
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from gobot.bench.trial.daemon import DaemonProcess, ogs_account, running_daemon, settings_for_play
from gobot.bench.trial.opponents import OPPONENTS
from gobot.bench.trial.outcomes import FAILURES, TrialOutcome, left_dead_stones, trial_outcome
from gobot.bench.trial.plan import Route, TrialGame
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Move
from gobot.gtp.outside.controller import EngineError
from gobot.play.player import Decision, Player
from gobot.practice.bridge import PracticeBridge
from gobot.practice.cgos import CgosPracticeServer
from gobot.practice.faults import Rejection
from gobot.practice.referee import BOT, Member, PracticeReferee
from gobot.practice.rest import DeclinedError
from gobot.practice.server import PracticeServer
from gobot.settings.model import Settings

log = logging.getLogger(__name__)

CONCURRENCY: dict[Route, int] = {"ogs": 5, "cgos": 2, "kgs": 3}  # games at once
MOVE_TIME = 0.25  # seconds, unless the settings say otherwise
LONGEST_GAME = 900  # seconds; a game that takes longer is hanging
WRAP_UP_TIMEOUT = 90  # seconds for the daemon to find out that its last games are over
OPPONENT_PACE = 0.01  # seconds for a sparring player's move

_Host: TypeAlias = Callable[[TrialGame, Member], Awaitable[PracticeReferee]]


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

    def rest(self) -> None:
        self._player.rest()


def _opponent_for(trial_game: TrialGame) -> Player:
    return OPPONENTS[trial_game.opponent](trial_game.seed)


async def run_trial(settings: Settings, trial_games: Sequence[TrialGame], folder: Path) -> dict[str, Any]:
    """Run a trial, and return its figures. Raise InputError if the daemon stops.

    Of `settings` only the engine, strength and time are used, so no real server is ever reached.
    """
    trial = _Trial(trial_games)
    async with AsyncExitStack() as stack:
        ogs = await stack.enter_async_context(PracticeServer(OPPONENT_PACE))
        ogs.faults.move_rejection = Rejection.FORFEIT
        cgos = [
            await stack.enter_async_context(CgosPracticeServer(OPPONENT_PACE))
            for _ in range(trial.concurrency("cgos"))
        ]
        # A Unix socket's path must be short.
        socket = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "kgs.sock"
        daemon = await stack.enter_async_context(
            running_daemon(_daemon_settings(settings, trial_games, ogs, cgos, socket), folder)
        )
        await daemon.until(lambda: daemon.events["waiting for a bridge"] > 0)
        relay = [sys.executable, "-m", "gobot", "gtp", "--connect", str(socket)]
        hosts: list[tuple[Route, _Host]] = [("ogs", partial(trial.on_server, ogs))] * trial.concurrency("ogs")
        hosts += [("cgos", partial(trial.on_server, server)) for server in cgos]
        for _ in range(trial.concurrency("kgs")):
            hosts.append(
                (
                    "kgs",
                    partial(
                        trial.on_bridge, await stack.enter_async_context(PracticeBridge(relay, OPPONENT_PACE))
                    ),
                )
            )
        began = time.monotonic()
        await trial.play(hosts, daemon)
        trial.tally["events_spoilt"] -= len(ogs.faults.events) + sum(len(one.faults.events) for one in cgos)
        seconds = time.monotonic() - began
    return trial.figures(daemon, len(list(folder.glob("games/*/*.sgf")))) | {"seconds": seconds}  # noqa: ASYNC240


def _daemon_settings(
    settings: Settings,
    trial_games: Sequence[TrialGame],
    ogs: PracticeServer,
    cgos: list[CgosPracticeServer],
    socket: Path,
) -> dict[str, Any]:
    accounts = [ogs_account(ogs), {"kind": "kgs", "name": "kgs", "socket": str(socket)}]
    for number, server in enumerate(cgos, 1):
        account = server.account.model_dump(mode="json", exclude_unset=True)
        accounts.append(
            account | {"name": f"cgos-{number}", "password": server.account.password.get_secret_value()}
        )
    sizes = sorted({trial_game.offer.size for trial_game in trial_games})
    challenges = {"board_sizes": sizes, "max_games": 100}
    return settings_for_play(settings, MOVE_TIME) | {"servers": accounts, "challenges": challenges}


class _Trial:
    def __init__(self, trial_games: Sequence[TrialGame]) -> None:
        self.tally: Counter[str] = Counter()
        self._trial_games = trial_games
        self._queues = {route: deque(f for f in trial_games if f.route == route) for route in CONCURRENCY}
        self._members = 0

    def concurrency(self, route: Route) -> int:
        return min(CONCURRENCY[route], len(self._queues[route]))

    async def on_server(
        self, server: PracticeServer | CgosPracticeServer, trial_game: TrialGame, opponent: Member
    ) -> PracticeReferee:
        server.faults.lag = trial_game.lag
        return await server.host(
            trial_game.offer, opponent, _FaultInjectingPlayer(trial_game, server, self.tally)
        )

    async def on_bridge(
        self, bridge: PracticeBridge, trial_game: TrialGame, opponent: Member
    ) -> PracticeReferee:
        referee = await bridge.host(trial_game.offer, opponent, _opponent_for(trial_game), trial_game.quirks)
        restarts_at = trial_game.quirks.restarts_at
        self.tally["links_dropped"] += restarts_at is not None and restarts_at < len(referee.game.moves)
        return referee

    async def play(self, hosts: list[tuple[Route, _Host]], daemon: DaemonProcess) -> None:
        """Play all the games, and wait for the daemon to finish them. Raise InputError if it stops."""
        events, games = daemon.events, len(self._trial_games)

        async def play_all() -> None:
            await asyncio.gather(
                *(self._play_in_sequence(self._queues[route], host) for route, host in hosts)
            )
            with suppress(TimeoutError):
                async with asyncio.timeout(WRAP_UP_TIMEOUT):
                    await daemon.until(lambda: events["game finished"] >= max(games, events["game joined"]))

        await daemon.during(play_all())

    async def _play_in_sequence(self, queue: deque[TrialGame], host: _Host) -> None:
        while queue:
            trial_game, self._members = queue.popleft(), self._members + 1
            opponent = Member(BOT.id + self._members, f"{trial_game.opponent}-{self._members}")
            try:
                async with asyncio.timeout(LONGEST_GAME):
                    referee = await host(trial_game, opponent)
                outcome, detail = (
                    await asyncio.to_thread(trial_outcome, referee),
                    f"game {referee.id}: {referee.result}",
                )
                self.tally["dead_stones_left"] += await asyncio.to_thread(left_dead_stones, referee)
                self.tally["moves"] += len(referee.game.moves)
            except (TimeoutError, EngineError, DeclinedError) as error:
                outcome, detail = TrialOutcome.HANGING, repr(error)
            self.tally.update([outcome, trial_game.route])
            offer = trial_game.offer
            terms = {"size": offer.size, "rules": offer.rules, "handicap": offer.handicap}
            level = logging.ERROR if outcome in FAILURES else logging.INFO
            log.log(level, outcome.value, extra={"route": trial_game.route, **terms, "detail": detail})

    def figures(self, daemon: DaemonProcess, stored: int) -> dict[str, Any]:
        """Return the trial's figures. A game that only the referee has finished counts as hanging."""
        tally, games = self.tally, len(self._trial_games)
        unfinished = max(daemon.events["game joined"] - daemon.events["game finished"], games - stored)
        tally[TrialOutcome.HANGING] = max(tally[TrialOutcome.HANGING], unfinished)
        return {
            "games": games,
            **{f"games_on_{route}": tally[route] for route in CONCURRENCY},
            **{outcome.value: tally[outcome] for outcome in TrialOutcome},
            "dead_stones_left": tally["dead_stones_left"],
            "games_stored": stored,
            **{name: tally[name] for name in ("moves", "links_dropped", "events_spoilt")},
            "resynchronisations": daemon.events["resynchronising"],
            "degraded_moves": daemon.degraded_moves,
            "errors_logged": daemon.errors,
            "passed": stored == games and not any(tally[outcome] for outcome in FAILURES),
        }
