"""A CGOS for one bot, on a loopback port. It is as unforgiving as the real one."""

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
from gobot.play.player import Player
from gobot.practice.faults import Fault, Faults
from gobot.practice.offers import Offer
from gobot.practice.referee import BOT, Member, PracticeReferee
from gobot.servers.cgos.state import RULES
from gobot.settings.model import CgosAccount

GIFT = 0.25  # seconds of each move that are not charged
KEPT_LINES = 2000
_ENDINGS = {"Timeout": "Time", "Resignation": "Resign", "Illegal move": "Illegal"}


class _Line:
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

    def hang_up(self, last_output: str = "") -> None:
        if last_output:
            self.send(last_output)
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

    def __init__(self, pace: float = 0.0, *, info_interval: float = 60, older: bool = False) -> None:
        """`older` gives it the habits of the Tcl server."""
        self.faults = Faults()
        self.pairing = 0.0  # seconds between pairing and `setup`, for which it hears nothing
        self.heard: deque[str] = deque(maxlen=KEPT_LINES)
        self.logins = 0
        self.referee: PracticeReferee | None = None  # of the game under way
        self._pace, self._info_interval, self._older = pace, info_interval, older
        self._password = secrets.token_hex(8)
        self._numbers = itertools.count(1)
        self._lines: set[_Line] = set()
        self._bot: _Line | None = None
        self._history: list[str] = []
        self._changed, self._listening = asyncio.Event(), asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._admit, "127.0.0.1", 0)
        self._tasks.add(asyncio.create_task(self._keep_informing()))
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

    def drop_links(self) -> None:
        for line in self._lines:
            line.state = "closed"
            line.transport.abort()

    def say(self, text: str) -> None:
        """To every connection that has answered the greeting."""
        for line in self._lines:
            if line.state != "protocol":
                line.send(text)

    async def host(self, offer: Offer, opponent: Member, sparring: Player) -> PracticeReferee:
        """Pair the bot when it is next waiting, and play the game out. The clock must be `Absolute`."""
        while not self.bot_is_waiting:
            await self._change()
        async with self._listening:
            await asyncio.sleep(self.pairing)
            self.referee = referee = PracticeReferee(next(self._numbers), offer, opponent, time.monotonic())
            referee.game, self._history = Game(offer.size, RULES["area"], 7.0 if offer.size == 9 else 7.5), []
            self._catch_up(referee)
        try:
            while referee.phase != "finished":
                if referee.game.to_play is offer.bot_color:
                    await self._change(referee.expiration + GIFT - time.monotonic())
                    self._check_time(referee)
                else:
                    await self._spar(referee, sparring)
        finally:
            self.referee = None
        return referee

    async def _change(self, seconds: float | None = None) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    async def _keep_informing(self) -> None:
        while True:
            await asyncio.sleep(self._info_interval)
            self.say(f"info Games in progress: {int(bool(self.referee))} Players:2")

    # Connections.

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        line = _Line(writer, self.faults)
        for job in (self._read(reader, line), line.write()):
            self._tasks.add(task := asyncio.create_task(job))
            task.add_done_callback(self._tasks.discard)

    async def _read(self, reader: asyncio.StreamReader, line: _Line) -> None:
        self._lines.add(line)
        line.send("protocol" if self._older else "protocol genmove_analyze")
        with suppress(OSError, ValueError):
            while line.state != "closed" and (data := await reader.readline()):
                async with self._listening:
                    self._hear(line, data.decode("utf-8", "replace").strip())
                self._changed.set()
        async with self._listening:
            line.hang_up()
            self._lines.remove(line)

    def _hear(self, line: _Line, text: str) -> None:
        self.heard.append(text)
        match line.state:
            case "protocol" if text.startswith("e1"):
                line.state, line.analysis = "username", "genmove_analyze" in text.split() and not self._older
                line.send("username")
            case "protocol":
                line.hang_up("Error: invalid response")
            case "username":
                line.state, line.name = "password", text
                line.send("password")
            case "password":
                self._log_in(line, text)
            case "gameover" if text == "ready":
                line.state = "waiting"
            case "genmove" if "move" in self.faults.deaf_to:
                self.faults.deaf_to.remove("move")
            case "genmove" if self.referee:
                line.state = "ok"
                self._play(self.referee, text.partition(" ")[0] if line.analysis else text)

    def _log_in(self, line: _Line, password: str) -> None:
        if self.faults.refuse_logins or (line.name, password) != (BOT.username, self._password):
            self.faults.refuse_logins = max(0, self.faults.refuse_logins - 1)
            line.hang_up(("" if self._older else "Error: ") + "Sorry, password doesn't match")
            return
        if self._bot and self._bot.state != "closed":
            if self._older:
                line.hang_up("Error: You are already logged on!  Closing connection.")
                return
            self._bot.hang_up("info another login is being attempted using this user name")
        self._bot, line.state = line, "waiting"
        self.logins += 1
        if self.referee and self.referee.phase != "finished":
            self._catch_up(self.referee)

    # The game.

    def _tell_bot(self, text: str, state: str = "ok") -> None:
        if self._bot and self._bot.state != "closed":
            self._bot.state = state
            self._bot.send(text)

    def _catch_up(self, referee: PracticeReferee) -> None:
        game = referee.game
        white, black = (f"{referee.players[color].username}(1800?)" for color in (Color.WHITE, Color.BLACK))
        terms = f"{referee.id} {game.size} {game.komi} {round(1000 * referee.offer.clock.time_left)}"
        self._tell_bot(f"setup {terms} {white} {black} {' '.join(self._history)}")
        self._ask_for_move(referee)

    def _ask_for_move(self, referee: PracticeReferee) -> None:
        if (color := referee.game.to_play) is referee.offer.bot_color:
            left = round(1000 * (referee.expiration - time.monotonic()))
            self._tell_bot(f"genmove {color.letter.lower()} {left}", "genmove")

    async def _spar(self, referee: PracticeReferee, sparring: Player) -> None:
        await asyncio.sleep(self._pace)
        game = referee.game
        vertex = to_gtp((await sparring.choose(game, referee.clocks[game.to_play])).move, game.size)
        self._play(referee, vertex.swapcase() if len(game.moves) % 3 == 0 else vertex)  # any case will do

    def _check_time(self, referee: PracticeReferee) -> None:
        if referee.phase == "play":
            referee.check_time(time.monotonic() - GIFT)
            self._announce_end(referee)

    def _play(self, referee: PracticeReferee, text: str) -> None:
        self._check_time(referee)
        if referee.phase != "play":
            return
        color, now = referee.game.to_play, time.monotonic()
        referee.last_move = min(now, referee.last_move + GIFT)
        try:
            move = RESIGN if text.lower() == "resign" else from_gtp(text, referee.game.size)
            if move == RESIGN:
                referee.finish(color.opponent, "Resignation")
            else:
                referee.play(color, move, now)
                self._pass_on(referee, color, f"{text} {round(1000 * referee.clocks[color].time_left)}")
        except InputError:
            referee.finish(color.opponent, "Illegal move")
        self._announce_end(referee)

    def _pass_on(self, referee: PracticeReferee, color: Color, move_and_time: str) -> None:
        self._history.append(move_and_time)
        if color is not referee.offer.bot_color:
            self._tell_bot(f"play {color.letter.lower()} {move_and_time}")
        if referee.phase == "stone removal":
            referee.count()
        else:
            self._ask_for_move(referee)

    def _announce_end(self, referee: PracticeReferee) -> None:
        if referee.phase == "finished":
            how = _ENDINGS.get(referee.outcome) or f"{float(referee.outcome.split()[0]):.1f}"
            draw = "B+0.0" if self._older else "Draw"
            result = f"{referee.winner.letter}+{how}" if referee.winner else draw
            self._tell_bot(f"gameover {time.strftime('%Y-%m-%d', time.gmtime())} {result} ", "gameover")
