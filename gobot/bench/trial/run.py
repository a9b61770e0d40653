"""Plays a plan out, and tallies what became of its games."""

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

SEATS: dict[Route, int] = {"ogs": 5, "cgos": 2, "kgs": 3}  # games at once
MOVE_TIME = 0.25  # seconds, unless the settings say otherwise
LONGEST_GAME = 900  # seconds; a game that takes longer is hanging
LONGEST_WRAP_UP = 90  # seconds for the daemon to find out that its last games are over
PACE = 0.01  # seconds for a sparring player's move

_Host: TypeAlias = Callable[[TrialGame, Member], Awaitable[PracticeReferee]]


class _Saboteur:
    """A sparring player that sets off its game's faults as it goes."""

    def __init__(
        self, fixture: TrialGame, server: PracticeServer | CgosPracticeServer, tally: Counter[str]
    ) -> None:
        self._player, self._faults = _sparring(fixture), fixture.faults
        self._server, self._tally, self._turn = server, tally, 0

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        mishap, self._turn = self._faults.get(self._turn), self._turn + 1
        if mishap == "drop":
            self._server.drop_links()
            self._tally["links_dropped"] += 1
        elif mishap:
            self._server.faults.events.append(mishap)
            self._tally["events_spoilt"] += 1
        return await self._player.choose(game, clock, lag)

    def ponder(self, game: Game) -> None:
        self._player.ponder(game)

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        return await self._player.dead_stones(game)

    def rest(self) -> None:
        self._player.rest()


def _sparring(fixture: TrialGame) -> Player:
    return OPPONENTS[fixture.opponent](fixture.seed)


async def run_trial(settings: Settings, fixtures: Sequence[TrialGame], folder: Path) -> dict[str, Any]:
    """Of `settings` only the engine, strength and time are used, so no real server is ever reached."""
    trial = _Trial(fixtures)
    async with AsyncExitStack() as stack:
        ogs = await stack.enter_async_context(PracticeServer(PACE))
        ogs.faults.move_rejection = Rejection.FORFEIT
        cgos = [await stack.enter_async_context(CgosPracticeServer(PACE)) for _ in range(trial.seats("cgos"))]
        socket = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "kgs.sock"  # a short path
        daemon = await stack.enter_async_context(
            running_daemon(_daemon_settings(settings, fixtures, ogs, cgos, socket), folder)
        )
        await daemon.until(lambda: daemon.events["waiting for a bridge"] > 0)
        relay = [sys.executable, "-m", "gobot", "gtp", "--connect", str(socket)]
        hosts: list[tuple[Route, _Host]] = [("ogs", partial(trial.on_server, ogs))] * trial.seats("ogs")
        hosts += [("cgos", partial(trial.on_server, server)) for server in cgos]
        for _ in range(trial.seats("kgs")):
            hosts.append(
                (
                    "kgs",
                    partial(trial.on_bridge, await stack.enter_async_context(PracticeBridge(relay, PACE))),
                )
            )
        began = time.monotonic()
        await trial.play(hosts, daemon)
        trial.tally["events_spoilt"] -= len(ogs.faults.events) + sum(len(one.faults.events) for one in cgos)
        seconds = time.monotonic() - began
    return trial.figures(daemon, len(list(folder.glob("games/*/*.sgf")))) | {"seconds": seconds}  # noqa: ASYNC240


def _daemon_settings(
    settings: Settings,
    fixtures: Sequence[TrialGame],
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
    sizes = sorted({fixture.offer.size for fixture in fixtures})
    challenges = {"board_sizes": sizes, "max_games": 100}
    return settings_for_play(settings, MOVE_TIME) | {"servers": accounts, "challenges": challenges}


class _Trial:
    def __init__(self, fixtures: Sequence[TrialGame]) -> None:
        self.tally: Counter[str] = Counter()
        self._fixtures = fixtures
        self._queues = {route: deque(f for f in fixtures if f.route == route) for route in SEATS}
        self._members = 0

    def seats(self, route: Route) -> int:
        return min(SEATS[route], len(self._queues[route]))

    async def on_server(
        self, server: PracticeServer | CgosPracticeServer, fixture: TrialGame, opponent: Member
    ) -> PracticeReferee:
        server.faults.lag = fixture.lag
        return await server.host(fixture.offer, opponent, _Saboteur(fixture, server, self.tally))

    async def on_bridge(
        self, bridge: PracticeBridge, fixture: TrialGame, opponent: Member
    ) -> PracticeReferee:
        referee = await bridge.host(fixture.offer, opponent, _sparring(fixture), fixture.quirks)
        restarts_at = fixture.quirks.restarts_at
        self.tally["links_dropped"] += restarts_at is not None and restarts_at < len(referee.game.moves)
        return referee

    async def play(self, hosts: list[tuple[Route, _Host]], daemon: DaemonProcess) -> None:
        """Raises InputError if the daemon stops."""
        events, games = daemon.events, len(self._fixtures)

        async def play_all() -> None:
            await asyncio.gather(*(self._keep_seat(self._queues[route], host) for route, host in hosts))
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_WRAP_UP):
                    await daemon.until(lambda: events["game finished"] >= max(games, events["game joined"]))

        await daemon.during(play_all())

    async def _keep_seat(self, queue: deque[TrialGame], host: _Host) -> None:
        while queue:
            fixture, self._members = queue.popleft(), self._members + 1
            opponent = Member(BOT.id + self._members, f"{fixture.opponent}-{self._members}")
            try:
                async with asyncio.timeout(LONGEST_GAME):
                    referee = await host(fixture, opponent)
                outcome, detail = (
                    await asyncio.to_thread(trial_outcome, referee),
                    f"game {referee.id}: {referee.outcome}",
                )
                self.tally["dead_stones_left"] += await asyncio.to_thread(left_dead_stones, referee)
                self.tally["moves"] += len(referee.game.moves)
            except (TimeoutError, EngineError, DeclinedError) as error:
                outcome, detail = TrialOutcome.HANGING, repr(error)
            self.tally.update([outcome, fixture.route])
            offer = fixture.offer
            terms = {"size": offer.size, "rules": offer.rules, "handicap": offer.handicap}
            level = logging.ERROR if outcome in FAILURES else logging.INFO
            log.log(level, outcome.value, extra={"route": fixture.route, **terms, "detail": detail})

    def figures(self, daemon: DaemonProcess, stored: int) -> dict[str, Any]:
        """A game that the referee has finished is hanging all the same if the daemon has not."""
        tally, games = self.tally, len(self._fixtures)
        unfinished = max(daemon.events["game joined"] - daemon.events["game finished"], games - stored)
        tally[TrialOutcome.HANGING] = max(tally[TrialOutcome.HANGING], unfinished)
        return {
            "games": games,
            **{f"games_on_{route}": tally[route] for route in SEATS},
            **{outcome.value: tally[outcome] for outcome in TrialOutcome},
            "dead_stones_left": tally["dead_stones_left"],
            "games_stored": stored,
            **{name: tally[name] for name in ("moves", "links_dropped", "events_spoilt")},
            "resynchronisations": daemon.events["resynchronising"],
            "degraded_moves": daemon.degraded_moves,
            "errors_logged": daemon.errors,
            "passed": stored == games and not any(tally[outcome] for outcome in FAILURES),
        }
