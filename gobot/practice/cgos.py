"""A practice CGOS server for one bot, on a loopback port. It is as strict as the real one."""

import asyncio
import itertools
import secrets
import time
from collections import deque
from contextlib import suppress
from typing import Self

from pydantic import SecretStr

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, from_gtp, to_gtp
from gobot.go.result import Ending, Forfeit, Result
from gobot.play.player import Player
from gobot.practice.faults import Fault, Faults
from gobot.practice.offers import Offer
from gobot.practice.referee import BOT, Member, PracticeReferee
from gobot.servers.cgos.state import RULES
from gobot.settings.model import CgosAccount

FREE_SECONDS = 0.25  # seconds of each move that are not charged
KEPT_LINES = 2000
_ENDINGS = {Ending.TIME: "Time", Ending.RESIGNATION: "Resign", Ending.OTHER: "Illegal"}


class _Connection:
    """The server's end of one connection. Its `state` is the prompt that is open, if one is."""

    def __init__(self, writer: asyncio.StreamWriter, faults: Faults) -> None:
        self.state, self.analysis, self.name = "protocol", False, ""
        self.transport = writer.transport
        self._writer = writer  # from Python 3.12 on, a writer that is dropped closes its connection
        self._faults = faults
        self._outbox: asyncio.Queue[tuple[float, str | None]] = asyncio.Queue()

    def send(self, text: str) -> None:
        word = text.partition(" ")[0]
        copies = {None: [text], Fault.REPEAT: [text, text], Fault.GARBLE: [f"{word} ?"]}
        copies |= {Fault.LOSE: [], Fault.TRUNCATE: [text[:3]]}
        for copy in copies.get(self._faults.take_event_fault(word), [text]):
            self._outbox.put_nowait((time.monotonic() + self._faults.lag, copy))

    def hang_up(self, last_line: str = "") -> None:
        if last_line:
            self.send(last_line)
        self.state = "closed"
        self._outbox.put_nowait((0, None))

    async def write(self) -> None:
        while (item := await self._outbox.get())[1] is not None:
            await asyncio.sleep(item[0] - time.monotonic())
            if not self.transport.is_closing():
                self.transport.write(f"{item[1]}\n".encode())
        self.transport.close()


