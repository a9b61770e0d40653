"""The games that count against the limits of all accounts, and the file that keeps them over a restart."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

from gobot.daemon.state_dir import set_aside
from gobot.daemon.state_files import UnreadableError, read_state
from gobot.paths import write_atomically

log = logging.getLogger(__name__)

DAY = 24 * 3600
UNCONFIRMED_TIMEOUT = (
    600  # seconds for which a game from the file counts as running, if its server stays silent
)
FILE_NAME = "challenges.json"

Key: TypeAlias = tuple[str, str, str]  # the site, the account and the game


@dataclass(frozen=True)
class Reservation:
    """One game, from the moment that we decide to accept it."""

    site: str  # a player's id means one person on all of a site's accounts
    account: str
    game: str
    player: str
    speed: str  # empty until it is known
    began: float  # in epoch seconds
    running: bool = True
    unrecorded: bool = False  # over, but not yet safe in the records

    @property
    def key(self) -> Key:
        return self.site, self.account, self.game

    def same_player(self, other: Self) -> bool:
        return self.player == other.player and self.site == other.site

    def is_recent(self, now: float) -> bool:
        return now - self.began < DAY


class _File(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    version: Literal[1]
    games: list[Reservation]


def _steady_clock() -> Callable[[], float]:
    """Return a clock of epoch seconds that a step of the wall clock does not disturb."""
    epoch = time.time() - time.monotonic()
    return lambda: epoch + time.monotonic()


class Quotas:
    def __init__(self, now: Callable[[], float] | None = None) -> None:
        self.now = now or _steady_clock()
        self._reservations: dict[Key, Reservation] = {}
        self._unconfirmed: set[Key] = set()  # running when the file was written, and not heard of since
        self._unconfirmed_until = 0.0
        self._changed = asyncio.Event()

    def reservations(self) -> list[Reservation]:
        """Return the games that are running or unrecorded, and those that began in the last day."""
        now = self.now()
        if now > self._unconfirmed_until:
            for key in list(self._unconfirmed):
                self.end(key)
        self._reservations = {
            key: one
            for key, one in self._reservations.items()
            if one.running or one.unrecorded or one.is_recent(now)
        }
        return list(self._reservations.values())

    def reserve(self, reservation: Reservation) -> None:
        """Add a game. One that is known keeps its beginning, so that it counts against a quota once."""
        key = reservation.key
        if (known := self._reservations.get(key)) and known.player == reservation.player:
            reservation = replace(reservation, began=known.began, speed=reservation.speed or known.speed)
        elif former := self._under_former_name(reservation):
            self.cancel(former.key)
            reservation = replace(reservation, began=former.began, speed=reservation.speed or former.speed)
        self._set(reservation)

    def _under_former_name(self, reservation: Reservation) -> Reservation | None:
        """Return the same game as an earlier daemon reserved it, if the account has been renamed since."""
        earlier = (
            one for key, one in self._reservations.items() if key in self._unconfirmed or one.unrecorded
        )
        return next(
            (one for one in earlier if one.game == reservation.game and one.same_player(reservation)), None
        )

    def end(self, key: Key) -> None:
        if reservation := self._reservations.get(key):
            self._set(replace(reservation, running=False, unrecorded=True))

    def close(self, key: Key) -> None:
        """Note that a game that is over is in the records, or never will be."""
        if (reservation := self._reservations.get(key)) and not reservation.running:
            self._set(replace(reservation, unrecorded=False))

    def unrecorded(self, site: str, account: str) -> list[Reservation]:
        return [
            one for key, one in self._reservations.items() if one.unrecorded and key[:2] == (site, account)
        ]

    def cancel(self, key: Key) -> None:
        """Forget a game, so that it counts against no limit."""
        self._reservations.pop(key, None)
        self._unconfirmed.discard(key)
        self._changed.set()

    def unconfirm(self, site: str, account: str) -> None:
        """Treat an account's running games as after a restart, since it is about to log in afresh."""
        self._unconfirmed |= {
            key for key, one in self._reservations.items() if one.running and key[:2] == (site, account)
        }
        self._unconfirmed_until = self.now() + UNCONFIRMED_TIMEOUT

    def end_unconfirmed(self, site: str, account: str) -> None:
        """End those of an account's games that the server did not name at its login."""
        for key in [key for key in self._unconfirmed if key[:2] == (site, account)]:
            self.end(key)

    def _set(self, reservation: Reservation) -> None:
        self._reservations[reservation.key] = reservation
        self._unconfirmed.discard(reservation.key)
        self._changed.set()

    @asynccontextmanager
    async def kept_in(self, path: Path) -> AsyncIterator[Self]:
        """Start from a file, and write each change to it. A fault of the file stops no play."""
        self._restore(await asyncio.to_thread(_read, path))
        closing = False

        async def save_changes() -> None:
            while not closing or self._changed.is_set():
                await self._changed.wait()
                games = self.reservations()
                self._changed.clear()
                await asyncio.to_thread(_write, path, games)

        # Never cancelled: a write that was left running could land on top of a later one.
        saver = asyncio.create_task(save_changes())
        try:
            yield self
        finally:
            closing = True
            self._changed.set()
            await saver

    def _restore(self, games: list[Reservation]) -> None:
        now = self.now()  # a wall clock that was once far ahead must not use up a quota for ever
        self._reservations = {game.key: replace(game, began=min(game.began, now)) for game in games}
        self._unconfirmed = {game.key for game in games if game.running}
        self._unconfirmed_until = now + UNCONFIRMED_TIMEOUT


def read_reservations(path: Path) -> list[Reservation]:
    """Return the games in a quota file, which is left as it is, or raise UnreadableError."""
    content = read_state(path, _File)
    return content.games if content else []


def _read(path: Path) -> list[Reservation]:
    try:
        return read_reservations(path)
    except UnreadableError as error:
        log.warning(
            "the quotas start afresh", extra={"file": path, "cause": error, "kept_as": set_aside(path)}
        )
        return []


def _write(path: Path, games: list[Reservation]) -> None:
    try:
        write_atomically(path, _File(version=1, games=games).model_dump_json().encode())
    except (OSError, ValueError) as error:
        log.error("could not save the quotas", extra={"file": path, "cause": error})
