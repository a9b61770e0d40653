"""Replaying a transcript: the real client, between the recorded server and the recorded daemon.

The entries come at their recorded times on a virtual clock, so the client's timeouts run out as they did,
and an hour takes seconds. Each command that decides a game is awaited before the replay goes on.
"""

import asyncio
import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
from aiohttp import web
from pydantic import SecretStr

from gobot.errors import InputError
from gobot.go.points import RESIGN, from_gtp
from gobot.logs.context import log_context
from gobot.practice.replay.site import RecordedSite
from gobot.practice.replay.virtual_time import VirtualTimeLoop
from gobot.servers.events import (
    Challenge,
    Counting,
    DeclineReason,
    Event,
    Finished,
    Idle,
    LoginError,
    Person,
    Refusal,
    Turn,
    Waiting,
)
from gobot.servers.ogs.client import OgsClient
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.transcript.entries import TranscriptEntry, read_entries
from gobot.servers.ogs.transcript.unexpected import Unexpected
from gobot.servers.ogs.wire import translate
from gobot.servers.ogs.wire.frames import Message
from gobot.settings.model import OgsAccount, Settings

# These are virtual seconds.
GRACE = 15  # for the client to do what it did; its back-off has jitter
LONGEST_RECONNECT = 200
LONGEST_GAP = 60  # between two entries; a link that is up has a ping more often
POLL_INTERVAL = 0.05

_NOT_COMPARED = ("game/latency", "game/chat")

T = TypeVar("T")


@dataclass
class Replay:
    """What came of a replay. Each event and difference is paired with its account's name."""

    events: list[tuple[str, Event]] = field(default_factory=list)  # all that the clients told the daemon
    differences: list[tuple[str, str]] = field(default_factory=list)  # from what the clients did at the time
    unexpected: Counter[str] = field(default_factory=Counter)


def replay(path: Path, timeouts: OgsTimeouts | None = None) -> Replay:
    """Replay each run of each account in a transcript. Raise InputError if the file cannot be read.

    It contacts nothing, and runs an event loop of its own.
    """
    entries, unexpected = list(read_entries(path)), Unexpected()
    for entry in entries:
        unexpected.check(entry.kind, entry.data)
    outcome = Replay(unexpected=unexpected.counts)
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner, tempfile.TemporaryDirectory() as folder:
        for run in _runs(entries):
            try:
                runner.run(_AccountReplay(run, timeouts, outcome).play(f"{folder}/site.sock"))
            except (ValueError, LookupError, TypeError) as error:
                raise InputError(f"{path} has an entry that cannot be replayed: {error!r}") from error
    return outcome


def _runs(entries: Sequence[TranscriptEntry]) -> list[list[TranscriptEntry]]:
    """Return the entries grouped by the client that made them."""
    runs: list[list[TranscriptEntry]] = []
    latest: dict[str, list[TranscriptEntry]] = {}
    for entry in entries:
        if entry.kind == "started":
            runs.append([])
            latest[entry.account] = runs[-1]
        latest.get(entry.account, []).append(entry)
    return runs


def _compared(command: Message) -> str | None:
    """Return what must be the same of a command in a replay, or None if the command may differ."""
    if command.name == "authenticate":
        return command.name
    if not command.name.startswith("game/") or command.name in _NOT_COMPARED:
        return None
    data = {key: value for key, value in dict(command.data).items() if key != "clock"}
    return f"{command.name} {json.dumps(data, sort_keys=True)}"


def _server_offsets(entries: Sequence[TranscriptEntry]) -> Iterator[float]:
    """Yield the server's time less the transcript's, in milliseconds, by each recorded pong."""
    for entry in entries:
        match entry.kind, entry.data:
            case "received", ["net/pong", {"server": int(server) | float(server)}]:
                yield server - 1000 * entry.time


