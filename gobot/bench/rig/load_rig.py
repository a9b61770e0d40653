"""Practice servers, one daemon with an account on each, and the count of what became of their games."""

import asyncio
import itertools
import logging
import sys
import tempfile
from collections import Counter
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from gobot.bench.rig.daemon import DaemonProcess
from gobot.bench.rig.outcomes import FAILURES, TrialOutcome, trial_outcome
from gobot.practice.cgos import CgosPracticeServer
from gobot.practice.faults import Rejection
from gobot.practice.referee import BOT, Member, PracticeReferee
from gobot.practice.server import PracticeServer
from gobot.records.reading import Archive
from gobot.records.rows import StoredGame
from gobot.settings.model import Settings

log = logging.getLogger(__name__)

POLL_INTERVAL = 0.1  # seconds between checks of a condition that has no event


class LoadRig(AsyncExitStack):
    """An async context manager. Add the servers, and then start the daemon, whose files go in `folder`.

    Of `settings` only the engine, strength and time are used, so no real server is ever reached. A move takes
    up to `move_time` seconds, unless the settings say otherwise.
    """

    daemon: DaemonProcess

    def __init__(self, settings: Settings, move_time: float, folder: Path) -> None:
        super().__init__()
        is_set = "max_move_time" in settings.time.model_fields_set
        self.move_time = settings.time.max_move_time if is_set else move_time
        self.tally: Counter[str] = Counter()  # of outcomes by the referees' records, and whatever a run adds
        self.finished: list[tuple[str, PracticeReferee]] = []  # each with its account's name
        self._settings = settings.model_dump(
            mode="json", include={"engine", "strength", "time"}, exclude_none=True
        )
        self._settings["time"]["max_move_time"] = self.move_time
        self._folder = folder
        self._accounts: list[dict[str, Any]] = []
        self._members = itertools.count(BOT.id + 1)

    async def add_ogs(self, name: str, pace: float, **sections: Any) -> PracticeServer:
        """Return a new server, which forfeits any move that it refuses. `sections` are the account's own."""
        server = await self.enter_async_context(PracticeServer(pace, kept_games=sys.maxsize))
        server.faults.move_rejection = Rejection.FORFEIT
        login = {"url": server.account.url, "api_key": server.account.api_key.get_secret_value()}
        self._accounts.append({"kind": "ogs", "name": name, **login, **sections})
        return server

    async def add_cgos(self, name: str, pace: float) -> CgosPracticeServer:
        server = await self.enter_async_context(CgosPracticeServer(pace))
        account = server.account.model_dump(mode="json", exclude_unset=True)
        self._accounts.append(
            account | {"name": name, "password": server.account.password.get_secret_value()}
        )
        return server

    def add_kgs(self, name: str) -> list[str]:
        """Add a KGS account, and return the command by which a bridge reaches it."""
        socket = f"{self.enter_context(tempfile.TemporaryDirectory())}/kgs.sock"  # Its path must be short.
        self._accounts.append({"kind": "kgs", "name": name, "socket": socket})
        return [sys.executable, "-m", "gobot", "gtp", "--connect", socket]

    async def start_daemon(self, challenges: dict[str, Any]) -> DaemonProcess:
        settings = self._settings | {"servers": self._accounts, "challenges": challenges}
        self.daemon = DaemonProcess(settings, self._folder)
        self.daemon.configure()
        await self.daemon.start()
        self.push_async_callback(self.daemon.stop)
        return self.daemon

    def new_member(self, kind: str) -> Member:
        number = next(self._members)
        return Member(number, f"{kind}-{number}")

    async def record(self, account: str, referee: PracticeReferee) -> None:
        """Count and log what became of a game that has finished."""
        self.finished.append((account, referee))
        game = referee.game
        terms = f"{game.size}x{game.size}, {referee.offer.rules}, handicap {game.handicap}"
        outcome = await asyncio.to_thread(trial_outcome, referee)
        self.count(outcome, account, f"game {referee.id} ({terms}): {referee.result}")

    def count(self, outcome: TrialOutcome, account: str, detail: str) -> None:
        self.tally[outcome] += 1
        level = logging.ERROR if outcome in FAILURES else logging.INFO
        log.log(level, outcome.value, extra={"account": account, "detail": detail})

    def outcomes(self) -> dict[str, int]:
        return {outcome.value: self.tally[outcome] for outcome in TrialOutcome}

    async def await_records(self, seconds: float) -> None:
        """Wait until the daemon has stored as many games as have finished, or for that long."""
        archive = Archive(self._folder)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while sum((await asyncio.to_thread(archive.tally)).values()) < len(self.finished):  # noqa: ASYNC110
                    await asyncio.sleep(POLL_INTERVAL)

    async def stored_games(self) -> list[StoredGame]:
        return await asyncio.to_thread(Archive(self._folder).games, limit=None)
