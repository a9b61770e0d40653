"""One account on KGS: the Unix socket to which its bridge's relay connects."""

import asyncio
import logging
import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from gobot.errors import InputError
from gobot.go.points import Move
from gobot.gtp.analyzer import Analyzer
from gobot.gtp.session import Session
from gobot.gtp.streams import SocketStreams
from gobot.play.player import Player
from gobot.servers.events import (
    Challenge,
    ConnectionState,
    Counting,
    GameSnapshot,
    Listener,
    LoginError,
    Person,
    Presence,
    Ready,
    Refusal,
    Turn,
)
from gobot.servers.kgs.commands import Admission, BridgeCommands
from gobot.servers.kgs.lobby import KgsLobby
from gobot.servers.kgs.player import BridgePlayer
from gobot.settings.model import KgsAccount, Settings

log = logging.getLogger(__name__)

MAX_BRIDGES = 16
GRACE = 60  # seconds for a bridge to come back to its game


class KgsServer:
    """A `Server`. The bridge answers challenges by itself, and all that we can refuse is a board size."""

    _lobby: KgsLobby

    def __init__(
        self,
        account: KgsAccount,
        path: Path,
        board_sizes: Collection[int],
        new_player: Callable[[], Player],
        new_analyzer: Callable[[], Analyzer | None] = lambda: None,
        grace: float = GRACE,
    ) -> None:
        self._account, self._path, self._admission = account, path, Admission(board_sizes)
        self._new_player, self._new_analyzer, self._grace = new_player, new_analyzer, grace
        self._bridges: set[asyncio.Task[None]] = set()
        self._has_lobby = False

    @property
    def presence(self) -> Presence:
        """CONNECTED while a bridge is connected. Only the bridge knows whether it has reached KGS."""
        return Presence(ConnectionState.CONNECTED if self._bridges else ConnectionState.CONNECTING)

    async def run(self, emit: Listener) -> None:
        self._lobby = KgsLobby(self._account.name, emit, self._grace)
        self._has_lobby = True
        with self._listening() as listener:
            server = await asyncio.start_unix_server(self._on_connection, sock=listener)
            log.info("waiting for a bridge", extra={"socket": self._path})
            emit(Ready())
            try:
                await asyncio.Event().wait()
            finally:
                server.close()
                self._lobby.close()  # the games are not over: each relay replays its own to the next daemon
                for bridge in self._bridges:
                    bridge.cancel()
                await asyncio.gather(*self._bridges, return_exceptions=True)

    async def accept(self, challenge: Challenge) -> None:
        """Do nothing, since the bridge answers challenges itself."""

    async def decline(self, challenge: Challenge, refusal: Refusal) -> None:
        """Do nothing, since the bridge answers challenges itself."""

    def play(self, turn: Turn, move: Move) -> None:
        self._lobby.answer(turn, move)

    def mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None:
        self._lobby.answer(counting, stones)

    def snapshot_of(self, game_id: str) -> GameSnapshot | None:
        # The daemon's status asks about the last run's games before `run` has begun.
        return self._lobby.snapshot_of(game_id) if self._has_lobby else None

    def reconfigure(self, settings: Settings, *, accepting: bool) -> None:
        """Update which games may begin.

        One that the bridge has accepted is still played, or it would be lost.
        """
        self._admission.board_sizes, self._admission.accepting = settings.challenges.board_sizes, accepting

    def recall(self, game_id: str, opponent: Person) -> bool:
        """Return False, since a relay replays its game as a new one."""
        return False

    def resign(self, game_id: str) -> None:
        """Do nothing, since GTP takes a resignation only in answer to a `genmove`."""

    def resync(self, game_id: str) -> None:
        raise InputError("on KGS the bridge keeps the game, and cannot be asked for it")

    @contextmanager
    def _listening(self) -> Iterator[socket.socket]:
        path = self._path
        with socket.socket(socket.AF_UNIX) as listener:
            try:
                if path.is_socket() and not _is_served(path):
                    path.unlink()  # a killed daemon has left it
                listener.bind(str(path))
                path.chmod(0o660)  # nobody can connect before we listen
            except OSError as error:
                raise LoginError(
                    f"account {self._account.name} cannot listen on {path}: {error.strerror or error}"
                ) from None
            try:
                yield listener
            finally:
                path.unlink(missing_ok=True)

    def _on_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._bridges) >= MAX_BRIDGES:
            log.warning("too many bridges", extra={"limit": MAX_BRIDGES})
            writer.close()
            return
        bridge = asyncio.create_task(self._serve(SocketStreams(reader, writer)))
        self._bridges.add(bridge)
        bridge.add_done_callback(self._bridges.discard)
        bridge.add_done_callback(lambda _: writer.close())

    async def _serve(self, streams: SocketStreams) -> None:
        log.info("bridge connected")
        commands = BridgeCommands(
            BridgePlayer(self._lobby, self._new_player()), self._admission, self._account.lag
        )
        try:
            await Session(streams, commands, self._new_analyzer()).run()
        except Exception:
            log.exception("dropping a bridge after a bug")  # its relay will come back and replay the game
        commands.leave()
        log.info("bridge disconnected")


def _is_served(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        return probe.connect_ex(str(path)) == 0
