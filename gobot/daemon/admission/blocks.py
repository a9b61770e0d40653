"""Who is blocked: by `gobot ctl block` or `challenges.block`, under their present name or an earlier one."""

import asyncio
import json
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from gobot.daemon.state_files import UnreadableError, read_state
from gobot.errors import InputError
from gobot.paths import write_atomically
from gobot.records.reading import Archive
from gobot.servers.events import MAX_NAME_LENGTH, Person
from gobot.servers.player_lists import folded, is_listed

log = logging.getLogger(__name__)

MOST_SEEN = 10_000  # names that are remembered, in case one of them is blocked later
RECORDS_TIMEOUT = 5  # seconds

_ADDRESS = re.compile(r"(?:https?://[^/\s]+|[\w-]+(?:\.[\w-]+)+(?=/))(.*)", re.IGNORECASE)
_PROFILE = re.compile(r"/(?:player|user/view)/([0-9]{1,18})(?:[/?#].*)?")


def read_player(text: str) -> str:
    """Return the name or number that `text` gives, which may be the address of a profile on OGS.

    Raise InputError for any other address.
    """
    if not (address := _ADDRESS.fullmatch(text := text.strip())):
        return text
    if not (profile := _PROFILE.fullmatch(address[1])):
        raise InputError("a profile's address has the player's number, as in online-go.com/player/12345/name")
    return profile[1]


class _Players(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    version: Literal[1]
    players: list[str]


class BlockedNameOwner(NamedTuple):
    """A player who has been seen with a blocked name."""

    site: str
    id: str
    name: str  # folded


class _Holders(BaseModel):
    version: Literal[1]
    holders: list[BlockedNameOwner]


class Blocks:
    """`players` are the names and numbers from `gobot ctl block`. A change holds only once it is on the disk.

    While `damage` says that a file cannot be read, nobody is known not to be blocked, and no file is written.
    """

    def __init__(self, state_dir: Path) -> None:
        self.players: list[str] = []
        self.damage: str | None = None
        self._players_file, self._holders_file = state_dir / "blocked.json", state_dir / "blocked-ids.json"
        self._archive = Archive(state_dir)
        self._configured: list[str] = []  # by `challenges.block`, for any account
        self._holders: set[BlockedNameOwner] = set()
        self._seen: dict[tuple[str, str], str] = {}  # the last id with each site and name, oldest first
        self._changing = asyncio.Lock()
        self._read()

    def _read(self) -> None:
        self.damage = None
        try:
            players = read_state(path := self._players_file, _Players)
            self.players = players.players if players else []
            holders = read_state(path := self._holders_file, _Holders)
            self._holders |= set(holders.holders if holders else ())
        except UnreadableError as error:
            self.damage = (
                f"cannot read {path}: {error}. No challenge is accepted until it is mended or deleted, "
                "and the daemon reloaded"
            )

    def covers(self, site: str, person: Person, configured: Iterable[str]) -> bool:
        """Return whether `players` or an account's `configured` list has this person, by any known name."""
        entries = [*self.players, *configured]
        earlier = [holder.name for holder in self._holders if (holder.site, holder.id) == (site, person.id)]
        return any(is_listed(Person(person.id, name), entries) for name in (person.name, *earlier))

    def see(self, site: str, person: Person) -> bool:
        """Note who has a name now. Return True if it is a blocked one, and `save_holders` is needed."""
        key = site, folded(person.name)
        self._seen.pop(key, None)
        self._seen[key] = person.id
        if len(self._seen) > MOST_SEEN:
            del self._seen[next(iter(self._seen))]
        return self._note_holders({key: person.id})

    async def configure(self, entries: Iterable[str]) -> None:
        """Take up the entries of every `challenges.block`, and try again any file that was unreadable."""
        self._configured = list(entries)
        if self.damage:
            self._read()
        await self._find_holders()

    async def add(self, player: str) -> None:
        if not 0 < len(player) <= MAX_NAME_LENGTH or not player.isprintable():
            raise InputError(f"a player is a number, or a name of up to {MAX_NAME_LENGTH} characters")
        async with self._changing:
            await self._keep([*self._without(player), player])
        await self._find_holders()

    async def remove(self, player: str) -> None:
        async with self._changing:
            if (others := self._without(player)) == self.players and not self.damage:
                raise InputError(f"{player} has not been blocked with `gobot ctl block`")
            await self._keep(others)
        if folded(player) not in self._names():
            self._holders = {holder for holder in self._holders if holder.name != folded(player)}
            await self.save_holders()

    async def save_holders(self) -> None:
        """A failure is logged, and the blocks then hold until the daemon stops."""
        async with self._changing:
            try:
                await self._write(self._holders_file, _Holders(version=1, holders=sorted(self._holders)))
            except InputError as error:
                log.error("could not save the numbers of blocked players", extra={"cause": error})

    def _names(self) -> set[str]:
        return {folded(entry) for entry in (*self.players, *self._configured) if not entry.isdecimal()}

    def _note_holders(self, ids: dict[tuple[str, str], str]) -> bool:
        """Return whether any of these ids, by site and name, is new as the holder of a blocked name."""
        names, known = self._names(), len(self._holders)
        self._holders |= {
            BlockedNameOwner(site, id_, name) for (site, name), id_ in ids.items() if name in names
        }
        return len(self._holders) > known

    async def _find_holders(self) -> None:
        """A player may change name before we next see them, so look for whoever had each name last."""
        if not self._names():
            return
        try:
            opponents = await asyncio.wait_for(asyncio.to_thread(self._archive.opponents), RECORDS_TIMEOUT)
        except (InputError, TimeoutError):  # The store reports its own faults.
            opponents = []
        if self._note_holders({(site, folded(name)): id_ for site, id_, name in opponents} | self._seen):
            await self.save_holders()

    def _without(self, player: str) -> list[str]:
        return [other for other in self.players if folded(other) != folded(player)]

    async def _keep(self, players: list[str]) -> None:
        await self._write(self._players_file, _Players(version=1, players=players))
        self.players = players

    async def _write(self, path: Path, content: BaseModel) -> None:
        if self.damage:
            raise InputError(self.damage)
        try:
            await asyncio.to_thread(write_atomically, path, json.dumps(content.model_dump()).encode())
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
