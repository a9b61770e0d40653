"""`gobot gtp --connect`: passes GTP between a controller and the daemon, and outlives the daemon's restarts.

It must start at once, so it imports neither numba nor torch, nor any module that does.
"""

import os
import select
import socket
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gobot.errors import InputError
from gobot.gtp import wire
from gobot.gtp.relay.journal import Journal, asks_for_move

RETRY_INTERVAL = 0.1  # seconds; a game's clock may be running
MAX_PENDING = 64  # lines taken from the controller and not yet answered

_CLOCK_STOPS = ("boardsize", "clear_board", "undo", "final_status_list", "kgs-game_over")


@dataclass
class _Request:
    line: bytes
    command: wire.Command | None  # None for a blank line, which has no reply but does end an analysis
    since: float = 0.0  # from when its answer has been costing time
    internal: bool = False  # the relay's own, whose reply the controller must not see
    opened: bool = False  # whether the controller has had the first line of the reply


def _internal_request(line: str) -> _Request:
    return _Request(line.encode(), wire.parse_command(line.encode()), internal=True)


class Relay:
    def __init__(self, path: Path, source: int, sink: int, timeout: float) -> None:
        """`timeout` is the seconds for which the daemon may be unreachable."""
        self._path, self._source, self._sink, self._timeout = path, source, sink, timeout
        self._input, self._input_ended = wire.LineBuffer(), False
        self._journal = Journal()
        self._unsent: deque[_Request] = deque()
        self._sent: deque[_Request] = deque()
        self._daemon: socket.socket | None = None
        self._received = b""  # the start of a line
        self._reply: list[bytes] = []
        self._turn_began: float | None = None
        self._lost_at: float | None = None
        self._quit = False

    def run(self) -> None:
        """Relay until `quit`, the end of the input, or the controller stops listening.

        Raise InputError if the daemon stays unreachable, or refuses one of the relay's own commands.
        """
        try:
            with suppress(BrokenPipeError):
                while not self._quit and (self._unsent or self._sent or self._wants_input):
                    self._step()
        finally:
            if self._daemon:
                self._daemon.close()

    @property
    def _wants_input(self) -> bool:
        return not self._input_ended and len(self._unsent) + len(self._sent) < MAX_PENDING

    def _step(self) -> None:
        if not self._daemon:
            self._connect()
        self._forward()
        sources = [self._source] * self._wants_input + ([self._daemon.fileno()] if self._daemon else [])
        for ready in select.select(sources, [], [], None if self._daemon else RETRY_INTERVAL)[0]:
            if ready == self._source:
                data = os.read(self._source, 1 << 16)
                self._input.feed(data)
                self._input_ended = not data
            else:
                self._read_from_daemon()
        self._take_input()

    # The controller's side.

    def _take_input(self) -> None:
        while self._input.lines:
            line, now = self._input.lines.popleft(), time.monotonic()
            request = _Request(line, wire.parse_command(line), now)
            if command := request.command:
                if command.name == "play":  # our clock runs from the opponent's move
                    self._turn_began = now
                elif asks_for_move(command):
                    request.since, self._turn_began = self._turn_began or now, None
                elif command.name in _CLOCK_STOPS:
                    self._turn_began = None
            if command or self._unsent or self._sent:
                self._unsent.append(request)

    def _write_to_controller(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._sink, data) :]

    # The daemon's side.

    def _connect(self) -> None:
        if self._unsent and (command := self._unsent[0].command) and command.name == "quit":
            self._write_to_controller(wire.success(command).encode())
            self._quit, self._input_ended = True, True
            return
        daemon = socket.socket(socket.AF_UNIX)
        try:
            daemon.connect(str(self._path))
        except OSError as error:
            daemon.close()
            self._note_daemon_down(error.strerror or str(error))
            return
        self._daemon = daemon
        self._unsent.extendleft(map(_internal_request, reversed(self._journal.replay())))
        if not self._unsent:
            self._lost_at = None

    def _note_daemon_down(self, cause: str) -> None:
        if self._lost_at is None:
            self._lost_at = time.monotonic()
            print(f"gobot: waiting for the daemon at {self._path}: {cause}", file=sys.stderr, flush=True)
        if time.monotonic() - self._lost_at >= self._timeout:
            raise InputError(f"no daemon has answered at {self._path} for {self._timeout:g} s: {cause}")

    def _forward(self) -> None:
        if not self._daemon:
            return
        with suppress(OSError):  # The next read will notice that the link is lost.
            while self._unsent and len(self._sent) < MAX_PENDING:
                request = self._unsent.popleft()
                batch = [request]
                if request.command and asks_for_move(request.command):
                    batch.insert(0, _internal_request(f"gobot-waited {time.monotonic() - request.since:.3f}"))
                if request.command or self._sent:
                    self._sent += batch
                    self._daemon.sendall(b"".join(part.line + b"\n" for part in batch))

    def _read_from_daemon(self) -> None:
        assert self._daemon
        data = b""
        with suppress(OSError):
            data = self._daemon.recv(1 << 16)
        if not data:
            self._on_daemon_closed()
            return
        *lines, self._received = (self._received + data).split(b"\n")
        for line in lines:
            if self._sent:
                self._on_reply_line(self._sent[0], line)

    def _on_daemon_closed(self) -> None:
        """Queue the unanswered commands to be sent again, and drop any partial reply."""
        assert self._daemon
        self._daemon.close()
        self._unsent = deque(request for request in (*self._sent, *self._unsent) if not request.internal)
        self._daemon, self._sent, self._received, self._reply = None, deque(), b"", []
        self._note_daemon_down("it closed the connection")
        time.sleep(RETRY_INTERVAL)

    def _on_reply_line(self, request: _Request, line: bytes) -> None:
        assert request.command
        if not line:
            self._finish_reply(request, request.command)
        elif line.startswith(b"info ") and request.opened:
            self._write_to_controller(line + b"\n")
        else:  # A reply is held until it is whole, except for the first line of an analysis.
            self._reply.append(line)
            if line.startswith(b"=") and request.command.name.endswith("analyze") and not request.opened:
                self._write_to_controller(line + b"\n")
                request.opened = True

    def _finish_reply(self, request: _Request, command: wire.Command) -> None:
        lines, self._reply = self._reply, []
        self._sent.popleft()
        while self._sent and not self._sent[0].command:
            self._sent.popleft()
        head, _, text = b" ".join(lines).decode("utf-8", "replace").partition(" ")
        succeeded = head.startswith("=")
        # Going on would mean playing on a different board from the controller's.
        if request.internal and not succeeded:
            raise InputError(f"the daemon refuses `{request.line.decode()}`: {wire.one_line(text)}")
        if not request.internal:
            self._write_to_controller(b"".join(line + b"\n" for line in (*lines[request.opened :], b"")))
            if succeeded:
                self._journal.note(command, text, time.monotonic() - request.since)
                self._quit = command.name == "quit"
        if not (request.internal and (self._sent or self._unsent)):
            self._lost_at = None