class _AccountReplay:
    def __init__(
        self, entries: Sequence[TranscriptEntry], timeouts: OgsTimeouts | None, outcome: Replay
    ) -> None:
        self._entries, self._timeouts, self._outcome = entries, timeouts, outcome
        self._name = entries[0].account
        self._server_offset = next(_server_offsets(entries), 0.0)
        self._position = entries[0].time, 0.0  # the last entry's time, and the loop's when it was replayed
        self._site = RecordedSite(entries, lambda: self._server_offset + 1000 * self._recorded_time())
        self._requests: dict[int, int | None] = {}  # the client's id for each recorded request
        self._challenges: dict[str, Challenge] = {}
        self._questions: dict[str, Turn | Counting] = {}  # by game
        self._tasks: list[asyncio.Task[None]] = []

    async def play(self, socket: str) -> None:
        async with AsyncExitStack() as stack:
            stack.enter_context(log_context(account=self._name))
            runner = web.AppRunner(self._site.app, access_log=None, shutdown_timeout=1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.UnixSite(runner, socket).start()
            account = OgsAccount(kind="ogs", api_key=SecretStr("replay"), url="http://localhost")
            connector = aiohttp.UnixConnector(socket)
            self._client = OgsClient(
                account, Settings(), self._timeouts, key_has_worked=True, connector=connector
            )
            self._tasks.append(asyncio.create_task(self._run_client()))
            stack.push_async_callback(self._stop)
            self._position = self._position[0], asyncio.get_running_loop().time()
            for entry in self._entries:
                await asyncio.sleep(min(max(0, entry.time - self._recorded_time()), LONGEST_GAP))
                self._position = entry.time, asyncio.get_running_loop().time()
                await self._replay(entry)
                self._position = entry.time, asyncio.get_running_loop().time()
            await asyncio.sleep(POLL_INTERVAL)

    async def _run_client(self) -> None:
        with suppress(LoginError):
            await self._client.run(self._on_event)

    async def _stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _recorded_time(self) -> float:
        return self._position[0] + asyncio.get_running_loop().time() - self._position[1]

    def _on_event(self, event: Event) -> None:
        self._outcome.events.append((self._name, event))
        if isinstance(event, Challenge):
            self._challenges[event.id] = event
        elif isinstance(event, Turn | Counting):
            self._questions[event.game_id] = event
        elif isinstance(event, Waiting | Idle | Finished):
            self._questions.pop(event.game_id, None)

    def _differ(self, text: str) -> None:
        self._outcome.differences.append((self._name, f"at {self._position[0]:.1f} s, the client {text}"))

    async def _await(self, find: Callable[[], T | None], failure: str, seconds: float = GRACE) -> T | None:
        """Return what `find` gives once that is not None, or note the `failure` and return None."""
        for _ in range(round(seconds / POLL_INTERVAL)):
            if (found := find()) is not None:
                return found
            await asyncio.sleep(POLL_INTERVAL)
        self._differ(failure)
        return None

    async def _replay(self, entry: TranscriptEntry) -> None:
        site = self._site
        match entry.kind, entry.data:
            case "opened", _:
                await self._await(lambda: site.socket, "did not connect", LONGEST_RECONNECT)
            case "closed", _:
                self._note_extra_commands()
                site.drop_link()
            case "received", ["net/pong", *_]:
                self._server_offset = next(_server_offsets([entry]), self._server_offset)
            case "received", [int(request), *rest]:
                if request in self._requests:
                    await site.send(json.dumps([self._requests.pop(request), *rest]))
            case "received", frame:
                await site.send(json.dumps(frame))
            case "unreadable", _:
                await site.send("")
            case "sent", [str(name), data, *request] if wanted := _compared(Message(name, data)):
                await self._expect(wanted, request)
            case _:
                await self._act_as_daemon(entry.kind, entry.data)
        if entry is self._entries[-1]:
            self._note_extra_commands()

    async def _expect(self, wanted: str, request: list[int]) -> None:
        commands = self._site.commands
        found = await self._await(
            lambda: next((command for command in commands if _compared(command) == wanted), None),
            f"did not send {wanted}",
        )
        if found:
            commands[:] = [command for command in commands if command is not found and _compared(command)]
            self._requests |= dict.fromkeys(request, found.id)

    def _note_extra_commands(self) -> None:
        for extra in filter(None, map(_compared, self._site.commands)):
            self._differ(f"had also sent {extra}")
        self._site.commands.clear()

    async def _act_as_daemon(self, kind: str, data: Any) -> None:
        client = self._client
        match kind:
            case "configured":
                settings = Settings(challenges=data["challenges"], conduct=data["conduct"])
                client.reconfigure(settings, accepting=data["accepting"])
            case "accept" | "decline":
                missed = f"did not pass on challenge {data['challenge']}"
                if challenge := await self._await(
                    lambda: self._challenges.pop(data["challenge"], None), missed
                ):
                    refusal = Refusal(DeclineReason.UNSUPPORTED, data.get("message", ""))
                    answer = (
                        client.accept(challenge) if kind == "accept" else client.decline(challenge, refusal)
                    )
                    self._tasks.append(asyncio.create_task(answer))
            case "play" | "mark_dead":
                missed = f"asked for nothing in game {data['game']}"
                question = await self._await(lambda: self._questions.pop(data["game"], None), missed)
                if isinstance(question, Turn) and kind == "play":
                    move = RESIGN if data["move"] == "resign" else from_gtp(data["move"], question.game.size)
                    client.play(question, move)
                elif isinstance(question, Counting) and kind == "mark_dead":
                    client.mark_dead(
                        question, frozenset(translate.read_points(data["stones"], question.game.size))
                    )
            case "resign":
                client.resign(data["game"])
            case "resync":
                with suppress(InputError):
                    client.resync(data["game"])
            case "recall":
                client.recall(data["game"], Person(data["opponent"], ""))