class CgosPracticeServer:
    """An async context manager. Inside it, `account` is the one that can log in.

    Its `faults` name an event by its first word, and know one command: `move`.
    """

    account: CgosAccount

    def __init__(
        self, pace: float = 0.0, *, info_interval: float = 60, older: bool = False, first_game: int = 1
    ) -> None:
        """With `older`, it behaves as the older Tcl server does."""
        self.faults = Faults()
        self.pairing = 0.0  # seconds between pairing and `setup`, during which it handles no input
        self.heard: deque[str] = deque(maxlen=KEPT_LINES)
        self.logins = 0
        self.referee: PracticeReferee | None = None  # of the game under way
        self._pace, self._info_interval, self._older = pace, info_interval, older
        self._password = secrets.token_hex(8)
        self._numbers = itertools.count(first_game)
        self._connections: set[_Connection] = set()
        self._bot: _Connection | None = None
        self._history: list[str] = []
        self._changed, self._input_lock = asyncio.Event(), asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._on_connection, "127.0.0.1", 0)
        self._tasks.add(asyncio.create_task(self._send_info_periodically()))
        self.account = CgosAccount(
            kind="cgos",
            name="practice-cgos",
            host="127.0.0.1",
            port=self._server.sockets[0].getsockname()[1],
            username=BOT.username,
            password=SecretStr(self._password),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        self.drop_links()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    @property
    def bot_is_waiting(self) -> bool:
        return self._bot is not None and self._bot.state == "waiting"

    @property
    def links(self) -> int:
        return len(self._connections)

    def change_password(self) -> None:
        """Give `account` a new password. The old one stops working, but a link that is up stays up."""
        self._password = secrets.token_hex(8)
        self.account = self.account.model_copy(update={"password": SecretStr(self._password)})

    def drop_links(self) -> None:
        for connection in self._connections:
            connection.state = "closed"
            connection.transport.abort()

    def say(self, text: str) -> None:
        """Send a line to every connection that has answered the greeting."""
        for connection in self._connections:
            if connection.state != "protocol":
                connection.send(text)

    async def host(self, offer: Offer, opponent: Member, sparring: Player) -> PracticeReferee:
        """Pair the bot when it next waits, play the game, and return its referee.

        The clock must be `Absolute`.
        """
        while not self.bot_is_waiting:
            await self._wait_for_change()
        async with self._input_lock:
            await asyncio.sleep(self.pairing)
            self.referee = referee = PracticeReferee(next(self._numbers), offer, opponent, time.monotonic())
            referee.game, self._history = Game(offer.size, RULES["area"], 7.0 if offer.size == 9 else 7.5), []
            self._send_setup(referee)
        try:
            while referee.phase != "finished":
                if referee.game.to_play is offer.bot_color:
                    await self._wait_for_change(referee.expiration + FREE_SECONDS - time.monotonic())
                    self._check_time(referee)
                else:
                    await self._play_sparring_move(referee, sparring)
        finally:
            self.referee = None
        return referee

    async def _wait_for_change(self, seconds: float | None = None) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    async def _send_info_periodically(self) -> None:
        while True:
            await asyncio.sleep(self._info_interval)
            self.say(f"info Games in progress: {int(bool(self.referee))} Players:2")

    # Connections.

    def _on_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = _Connection(writer, self.faults)
        for job in (self._read(reader, connection), connection.write()):
            self._tasks.add(task := asyncio.create_task(job))
            task.add_done_callback(self._tasks.discard)

    async def _read(self, reader: asyncio.StreamReader, connection: _Connection) -> None:
        self._connections.add(connection)
        connection.send("protocol" if self._older else "protocol genmove_analyze")
        with suppress(OSError, ValueError):
            while connection.state != "closed" and (data := await reader.readline()):
                async with self._input_lock:
                    self._on_line(connection, data.decode("utf-8", "replace").strip())
                self._changed.set()
        async with self._input_lock:
            connection.hang_up()
            self._connections.remove(connection)

    def _on_line(self, connection: _Connection, text: str) -> None:
        self.heard.append(text)
        match connection.state:
            case "protocol" if text.startswith("e1"):
                connection.state, connection.analysis = (
                    "username",
                    "genmove_analyze" in text.split() and not self._older,
                )
                connection.send("username")
            case "protocol":
                connection.hang_up("Error: invalid response")
            case "username":
                connection.state, connection.name = "password", text
                connection.send("password")
            case "password":
                self._log_in(connection, text)
            case "gameover" if text == "ready":
                connection.state = "waiting"
            case "genmove" if "move" in self.faults.ignored_commands:
                self.faults.ignored_commands.remove("move")
            case "genmove" if self.referee:
                connection.state = "ok"
                self._play(self.referee, text.partition(" ")[0] if connection.analysis else text)

    def _log_in(self, connection: _Connection, password: str) -> None:
        if self.faults.refuse_logins or (connection.name, password) != (BOT.username, self._password):
            self.faults.refuse_logins = max(0, self.faults.refuse_logins - 1)
            connection.hang_up(("" if self._older else "Error: ") + "Sorry, password doesn't match")
            return
        if self._bot and self._bot.state != "closed":
            if self._older:
                connection.hang_up("Error: You are already logged on!  Closing connection.")
                return
            self._bot.hang_up("info another login is being attempted using this user name")
        self._bot, connection.state = connection, "waiting"
        self.logins += 1
        if self.referee and self.referee.phase != "finished":
            self._send_setup(self.referee)

    # The game.

    def _send_to_bot(self, text: str, state: str = "ok") -> None:
        if self._bot and self._bot.state != "closed":
            self._bot.state = state
            self._bot.send(text)

    def _send_setup(self, referee: PracticeReferee) -> None:
        game = referee.game
        white, black = (f"{referee.players[color].username}(1800?)" for color in (Color.WHITE, Color.BLACK))
        terms = f"{referee.id} {game.size} {game.komi} {round(1000 * referee.offer.clock.time_left)}"
        self._send_to_bot(f"setup {terms} {white} {black} {' '.join(self._history)}")
        self._ask_for_move(referee)

    def _ask_for_move(self, referee: PracticeReferee) -> None:
        if (color := referee.game.to_play) is referee.offer.bot_color:
            left = round(1000 * (referee.expiration - time.monotonic()))
            self._send_to_bot(f"genmove {color.letter.lower()} {left}", "genmove")

    async def _play_sparring_move(self, referee: PracticeReferee, sparring: Player) -> None:
        await asyncio.sleep(self._pace)
        game = referee.game
        vertex = to_gtp((await sparring.choose(game, referee.clocks[game.to_play])).move, game.size)
        # The protocol allows either letter case.
        self._play(referee, vertex.swapcase() if len(game.moves) % 3 == 0 else vertex)

    def _check_time(self, referee: PracticeReferee) -> None:
        if referee.phase == "play":
            referee.check_time(time.monotonic() - FREE_SECONDS)
            self._announce_end(referee)

    def _play(self, referee: PracticeReferee, text: str) -> None:
        self._check_time(referee)
        if referee.phase != "play":
            return
        color, now = referee.game.to_play, time.monotonic()
        referee.last_move = min(now, referee.last_move + FREE_SECONDS)
        try:
            move = RESIGN if text.lower() == "resign" else from_gtp(text, referee.game.size)
            referee.play(color, move, now)
            if move != RESIGN:
                self._relay_move(referee, color, f"{text} {round(1000 * referee.clocks[color].time_left)}")
        except InputError:
            referee.finish(Result.by_forfeit(color, Forfeit.ILLEGAL_MOVE))
        self._announce_end(referee)

    def _relay_move(self, referee: PracticeReferee, color: Color, move_and_time: str) -> None:
        self._history.append(move_and_time)
        if color is not referee.offer.bot_color:
            self._send_to_bot(f"play {color.letter.lower()} {move_and_time}")
        if referee.phase == "stone removal":
            referee.count()
        else:
            self._ask_for_move(referee)

    def _announce_end(self, referee: PracticeReferee) -> None:
        if result := referee.result:
            how = _ENDINGS.get(result.ending) or f"{result.margin:.1f}"
            draw = "B+0.0" if self._older else "Draw"
            text = f"{result.winner.letter}+{how}" if result.winner else draw
            self._send_to_bot(f"gameover {time.strftime('%Y-%m-%d', time.gmtime())} {text} ", "gameover")
